//! `wink optimize`.

use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::ProgressBar;
use serde_json::json;
use wink_agents::evals::optimize::{Gepa, Optimization, Verdict};
use wink_agents::evals::{EvalError, Variant};
use wink_agents::launch::{Experiments, Launcher, SavedOverrides};
use wink_agents::runtime::ErrorKind;
use wink_agents::{Backend, Experiment};

use super::eval::{meter, scoring};
use crate::args::{Global, OptimizeArgs, quoted};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::signals::Signals;
use crate::terminal::{self, note};
use crate::{Result, logging};

pub(super) async fn optimize(args: &OptimizeArgs, global: &Global) -> Result<Exit> {
    let definition = global.launcher().definition(&args.agent)?;
    let dataset =
        scoring::dataset(&args.dataset, Some(&definition), args.scoring.check.as_deref())?;
    let params = args.params.read(&definition)?;
    let mut settings = args.model.settings(&args.tag).with_limits(args.limits.limits());
    settings.workspace.clone_from(&args.workspace);
    settings.approved_tools = args.approved.names();
    settings.attempts = args.attempts.count;
    let max_cost_usd = settings.limits.max_cost_usd.take();

    let on = |launcher: &Launcher| -> Result<(Experiments, Gepa, Variant)> {
        let experiments = launcher.experiments(definition.clone(), settings.clone());
        // A model that is named has no fallbacks, whose answers or verdicts would be credited to the prompt.
        let mut experiment = Experiment::new("original").with_model(experiments.check()?);
        experiment.tag.clone_from(&settings.tag);
        let original = experiments.variant(&experiment, None)?;
        let runner = |model: Option<&str>| {
            let runner = experiments.runner(model)?.without_fallbacks();
            if max_cost_usd.is_some() && !runner.is_priced() {
                let model = runner.model_name();
                return Err(format!(
                    "--max-cost-usd needs the prices of `{model}`: give them under `[prices]`"
                )
                .into());
            }
            Ok(runner)
        };
        let scorer = scoring::scorer(&args.scoring, &dataset, &definition, runner)?;
        let gepa = Gepa::new(&dataset, scorer, args.max_runs)
            .reflect_with(&runner(args.reflect_model.as_deref())?)
            .seed(args.seed)
            .params(params.clone())
            .concurrency(args.concurrency.get())
            .round(args.round.clone().unwrap_or_default());
        let gepa = max_cost_usd.into_iter().fold(gepa, Gepa::max_cost_usd);
        Ok((experiments, args.sections.iter().fold(gepa, Gepa::section), original))
    };
    // A mistake must leave no store behind.
    let (trial, gepa, original) =
        on(&global.program.launcher(Backend::in_memory()).on_notice(|_| {}))?;
    trial.check_target_tag(&args.into)?;
    gepa.check(&original)?;

    let (experiments, gepa, original) = on(global.launcher())?;
    let found = run(gepa, &original, global).await?;
    let files = experiments.save_winner(&found, &args.into)?;
    print(&found, &files, args, global)?;
    // Without the held-out figures there is no result, and a higher limit on cost goes on.
    Ok(if found.held_out.after.is_some() { Exit::Success } else { Exit::Stopped })
}

async fn run(gepa: Gepa, original: &Variant, global: &Global) -> Result<Optimization> {
    let stop = Signals::catch()?.any();
    let bar = meter::bar(global.is_chatty());
    let gepa = if global.is_chatty() { gepa.on_progress(progress(bar.clone())) } else { gepa };
    let found = tokio::select! {
        biased;
        () = stop => None,
        found = gepa.run(original) => Some(found),
    };
    bar.finish_and_clear();
    let sequel = if global.keeps_runs() { "; the same command goes on from here" } else { "" };
    match found {
        Some(Ok(found)) => Ok(found),
        Some(Err(EvalError::Run { run, error, .. })) if error.kind == ErrorKind::Waiting => {
            let show = global.command(format_args!("show {run}"));
            Err(Failure::new(
                Exit::Waiting,
                format!(
                    "run `{run}` waits for a person: {show} says how to decide, and --approve approves a tool in advance{sequel}"
                ),
            ))
        }
        Some(Err(error @ EvalError::Run { .. })) => {
            let failure = Failure::from(error);
            Err(Failure::new(failure.exit, format!("{}{sequel}", failure.message)))
        }
        Some(Err(error)) => Err(error.into()),
        None => Err(Failure::new(Exit::Stopped, format!("the optimization was stopped{sequel}"))),
    }
}

/// Moves `bar`, and writes a line for each candidate once it is judged.
fn progress(bar: ProgressBar) -> impl Fn(&Optimization) {
    let told = AtomicUsize::new(0);
    move |found| {
        let runs = format!("{}/{} runs", found.runs, found.max_runs);
        for (at, candidate) in
            found.candidates.iter().enumerate().skip(told.load(Ordering::Relaxed))
        {
            if candidate.verdict == Verdict::Trying || at == 0 && candidate.validation.is_none() {
                break;
            }
            bar.suspend(|| note(format_args!("{runs}: {}", found.describe(at))));
            told.store(at + 1, Ordering::Relaxed);
        }
        bar.set_length(found.max_runs as u64);
        bar.set_position(found.runs as u64);
        bar.set_message(format!("{runs}, and #{} leads", found.winner));
    }
}

fn print(
    found: &Optimization,
    files: &[SavedOverrides],
    args: &OptimizeArgs,
    global: &Global,
) -> Result<()> {
    for SavedOverrides { path, backup, .. } in files {
        if let Some(backup) = backup {
            logging::warning(format!(
                "{} had other entries, now in {}",
                path.display(),
                backup.display()
            ));
        }
    }
    if global.json {
        let mut object = json!({"tag": args.into, "written": !files.is_empty(), "files": files});
        let record = serde_json::to_value(found)?;
        for (name, value) in record.as_object().into_iter().flatten() {
            object[name] = value.clone();
        }
        return terminal::json(&object);
    }
    terminal::result(format!("{found}\n"))?;
    let written = files.iter().map(|file| format!("wrote {}", file.path.display()));
    terminal::report(written.chain([if !files.is_empty() {
        format!("review it, and use it with --tag {}", quoted(&args.into))
    } else if found.held_out.after.is_none() {
        "wrote nothing: with a higher --max-cost-usd, the same command goes on".to_owned()
    } else if found.winner == 0 {
        "wrote nothing, since no proposal did better than the original".to_owned()
    } else {
        "wrote nothing, since the winner did not beat the original on the held-out samples"
            .to_owned()
    }]))?;
    if global.keeps_runs() {
        let [show, view] =
            [&format!("show {}", found.id), "view"].map(|words| global.command(words));
        global.note(format_args!("see every candidate with {show} or {view}"));
    }
    Ok(())
}
