//! `wink dataset`.

use serde_json::{Value, json};
use wink_agents::evals::scorers::{Check, Validation};
use wink_agents::evals::{Mounts, Source};
use wink_agents::fs::Workspace;
use wink_agents::tools::shell::{Bubblewrap, Shell};

use super::eval::scoring;
use crate::args::{AddSampleArgs, CheckDatasetArgs, DatasetCommand, Global};
use crate::exit::Exit;
use crate::terminal::{counted, escape_controls, preview};
use crate::{Result, logging};

pub(super) async fn dispatch(command: &DatasetCommand, global: &Global) -> Result<Exit> {
    match command {
        DatasetCommand::Add(args) => add(args, global).await.map(|()| Exit::Success),
        DatasetCommand::Check(args) => check(args, global).await,
    }
}

async fn add(args: &AddSampleArgs, global: &Global) -> Result<()> {
    if let Some(folder) = args.hidden.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(format!("--hidden {} is no folder: correct it", folder.display()).into());
    }
    let mut regression = global.launcher().regression(&args.run, args.workspace.as_deref()).await?;
    let sample = &mut regression.sample;
    args.id.iter().for_each(|id| id.trim().clone_into(&mut sample.id));
    sample.check = args.check.clone().or(sample.check.take());
    sample.hidden = args.hidden.as_deref().map(std::path::absolute).transpose()?;
    sample.expected = args.expected.as_deref().into();
    if args.expect_output {
        let output = global.load(&args.run).await?.summary().output.clone();
        sample.expected = output.ok_or("the run gave no output: give --expected instead")?;
    }
    if sample.hidden.is_some() && sample.check.is_none() {
        return Err(
            "hidden files serve only a check, and the run has no contract: give --check".into()
        );
    }
    regression.add_to(&args.dataset)?;

    let sample = &regression.sample;
    for note in &regression.notes {
        logging::warning(format!("in the sample, {note}"));
    }
    if sample.check.is_none() && sample.expected.is_null() {
        global.note("note: it has no check and no `expected`, so mark it with `--scorer completed` or a rubric");
    }
    let mut lines = vec![format!("added the sample {} to {}", sample.id, args.dataset.display())];
    lines.extend(match &sample.workspace {
        Some(Source::Folder { path, .. }) => Some(format!("  workspace: {}", path.display())),
        Some(Source::Git { url, commit, .. }) => Some(format!("  workspace: {commit} of {url}")),
        _ => None,
    });
    lines.extend(sample.check.iter().map(|line| format!("  check: {}", preview(line, 200))));
    let object: Value = json!({
        "dataset": args.dataset, "id": sample.id, "input": sample.input, "expected": sample.expected,
        "workspace": sample.workspace, "check": sample.check, "notes": regression.notes,
    });
    global.print(&object, lines)
}

async fn check(args: &CheckDatasetArgs, global: &Global) -> Result<Exit> {
    let definition =
        args.agent.as_ref().map(|agent| global.launcher().definition(agent)).transpose()?;
    let dataset = scoring::dataset(&args.dataset, definition.as_ref(), args.check.as_deref())?;
    let root = args.workspace.as_deref();
    let (shell, mounts, usual) = if let Some(it) = &definition {
        (it.sandbox()?, it.sample_mounts(), it.workspace(root)?)
    } else {
        let usual = root.map(Workspace::open).transpose()?.unwrap_or_default();
        (Shell::new(Bubblewrap::new()), Mounts::default(), usual)
    };
    let found = Check::new(shell).validate(&dataset, &mounts, &usual).await?;

    let count = |test: fn(&Validation) -> bool| found.iter().filter(|it| test(it)).count();
    let unsolved = count(|it| !it.has_solution);
    let faults = found.iter().filter_map(|it| Some(format!("{}: {}", it.id, it.fault.as_ref()?)));
    let mut lines: Vec<_> =
        faults.map(|fault| escape_controls(&fault).replace('\n', "\n  | ")).collect();
    let exit = if lines.is_empty() { Exit::Success } else { Exit::Failed };
    let clause = |count: usize, one: &str, many: &str| {
        format!("{count} {}", if count == 1 { one } else { many })
    };
    let solved = count(|it| it.passes_with_solution == Some(true));
    lines.push(format!(
        "of {}, {} as given, {} solution, and {} none",
        counted(found.len(), "sample"),
        clause(count(|it| it.fails_as_given == Some(true)), "fails", "fail"),
        clause(solved, "passes with its", "pass with their"),
        clause(unsolved, "has", "have"),
    ));
    global.print(&json!({"dataset": dataset.name(), "samples": found}), lines)?;
    Ok(exit)
}
