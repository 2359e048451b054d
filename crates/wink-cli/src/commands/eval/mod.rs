//! `wink eval`.

mod grid;
pub(super) mod meter;
pub(super) mod scoring;

use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use wink_agents::Backend;
use wink_agents::evals::{Eval, Report};

use self::grid::Grid;
use self::meter::Meter;
use crate::args::{EvalArgs, Global, quoted};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::signals::Signals;
use crate::terminal::{self, note};
use crate::{Result, logging, queues};

/// Workers bound the work themselves, so this only has to keep them busy.
const QUEUED_AT_ONCE: usize = 256;

pub(super) async fn eval(args: &EvalArgs, global: &Global) -> Result<Exit> {
    let definition = global.launcher().definition(&args.agent)?;
    let mut dataset =
        scoring::dataset(&args.dataset, Some(&definition), args.scoring.check.as_deref())?;
    dataset.truncate(args.limit.map_or(usize::MAX, NonZeroUsize::get));
    let params = args.params.read(&definition)?;
    let on = |grid: &Grid<'_>| {
        let variants = grid.variants()?;
        let scorer =
            scoring::scorer(&args.scoring, &dataset, &definition, |model| grid.judge(model))?;
        let mut eval = Eval::new(&dataset, scorer)
            .repeats(args.repeats.get())
            .params(params.clone())
            .round(args.round.clone().unwrap_or_default());
        let at_once = args.concurrency.map(NonZeroUsize::get);
        if let Some(n) = at_once.or(args.queue.then_some(QUEUED_AT_ONCE)) {
            eval = eval.concurrency(n);
        }
        Ok::<_, Failure>(variants.into_iter().fold(eval, Eval::variant))
    };
    // A bad row must leave no store behind.
    let trial = global.program.launcher(Backend::in_memory()).on_notice(|_| {});
    on(&Grid::new(&trial, &definition, args))?.check()?;
    let grid = Grid::new(global.launcher(), &definition, args);
    grid.mention_idle_flags()?;
    let backend = if args.queue { queues::open(global)? } else { global.launcher().open()? };
    let junit = args.junit.as_deref().map(create).transpose()?;
    if args.queue && global.is_chatty() {
        let worker = global.command(format_args!("worker {}", quoted(&definition.name())));
        note(format_args!("note: samples wait for a worker, such as {worker}"));
    }

    let report = run(on(&grid)?, args, global).await?;
    if let Some(mut file) = junit {
        file.write_all(report.to_junit().as_bytes())?;
    }
    print(&report, args.all, global)?;
    if global.keeps_runs() {
        report.save(&backend.store).await?;
        if global.is_chatty() {
            let [show, view] = [&format!("show {}", report.id), "view"].map(|w| global.command(w));
            note(format_args!("see the report again with {show} or {view}"));
        }
    }
    Ok(gate(&report, args))
}

pub(super) fn print(report: &Report, lists_all: bool, global: &Global) -> Result<()> {
    match (global.json, lists_all) {
        (true, _) => terminal::json(report),
        (false, true) => terminal::result(format!("{report:#}")),
        (false, false) => terminal::result(report.to_string()),
    }
}

/// Done before the runs, so that none is paid for in vain and no older report passes for theirs.
fn create(path: &Path) -> Result<File> {
    let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
    Ok(file.map_err(|cause| format!("{}: cannot write it: {cause}", path.display()))?)
}

async fn run(eval: Eval, args: &EvalArgs, global: &Global) -> Result<Report> {
    // A signal waits for this, or a rerun would mix old runs with new.
    let stop = Signals::catch()?.any();
    if args.fresh {
        eval.forget().await?;
    }
    let meter = Arc::new(Meter::new(global.is_chatty()));
    let observer = Arc::clone(&meter);
    let eval = eval.on_progress(move |progress| observer.advance(progress));
    let report = tokio::select! {
        biased;
        () = stop => None,
        report = eval.run() => Some(report),
    };
    if let Some(reuse) = meter.finish() {
        logging::advice(reuse);
    }
    report.transpose()?.ok_or_else(|| {
        let sequel = match (global.keeps_runs(), args.fresh) {
            (false, _) => "",
            (true, false) => ": the same command goes on from here",
            (true, true) => ": the same command without --fresh goes on from here",
        };
        Failure::new(Exit::Stopped, format!("the eval was stopped{sequel}"))
    })
}

/// Says which of the demands for CI are not met.
fn gate(report: &Report, args: &EvalArgs) -> Exit {
    let low = report.experiments.iter().filter_map(|experiment| {
        let threshold = args.threshold.filter(|threshold| experiment.pass_rate < *threshold)?;
        let (name, [rate, threshold]) =
            (&experiment.name, [experiment.pass_rate, threshold].map(|r| r * 100.0));
        Some(format!("{name} passed {rate:.1}%, under the threshold of {threshold:.1}%"))
    });
    let compared = report.comparisons.iter().filter(|_| args.fail_on_regression);
    let worse = compared.filter(|it| it.is_significant() && it.regressed.len() > it.improved.len());
    let worse = worse.map(|worse| format!("{} is worse than {}", worse.experiment, worse.baseline));
    let faults: Vec<_> = low.chain(worse).collect();
    for fault in &faults {
        logging::error(fault);
    }
    if faults.is_empty() { Exit::Success } else { Exit::Failed }
}
