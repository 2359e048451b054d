//! What holds for every request: where the token goes, what is repeated, and the limits.

use std::time::Duration;

use serde_json::json;
use wink_forge::ForgeKind::{GitHub, Gitea};
use wink_forge::{Forge, ForgeError, Subject};

use crate::support::mock::{Mock, Reply};
use crate::support::{TOKEN, new_pull_request, new_review};

const ISSUE: Subject = Subject::Issue(1);

#[tokio::test]
async fn the_token_follows_no_redirect_and_no_link_to_another_server() {
    let other = Mock::undescribed(GitHub).await;
    let mock = Mock::undescribed(GitHub).await;
    mock.on("GET ~", Reply::text(301, "").header("location", &other.url));
    let error = mock.forge.default_branch().await.unwrap_err();
    assert!(error.to_string().contains("give the repository's present URL"), "{error}");

    let link = format!("<{}/elsewhere?page=2>; rel=\"next\"", other.url);
    mock.on("GET ~/issues/1/comments", Reply::ok(json!([{"id": 1}])).header("link", link));
    mock.on("GET ~/issues/1/comments", Reply::ok(json!([{"id": 2}])));
    assert_eq!(mock.forge.comments(ISSUE).await.unwrap().len(), 2);
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn the_token_shows_in_no_error_and_no_debug_output() {
    let mock = Mock::undescribed(Gitea).await;
    mock.on("GET /user", Reply::json(401, json!({"message": format!("no token {TOKEN}\n")})));
    mock.on("GET /user", Reply::ok(json!({"id": TOKEN})));
    for _ in 0..2 {
        let error = mock.forge.user().await.unwrap_err();
        let shown = format!("{error} {error:?} {:?}", mock.forge);
        assert!(!shown.contains(TOKEN) && shown.contains("[token]"), "{shown}");
        assert!(!error.is_transient());
    }
}

#[tokio::test]
async fn a_read_is_repeated_and_a_write_is_not() {
    let mock = Mock::undescribed(GitHub).await;
    mock.on("GET ~", Reply::text(502, "<html>"));
    mock.on("GET ~", Reply::ok(json!({"default_branch": "main"})));
    assert_eq!(mock.forge.default_branch().await.unwrap(), "main");

    mock.on("POST ~/pulls", Reply::text(502, "<html>"));
    let error = mock.forge.open_draft(&new_pull_request("fix")).await.unwrap_err();
    assert!(error.is_transient() && error.retry_after().is_none(), "{error}");
    mock.on("POST ~/issues/1/comments", Reply::text(429, "").header("retry-after", "1"));
    let error = mock.forge.comment(ISSUE, "Hello").await.unwrap_err();
    assert_eq!(error.retry_after(), Some(Duration::from_secs(1)));
}

#[tokio::test]
async fn a_connection_that_is_cut_is_a_transient_error() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/acme/shop", listener.local_addr().unwrap());
    let forge = Forge::new(Gitea, &url, TOKEN).unwrap();
    let cut = async { drop(listener.accept().await.unwrap()) };
    let (result, ()) = tokio::join!(forge.comment(ISSUE, "Hello"), cut);
    let error = result.unwrap_err();
    assert!(matches!(error, ForgeError::Unreachable { .. }) && error.is_transient(), "{error}");
}

#[tokio::test]
async fn an_endless_list_or_a_huge_answer_is_an_error() {
    let mock = Mock::undescribed(GitHub).await;
    for _ in 0..100 {
        let page = Reply::ok(json!([{"id": 1}])).header("link", "<?page=2>; rel=\"next\"");
        mock.on("GET ~/issues/1/comments", page);
    }
    let error = mock.forge.comments(ISSUE).await.unwrap_err();
    assert!(error.to_string().contains("limit of 100 pages"), "{error}");

    mock.on("GET ~/pulls/1", Reply::text(200, "+".repeat((16 << 20) + 1)));
    let error = mock.forge.pull_request_diff(1).await.unwrap_err();
    assert!(error.to_string().contains("limit of 16 MiB") && !error.is_transient(), "{error}");
}

#[tokio::test]
async fn an_absurd_wait_is_bounded() {
    let mock = Mock::undescribed(GitHub).await;
    let forever = u64::MAX.to_string();
    mock.on("GET /user", Reply::text(429, "").header("retry-after", &forever));
    let spent = Reply::text(403, "").header("x-ratelimit-remaining", "0");
    mock.on("GET /user", spent.header("x-ratelimit-reset", &forever));
    for expected in [Duration::from_hours(24), Duration::from_mins(1)] {
        assert_eq!(mock.forge.user().await.unwrap_err().retry_after(), Some(expected));
    }
}

#[tokio::test]
async fn a_name_cannot_change_the_path_of_a_request() {
    let mock = Mock::undescribed(GitHub).await;
    for name in ["", "../../../user", "a//b", "fork:main"] {
        let error = mock.forge.branch_commit(name).await.unwrap_err();
        assert!(matches!(error, ForgeError::Invalid { .. }), "{error}");
    }
    mock.on("GET ~/git/ref/heads/a%23b%3Fc/%252e%252e", Reply::ok(json!({"object": {"sha": "1"}})));
    assert_eq!(mock.forge.branch_commit("a#b?c/%2e%2e").await.unwrap().unwrap(), "1");
}

#[tokio::test]
async fn calls_can_be_spawned() {
    let mock = Mock::undescribed(GitHub).await;
    mock.on("POST ~/pulls/1/reviews", Reply::ok(json!({})));
    mock.on("GET ~/pulls/1/reviews", Reply::ok(json!([])));
    mock.on("GET ~/pulls/1/comments", Reply::ok(json!([])));
    mock.on("GET ~/pulls", Reply::ok(json!([])));
    let forge = mock.forge.clone();
    let task = tokio::spawn(async move {
        forge.review(1, &new_review("1", "Fine", &[])).await?;
        forge.review_comments(1).await?;
        forge.find_pull_request("fix").await
    });
    assert_eq!(task.await.unwrap().unwrap(), None);
}
