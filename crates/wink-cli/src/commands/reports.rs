//! What a store keeps beside its runs: the reports of evals and of optimizations.

use wink_agents::evals::Report;
use wink_agents::evals::optimize::Optimization;
use wink_agents::journal::Store;
use wink_agents::{RunId, Timestamp};

use crate::Result;
use crate::args::Global;
use crate::terminal::{self, date, note};

pub(super) enum StoredReport {
    Eval(Report),
    Optimization(Box<Optimization>),
}

impl StoredReport {
    /// Reads the journal `id`, whose one record is of this `kind`.
    pub(super) async fn load(store: &dyn Store, id: &RunId, kind: &str) -> Result<Self> {
        Ok(match kind {
            Optimization::RECORD_KIND => {
                Self::Optimization(Box::new(Optimization::load(store, id).await?))
            }
            #[cfg(feature = "serve")]
            wink_agents::serve::Tokens::RECORD_KIND => {
                Err(format!("`{id}` holds the tokens of a server: `token list` names them"))?
            }
            _ => Self::Eval(Report::load(store, id).await?),
        })
    }

    pub(super) fn print(&self, global: &Global) -> Result<()> {
        match self {
            Self::Eval(report) => super::eval::print(report, true, global),
            Self::Optimization(found) if global.json => terminal::json(found),
            Self::Optimization(found) => terminal::result(format!("{found:#}")),
        }
    }

    /// Saves one that was imported as `id`. An import has no summary, which lists need.
    pub(super) async fn adopt(self, id: RunId, store: &dyn Store, global: &Global) -> Result<()> {
        let line = [id.to_string()];
        match self {
            Self::Eval(mut report) => {
                report.id = id;
                report.save(store).await?;
                global.print(&report, line)
            }
            Self::Optimization(mut found) => {
                found.id = id;
                found.save(store).await?;
                global.print(&found, line)
            }
        }
    }
}

/// The id of each, with when it last changed.
pub(super) async fn times(store: &dyn Store) -> Result<Vec<(RunId, Timestamp)>> {
    let evals = Report::list(store).await?.into_iter().map(|it| (it.id, it.finished_at));
    let others = Optimization::list(store).await?.into_iter().map(|it| (it.id, it.updated_at));
    Ok(evals.chain(others).collect())
}

pub(super) async fn list_evals(limit: Option<u32>, global: &Global) -> Result<()> {
    let mut reports = Report::list(&global.existing_store()?).await?;
    reports.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
    if global.json {
        return terminal::json(&reports);
    }
    if reports.is_empty() {
        let start = global.command("eval AGENT DATASET");
        note(format_args!("no reports in {}: make one with {start}", global.store()));
        return Ok(());
    }
    let header = ["ID", "FINISHED", "AGENT", "DATASET", "PASSED"];
    let rows = reports.into_iter().map(|report| {
        let passed =
            report.experiments.iter().map(|e| format!("{} {}/{}", e.name, e.passed, e.total));
        let passed = passed.collect::<Vec<_>>().join(", ");
        [report.id.to_string(), date(report.finished_at), report.agent, report.dataset, passed]
    });
    terminal::table(header, rows)
}

pub(super) async fn list_optimizations(limit: Option<u32>, global: &Global) -> Result<()> {
    let mut all = Optimization::list(&global.existing_store()?).await?;
    all.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
    if global.json {
        return terminal::json(&all);
    }
    if all.is_empty() {
        let start = global.command("optimize AGENT DATASET");
        note(format_args!("no optimizations in {}: make one with {start}", global.store()));
        return Ok(());
    }
    let rows = all.into_iter().map(|it| {
        let rates = it.held_out.before.zip(it.held_out.after);
        let rates =
            rates.map(|(before, after)| format!("{:.1}% -> {:.1}%", before * 100.0, after * 100.0));
        let runs = format!("{}/{}", it.runs, it.max_runs);
        let rates = rates.unwrap_or_else(|| "not tested".to_owned());
        [it.id.to_string(), date(it.updated_at), it.agent, it.dataset, runs, rates]
    });
    terminal::table(["ID", "UPDATED", "AGENT", "DATASET", "RUNS", "HELD OUT"], rows)
}
