//! `wink prove`.

use serde_json::json;
use wink_agents::fs::Workspace;
use wink_agents::verify::{CheckStatus, Proof, Prover, write_file};

use super::verify::folder_of;
use crate::args::{Global, ProveArgs};
use crate::asking::indented;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::signals::Signals;
use crate::{Result, logging};

/// How much of a failed check's output a person is shown.
const MAX_OUTPUT_BYTES: usize = 1 << 10;

pub(super) async fn prove(args: &ProveArgs, global: &Global) -> Result<Exit> {
    let launcher = global.launcher();
    let definition = args.agent.as_ref().map(|name| launcher.definition(name)).transpose()?;
    let mut prover = launcher.prover(&args.id, definition.as_ref()).await?;
    prover = args
        .concurrency
        .into_iter()
        .fold(prover.with_max_time(args.max_time), Prover::with_concurrency);
    if !args.tests.is_empty() {
        prover = prover.with_tests(&args.tests)?;
    }
    let run = global.load(&args.id).await?;
    let files = match &args.workspace {
        Some(folder) => Workspace::open(folder)?,
        None => Workspace::reopen(run.origin()).map_err(|cause| {
            format!("{cause}; if the workspace has moved, give --workspace DIR")
        })?,
    };
    let store = global.existing_store()?;
    let stop = Signals::catch()?.any();
    let proof = tokio::select! {
        proof = prover.prove_run(&store, &run, Some(&files)) => proof?,
        () = stop => return Err(Failure::new(Exit::Stopped, "the proof was stopped")),
    };
    let sides =
        [("without the fix", &proof.checks_before), ("with the change", &proof.checks_after)];
    for (when, checks) in sides {
        for check in checks.iter().filter(|check| check.status != CheckStatus::Pass) {
            let output =
                check.output_within(MAX_OUTPUT_BYTES).map(|it| format!("\n{}", indented(&it)));
            global.note(format_args!("{when}, {check}{}", output.unwrap_or_default()));
        }
    }
    let mut object = json!(proof);
    object["id"] = json!(args.id);
    global.print(&object, [proof.to_string()])?;
    if Proof::of(&global.load(&args.id).await?).as_ref() == Some(&proof) {
        let path = folder_of(&args.id)?.join("proof.json");
        write_file(&path, &proof.to_json())?;
        global.note(format_args!("evidence: {}", path.display()));
    } else if prover.has_contract_of(&run) {
        logging::warning(
            "the checks passed when the run ended, so the project or its tools have changed since, and \
             this proof is not kept. Give --workspace DIR with the files that the run began with",
        );
    } else {
        logging::warning("this is not the contract that judged the run, so the proof is not kept");
    }
    Ok(if proof.is_proven() { Exit::Success } else { Exit::Failed })
}
