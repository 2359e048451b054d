//! A run's first delivery.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wink_delivery::{Delivered, DeliveryError, Target};
use wink_forge::Subject;
use wink_fs::{Mode, Version, Workspace};

use crate::agents::{agent, contract, mending, writing};
use crate::project::{Project, without_hashes};
use crate::{id, pushed, reason, target};

#[tokio::test]
async fn a_proven_run_gives_one_draft_on_its_own_base_even_when_its_folder_is_gone() {
    let Some(project) = Project::new() else { return };
    let issue = project.open_issue();
    let tree = project.checkout("main");
    let base = tree.head();
    project.runs.pass("r", tree.path(), mending(), "The notes said *bad*.").await;
    project.runs.prove("r").await;
    tree.push("main", &[("notes", "the base has moved\n")]);
    drop(tree);

    let deliverer = project.deliverer().with_run_url("http://127.0.0.1/runs/{run}");
    let target = target("wink/fix").with_subject(Subject::Issue(issue));
    let delivering = (deliverer.clone(), target.clone());
    // It can be spawned, so its future is `Send`.
    let task =
        tokio::spawn(async move { delivering.0.pull_request(&id("r"), &delivering.1).await });
    let outcome = task.await.unwrap().unwrap();
    let (number, commit) = pushed(outcome.clone());

    let branch = project.checkout("wink/fix");
    assert_eq!((branch.head(), branch.git(&["rev-parse", "HEAD^"])), (commit, base));
    assert_eq!(branch.read("notes"), "good\n");
    insta::assert_snapshot!(
        "commit",
        without_hashes(&branch.git(&["log", "-1", "--format=%an <%ae>%n%n%B"]))
    );
    insta::assert_snapshot!("description", without_hashes(&project.description(number)));

    assert_eq!(deliverer.pull_request(&id("r"), &target).await.unwrap(), outcome);
    assert_eq!(deliverer.nothing(&id("r"), target.subject(), "late").await.unwrap(), outcome);
    let [pull] = &project.pulls("wink/fix")[..] else { panic!("not one pull request") };
    assert_eq!((&pull["draft"], &pull["title"]), (&json!(true), &json!("WIP: Mend the notes")));
    assert!(project.comments(number).is_empty() && project.comments(issue).is_empty());

    let run = project.runs.load("r").await;
    let record = run.annotation("delivery").unwrap();
    assert_eq!((&record["turn"], &record["kind"]), (&json!(1), &json!("pull_request")));
    assert_eq!((&record["url"], &record["number"]), (&pull["html_url"], &pull["number"]));
    assert_eq!(Delivered::of(&run), Some(outcome));
    assert!(!record.to_string().contains(project.token()));
}

#[tokio::test]
async fn a_commit_has_binary_files_modes_links_and_deletions_and_runs_no_hook() {
    let Some(project) = Project::new() else { return };
    let tree = project.checkout("main");
    let rules = (".gitattributes", "*.bat text eol=crlf\n");
    tree.push(
        "main",
        &[
            rules,
            ("app/notes", "bad\n"),
            ("app/gone", "x"),
            ("app/run", "x"),
            ("app/was-file", "x"),
        ],
    );
    let hook = tree.path().join(".git/hooks/pre-push");
    tree.write(&[(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")]);
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    let edit = |files: &Workspace| {
        mending()(files);
        files.write("logo é\"1.png", [0, 159, 146, 150, b'\r', b'\n']).unwrap();
        files.write("make.bat", "echo\r\n").unwrap();
        files.put("run", Version::new(*b"x", Mode::Executable)).unwrap();
        files.put("link", Version::new(*b"notes", Mode::Symlink)).unwrap();
        files.remove("gone").unwrap();
        files.remove("was-file").unwrap();
        files.write("was-file/inner", "x").unwrap();
    };
    project.runs.pass("r", &tree.path().join("app"), edit, "Done.").await;
    let deliverer = project.deliverer();
    let (number, commit) = pushed(deliverer.pull_request(&id("r"), &target("fix")).await.unwrap());
    assert!(project.description(number).contains("Result: not proven"));

    let branch = project.checkout("fix");
    let listed =
        branch.git(&["ls-tree", "-r", "--format=%(objectmode) %(objectsize) %(path)", "HEAD:app"]);
    let expected = [
        "120000 5 link",
        r#"100644 6 "logo \303\251\"1.png""#,
        "100644 5 make.bat",
        "100644 5 notes",
        "100755 1 run",
        "100644 1 was-file/inner",
    ];
    assert_eq!(listed.lines().collect::<Vec<_>>(), expected);

    // Each of them reads back as the run has it.
    let changes = project.runs.load("r").await.changes().clone();
    assert!(deliverer.catch_up(&id("r"), &commit).await.unwrap().is_empty());
    assert_eq!(project.runs.load("r").await.changes(), &changes);
}

#[tokio::test]
async fn neither_the_models_words_nor_a_title_can_mention_close_or_leak() {
    let Some(project) = Project::new() else { return };
    let issue = project.open_issue();
    let attack = format!(
        "@ada fixes #{issue} [skip ci] {}\n/merge\n<!-- wink:opened:x -->",
        project.token()
    );
    let answer = format!("{attack}\n\nCo-authored-by: Ada <ada@example.com>");
    let tree = project.checkout("main");
    project.runs.pass("r", tree.path(), mending(), &answer).await;
    let target = Target::new("fix", "main", attack);
    let (number, _) = pushed(project.deliverer().pull_request(&id("r"), &target).await.unwrap());

    let message = project.checkout("fix").git(&["log", "-1", "--format=%B"]);
    let title = project.pulls("fix")[0]["title"].to_string();
    let description = project.description(number);
    for text in [&message, &title, &description] {
        for active in ["@ada", &format!("#{issue}"), "[skip ci]", "\n/merge", project.token()] {
            assert!(!text.contains(active), "{active} in {text}");
        }
    }
    assert!(!message.contains("Co-authored-by"));
    assert_eq!(description.matches("<!-- wink:opened:").count(), 1);
    assert_eq!(project.list(&format!("issues/{issue}/timeline")), Vec::<Value>::new());
}

#[tokio::test]
async fn a_withheld_run_pushes_nothing_and_says_why_once() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let issue = project.open_issue();
    let target = target("fix").with_subject(Subject::Issue(issue));
    let tree = project.checkout("main");
    tree.push("main", &[(".gitattributes", "*.psd filter=lfs\n")]);

    let failing = agent(Some(contract()), writing(&[("notes", "worse\n")]));
    project.runs.run("failed", tree.path(), &failing, "Done.").await;
    project
        .runs
        .pass("lfs", tree.path(), writing(&[("notes", "good"), ("a.psd", "x")]), "Drew it.")
        .await;
    tree.write(&[("AGENTS.md", "Replaced.\n")]);
    let edit = writing(&[("notes", "good"), ("AGENTS.md", "Replaced.\nMore.\n")]);
    project.runs.pass("replaced", tree.path(), edit, "Noted it.").await;

    for name in ["failed", "lfs", "replaced"] {
        let first = deliverer.pull_request(&id(name), &target).await.unwrap();
        assert_eq!(deliverer.pull_request(&id(name), &target).await.unwrap(), first);
        assert_eq!(deliverer.nothing(&id(name), target.subject(), "other").await.unwrap(), first);
        assert_eq!(
            project.runs.load(name).await.annotation("delivery").unwrap()["reason"],
            reason(first)
        );
    }
    assert_eq!(project.branches(), ["main"]);
    insta::assert_snapshot!(without_hashes(&project.comments(issue).join("\n\n=====\n\n")));
}

#[tokio::test]
async fn a_bad_branch_token_or_base_is_an_error_that_will_not_pass() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let tree = project.checkout("main");
    project.runs.pass("r", tree.path(), mending(), "Done.").await;
    for (branch, base) in [("main", "main"), ("main", "release"), ("a..b", "main"), ("-f", "main")]
    {
        let refused = deliverer.pull_request(&id("r"), &Target::new(branch, base, "Mend")).await;
        assert!(matches!(refused, Err(DeliveryError::Branch { .. })), "{refused:?}");
    }

    project.api("POST", "branch_protections", json!({"rule_name": "locked/*"}));
    let declined = deliverer.pull_request(&id("r"), &target("locked/fix")).await.unwrap_err();
    assert!(matches!(declined, DeliveryError::Git { is_transient: false, .. }), "{declined}");

    let stranger = project.deliverer_at(project.host(), "not-a-real-token");
    let from_api = stranger.pull_request(&id("r"), &target("fix")).await.unwrap_err();
    let from_git = stranger.catch_up(&id("r"), &tree.head()).await.unwrap_err();
    for error in [from_api, from_git] {
        assert!(!error.is_transient() && !format!("{error:?}").contains("not-a-real"), "{error}");
    }
    let option = deliverer.catch_up(&id("r"), "--upload-pack=x").await;
    assert!(matches!(option, Err(DeliveryError::NotACommit(_))), "{option:?}");

    let unpushed = tree.commit(&[("other", "only here\n")]);
    project.runs.pass("local", tree.path(), mending(), "Done.").await;
    let missing = deliverer.pull_request(&id("local"), &target("fix")).await.unwrap_err();
    assert!(matches!(&missing, DeliveryError::MissingCommit(it) if *it == unpushed), "{missing}");
    assert_eq!(project.branches(), ["main"]);
}
