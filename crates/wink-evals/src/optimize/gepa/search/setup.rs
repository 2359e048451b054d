//! Setting a search up, with every check that costs nothing.

use std::collections::HashMap;

use serde_json::json;
use wink_core::Clock;
use wink_runtime::SystemClock;

use super::{Evaluator, Search, Split};
use crate::optimize::gepa::{Gepa, HeldOut, Optimization, wording};
use crate::plan::{Job, derived_id, plan};
use crate::variant::Executor;
use crate::{Dataset, EvalError, Result, Variant};

impl<'a> Search<'a> {
    pub(in crate::optimize::gepa) fn new(
        gepa: &'a Gepa,
        dataset: &'a Dataset,
        original: &'a Variant,
    ) -> Result<Self> {
        let runner = match &original.executor {
            Executor::Here(runner) => Ok(runner),
            #[cfg(feature = "queue")]
            Executor::Queue(..) => {
                Err("workers do not have an optimizer's candidates: run the agent here")
            }
        };
        let runner = runner.map_err(|fault: &str| EvalError::invalid(fault))?;
        let reflector = gepa.reflector.as_ref().unwrap_or(runner);
        let jobs = plan(
            dataset,
            std::slice::from_ref(original),
            &gepa.scorer,
            &gepa.params,
            (1, &gepa.round),
        )?;
        let split = Split::new(&jobs, gepa.seed, gepa.max_runs)?;
        let params = split.training.iter().map(|at| &jobs[*at].inputs.params);
        let sections = wording::sections(original, &gepa.sections, &params.collect::<Vec<_>>())?;
        let payers = [Some(reflector), Some(runner).filter(|_| !original.agent.is_flow())];
        if let Some(unpriced) =
            payers.into_iter().flatten().find(|it| gepa.max_cost_usd.is_some() && !it.is_priced())
        {
            let model = unpriced.model_name().to_owned();
            return Err(EvalError::Invalid(format!(
                "a limit on cost needs the prices of `{model}`: give them, in an agent file under `[prices]`"
            )));
        }

        let scorer = gepa.scorer.name();
        let mut tests = HashMap::new();
        let samples = jobs.iter().map(|Job { id, sample, .. }| {
            let digest = || {
                let folder = sample.hidden.as_ref()?.canonicalize().ok()?;
                Some(crate::host_files::digest(&folder, &[]))
            };
            json!([
                id,
                sample.expected,
                sample.check,
                tests.entry(&sample.hidden).or_insert_with(digest)
            ])
        });
        let settings =
            json!([scorer, reflector.model_name(), gepa.seed, gepa.max_runs, gepa.max_cost_usd]);
        let ids = |part: &[usize]| part.iter().map(|at| jobs[*at].sample.id.clone()).collect();
        let now = SystemClock.now();
        let record = Optimization {
            id: derived_id("optimize", json!([samples.collect::<Vec<_>>(), sections, settings]))?,
            agent: original.agent.name(),
            dataset: dataset.name().to_owned(),
            scorer,
            model: runner.model_name().to_owned(),
            reflect_model: reflector.model_name().to_owned(),
            seed: gepa.seed,
            started_at: now,
            updated_at: now,
            ending: None,
            max_runs: gepa.max_runs,
            runs: 0,
            reused_runs: 0,
            cost_usd: Some(0.0),
            training: ids(&split.training),
            validation: ids(&split.validation),
            held_out: HeldOut { ids: ids(&split.held_out), ..HeldOut::default() },
            sections,
            candidates: Vec::new(),
            winner: 0,
        };
        let evaluator = Evaluator {
            gepa,
            original,
            jobs,
            record,
            wordings: Vec::new(),
            marks: HashMap::new(),
            inconclusive: 0,
        };
        Ok(Self {
            evaluator,
            reflector,
            split,
            pool: Vec::new(),
            shown: HashMap::new(),
            turns: Vec::new(),
            refusals: 0,
        })
    }
}
