//! The GitHub client, on a mock.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wink_forge::ForgeKind::GitHub;
use wink_forge::{Subject, User, text};

use crate::support::mock::{Mock, Reply};
use crate::support::{COMMIT, TOKEN, new_pull_request, new_review};

const DIFF: &str = "diff --git a/cart.py b/cart.py\n--- a/cart.py\n+++ b/cart.py\n\
                    @@ -1,2 +1,2 @@\n one\n-two\n+2\n";

fn ada() -> Value {
    json!({"id": 7, "login": "ada", "type": "User"})
}

fn bot() -> Value {
    json!({"id": 8, "login": "wink[bot]", "type": "Bot"})
}

fn pull(number: u64, state: &str, head_repository: u64) -> Value {
    json!({
        "number": number, "title": "Mend", "body": null, "html_url": "page", "state": state,
        "user": ada(),
        "head": {"ref": "wink/fix", "label": "x:wink/fix", "sha": COMMIT, "repo": {"id": head_repository}},
        "base": {"ref": "main", "sha": "base", "repo": {"id": 1}},
    })
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({ "message": message }))
}

#[tokio::test]
async fn github_tells_a_missing_branch_from_a_hidden_repository() {
    let mock = Mock::start(GitHub).await;
    mock.on("GET ~/git/ref/heads/wink/fix", Reply::ok(json!({"object": {"sha": COMMIT}})));
    assert_eq!(mock.forge.branch_commit("wink/fix").await.unwrap().unwrap(), COMMIT);
    let headers = mock.last().headers;
    assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(headers["x-github-api-version"], "2022-11-28");
    assert!(headers.contains_key("user-agent"));

    mock.on("GET ~/git/ref/heads/gone", refusal(404, "Not Found"));
    mock.on("GET ~", Reply::ok(json!({"default_branch": "main"})));
    assert_eq!(mock.forge.branch_commit("gone").await.unwrap(), None);
    mock.on("GET ~/git/ref/heads/main", refusal(409, "Git Repository is empty."));
    assert_eq!(mock.forge.branch_commit("main").await.unwrap(), None);
    mock.on("GET ~/git/ref/heads/main", refusal(404, "Not Found"));
    mock.on("GET ~", refusal(404, "Not Found"));
    assert_eq!(mock.forge.branch_commit("main").await.unwrap_err().status(), Some(404));
}

#[tokio::test]
async fn on_github_only_the_same_account_with_write_access_can_write() {
    let mock = Mock::start(GitHub).await;
    for (permission, id, expected) in
        [("admin", 7, true), ("write", 7, true), ("read", 7, false), ("write", 9, false)]
    {
        let access = json!({"permission": permission, "user": {"id": 7, "login": "ada"}});
        mock.on("GET ~/collaborators/ada/permission", Reply::ok(access));
        assert_eq!(mock.forge.can_write(&User::new(id, "ada")).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn githubs_latest_labelling_is_found_on_a_later_page() {
    let mock = Mock::start(GitHub).await;
    let issue = json!({
        "number": 3, "title": "Bug", "body": null, "html_url": "page", "state": "open",
        "user": null, "labels": ["bug", {"name": "wink"}],
    });
    let event = |id: u64, event: &str, name: &str, actor: Value| json!({"id": id, "event": event, "label": {"name": name}, "actor": actor});
    let link = format!(
        "<{0}/repositories/1/issues/3/events?per_page=100&page=2>; rel=\"next\", \
         <{0}/repositories/1/issues/3/events?per_page=100&page=9>; rel=\"last\"",
        mock.url
    );
    let first = json!([event(1, "labeled", "wink", ada()), event(2, "unlabeled", "wink", ada())]);
    let second = json!([event(3, "labeled", "wink", bot()), event(4, "labeled", "bug", ada())]);
    mock.on("GET ~/issues/3", Reply::ok(issue.clone()));
    mock.on("GET ~/issues/3/events", Reply::ok(first).header("link", link));
    mock.on("GET ~/issues/3/events", Reply::ok(second));
    let found = mock.forge.labelling(3, "wink").await.unwrap().unwrap();
    assert_eq!((found.id.as_str(), found.actor.is_bot), ("3", true));
    assert_eq!(json!(mock.last().query), json!({"page": "2", "per_page": "100"}));

    mock.on("GET ~/issues/3", Reply::ok(issue));
    assert_eq!(mock.forge.labelling(3, "other").await.unwrap(), None);
}

#[tokio::test]
async fn on_github_an_open_pull_request_is_preferred_and_a_forks_never_found() {
    let mock = Mock::start(GitHub).await;
    let all = json!([pull(9, "open", 2), pull(8, "closed", 1), pull(7, "open", 1)]);
    mock.on("GET ~/pulls", Reply::ok(all));
    let found = mock.forge.find_pull_request("wink/fix").await.unwrap().unwrap();
    assert_eq!((found.number, &*found.head_commit, &*found.base_commit), (7, COMMIT, "base"));
    assert_eq!([&mock.last().query["head"], &mock.last().query["state"]], ["acme:wink/fix", "all"]);
    mock.on("GET ~/pulls", Reply::ok(json!([pull(9, "open", 2)])));
    assert_eq!(mock.forge.find_pull_request("wink/fix").await.unwrap(), None);
}

#[tokio::test]
async fn github_gets_an_ordinary_pull_request_only_where_it_has_no_drafts() {
    let mock = Mock::start(GitHub).await;
    let refuse = |message: &str| {
        let errors = json!([{"resource": "PullRequest", "code": "custom", "message": message}]);
        Reply::json(422, json!({"message": "Validation Failed", "errors": errors}))
    };
    mock.on("POST ~/pulls", refuse("Draft pull requests are not supported in this repository."));
    mock.on("POST ~/pulls", Reply::json(201, pull(7, "open", 1)));
    assert_eq!(mock.forge.open_draft(&new_pull_request("fix")).await.unwrap().number, 7);
    let sent = |draft: bool| json!({"title": "Mend the cart", "body": "Why", "head": "fix", "base": "main", "draft": draft});
    assert_eq!(mock.written(), [sent(true), sent(false)]);

    mock.on("POST ~/pulls", refuse("A pull request already exists for acme:draft."));
    let error = mock.forge.open_draft(&new_pull_request("draft")).await.unwrap_err();
    assert!(error.to_string().contains("already exists") && !error.is_transient(), "{error}");
}

#[tokio::test]
async fn a_github_review_loses_no_comment_that_cannot_be_placed() {
    let mock = Mock::start(GitHub).await;
    mock.on("GET ~/pulls/7", Reply::text(200, DIFF));
    mock.on("POST ~/pulls/7/reviews", refusal(422, "Line could not be resolved"));
    mock.on("POST ~/pulls/7/reviews", Reply::ok(json!({"id": 1})));
    mock.forge.review(7, &new_review(COMMIT, "Summary", &[2, 40])).await.unwrap();
    assert_eq!(mock.seen()[0].headers["accept"], "application/vnd.github.diff");
    let body = "Summary\n\n`cart.py:40`\n\nOn 40";
    let placed = json!([{"path": "cart.py", "line": 2, "side": "RIGHT", "body": "On 2"}]);
    let sent = |body: &str, comments: Value| json!({"commit_id": COMMIT, "event": "COMMENT", "body": body, "comments": comments});
    let with_all = format!("{body}\n\n`cart.py:2`\n\nOn 2");
    assert_eq!(mock.written(), [sent(body, placed), sent(&with_all, json!([]))]);
}

#[tokio::test]
async fn githubs_review_comments_leave_out_drafts_and_approvals_and_have_distinct_ids() {
    let mock = Mock::start(GitHub).await;
    let reviews = json!([
        {"id": 1, "state": "COMMENTED", "body": "Summary", "user": ada()},
        {"id": 2, "state": "APPROVED", "body": "LGTM", "user": ada()},
        {"id": 3, "state": "PENDING", "body": "Draft", "user": ada()},
        {"id": 4, "state": "DISMISSED", "body": "LGTM", "user": ada()},
        {"id": 5, "state": "CHANGES_REQUESTED", "body": "No", "user": ada()},
    ]);
    let line = |id: u64, review: u64| {
        json!({
            "id": id, "pull_request_review_id": review, "body": "Here", "user": ada(),
            "path": "cart.py", "original_line": 12, "position": 4,
        })
    };
    mock.on("GET ~/pulls/7/reviews", Reply::ok(reviews));
    mock.on("GET ~/pulls/7/comments", Reply::ok(json!([line(1, 1), line(2, 3), line(3, 2)])));
    let comments = mock.forge.review_comments(7).await.unwrap();
    let read: Vec<_> = comments.iter().map(|it| (it.id.as_str(), it.line)).collect();
    assert_eq!(read, [("review-1", None), ("line-1", Some(12)), ("review-5", None)]);
}

#[tokio::test]
async fn on_github_another_persons_marker_is_not_our_review() {
    let mock = Mock::start(GitHub).await;
    let app = || refusal(403, "Resource not accessible by integration");
    for (author, own, expected) in [
        (ada(), Reply::ok(ada()), true),
        (bot(), Reply::ok(ada()), false),
        (bot(), app(), true),
        (ada(), app(), false),
    ] {
        let review =
            json!({"id": 1, "state": "COMMENTED", "body": text::marker("r"), "user": author});
        mock.on("GET ~/pulls/7/reviews", Reply::ok(json!([review]))).on("GET /user", own);
        assert_eq!(mock.forge.has_review(7, "r").await.unwrap(), expected);
    }
}

#[tokio::test]
async fn githubs_rate_limits_are_waited_for_or_reported() {
    let mock = Mock::start(GitHub).await;
    let spent = |status| {
        refusal(status, "API rate limit exceeded")
            .header("date", "Tue, 14 Nov 2023 22:13:20 GMT")
            .header("x-ratelimit-remaining", "0")
            .header("x-ratelimit-reset", "1700000600")
    };
    let secondary = || refusal(403, "You have exceeded a secondary rate limit");
    let denied = refusal(403, "Must have admin rights").header("x-ratelimit-remaining", "41");
    for (reply, seconds) in [
        (spent(403), Some(600)),
        (spent(429), Some(600)),
        (secondary().header("retry-after", "30"), Some(30)),
        (secondary(), Some(60)),
        (denied, None),
    ] {
        mock.on("GET ~/issues/1/comments", reply);
        let error = mock.forge.comments(Subject::Issue(1)).await.unwrap_err();
        assert_eq!(error.retry_after(), seconds.map(Duration::from_secs), "{error}");
        assert_eq!(error.is_transient(), seconds.is_some());
    }

    let start = Instant::now();
    mock.on("GET /user", secondary().header("retry-after", "1")).on("GET /user", Reply::ok(ada()));
    assert_eq!(mock.forge.user().await.unwrap(), User::new(7, "ada"));
    assert!(start.elapsed() >= Duration::from_secs(1));
}
