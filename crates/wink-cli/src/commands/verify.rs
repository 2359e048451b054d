//! `wink verify`, `wink evidence`, and the evidence that a run leaves as it ends.

use std::path::PathBuf;

use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::runtime::Outcome;
use wink_agents::session::events::ToolInvoked;
use wink_agents::verify::{CheckStatus, Contract, Evidence, Verification, Verifier, write_file};

use crate::args::{EvidenceArgs, Global, VerifyArgs};
use crate::asking::{indented, person};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::folder::untracked;
use crate::signals::Signals;
use crate::terminal::note;
use crate::{Result, input, logging};

/// How much of a failed check's output a person is shown.
const MAX_OUTPUT_BYTES: usize = 2 << 10;

pub(super) async fn verify(args: &VerifyArgs, global: &Global) -> Result<Exit> {
    let mut contract = Contract::load(&args.contract)?;
    let run = match &args.run {
        Some(id) => Some(id.clone()),
        None => super::cast::run_of(&args.contract, global).await?,
    };
    if let Some(id) = run {
        contract = contract.with_manual_checks(evidence_of(&id, global).await?.hint_checks());
    }
    if !args.workspace.is_dir() {
        let folder = args.workspace.display();
        return Err(format!("{folder}: there is no such folder: check --workspace").into());
    }
    let path =
        args.out.clone().map_or_else(|| untracked("evidence"), Ok)?.join("verification.json");
    let mut verifier = Verifier::on_host(&args.workspace);
    if !args.no_input && input::is_attended() {
        verifier = verifier.with_person(person(None));
    }
    let stop = Signals::catch()?.any();
    let verification = tokio::select! {
        verification = verifier.verify(&contract) => verification,
        () = stop => {
            return Err(Failure::new(Exit::Stopped, "the checks were stopped"));
        }
    };
    for check in verification.unmet().filter(|_| global.is_chatty()) {
        if let Some(output) = check.output_within(MAX_OUTPUT_BYTES) {
            note(format_args!("{:?} wrote:\n{}", check.name, indented(&output)));
        }
    }
    global.print(&verification, [verification.to_string()])?;
    write_file(&path, &verification.to_json())?;
    global.note(format_args!("evidence: {}", path.display()));
    Ok(if verification.result == CheckStatus::Pass { Exit::Success } else { Exit::Failed })
}

pub(super) async fn evidence(args: &EvidenceArgs, global: &Global) -> Result<()> {
    let evidence = evidence_of(&args.id, global).await?;
    let written = evidence.write(args.out.clone().map_or_else(|| folder_of(&args.id), Ok)?)?;
    let lines = written.iter().map(|path| path.display().to_string());
    global.print(&json!({"id": args.id, "written": written}), lines)
}

async fn evidence_of(id: &RunId, global: &Global) -> Result<Evidence> {
    Ok(Evidence::with_children(&global.existing_store()?, &global.load(id).await?).await?)
}

/// Writes a run's verification, if there is one, and says what waits for a person.
pub(super) fn conclude(outcome: &Outcome<Value>, global: &Global) -> Option<Verification> {
    let id = &outcome.summary().id;
    let state = outcome.state();
    if global.is_chatty()
        && state.slice::<ToolInvoked>().iter().any(|it| it.ok && it.name == "remember")
    {
        let list = global.command("memory list");
        note(format_args!(
            "what it proposed for memory waits for your decision: see {list}, in the agent file's project"
        ));
    }
    state.latest::<Verification>()?;
    // `evidence` writes it again, if it still holds.
    _ = folder_of(id).map(|folder| std::fs::remove_file(folder.join("proof.json")));
    let Some(verification) = Verification::of(outcome).cloned() else {
        // An earlier pass says nothing of the files as they are now.
        _ = folder_of(id).map(|folder| std::fs::remove_file(folder.join("verification.json")));
        return None;
    };
    global.note(crate::response::verdict(&verification));
    if global.keeps_runs() {
        let path = folder_of(id).map(|folder| folder.join("verification.json"));
        match path.and_then(|path| Ok(write_file(&path, &verification.to_json()).map(|()| path)?)) {
            Ok(path) if global.is_chatty() => note(format_args!("evidence: {}", path.display())),
            Ok(_) => {}
            // The journal has it still.
            Err(failure) => logging::warning(&failure.message),
        }
    }
    Some(verification)
}

pub(super) fn folder_of(id: &RunId) -> Result<PathBuf> {
    Ok(untracked("evidence")?.join(id.as_str()))
}
