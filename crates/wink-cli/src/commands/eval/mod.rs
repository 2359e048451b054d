//! `wink eval`.

mod grid;
mod meter;
mod scoring;

use std::num::NonZeroUsize;
use std::sync::Arc;

use wink_agents::RunId;
use wink_agents::evals::{Dataset, Eval, Report};

use self::grid::Grid;
use self::meter::Meter;
use crate::args::{EvalArgs, Global, quoted};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::logging;
use crate::signals::Signals;
use crate::terminal::{self, note};

/// Workers bound the work themselves, so this only has to keep them busy.
const QUEUED_AT_ONCE: usize = 256;

pub(super) async fn eval(args: &EvalArgs, global: &Global) -> Result<Exit, Failure> {
    let definition = Definition::named(&args.agent, &global.program)?;
    let mut dataset: Dataset = Dataset::load(&args.dataset)?;
    dataset.truncate(args.limit.map_or(usize::MAX, NonZeroUsize::get));
    let grid = Grid::new(definition, args, global)?;
    let mut eval = Eval::new(&dataset, scoring::scorer(&args.scoring, &grid)?)
        .repeats(args.repeats.get())
        .params(args.params.read()?);
    if let Some(n) =
        args.concurrency.map(NonZeroUsize::get).or(args.queue.then_some(QUEUED_AT_ONCE))
    {
        eval = eval.concurrency(n);
    }
    let round = args.fresh.then(RunId::random).transpose()?.map(|id| id.to_string());
    let round = round.or_else(|| args.round.clone());
    eval = grid
        .variants()?
        .into_iter()
        .fold(eval.round(round.clone().unwrap_or_default()), Eval::variant);
    let junit = args.junit.as_ref().map(|path| {
        // Better now than after the runs.
        std::fs::File::create(path)
            .map_err(|cause| format!("{}: cannot write it: {cause}", path.display()))
    });
    let junit = junit.transpose()?;

    let meter = global.is_chatty().then(|| Arc::new(Meter::new()));
    if let Some(meter) = meter.clone() {
        eval = eval.on_progress(move |progress| meter.advance(progress));
    }
    if let Some(round) = round.as_ref().filter(|_| args.fresh && global.is_chatty()) {
        note(format_args!(
            "note: to go on with these runs, or rescore them, give --round {}",
            quoted(round)
        ));
    }
    let stop = Signals::catch()?.any();
    let report = tokio::select! {
        report = eval.run() => Some(report),
        () = stop => None,
    };
    if let Some(meter) = meter {
        meter.finish();
    }
    let Some(report) = report.transpose()? else {
        let sequel = if global.keeps_runs() { ": the same command goes on from here" } else { "" };
        return Err(Failure {
            exit: Exit::Stopped,
            message: format!("the eval was stopped{sequel}"),
        });
    };

    if let Some(mut file) = junit {
        std::io::Write::write_all(&mut file, report.to_junit().as_bytes())?;
    }
    match (global.json, args.all) {
        (true, _) => terminal::json(&report)?,
        (false, true) => terminal::result(format!("{report:#}"))?,
        (false, false) => terminal::result(report.to_string())?,
    }
    if global.keeps_runs() {
        report.save(grid.store()).await?;
        if global.is_chatty() {
            note(format_args!("report {} is in {}", report.id, global.command("view")));
        }
    }
    Ok(gate(&report, args, global))
}

/// Says which of the demands for CI are not met.
fn gate(report: &Report, args: &EvalArgs, global: &Global) -> Exit {
    let low = report.experiments.iter().filter_map(|experiment| {
        let threshold = args.threshold.filter(|threshold| experiment.pass_rate < *threshold)?;
        let (name, [rate, threshold]) =
            (&experiment.name, [experiment.pass_rate, threshold].map(|r| r * 100.0));
        Some(format!("{name} passed {rate:.1}%, under the threshold of {threshold:.1}%"))
    });
    let worse = report.comparisons.iter().filter(|comparison| {
        args.fail_on_regression
            && comparison.is_significant()
            && comparison.regressed.len() > comparison.improved.len()
    });
    let worse = worse.map(|worse| format!("{} is worse than {}", worse.experiment, worse.baseline));
    let faults: Vec<_> = low.chain(worse).collect();
    for fault in &faults {
        logging::error(global.log_format, fault);
    }
    if faults.is_empty() { Exit::Success } else { Exit::Failed }
}
