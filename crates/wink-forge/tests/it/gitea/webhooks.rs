//! What Gitea delivers, and that asking it afterwards gives the same.

use std::cell::RefCell;
use std::time::{Duration, SystemTime};

use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use wink_forge::{Event, Subject, WebhookError};

use super::{Site, assert_same_events};
use crate::support::{SECRET, new_pull_request, new_review};

pub(super) async fn deliveries_give_their_events(site: &Site) {
    let repository = site.repository("hooks");
    let forge = &repository.forge;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, mut deliveries) = mpsc::unbounded_channel();
    let receive = move |headers: HeaderMap, body: Bytes| {
        _ = sender.send((headers, body));
        async {}
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
    let hook = json!({
        "type": "gitea", "active": true, "events": ["push", "issues", "pull_request"],
        "config": {"url": url, "content_type": "json", "secret": SECRET},
    });
    repository.as_ada("POST", "/hooks", hook);

    let other = site.open("ada/other").forge;
    let start = SystemTime::now();
    let delivered = RefCell::new(Vec::new());
    let mut next = async || loop {
        let delivery = tokio::time::timeout(Duration::from_mins(2), deliveries.recv()).await;
        let (headers, body) = delivery.unwrap().unwrap();
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        assert!(forge.read_webhook("wrong", header, &body).unwrap_err().is_unauthorized());
        let elsewhere = other.read_webhook(SECRET, header, &body);
        assert!(matches!(elsewhere, Err(WebhookError::OtherRepository { .. })));
        if let Some(event) = forge.read_webhook(SECRET, header, &body).unwrap() {
            delivered.borrow_mut().push(event.clone());
            return event;
        }
    };
    let as_ada = site.forge("ada/hooks", &site.ada);
    let ada = as_ada.user().await.unwrap();
    let labelled =
        |issue| Event::Labelled { issue, labels: vec!["wink".into()], sender: ada.clone() };

    let label = repository.label("wink");
    repository.issue();
    repository.as_ada("POST", "/issues/1/labels", json!({"labels": [label]}));
    assert_eq!(next().await, labelled(1));
    repository.as_ada("POST", "/issues", json!({"title": "Bug", "labels": [label]}));
    assert_eq!(next().await, labelled(2));
    let labelling = forge.labelling(2, "wink").await.unwrap().unwrap();
    assert_eq!(labelling.actor, ada);
    assert!(labelling.at.unwrap().elapsed().unwrap() < Duration::from_hours(1));

    let comment = as_ada.comment(Subject::Issue(1), "@wink go").await.unwrap();
    let edit = format!("/issues/comments/{}", comment.id);
    assert_eq!(next().await, Event::Commented { subject: Subject::Issue(1), comment });
    assert_same_events(&forge.events_since(start).await.unwrap(), &delivered.take());
    // These two give no event.
    repository.as_ada("PATCH", &edit, json!({"body": "Edited"}));
    repository.as_ada("DELETE", &format!("/issues/1/labels/{label}"), Value::Null);

    let commit = repository.commit(&site.wink, "fix", "cart.py", "Mend");
    let pull = forge.open_draft(&new_pull_request("fix")).await.unwrap();
    let number = pull.number;
    let opened =
        Event::PullRequestOpened { number, head_commit: commit.clone(), sender: pull.author };
    assert_eq!(next().await, opened);
    let subject = Subject::PullRequest(number);
    let comment = as_ada.comment(subject, "Nearly").await.unwrap();
    assert_eq!(next().await, Event::Commented { subject, comment });

    let reviewed = Event::Reviewed { number, sender: ada.clone(), review: None };
    as_ada.review(number, &new_review(&commit, "", &[2])).await.unwrap();
    assert_eq!(next().await, reviewed);
    assert_eq!(forge.review_comments(number).await.unwrap()[0].body, "On 2");
    for verdict in ["REQUEST_CHANGES", "APPROVED"] {
        let line = json!({"path": "cart.py", "new_position": 1, "body": "Here"});
        let review = json!({"event": verdict, "body": verdict, "comments": [line]});
        repository.as_ada("POST", &format!("/pulls/{number}/reviews"), review);
        assert_eq!(next().await, reviewed);
    }
    let comments = forge.review_comments(number).await.unwrap();
    let bodies: Vec<_> = comments.iter().map(|comment| comment.body.as_str()).collect();
    assert_eq!(bodies, ["On 2", "REQUEST_CHANGES", "Here"]);

    // Of the issues, one has lost its label, and the comment has its latest text.
    let comment = forge.comments(Subject::Issue(1)).await.unwrap().remove(0);
    let mut expected = delivered.take();
    expected.extend([labelled(2), Event::Commented { subject: Subject::Issue(1), comment }]);
    assert_same_events(&forge.events_since(start).await.unwrap(), &expected);
}
