//! The GitLab client on answers that are made from GitLab's own description.

use serde_json::{Value, json};
use wink_forge::ForgeKind::GitLab;
use wink_forge::{Subject, User};

use crate::support::description::Description;
use crate::support::mock::{Mock, Reply};
use crate::support::new_pull_request;

/// The operations whose answers the client reads, in the order in which the test below causes them.
const OPERATIONS: [(&str, &str, u16); 14] = [
    ("GET", "~", 200),
    ("GET", "~/repository/branches/main", 200),
    ("GET", "/api/v4/user", 200),
    ("GET", "~/members/all/1", 200),
    ("GET", "~/issues/1", 200),
    ("GET", "~/issues/1/resource_label_events", 200),
    ("GET", "~/merge_requests", 200),
    ("GET", "~/merge_requests/1", 200),
    ("GET", "~/merge_requests/1/diffs", 200),
    ("POST", "~/merge_requests", 201),
    ("GET", "~/issues/1/notes", 200),
    ("GET", "~/merge_requests/1/notes", 200),
    ("POST", "~/issues/1/notes", 201),
    ("POST", "~/merge_requests/1/notes", 201),
];

#[tokio::test]
#[ignore = "needs GitLab's description: see specs/forges.md"]
async fn gitlabs_answers_are_read_with_every_field_that_it_describes() {
    let description = Description::of(GitLab).unwrap();
    let mock = Mock::start(GitLab).await;
    for (method, path, status) in OPERATIONS {
        let operation = description.operation(method, &path.replace('~', "/api/v4/projects/1"));
        let operation = operation.unwrap();
        let schema = &description.content(operation, status)["schema"];
        let mut body = description.schemas(false).fullest(schema, 4);
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        if parameters.into_iter().any(|it| it["name"] == "per_page") && !body.is_array() {
            body = json!([body]);
        }
        let mut reply = Reply::json(status, body);
        reply.is_short = false;
        mock.on(&format!("{method} {path}"), reply);
    }

    // Every string is `text`, every number 1 and every flag false.
    let forge = &mock.forge;
    assert_eq!(forge.default_branch().await.unwrap(), "text");
    assert_eq!(forge.branch_commit("main").await.unwrap().unwrap(), "text");
    assert_eq!(forge.user().await.unwrap(), User::new(1, "text"));
    assert!(!forge.can_write(&User::new(1, "text")).await.unwrap());
    assert_eq!(forge.labelling(1, "text").await.unwrap(), None);
    let found = forge.find_pull_request("text").await.unwrap().unwrap();
    assert_eq!([found.body, found.head_commit, found.base_commit], ["text"; 3]);
    assert!(forge.pull_request_diff(1).await.unwrap().starts_with("diff --git a/text b/text\n"));
    assert_eq!(forge.open_draft(&new_pull_request("fix")).await.unwrap().author.id, 1);
    let subjects = [Subject::Issue(1), Subject::PullRequest(1)];
    for subject in subjects {
        assert_eq!(forge.comments(subject).await.unwrap()[0].author.login, "text");
    }
    for subject in subjects {
        assert_eq!(forge.comment(subject, "Hello").await.unwrap().id, "1");
    }
}

#[test]
#[ignore = "needs GitLab's description: see specs/forges.md"]
fn the_check_against_gitlabs_description_refuses_spoiled_requests() {
    let description = Description::of(GitLab).unwrap();
    assert!(description.operation("GET", "/api/v4/projects/1/merge_request").is_err());
    let operation = description.operation("POST", "/api/v4/projects/1/merge_requests").unwrap();
    let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
    let check = |body: &Value| description.schemas(false).check(schema, body, "request");
    let sound = json!({"title": "a", "source_branch": "b", "target_branch": "c"});
    assert_eq!(check(&sound), Ok(()));
    for (field, value) in [("body", json!("a")), ("title", json!(1))] {
        let mut spoiled = sound.clone();
        spoiled[field] = value;
        assert!(check(&spoiled).is_err(), "{spoiled}");
    }
    assert!(check(&json!({"title": "a"})).is_err());
}
