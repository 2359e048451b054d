//! The examples on a real model: a fix to be watched (`demo`), and a review to be judged (`full`).

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::Workspace;
use crate::local_model::{GRANITE, SMOLLM2, Server, Setup};
use crate::{process, suggested, triage, wink};

const AGENT: &str = "examples/reviewer/agent.toml";
const SAMPLE: &str = "examples/reviewer/sample";
const MENDER: &str = "examples/mender/agent.toml";
const BROKEN: &str = "examples/mender/sample";
const STORE: &str = ".local/demo/runs.db";

/// The first model whose variables are all set is used.
const HOSTED: [(&[&str], &str); 3] = [
    (&["OPENAI_API_KEY"], suggested::OPENAI),
    (&["ANTHROPIC_API_KEY"], suggested::ANTHROPIC),
    (&["GEMINI_API_KEY"], suggested::GEMINI),
];

/// Fixes the mender's sample with the user's model, or else with the local one.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let own = users_model(process::variable);
    let setup = own.is_none().then(|| Setup::plan(workspace, &GRANITE)).transpose()?;
    let wink = wink::build(workspace)?;
    let server = setup.map(Setup::serve).transpose()?;
    let local =
        "a small, slow model on this machine; set WINK_MODEL or a provider's key to use your own";
    let (model, source) = own.unwrap_or_else(|| (GRANITE.name(), local.to_owned()));
    let id = format!("demo-{}", std::time::UNIX_EPOCH.elapsed()?.as_secs());
    let with = |args: &[&str]| {
        let mut command = workspace.command(&wink);
        command
            .args(args)
            .args(["--store", STORE])
            .envs(server.iter().flat_map(Server::client_env));
        command
    };

    eprintln!("==> The tests of {BROKEN} fail");
    let mut tests = workspace.command("python3");
    let status = tests.args(["-B", "-m", "unittest", "discover", "-s", BROKEN]).status()?;
    ensure!(
        !status.success(),
        "the sample has been fixed: restore it with `git checkout {BROKEN}`"
    );
    eprintln!("==> Fixing it with {model} ({source})");
    process::run(&mut with(&[
        "run",
        MENDER,
        "--workspace",
        BROKEN,
        "--model",
        &model,
        "--id",
        &id,
    ]))?;
    eprintln!("==> The tests pass with this change, which is only staged");
    process::run(&mut with(&["diff", &id]))
}

/// Checks that the local model reads a file and completes the review, then runs the example eval.
pub(crate) fn local_model_suite(workspace: &Workspace) -> Result<()> {
    eprintln!("==> local model");
    let setup = Setup::plan(workspace, &SMOLLM2)?;
    let wink = wink::build(workspace)?;
    let server = setup.serve()?;
    let mut review = review(workspace, &wink, &SMOLLM2.name());
    let output = wink::output_after_reading(review.envs(server.client_env()), STORE)?;
    println!("local model: the reviewer read a file and returned {output}");

    let mut eval = workspace.command(&wink);
    triage::evaluate(eval.envs(server.client_env()).env("WINK_STORE", STORE))
}

/// The model that the environment asks for, and the variables that say so.
fn users_model(variable: impl Fn(&str) -> Option<String>) -> Option<(String, String)> {
    let named = variable("WINK_MODEL").map(|model| (model, "WINK_MODEL".to_owned()));
    named.or_else(|| {
        let is_set = |name: &&str| variable(name).is_some();
        let (keys, model) = HOSTED.into_iter().find(|(keys, _)| keys.iter().all(is_set))?;
        Some((model.to_owned(), keys.join(" and ")))
    })
}

fn review(workspace: &Workspace, wink: &Path, model: &str) -> Command {
    let mut command = workspace.command(wink);
    command.args(["run", AGENT, "--workspace", SAMPLE, "--model", model, "--store", STORE]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_model_wins_over_a_key_and_a_key_over_the_local_model() {
        let cases: [(&[&str], _); 6] = [
            (&["WINK_MODEL", "OPENAI_API_KEY"], Some("chat:mine")),
            (&["OPENAI_API_KEY", "OPENAI_BASE_URL"], Some(suggested::OPENAI)),
            (&["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], Some(suggested::OPENAI)),
            (&["ANTHROPIC_API_KEY", "OPENAI_BASE_URL"], Some(suggested::ANTHROPIC)),
            (&["OPENAI_BASE_URL"], None),
            (&[], None),
        ];
        for (set, expected) in cases {
            let chosen = users_model(|name| set.contains(&name).then(|| "chat:mine".to_owned()));
            assert_eq!(chosen.map(|(model, _)| model).as_deref(), expected, "{set:?}");
        }
    }
}
