//! Asking GitHub and GitLab what has happened, on mocks.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use wink_forge::ForgeKind::{GitHub, GitLab, Gitea};
use wink_forge::{Comment, Event, ForgeError, Subject, User};

use crate::support::COMMIT;
use crate::support::description::Description;
use crate::support::mock::{Mock, Reply};

/// The last moment that is too early, in a zone where it looks later than [`NEW`].
const OLD: &str = "2026-03-01T17:29:59.999+05:30";
/// The first moment that counts.
const NEW: &str = "2026-03-01T12:00:00Z";
/// Five seconds after [`NEW`], in a zone where it looks earlier.
const LATER: &str = "2026-03-01T04:00:05.250-08:00";

/// 0.7 seconds after [`NEW`].
fn since() -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(1_772_366_400_700)
}

fn ada() -> User {
    User::new(7, "ada")
}

fn labelled(issue: u64) -> Event {
    Event::Labelled { issue, labels: vec!["wink".into()], sender: ada() }
}

fn opened(number: u64) -> Event {
    Event::PullRequestOpened { number, head_commit: COMMIT.into(), sender: ada() }
}

fn commented(subject: Subject, id: &str) -> Event {
    Event::Commented { subject, comment: Comment::new(id, ada(), "Hi") }
}

fn commented_on_line(number: u64, id: &str) -> Event {
    let mut comment = Comment::new(id, ada(), "Hi");
    (comment.path, comment.line) = (Some("cart.py".into()), Some(2));
    Event::Commented { subject: Subject::PullRequest(number), comment }
}

fn with(mut object: Value, field: &str, value: impl Into<Value>) -> Value {
    object[field] = value.into();
    object
}

fn list<const N: usize>(items: [Value; N]) -> Reply {
    Reply::ok(items.into_iter().collect())
}

fn github_user() -> Value {
    json!({"id": 7, "login": "ada"})
}

fn github_issue(number: u64, created_at: &str) -> Value {
    json!({
        "number": number, "title": "Bug", "html_url": "page", "state": "open",
        "user": github_user(), "labels": [{"name": "wink"}, {"name": "old"}],
        "created_at": created_at,
    })
}

fn github_comment(id: u64, created_at: &str) -> Value {
    json!({
        "id": id, "body": "Hi", "user": github_user(), "created_at": created_at, "updated_at": LATER,
    })
}

#[tokio::test]
async fn when_nothing_has_happened_only_the_updated_items_are_asked_for() {
    let mock = Mock::start(GitHub).await;
    mock.on("GET ~/issues", list([]));
    assert_eq!(mock.forge.events_since(since()).await.unwrap(), []);
    let query = mock.last().query;
    assert_eq!([&query["state"], &query["since"]], ["open", "2026-03-01T11:59:59Z"]);

    let mock = Mock::undescribed(Gitea).await;
    mock.on("GET ~/issues", list([]));
    assert_eq!(mock.forge.events_since(since()).await.unwrap(), []);

    let mock = Mock::start(GitLab).await;
    mock.on("GET ~/issues", list([])).on("GET ~/merge_requests", list([]));
    assert_eq!(mock.forge.events_since(since()).await.unwrap(), []);
    for seen in mock.seen() {
        // A note may leave `updated_at` a minute behind.
        let query = seen.query;
        assert_eq!([&query["state"], &query["updated_after"]], ["opened", "2026-03-01T11:58:59Z"]);
    }
}

#[tokio::test]
async fn githubs_issues_give_only_new_labels_and_comments_from_every_page() {
    let mock = Mock::start(GitHub).await;
    let more = |reply: Reply| reply.header("link", format!("<{}/x?page=2>; rel=next", mock.url));
    let change = |event: &str, name: &str, created_at: &str| {
        let label = json!({ "name": name });
        json!({"id": 1, "event": event, "label": label, "actor": github_user(), "created_at": created_at})
    };
    let unlabelled = with(github_issue(2, OLD), "labels", json!([]));
    mock.on("GET ~/issues", more(list([unlabelled.clone()])))
        .on("GET ~/issues", list([unlabelled, github_issue(1, OLD)]))
        .on(
            "GET ~/issues/1/events",
            more(list([change("labeled", "old", OLD), change("labeled", "gone", NEW)])),
        )
        .on(
            "GET ~/issues/1/events",
            list([change("unlabeled", "wink", NEW), change("labeled", "wink", LATER)]),
        )
        .on("GET ~/issues/1/comments", list([github_comment(10, OLD)]))
        .on("GET ~/issues/2/comments", more(list([github_comment(11, OLD)])))
        .on("GET ~/issues/2/comments", list([github_comment(12, NEW)]));
    let events = mock.forge.events_since(since()).await.unwrap();
    assert_eq!(events, [commented(Subject::Issue(2), "12"), labelled(1)]);
}

#[tokio::test]
async fn githubs_pull_requests_give_only_new_openings_and_submitted_reviews() {
    let mock = Mock::start(GitHub).await;
    let listed =
        |number, time| with(github_issue(number, time), "pull_request", json!({"url": "x"}));
    let branch = json!({"ref": "fix", "sha": COMMIT, "repo": {"id": 1}});
    let pull = json!({
        "number": 4, "title": "Mend", "html_url": "page", "state": "open", "user": github_user(),
        "head": branch, "base": branch,
    });
    let draft =
        |id: u64| json!({"id": id, "state": "PENDING", "body": "Hi", "user": github_user()});
    let review = |id, time: &str| with(with(draft(id), "state", "COMMENTED"), "submitted_at", time);
    let line = |id, review: u64, time| {
        let comment = with(github_comment(id, time), "pull_request_review_id", review);
        with(with(comment, "path", "cart.py"), "line", 2)
    };
    mock.on("GET ~/issues", list([listed(4, NEW), listed(3, OLD)]))
        .on("GET ~/pulls/3/comments", list([line(20, 1, OLD), line(21, 2, OLD), line(22, 3, NEW)]))
        .on("GET ~/pulls/3/reviews", list([review(1, OLD), review(2, LATER), draft(3)]))
        .on("GET ~/issues/3/comments", list([]))
        .on("GET ~/pulls/4", Reply::ok(pull))
        .on("GET ~/pulls/4/comments", list([]))
        .on("GET ~/pulls/4/reviews", list([]))
        .on("GET ~/issues/4/comments", list([github_comment(23, NEW)]));
    let review = Some(Comment::new("review-2", ada(), "Hi"));
    let expected = [
        opened(4),
        commented(Subject::PullRequest(4), "23"),
        Event::Reviewed { number: 3, sender: ada(), review },
        commented_on_line(3, "line-21"),
    ];
    assert_eq!(mock.forge.events_since(since()).await.unwrap(), expected);
}

#[tokio::test]
async fn githubs_examples_give_their_events() {
    let Some(description) = Description::of(GitHub) else { return };
    let mock = Mock::start(GitHub).await;
    for path in [
        "issues",
        "pulls/1347",
        "pulls/1347/comments",
        "pulls/1347/reviews",
        "issues/1347/comments",
    ] {
        let operation = description.operation("GET", &format!("/repos/acme/shop/{path}")).unwrap();
        let example = &description.content(operation, 200)["examples"]["default"];
        let mut reply = Reply::ok(description.schemas(false).resolve(example)["value"].clone());
        reply.is_short = false;
        mock.on(&format!("GET ~/{path}"), reply);
    }
    let events = mock.forge.events_since(UNIX_EPOCH).await.unwrap();
    assert!(
        matches!(
            events[..],
            [
                Event::Commented { .. },
                Event::Commented { .. },
                Event::PullRequestOpened { number: 1347, .. },
                Event::Reviewed { number: 1347, .. },
            ]
        ),
        "{events:#?}"
    );
}

#[tokio::test]
async fn gitlab_gives_only_new_and_public_events_from_every_page() {
    let mock = Mock::start(GitLab).await;
    let more = |reply: Reply| reply.header("x-next-page", "2");
    let user = json!({"id": 7, "username": "ada"});
    let item = |number: u64, created_at: &str| {
        json!({
            "iid": number, "title": "Bug", "web_url": "page", "state": "opened", "author": user,
            "labels": ["wink", "old"], "created_at": created_at,
        })
    };
    let merge = |number, created_at| {
        let merge = with(with(item(number, created_at), "sha", COMMIT), "target_project_id", 1);
        with(with(merge, "source_branch", "fix"), "target_branch", "main")
    };
    let change = |action: &str, name: &str, created_at: &str| {
        let label = json!({ "name": name });
        json!({"id": 1, "action": action, "label": label, "user": user, "created_at": created_at})
    };
    let note = |id: u64, created_at: &str| json!({"id": id, "body": "Hi", "author": user, "created_at": created_at, "updated_at": LATER});
    let hidden = |field| with(note(11, NEW), field, true);
    let line = with(note(14, LATER), "position", json!({"new_path": "cart.py", "new_line": 2}));
    let labels = "GET ~/issues/1/resource_label_events";
    mock.on("GET ~/issues", more(list([with(item(2, NEW), "confidential", true)])))
        .on("GET ~/issues", list([item(1, OLD)]))
        .on(labels, more(list([change("add", "old", OLD), change("remove", "wink", NEW)])))
        .on(labels, list([change("add", "wink", NEW)]))
        .on("GET ~/issues/1/notes", more(list([note(10, OLD), hidden("system")])))
        .on("GET ~/issues/1/notes", list([hidden("internal"), note(12, NEW)]))
        .on("GET ~/merge_requests", more(list([merge(2, NEW)])))
        .on("GET ~/merge_requests", list([merge(2, NEW), merge(1, OLD)]))
        .on("GET ~/merge_requests/1/notes", list([note(13, OLD), line]))
        .on("GET ~/merge_requests/2/notes", list([]));
    let expected =
        [labelled(1), commented(Subject::Issue(1), "12"), opened(2), commented_on_line(1, "14")];
    assert_eq!(mock.forge.events_since(since()).await.unwrap(), expected);
}

#[tokio::test]
async fn a_time_without_a_zone_or_a_failed_list_is_an_error_and_no_events() {
    let mock = Mock::undescribed(GitHub).await;
    mock.on("GET ~/issues", list([github_issue(1, "2026-03-01T12:00:00")]));
    let error = mock.forge.events_since(since()).await.unwrap_err();
    assert!(matches!(error, ForgeError::Malformed { .. }), "{error}");
    mock.on("GET ~/issues", list([github_issue(1, NEW)]))
        .on("GET ~/issues/1/events", Reply::text(403, ""));
    assert_eq!(mock.forge.events_since(since()).await.unwrap_err().status(), Some(403));
}

#[tokio::test]
async fn an_outage_is_not_unknown_access() {
    let mock = Mock::undescribed(Gitea).await;
    let refusal = Reply::json(403, json!({"message": "Only admins can query all permissions"}));
    mock.on("GET ~/collaborators/ada/permission", refusal);
    mock.on("GET ~/teams", Reply::text(503, "").header("retry-after", "60"));
    let error = mock.forge.can_write(&ada()).await.unwrap_err();
    assert!(error.is_transient() && !error.is_unknown_access(), "{error}");
}
