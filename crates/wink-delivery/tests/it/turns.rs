//! Later turns of a run, while people work on the same pull request.

use std::fs;

use serde_json::{Value, json};
use wink_delivery::{Delivered, DeliveryError, Withheld};
use wink_forge::text::is_marked;
use wink_fs::Workspace;

use crate::agents::{Edit, mending, writing};
use crate::project::{Project, without_hashes};
use crate::{id, moved_to, pushed, reason, target};

/// Delivers the run `name` to the branch of the same name.
async fn deliver(project: &Project, name: &str) -> Delivered {
    project.deliverer().pull_request(&id(name), &target(name)).await.unwrap()
}

async fn open(project: &Project, name: &str, edit: impl Edit) -> u64 {
    project.runs.pass(name, project.checkout("main").path(), edit, "Mended.").await;
    pushed(deliver(project, name).await).0
}

fn appending(path: &'static str, line: &'static str) -> impl Edit {
    move |files: &Workspace| files.write(path, files.read_text(path).unwrap() + line).unwrap()
}

#[tokio::test]
async fn a_persons_commit_and_description_survive_a_second_turn() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let first = writing(&[("notes", "good\n"), ("unwanted", "x"), ("grows", "x")]);
    let number = open(&project, "r", first).await;
    let edited = format!("Ada's preface.\n\n{}\n\nAda's note.", project.description(number));
    project.api("PATCH", &format!("pulls/{number}"), json!({"body": edited}));
    let ada = project.checkout("r");
    for path in ["unwanted", "grows"] {
        fs::remove_file(ada.path().join(path)).unwrap();
    }
    let ci = (".gitea/ci.yml", "on: push\n");
    let tip =
        ada.push("r", &[("notes", "good\nby Ada\n"), ("other", "Ada's\n"), ("grows/up", "y"), ci]);

    for _ in 0..2 {
        assert!(deliverer.catch_up(&id("r"), &tip).await.unwrap().is_empty());
    }
    assert_eq!(project.runs.load("r").await.commits().len(), 2);
    let tree = project.checkout("r");
    let edit = |files: &Workspace| {
        assert!(!files.exists("unwanted"));
        appending("notes", "by the agent\n")(files);
        appending("grows/up", "z")(files);
    };
    project.runs.pass("r", tree.path(), edit, "Added a line.").await;
    let run = project.runs.load("r").await;
    assert_eq!(Delivered::of(&run), None);
    assert_eq!(pushed(Delivered::pull_request_of(&run).unwrap()).0, number);
    project.runs.prove("r").await;
    let (same, commit) = pushed(deliver(&project, "r").await);

    let branch = project.checkout("r");
    assert_eq!((same, commit, tip), (number, branch.head(), branch.git(&["rev-parse", "HEAD^"])));
    assert_eq!(branch.git(&["diff", "--name-only", "HEAD^"]), "grows/up\nnotes");
    assert_eq!(branch.read("notes"), "good\nby Ada\nby the agent\n");
    assert_eq!([branch.read("other"), branch.read("grows/up")], ["Ada's\n", "yz"]);
    assert_eq!(project.description(number), edited);
    let texts = [vec![project.description(number)], project.comments(number)].concat();
    assert!(texts.iter().all(|text| is_marked(text)));
    insta::assert_snapshot!(without_hashes(&texts.join("\n\n=====\n\n")));
}

#[tokio::test]
async fn nothing_is_pushed_over_a_commit_that_the_run_was_not_checked_on() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let number = open(&project, "r", mending()).await;

    // Ada pushes while the second turn works.
    let stale = project.checkout("r");
    let edit = writing(&[("notes", "good\nlost\n"), ("new", "kept\n")]);
    project.runs.pass("r", stale.path(), edit, "Second.").await;
    let tip = project.checkout("r").push("r", &[("notes", "good\nby Ada\n")]);
    assert_eq!(moved_to(deliver(&project, "r").await), tip);

    // The third has her commit mounted, but its staged file hides hers.
    let tree = project.checkout("r");
    project.runs.pass("r", tree.path(), writing(&[]), "Third.").await;
    assert_eq!(moved_to(deliver(&project, "r").await), tip);

    // Catching up checks nothing.
    assert_eq!(deliverer.catch_up(&id("r"), &tip).await.unwrap(), ["notes"]);
    assert_eq!(moved_to(deliver(&project, "r").await), tip);
    assert_eq!((project.checkout("r").head(), project.comments(number).len()), (tip, 0));

    // She pushes again, which leaves the undelivered file as it is.
    let tip = tree.push("r", &[("other", "Ada's\n")]);
    assert!(deliverer.catch_up(&id("r"), &tip).await.unwrap().is_empty());
    project.runs.pass("r", tree.path(), writing(&[]), "Fourth.").await;
    pushed(deliver(&project, "r").await);
    let branch = project.checkout("r");
    assert_eq!(branch.authors(), "wink Ada Ada wink Ada");
    assert_eq!([branch.read("notes"), branch.read("new")], ["good\nby Ada\n", "kept\n"]);
}

#[tokio::test]
async fn a_later_turn_can_undo_a_change_on_its_first_mount_or_only_answer() {
    let Some(project) = Project::new() else { return };
    let number = open(&project, "r", writing(&[("notes", "good\n"), ("other", "two\n")])).await;
    let base = project.checkout("main");
    project.runs.pass("r", base.path(), writing(&[("other", "one\n")]), "Undid it.").await;
    let (_, commit) = pushed(deliver(&project, "r").await);
    let branch = project.checkout("r");
    assert_eq!([branch.authors(), branch.read("other")], ["wink wink Ada", "one\n"]);

    project.runs.pass("r", branch.path(), writing(&[]), "Because it was bad.").await;
    assert_eq!(project.deliverer().check(&id("r")).await.unwrap(), Some(Withheld::NoNewChange));
    assert_eq!(reason(deliver(&project, "r").await), Withheld::NoNewChange.to_string());
    let [_, answer] = &project.comments(number)[..] else { panic!("not two comments") };
    assert!(answer.contains("Because it was bad."), "{answer}");
    let latest = Delivered::pull_request_of(&project.runs.load("r").await).unwrap();
    assert_eq!(pushed(latest), (number, commit));

    let elsewhere = project.deliverer().pull_request(&id("r"), &target("another")).await;
    assert!(matches!(elsewhere, Err(DeliveryError::Branch { .. })), "{elsewhere:?}");
}

#[tokio::test]
async fn a_closed_pull_request_or_a_deleted_branch_is_not_made_again() {
    let Some(project) = Project::new() else { return };
    let closed = open(&project, "closed", mending()).await;
    let deleted = open(&project, "deleted", mending()).await;
    let tips = [project.checkout("closed"), project.checkout("deleted")];
    for (name, tree) in ["closed", "deleted"].into_iter().zip(&tips) {
        project.runs.pass(name, tree.path(), appending("notes", "more\n"), "More.").await;
    }
    project.api("PATCH", &format!("pulls/{closed}"), json!({"state": "closed"}));
    project.api("DELETE", "branches/deleted", Value::Null);

    assert_eq!(reason(deliver(&project, "closed").await), Withheld::Closed(closed).to_string());
    // Gitea closes the pull request of a deleted branch, a little later.
    let reasons = [Withheld::BranchDeleted("deleted".into()), Withheld::Closed(deleted)];
    let given = reason(deliver(&project, "deleted").await);
    assert!(reasons.iter().any(|it| it.to_string() == given), "{given}");

    project.runs.pass("successor", tips[0].path(), appending("notes", "more\n"), "More.").await;
    let successor = project.deliverer().pull_request(&id("successor"), &target("closed")).await;
    assert_eq!(reason(successor.unwrap()), Withheld::Closed(closed).to_string());

    assert_eq!(project.branches(), ["closed", "main"]);
    assert_eq!(project.checkout("closed").head(), tips[0].head());
    assert_eq!(project.list("pulls?state=all").len(), 2);
}
