//! The viewer's page in a real browser. The scripts are in `tests/browser`.

use std::process::Command;

use serde_json::json;
use test_support::require_program;
use wink_agents::journal::SqliteStore;
use wink_agents::runtime::Fork;
use wink_testkit::ScriptedModel;

use crate::attempting::{failing, guessing};
use crate::optimizing::{self, optimize, shouter};
use crate::project::{Project, Ran, repository_root, serve};
use crate::viewing::{Viewer, evaluate, eventful};

pub(crate) fn has_browser() -> bool {
    ["chromium", "node", "playwright-core"].into_iter().all(require_program)
}

/// The command that runs the script `name`.
pub(crate) fn script(project: &Project, name: &str) -> Command {
    let mut node = project.command("node");
    node.arg(repository_root().join("tests/browser").join(name)).env("HOME", project.path(""));
    node.envs(std::env::vars_os().filter(|(name, _)| name == "WINK_SCREENSHOTS"));
    node
}

/// Runs the script `name` on the project's `wink view`.
pub(crate) fn browse(project: &Project, name: &str, args: &[&str]) {
    let viewer = Viewer::of(project);
    let url = format!("http://{}/?token={}", viewer.address, viewer.token);
    Ran::from(script(project, name).args([&url, env!("CARGO_BIN_EXE_wink")]).args(args)).exits(0);
}

#[test]
fn the_page_works_in_chromium() {
    if !has_browser() {
        return;
    }
    let (project, model) = eventful();
    evaluate(&project);
    browse(&project, "viewer.js", &[serve(&model).url()]);
}

#[test]
fn the_page_shows_checks_a_proof_and_deferred_calls() {
    let Some(project) = failing("").filter(|_| has_browser()) else { return };
    project.run(&guessing(&[3, 4]), &["--attempts", "2"]).exits(0);
    browse(&project, "proof.js", &[]);
}

#[test]
fn the_page_shows_an_optimizations_lineage_scores_and_diffs() {
    if !has_browser() {
        return;
    }
    let project = optimizing::project();
    optimize(&project, &serve(&shouter()), &[]).exits(0);
    browse(&project, "optimization.js", &[]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_page_tells_values_apart_recovers_and_keeps_the_readers_place() {
    if !has_browser() {
        return;
    }
    let project = Project::with_agent("tools = [\"files\"]");
    let write = |path| ("write_file", json!({"file_path": path, "content": "x"}));
    let odd = json!({"a": "a\u{200b}b", "b": 100, "c": "100", "d": "❤\u{fe0f}👩\u{200d}💻"});
    let model = ScriptedModel::new().calls([write("a"), write("b"), write("c"), ("absent", odd)]);
    project.run(&model.text("Done."), &[]).exits(0);
    let store = SqliteStore::open(project.path(".wink/runs.db")).unwrap();
    for _ in 0..210 {
        Fork::new("r1".parse().unwrap(), 0).create(&store).await.unwrap();
    }
    browse(&project, "place.js", &[]);
}
