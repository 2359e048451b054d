//! The GitLab client, on a mock.

use std::time::Duration;

use serde_json::{Value, json};
use wink_forge::ForgeKind::GitLab;
use wink_forge::{Subject, User, text};

use crate::support::mock::{Mock, Reply};
use crate::support::{COMMIT, TOKEN, new_pull_request, new_review};

const HUNKS: &str = "@@ -1,3 +1,4 @@\n one\n+new\n-two\n+2\n three\n\\ No newline at end of file\n";

fn ada() -> Value {
    json!({"id": 7, "username": "ada"})
}

fn listed(number: u64, state: &str, source_project: u64) -> Value {
    json!({
        "iid": number, "title": "Draft: Mend", "description": "Why", "web_url": "page",
        "state": state, "author": ada(), "source_branch": "wink/fix", "target_branch": "main",
        "source_project_id": source_project, "target_project_id": 1, "sha": COMMIT,
    })
}

fn merge_request() -> Value {
    let mut merge = listed(7, "opened", 1);
    merge["diff_refs"] = json!({"base_sha": "base", "start_sha": "start", "head_sha": COMMIT});
    merge
}

fn file(old_path: &str, new_path: &str, diff: &str) -> Value {
    json!({
        "old_path": old_path, "new_path": new_path, "a_mode": "100644", "b_mode": "100644",
        "new_file": false, "deleted_file": false, "diff": diff,
    })
}

fn note(id: u64, body: &str) -> Value {
    json!({"id": id, "body": body, "author": ada(), "system": false, "internal": false})
}

fn line_note(id: u64, line: u64) -> Value {
    let position = json!({"new_path": "cart.py", "new_line": line, "old_line": null});
    with(note(id, &format!("On {line}")), "position", position)
}

fn with(mut object: Value, field: &str, value: impl Into<Value>) -> Value {
    object[field] = value.into();
    object
}

#[tokio::test]
async fn gitlab_is_asked_with_escaped_names_of_projects_and_branches() {
    let mock = Mock::start(GitLab).await;
    mock.on("GET ~", Reply::ok(json!({"default_branch": "main"})));
    assert_eq!(mock.forge.default_branch().await.unwrap(), "main");
    assert_eq!(mock.last().headers["authorization"], format!("Bearer {TOKEN}"));
    mock.on("GET ~/repository/branches/wink%2Ffix", Reply::ok(json!({"commit": {"id": COMMIT}})));
    assert_eq!(mock.forge.branch_commit("wink/fix").await.unwrap().unwrap(), COMMIT);
    mock.on("GET ~/repository/branches/gone", Reply::text(404, ""))
        .on("GET ~", Reply::ok(json!({})));
    assert_eq!(mock.forge.branch_commit("gone").await.unwrap(), None);
    mock.on("GET /api/v4/user", Reply::ok(with(ada(), "bot", true)));
    assert!(mock.forge.user().await.unwrap().is_bot);
}

#[tokio::test]
async fn on_gitlab_only_an_active_developer_can_write() {
    let mock = Mock::start(GitLab).await;
    let user = User::new(7, "ada");
    for (level, state, membership, expected) in [
        (30, "active", "active", true),
        (20, "active", "active", false),
        (50, "blocked", "active", false),
        (40, "active", "awaiting", false),
    ] {
        let member = json!({"access_level": level, "state": state, "membership_state": membership});
        mock.on("GET ~/members/all/7", Reply::ok(member));
        assert_eq!(mock.forge.can_write(&user).await.unwrap(), expected);
    }
    mock.on("GET ~/members/all/7", Reply::text(404, "")).on("GET ~", Reply::ok(json!({})));
    assert!(!mock.forge.can_write(&user).await.unwrap());
}

#[tokio::test]
async fn gitlabs_latest_labelling_is_found_on_a_later_page() {
    let mock = Mock::start(GitLab).await;
    let issue = json!({
        "iid": 3, "title": "Bug", "description": "It", "web_url": "page", "state": "opened",
        "author": ada(), "labels": ["wink"],
    });
    let event = |id: u64, action: &str, name: &str| {
        let user = json!({"id": 9, "username": name});
        json!([{"id": id, "action": action, "label": {"name": "wink"}, "user": user}])
    };
    let events = "GET ~/issues/3/resource_label_events";
    let link = format!("<{}/any?page=3&per_page=100>; rel=\"next\"", mock.url);
    mock.on("GET ~/issues/3", Reply::ok(issue));
    mock.on(events, Reply::ok(event(1, "add", "ada")).header("x-next-page", "2"));
    mock.on(events, Reply::ok(event(2, "remove", "ada")).header("link", link));
    mock.on(events, Reply::ok(event(3, "add", "project_1_bot_ab")).header("x-next-page", ""));
    let found = mock.forge.labelling(3, "wink").await.unwrap().unwrap();
    assert_eq!((found.id.as_str(), found.actor.is_bot), ("3", true));
    let pages: Vec<_> = mock.seen()[1..].iter().map(|seen| seen.query["page"].clone()).collect();
    assert_eq!(pages, ["1", "2", "3"]);
}

#[tokio::test]
async fn a_gitlab_draft_is_opened_found_and_described() {
    let mock = Mock::start(GitLab).await;
    mock.on("POST ~/merge_requests", Reply::json(201, listed(7, "opened", 1)));
    assert_eq!(mock.forge.open_draft(&new_pull_request("wink/fix")).await.unwrap().number, 7);
    mock.on("PUT ~/merge_requests/7", Reply::ok(merge_request()));
    mock.forge.set_description(7, "New").await.unwrap();
    let opened = json!({
        "title": "Draft: Mend the cart", "description": "Why",
        "source_branch": "wink/fix", "target_branch": "main",
    });
    assert_eq!(mock.written(), [opened, json!({"description": "New"})]);

    let all = json!([listed(9, "opened", 2), listed(8, "merged", 1), listed(7, "opened", 1)]);
    mock.on("GET ~/merge_requests", Reply::ok(all));
    mock.on("GET ~/merge_requests/7", Reply::ok(merge_request()));
    let found = mock.forge.find_pull_request("wink/fix").await.unwrap().unwrap();
    assert_eq!((found.is_open, &*found.head_commit, &*found.base_commit), (true, COMMIT, "start"));
    assert_eq!(mock.seen()[2].query["source_branch"], "wink/fix");
}

#[tokio::test]
async fn gitlabs_files_are_joined_into_one_diff_that_admits_its_gaps() {
    let mock = Mock::start(GitLab).await;
    let files = json!([
        file("old.py", "cart.py", HUNKS),
        with(file("new", "new", "@@ -0,0 +1 @@\n+a"), "new_file", true),
        with(file("gone", "gone", "@@ -1 +0,0 @@\n-a\n"), "deleted_file", true),
        with(file("big", "big", ""), "too_large", true),
    ]);
    mock.on("GET ~/merge_requests/7/diffs", Reply::ok(files));
    let expected = format!(
        "diff --git a/old.py b/cart.py\nrename from old.py\nrename to cart.py\n\
         --- a/old.py\n+++ b/cart.py\n{HUNKS}\
         diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+a\n\
         diff --git a/gone b/gone\ndeleted file mode 100644\n\
         --- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n\
         diff --git a/big b/big\nGitLab left out the changes of this file, which are too large.\n"
    );
    assert_eq!(mock.forge.pull_request_diff(7).await.unwrap(), expected);
}

#[tokio::test]
async fn gitlabs_system_and_internal_notes_are_no_comments() {
    let mock = Mock::start(GitLab).await;
    let notes = || {
        let hidden = |id, field| with(note(id, "Hidden"), field, true);
        let marked = note(1, &text::marker("r"));
        Reply::ok(json!([marked, hidden(2, "system"), hidden(3, "internal"), line_note(4, 2)]))
    };
    let ids = |comments: Vec<wink_forge::Comment>| -> Vec<_> {
        comments.into_iter().map(|comment| (comment.id, comment.line)).collect()
    };
    mock.on("GET ~/issues/7/notes", notes()).on("GET ~/merge_requests/7/notes", notes());
    assert_eq!(ids(mock.forge.comments(Subject::Issue(7)).await.unwrap()), [("1".into(), None)]);
    assert_eq!(ids(mock.forge.review_comments(7).await.unwrap()), [("4".into(), Some(2))]);
    for (own, expected) in [(7, true), (8, false)] {
        mock.on("GET ~/merge_requests/7/notes", notes());
        mock.on("GET /api/v4/user", Reply::ok(with(ada(), "id", own)));
        assert_eq!(mock.forge.has_review(7, "r").await.unwrap(), expected);
    }
    mock.on("POST ~/issues/7/notes", Reply::json(201, note(5, "Hello")));
    assert_eq!(mock.forge.comment(Subject::Issue(7), "Hello").await.unwrap().id, "5");
}

#[tokio::test]
async fn a_repeated_gitlab_review_posts_only_what_is_missing_and_its_body_last() {
    let mock = Mock::start(GitLab).await;
    let thread = "POST ~/merge_requests/7/discussions";
    mock.on("GET ~/merge_requests/7", Reply::ok(merge_request()))
        .on("GET ~/merge_requests/7/diffs", Reply::ok(json!([file("old.py", "cart.py", HUNKS)])))
        .on("GET /api/v4/user", Reply::ok(ada()))
        .on("GET ~/merge_requests/7/notes", Reply::ok(json!([line_note(1, 1)])))
        .on(thread, Reply::json(201, json!({"id": "a"})))
        .on(thread, Reply::text(400, ""))
        .on(thread, Reply::json(201, json!({"id": "b"})))
        .on("POST ~/merge_requests/7/notes", Reply::json(201, note(2, "Summary")));
    mock.forge.review(7, &new_review(COMMIT, "Summary", &[1, 2, 3, 4, 40])).await.unwrap();

    let at = |line: u64| {
        json!({
            "position_type": "text", "base_sha": "base", "start_sha": "start", "head_sha": COMMIT,
            "old_path": "old.py", "new_path": "cart.py", "new_line": line,
        })
    };
    let expected = [
        json!({"body": "On 2", "position": at(2)}),
        json!({"body": "On 3", "position": at(3)}),
        json!({"body": "On 4", "position": with(at(4), "old_line", 3)}),
        json!({"body": "Summary\n\n`cart.py:3`\n\nOn 3\n\n`cart.py:40`\n\nOn 40"}),
    ];
    assert_eq!(mock.written(), expected);
}

#[tokio::test]
async fn gitlabs_rate_limits_are_reported() {
    let mock = Mock::start(GitLab).await;
    let limited = || {
        Reply::text(429, "Retry later")
            .header("date", "Tue, 14 Nov 2023 22:13:20 GMT")
            .header("ratelimit-remaining", "0")
            .header("ratelimit-reset", "1700000045")
    };
    for (reply, seconds) in [
        (limited(), 45),
        (limited().header("retry-after", "30"), 30),
        (limited().header("retry-after", "Tue, 14 Nov 2023 22:15:20 GMT"), 120),
        (Reply::text(429, ""), 60),
    ] {
        mock.on("GET /api/v4/user", reply);
        let error = mock.forge.user().await.unwrap_err();
        assert_eq!(error.retry_after(), Some(Duration::from_secs(seconds)), "{error}");
    }
}
