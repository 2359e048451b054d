//! The GitHub client on answers and deliveries that come from GitHub's own descriptions.

use std::time::Duration;

use serde_json::{Value, json};
use wink_forge::ForgeKind::GitHub;
use wink_forge::{Event, Subject, User};

use crate::support::description::Description;
use crate::support::mock::{Mock, Reply};
use crate::support::{COMMIT, deliver, new_pull_request, new_review};

/// Every operation that the client uses, in the order in which the test below causes them.
const OPERATIONS: [(&str, &str, u16); 15] = [
    ("GET", "~", 200),
    ("GET", "~/git/ref/heads/main", 200),
    ("GET", "/user", 200),
    ("GET", "~/collaborators/ada/permission", 200),
    ("GET", "~/issues/1", 200),
    ("GET", "~/issues/1", 200),
    ("GET", "~/issues/1/events", 200),
    ("GET", "~/pulls/1", 200),
    ("GET", "~/pulls", 200),
    ("POST", "~/pulls", 201),
    ("PATCH", "~/pulls/1", 200),
    ("GET", "~/issues/1/comments", 200),
    ("POST", "~/issues/1/comments", 201),
    ("GET", "~/pulls/1/reviews", 200),
    ("GET", "~/pulls/1/comments", 200),
];

#[tokio::test]
async fn githubs_examples_and_the_least_that_it_may_answer_are_read() {
    let Some(description) = Description::of(GitHub) else { return };
    let schemas = description.schemas(false);
    for is_example in [true, false] {
        let mock = Mock::start(GitHub).await;
        for (method, path, status) in OPERATIONS {
            let full_path = path.replace('~', "/repos/acme/shop");
            let content =
                description.content(description.operation(method, &full_path).unwrap(), status);
            let example = content["examples"].as_object().unwrap().values().next().unwrap();
            let schema = schemas.resolve(&content["schema"]);
            let mut body = match schema.get("items") {
                _ if is_example => {
                    // Some examples hold a reference to another.
                    let value = &schemas.resolve(example)["value"];
                    schemas.resolve(value).get("value").unwrap_or(value).clone()
                }
                Some(item) => json!([schemas.least(item, true)]),
                None => schemas.least(schema, true),
            };
            if path == "~/issues/1" && !is_example {
                body["labels"] = json!([{}, "bug"]);
            }
            let mut reply = Reply::json(status, body);
            reply.is_short = false;
            mock.on(&format!("{method} {path}"), reply);
        }
        mock.on("POST ~/pulls/1/reviews", Reply::ok(json!({})));

        let forge = &mock.forge;
        assert!(!forge.default_branch().await.unwrap().is_empty());
        assert!(forge.branch_commit("main").await.unwrap().is_some());
        assert_eq!(forge.user().await.unwrap().id, 1);
        assert_eq!(forge.can_write(&User::new(1, "ada")).await.unwrap(), is_example);
        assert_eq!(forge.issue(1).await.unwrap().labels, ["bug"]);
        assert_eq!(forge.labelling(1, "bug").await.unwrap(), None);
        assert!(!forge.pull_request(1).await.unwrap().is_fork);
        assert_eq!(forge.find_pull_request("new-topic").await.unwrap().is_some(), is_example);
        assert!(forge.open_draft(&new_pull_request("fix")).await.unwrap().is_open);
        forge.set_description(1, "New").await.unwrap();
        assert_eq!(forge.comments(Subject::Issue(1)).await.unwrap().len(), 1);
        assert_eq!(forge.comment(Subject::PullRequest(1), "Hello").await.unwrap().id, "1");
        // The example's review is an approval.
        assert_eq!(forge.review_comments(1).await.unwrap().len(), if is_example { 1 } else { 2 });
        forge.review(1, &new_review(COMMIT, "Fine", &[])).await.unwrap();
    }
}

#[tokio::test]
async fn githubs_described_headers_turn_pages_and_give_the_end_of_a_rate_limit() {
    let Some(description) = Description::of(GitHub) else { return };
    let mock = Mock::start(GitHub).await;
    let link = description.0["components"]["headers"]["link"]["example"].as_str().unwrap();
    // The example names GitHub's own host, and the test must not depend on the client to avoid it.
    let link = link.replace("https://api.github.com", &mock.url);
    assert_eq!(link.matches("http").count(), link.matches(&mock.url).count());
    mock.on("GET ~/issues/1/comments", Reply::ok(json!([{"id": 1}])).header("link", link));
    mock.on("GET ~/issues/1/comments", Reply::ok(json!([{"id": 2}])));
    assert_eq!(mock.forge.comments(Subject::Issue(1)).await.unwrap().len(), 2);
    assert_eq!(mock.last().query["page"], "2");

    let status = description.operation("GET", "/rate_limit").unwrap();
    let mut spent = Reply::text(403, "").header("date", "Tue, 14 Nov 2023 22:13:20 GMT");
    for name in status["responses"]["200"]["headers"].as_object().unwrap().keys() {
        spent = spent.header(name, if name.ends_with("Reset") { "1700000600" } else { "0" });
    }
    mock.on("GET /user", spent);
    assert_eq!(mock.forge.user().await.unwrap_err().retry_after(), Some(Duration::from_mins(10)));
}

#[test]
fn the_least_that_github_may_deliver_is_read() {
    let Some(description) = Description::of_github_webhooks() else { return };
    let schemas = description.schemas(false);
    for has_nulls in [false, true] {
        let read = |name: &str, key: &str| {
            let content = &description.0["webhooks"][key]["post"]["requestBody"]["content"];
            let mut payload = schemas.least(&content["application/json"]["schema"], has_nulls);
            payload["repository"]["full_name"] = "acme/shop".into();
            deliver(GitHub, name, &payload).unwrap_or_else(|error| panic!("{key}: {error}"))
        };
        assert!(matches!(read("issues", "issues-labeled"), Some(Event::Labelled { issue: 1, .. })));
        let opened = read("pull_request", "pull-request-opened");
        assert!(matches!(opened, Some(Event::PullRequestOpened { number: 1, .. })));
        let comment = read("issue_comment", "issue-comment-created");
        assert!(matches!(comment, Some(Event::Commented { subject: Subject::Issue(1), .. })));
        let line = read("pull_request_review_comment", "pull-request-review-comment-created");
        assert!(matches!(line, Some(Event::Commented { comment, .. }) if comment.id == "line-1"));
        let review = read("pull_request_review", "pull-request-review-submitted");
        assert!(matches!(review, Some(Event::Reviewed { number: 1, .. })));
        assert_eq!(read("issue_comment", "issue-comment-edited"), None);
        assert_eq!(read("pull_request", "pull-request-labeled"), None);
    }
}

#[test]
fn the_check_against_a_description_refuses_spoiled_requests() {
    let Some(description) = Description::of(GitHub) else { return };
    assert!(description.operation("GET", "/repos/acme/shop/pull").is_err());
    let operation = description.operation("POST", "/repos/acme/shop/pulls/1/reviews").unwrap();
    let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
    let check = |body: Value| description.schemas(false).check(schema, &body, "request");
    assert_eq!(check(json!({"comments": [{"path": "a", "body": "b", "line": 1}]})), Ok(()));
    for spoiled in [
        json!({"commit": "a"}),
        json!({"event": "COMMENTED"}),
        json!({"comments": [{"path": "a"}]}),
        json!({"comments": [{"path": "a", "body": "b", "line": "1"}]}),
    ] {
        assert!(check(spoiled.clone()).is_err(), "{spoiled}");
    }
}
