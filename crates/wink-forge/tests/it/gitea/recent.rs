//! Asking Gitea what has happened.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use wink_forge::{Event, Subject};

use super::{Site, assert_same_events, eventually};
use crate::support::{new_pull_request, new_review};

/// Each change is made to an old item of its own, so each must itself make Gitea list that item.
pub(super) async fn only_what_is_new_gives_an_event(site: &Site) {
    let repository = site.repository("recent");
    let forge = &repository.forge;
    let as_ada = site.forge("ada/recent", &site.ada);
    let ada = as_ada.user().await.unwrap();
    let [old_label, new_label] = ["old", "new"].map(|name| repository.label(name));
    let add_label = |number: u64, label: &Value| {
        repository.as_ada("POST", &format!("/issues/{number}/labels"), json!({"labels": [label]}));
    };
    let [labelled, commented, edited, closed] = [(); 4].map(|()| repository.issue());
    for number in [labelled, commented, edited, closed] {
        add_label(number, &old_label);
    }
    let old_comment = as_ada.comment(Subject::Issue(edited), "Old").await.unwrap();
    let open = async |branch: &str| {
        repository.commit(&site.wink, branch, "cart.py", "Mend");
        forge.open_draft(&new_pull_request(branch)).await.unwrap()
    };
    let reviewed = open("reviewed").await;
    let discussed = open("discussed").await.number;
    let drafted = open("drafted").await.number;
    let touched = open("touched").await;
    as_ada.review(touched.number, &new_review(&touched.head_commit, "Old", &[1])).await.unwrap();
    let line = json!({"path": "cart.py", "new_position": 1, "body": "Here"});
    let draft = json!({"event": "PENDING", "body": "Draft", "comments": [line]});
    let reviews = |number: u64| format!("/pulls/{number}/reviews");
    let old_draft = repository.as_ada("POST", &reviews(drafted), draft.clone());

    // The list is asked for from one second earlier, and must have none of the above.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    let since = UNIX_EPOCH + Duration::from_secs(now.as_secs() + 2);
    eventually("a later second", async || SystemTime::now() >= since).await;
    // Gitea drops the fraction from the times of what follows.
    let since = SystemTime::now();
    assert_eq!(forge.events_since(since).await.unwrap(), []);

    add_label(labelled, &new_label);
    let mut expected =
        vec![Event::Labelled { issue: labelled, labels: vec!["new".into()], sender: ada.clone() }];
    for subject in [Subject::Issue(commented), Subject::PullRequest(discussed)] {
        let comment = as_ada.comment(subject, "New").await.unwrap();
        expected.push(Event::Commented { subject, comment });
    }
    as_ada.review(reviewed.number, &new_review(&reviewed.head_commit, "", &[2])).await.unwrap();
    let submit = format!("{}/{}", reviews(drafted), old_draft["id"]);
    let submitted = repository.as_ada("POST", &submit, json!({"event": "COMMENT", "body": "Done"}));
    // So the client cannot go by this field.
    assert_eq!(submitted["submitted_at"], old_draft["submitted_at"]);
    for number in [reviewed.number, drafted] {
        expected.push(Event::Reviewed { number, sender: ada.clone(), review: None });
    }
    let new = open("new").await;
    expected.push(Event::PullRequestOpened {
        number: new.number,
        head_commit: new.head_commit,
        sender: new.author,
    });

    // None of these gives an event.
    let edit = format!("/issues/comments/{}", old_comment.id);
    repository.as_ada("PATCH", &edit, json!({"body": "Edited"}));
    repository.as_ada("PATCH", &format!("/issues/{edited}"), json!({"title": "Renamed"}));
    as_ada.comment(Subject::Issue(closed), "Late").await.unwrap();
    repository.as_ada("PATCH", &format!("/issues/{closed}"), json!({"state": "closed"}));
    add_label(touched.number, &new_label);
    repository.api(&site.wink, "POST", &reviews(touched.number), draft);
    let request = format!("/pulls/{discussed}/requested_reviewers");
    repository.api(&site.wink, "POST", &request, json!({"reviewers": ["ada"]}));

    assert_same_events(&forge.events_since(since).await.unwrap(), &expected);
}

pub(super) async fn events_are_found_past_the_first_page(site: &Site) {
    let repository = site.repository("busy");
    let label = repository.label("wink");
    let sender = site.forge("ada/busy", &site.ada).user().await.unwrap();
    let since = SystemTime::now();
    let mut expected = Vec::new();
    for issue in 1..=52 {
        repository.as_ada("POST", "/issues", json!({"title": "Bug", "labels": [label]}));
        let sender = sender.clone();
        expected.push(Event::Labelled { issue, labels: vec!["wink".into()], sender });
    }
    assert_same_events(&repository.forge.events_since(since).await.unwrap(), &expected);
}
