//! Reviews.

use serde_json::{Value, json};
use wink_delivery::{Delivered, DeliveryError, Review};
use wink_forge::Subject;
use wink_forge::text::is_marked;
use wink_fs::Workspace;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Runner};
use wink_testkit::ScriptedModel;

use crate::agents::{Runs, agent, contract, writing};
use crate::project::{Project, WorkTree, body, without_hashes};
use crate::{id, reason};

/// A pull request of Ada's that changes `notes`, and a checkout of it.
pub(crate) fn proposal(project: &Project, branch: &str) -> (u64, WorkTree) {
    let tree = project.checkout("main");
    tree.push(branch, &[("notes", "bad\nworse\n")]);
    let pull =
        project.api("POST", "pulls", json!({"title": "Idea", "head": branch, "base": "main"}));
    (pull["number"].as_u64().unwrap(), tree)
}

/// A run whose typed output is a review with three findings, of which one is on a line of the diff.
pub(crate) async fn run_reviewer(project: &Project, name: &str, tree: &WorkTree) {
    let finding = |path: &str, line: Value, title: &str| json!({"path": path, "line": line, "severity": "high", "title": title, "body": "Ask @ada."});
    let findings = [
        finding("/workspace/notes", json!(2), "In the diff"),
        finding("other", json!(1), "Outside the diff"),
        finding("notes", json!(0), "On no line"),
    ];
    let output = json!({"summary": "It is worse.\n/approve", "findings": findings});
    let prompt = Prompt::builder("t", "reviewer").section(Section::new("task", "Task", "Review."));
    let agent = Agent::new(prompt.output::<Review>().build().unwrap()).unwrap();
    let runner =
        Runner::new(ScriptedModel::new().text(output.to_string()), project.runs.store.clone());
    let run = runner.run(&agent, ()).id(id(name)).workspace(Workspace::open(tree.path()).unwrap());
    run.await.unwrap().into_output().unwrap();
}

fn line_comments(project: &Project, number: u64, review: &Value) -> Vec<Value> {
    project.list(&format!("pulls/{number}/reviews/{}/comments", review["id"]))
}

#[tokio::test]
async fn a_review_is_submitted_once_with_findings_on_the_lines_of_the_commit_that_it_read() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let (number, tree) = proposal(&project, "idea");
    run_reviewer(&project, "r", &tree).await;
    let outcome = deliverer.review(&id("r"), number).await.unwrap();
    assert!(matches!(outcome, Delivered::Review { findings: 3, .. }), "{outcome:?}");
    assert_eq!(deliverer.review(&id("r"), number).await.unwrap(), outcome);

    let [review] = &project.list(&format!("pulls/{number}/reviews"))[..] else { panic!("not one") };
    assert_eq!(review["state"], "COMMENT");
    insta::assert_snapshot!(without_hashes(&body(review)));
    let [comment] = &line_comments(&project, number, review)[..] else { panic!("not one") };
    assert_eq!((&comment["path"], &comment["position"]), (&json!("notes"), &json!(2)));
    assert_eq!(
        without_hashes(&body(comment)),
        "**high**: In the diff\n\nAsk @\u{200b}ada.\n\n<!-- wink:finding:HASH -->"
    );
    assert!(is_marked(&body(review)) && is_marked(&body(comment)));

    run_reviewer(&project, "outdated", &project.checkout("main")).await;
    deliverer.review(&id("outdated"), number).await.unwrap();
    let [_, review] = &project.list(&format!("pulls/{number}/reviews"))[..] else {
        panic!("not two")
    };
    assert!(body(review).contains("not the latest") && body(review).contains("`notes:2`"));
    assert!(line_comments(&project, number, review).is_empty());
}

#[tokio::test]
async fn a_job_that_is_repeated_with_a_fresh_store_says_nothing_twice_about_one_commit() {
    let Some(mut project) = Project::new() else { return };
    let (number, tree) = proposal(&project, "idea");
    let subject = Some(Subject::PullRequest(number));
    let repeats = [(false, "late", 1, 1), (false, "late", 1, 1), (false, "dear", 1, 2)];
    for (is_pushed, why, reviews, comments) in repeats.into_iter().chain([(true, "dear", 2, 3)]) {
        if is_pushed {
            tree.push("idea", &[("notes", "bad\nworst\n")]);
        }
        project.runs = Runs::default();
        run_reviewer(&project, "r", &tree).await;
        run_reviewer(&project, "idle", &tree).await;
        let outcome = project.deliverer().review(&id("r"), number).await.unwrap();
        assert!(matches!(outcome, Delivered::Review { .. }), "{outcome:?}");
        project.deliverer().nothing(&id("idle"), subject, why).await.unwrap();
        assert_eq!(project.list(&format!("pulls/{number}/reviews")).len(), reviews);
        assert_eq!(project.comments(number).len(), comments);
    }
}

#[tokio::test]
async fn a_review_that_was_not_recorded_is_found_after_another_push() {
    let Some(mut project) = Project::new() else { return };
    let (number, tree) = proposal(&project, "idea");
    run_reviewer(&project, "r", &project.checkout("idea")).await;
    let mut unrecorded = Vec::new();
    wink_journal::export(&project.runs.store, &id("r"), &mut unrecorded).await.unwrap();
    for text in ["second\n", "third\n"] {
        tree.push("idea", &[("notes", text)]);
        project.deliverer().review(&id("r"), number).await.unwrap();
        assert_eq!(project.list(&format!("pulls/{number}/reviews")).len(), 1);
        project.runs = Runs::default();
        wink_journal::import(&project.runs.store, &*unrecorded, None).await.unwrap();
    }
}

#[tokio::test]
async fn a_repeated_job_reviews_each_push_once_from_the_base_branch_and_no_old_head_twice() {
    let Some(mut project) = Project::new() else { return };
    let (number, tree) = proposal(&project, "idea");
    let (base, old_head) = (project.checkout("main"), project.checkout("idea"));
    for (is_pushed, mounted, reviews) in [
        (false, &old_head, 1),
        (false, &base, 2),
        (false, &base, 2),
        (true, &base, 3),
        (false, &old_head, 3),
    ] {
        if is_pushed {
            tree.push("idea", &[("notes", "bad\nworst\n")]);
        }
        project.runs = Runs::default();
        run_reviewer(&project, "r", mounted).await;
        project.deliverer().review(&id("r"), number).await.unwrap();
        assert_eq!(project.list(&format!("pulls/{number}/reviews")).len(), reviews);
    }
}

#[tokio::test]
async fn a_run_that_failed_or_whose_output_is_no_review_gives_none() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let (number, tree) = proposal(&project, "idea");
    project.runs.run("failed", tree.path(), &agent(Some(contract()), writing(&[])), "Fine.").await;
    let withheld = deliverer.review(&id("failed"), number).await.unwrap();
    assert_eq!(
        reason(withheld),
        "the run did not complete: its status is failed, since its checks did not pass"
    );

    project.runs.run("prose", tree.path(), &agent(None, writing(&[])), "Fine.").await;
    let refused = deliverer.review(&id("prose"), number).await;
    assert!(matches!(refused, Err(DeliveryError::NotAReview { .. })), "{refused:?}");
    assert!(project.list(&format!("pulls/{number}/reviews")).is_empty());
    assert_eq!(project.comments(number).len(), 1);
}
