//! What is withheld, which is decided without the forge.

use std::sync::Arc;

use wink_delivery::{Deliverer, Withheld};
use wink_flow::{Flow, flow};
use wink_forge::{Forge, ForgeKind};
use wink_fs::Workspace;
use wink_runtime::{Status, list_children};
use wink_verify::Contract;

use crate::agents::{Runs, agent, contract, mending, writing};
use crate::id;
use crate::project::WorkTree;

const TOKEN: &str = "plain-words-of-no-known-shape";

/// Its forge is a port that this test holds, and that `check` never calls.
fn deliverer(runs: &Runs) -> (Deliverer, std::net::TcpListener) {
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/ada/shop", unused.local_addr().unwrap());
    let forge = Forge::new(ForgeKind::Gitea, &url, TOKEN).unwrap();
    (Deliverer::new(forge, Arc::new(runs.store.clone())), unused)
}

async fn check(runs: &Runs, name: &str) -> Option<Withheld> {
    deliverer(runs).0.check(&id(name)).await.unwrap()
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn only_a_completed_run_with_a_change_and_a_passed_contract_is_fit() {
    let (runs, tree) = (Runs::default(), WorkTree::new());
    runs.pass("fit", tree.path(), mending(), "Done.").await;
    assert_eq!(check(&runs, "fit").await, None);

    let failing = agent(Some(contract()), writing(&[("notes", "worse\n")]));
    runs.run("failed", tree.path(), &failing, "Done.").await;
    assert_eq!(check(&runs, "failed").await, Some(Withheld::NotCompleted(Status::Failed)));

    let empty = Contract::parse(r#"{"verification": {}}"#).unwrap();
    for (name, contract) in [("none", None), ("empty", Some(empty))] {
        runs.run(name, tree.path(), &agent(contract, mending()), "Done.").await;
        assert_eq!(check(&runs, name).await, Some(Withheld::Unverified));
    }

    tree.commit(&[("notes", "good\n")]);
    runs.pass("idle", tree.path(), mending(), "Done.").await;
    assert_eq!(check(&runs, "idle").await, Some(Withheld::NoChange));

    let plain = tempfile::tempdir().unwrap();
    runs.pass("plain", plain.path(), mending(), "Done.").await;
    assert_eq!(check(&runs, "plain").await, Some(Withheld::NoRepository));

    let missing = deliverer(&runs).0.check(&id("missing")).await.unwrap_err();
    assert!(!missing.is_transient(), "{missing}");
}

#[tokio::test]
async fn protected_files_and_large_changes_are_withheld_until_they_are_allowed() {
    let (runs, tree) = (Runs::default(), WorkTree::new());
    tree.commit(&[("docs/CODEOWNERS", "* @ada\n")]);
    let edit = |files: &Workspace| {
        writing(&[("notes", "good\n"), (".gitea/workflows/ci.yml", "on: push\n")])(files);
        files.remove("docs/CODEOWNERS").unwrap();
    };
    runs.pass("r", tree.path(), edit, "Done.").await;
    let both = names(&[".gitea/workflows/ci.yml", "docs/CODEOWNERS"]);
    assert_eq!(check(&runs, "r").await, Some(Withheld::Protected(both)));

    let (deliverer, _port) = deliverer(&runs);
    let allowing = deliverer.with_allowed_paths([".gitea/workflows/*.yml", "CODEOWNERS"]).unwrap();
    let limited = async |files, bytes| {
        allowing.clone().with_limits(files, bytes).check(&id("r")).await.unwrap()
    };
    assert_eq!(limited(3, 14).await, None);
    assert!(matches!(limited(2, 14).await, Some(Withheld::TooLarge { .. })));
    assert_eq!(
        limited(3, 13).await.unwrap().to_string(),
        "the change has 3 files and 14 bytes, and the limits are 3 files and 13 bytes"
    );
}

#[tokio::test]
async fn a_new_secret_is_withheld_but_one_that_the_base_had_is_not() {
    let (runs, tree) = (Runs::default(), WorkTree::new());
    let key = format!("AKIA{}\n", "ABCD1234".repeat(2));
    tree.commit(&[("fixture", &key)]);
    let longer = format!("{key}more\n");
    runs.pass("old", tree.path(), writing(&[("notes", "good"), ("fixture", &longer)]), "Done.")
        .await;
    assert_eq!(check(&runs, "old").await, None);

    let binary = format!("\0\u{1}{TOKEN}\0");
    let files = [("notes", "good"), ("a", &key), ("b", &binary), (TOKEN, "")];
    runs.pass("new", tree.path(), writing(&files), "Done.").await;
    assert_eq!(check(&runs, "new").await, Some(Withheld::Secret(names(&["a", "b", "[secret]"]))));
}

#[tokio::test]
async fn a_run_on_uncommitted_work_is_withheld_unless_that_is_only_instructions() {
    let (runs, tree) = (Runs::default(), WorkTree::new());
    tree.write(&[("AGENTS.md", "From the base.\n"), ("src/AGENTS.md", "This too.\n")]);
    runs.pass("instructed", tree.path(), mending(), "Done.").await;
    assert_eq!(check(&runs, "instructed").await, None);

    tree.write(&[("other", "half done\n")]);
    runs.pass("dirty", tree.path(), mending(), "Done.").await;
    assert_eq!(check(&runs, "dirty").await, Some(Withheld::Uncommitted(names(&["other"]))));
}

#[tokio::test]
async fn a_flow_is_verified_only_by_a_stage_that_passed_on_its_final_files() {
    let (runs, tree) = (Runs::default(), WorkTree::new());
    let mender = agent(Some(contract()), mending());
    let meddler = agent(None, writing(&[("other", "unchecked\n")]));
    let two_stages = flow("t", "flow", move |flow: Flow, (): ()| {
        let (mender, meddler) = (mender.clone(), meddler.clone());
        async move {
            let first = flow.stage("mend", &mender, ()).await?;
            flow.keep(&flow.stage("meddle", &meddler, ()).after(&first).await?)?;
            Ok("Done.".to_owned())
        }
    });
    assert_eq!(runs.run("r", tree.path(), &two_stages.unwrap(), "Done.").await, Status::Completed);
    assert_eq!(check(&runs, "r").await, Some(Withheld::Unverified));

    let stage = list_children(&runs.store, &id("r")).await.unwrap().remove(0).id;
    assert_eq!(check(&runs, stage.as_str()).await, Some(Withheld::Child(id("r"))));
}
