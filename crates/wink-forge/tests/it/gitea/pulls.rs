//! Pull requests and reviews.

use std::process::Command;

use serde_json::{Value, json};
use wink_forge::text;

use super::{Site, eventually};
use crate::support::{new_pull_request, new_review};

pub(super) async fn a_draft_is_opened_reviewed_and_found(site: &Site) {
    let repository = site.repository("pulls");
    let forge = &repository.forge;
    assert_eq!(forge.default_branch().await.unwrap(), "main");
    assert_eq!(forge.branch_commit("wink/fix").await.unwrap(), None);
    let commit = repository.commit(&site.wink, "wink/fix", "cart.py", "Mend");
    assert_eq!(forge.branch_commit("wink/fix").await.unwrap().unwrap(), commit);
    assert_eq!(forge.find_pull_request("wink/fix").await.unwrap(), None);

    let pull = forge.open_draft(&new_pull_request("wink/fix")).await.unwrap();
    let number = pull.number;
    let path = format!("/pulls/{number}");
    assert_eq!(repository.as_ada("GET", &path, Value::Null)["draft"], true);
    assert_eq!(
        (&*pull.title, &pull.head_commit, pull.is_fork),
        ("WIP: Mend the cart", &commit, false)
    );
    assert_eq!(Some(&pull.base_commit), forge.branch_commit("main").await.unwrap().as_ref());
    assert_eq!(forge.find_pull_request("wink/fix").await.unwrap().as_ref(), Some(&pull));
    let second = forge.open_draft(&new_pull_request("wink/fix")).await.unwrap_err();
    assert!(second.status() == Some(409) && !second.is_transient(), "{second}");
    forge.set_description(number, "New").await.unwrap();
    assert_eq!(forge.pull_request(number).await.unwrap().body, "New");
    assert!(forge.pull_request_diff(number).await.unwrap().contains("+++ b/cart.py\n@@ -0,0 +1,3"));

    // Someone else's marker, and what a review that was cut short leaves behind.
    let marker = text::marker("run-1");
    let reviews = format!("{path}/reviews");
    repository.api(&site.eve, "POST", &reviews, json!({"event": "COMMENT", "body": marker}));
    let left = json!([{"path": "cart.py", "new_position": 1, "body": "On 1"}]);
    let pending = json!({"event": "PENDING", "body": "Cut", "comments": left});
    repository.api(&site.wink, "POST", &reviews, pending);
    assert!(!forge.has_review(number, &marker).await.unwrap());
    assert_eq!(forge.review_comments(number).await.unwrap().len(), 1);

    forge.review(number, &new_review(&commit, &marker, &[1, 3, 40])).await.unwrap();
    assert!(forge.has_review(number, &marker).await.unwrap());
    let comments = forge.review_comments(number).await.unwrap();
    let read: Vec<_> = comments[1..].iter().map(|it| (it.body.as_str(), it.line)).collect();
    let body = format!("{marker}\n\n`cart.py:40`\n\nOn 40");
    assert_eq!(read, [(&*body, None), ("On 1", Some(1)), ("On 3", Some(3))]);
    assert_eq!(repository.as_ada("GET", &reviews, Value::Null)[1]["state"], "COMMENT");

    repository.as_ada("PATCH", &path, json!({"state": "closed"}));
    repository.as_ada("DELETE", "/branches/wink/fix", Value::Null);
    eventually("forget the branch", async || {
        forge.branch_commit("wink/fix").await.unwrap().is_none()
    })
    .await;
    let closed = forge.find_pull_request("wink/fix").await.unwrap().unwrap();
    assert_eq!((closed.number, closed.is_open, closed.is_fork), (number, false, false));
    assert_eq!(forge.pull_request(number).await.unwrap().head_branch, "wink/fix");
}

pub(super) async fn changes_from_elsewhere_are_never_found(site: &Site) {
    let repository = site.repository("forked");
    let forge = &repository.forge;
    repository.api(&site.eve, "POST", "/forks", json!({}));
    site.open("eve/forked").commit(&site.eve, "fix", "cart.py", "Mend");
    let new = json!({"title": "Mine", "head": "eve:fix", "base": "main"});
    repository.api(&site.eve, "POST", "/pulls", new);
    assert!(forge.pull_request(1).await.unwrap().is_fork);
    assert_eq!(forge.find_pull_request("fix").await.unwrap(), None);

    // A reader can also open one by pushing to `refs/for/`, with no fork.
    let reader = site.forge("ada/forked", &site.eve);
    let (user, password) = reader.git_login();
    let remote = reader.git_url().replace("://", &format!("://{user}:{password}@"));
    let folder = tempfile::tempdir().unwrap();
    for args in [
        format!("clone {remote} ."),
        "-c user.name=eve -c user.email=eve@example.com commit --allow-empty -m Mend".to_owned(),
        "push origin HEAD:refs/for/main/fix".to_owned(),
    ] {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&folder);
        let output = git.args(args.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert!(forge.pull_request(2).await.unwrap().is_fork);
    for branch in ["fix", "eve/fix"] {
        assert_eq!(forge.find_pull_request(branch).await.unwrap(), None);
    }
}
