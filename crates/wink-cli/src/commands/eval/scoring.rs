//! From flags to one scorer.

use std::fs::File;
use std::path::Path;

use wink_agents::evals::Dataset;
use wink_agents::evals::scorers::{self, Check, Combined, Judge, Match};
use wink_agents::launch::Definition;
use wink_agents::runtime::Runner;
use wink_internal::text::read_text;

use crate::args::{ScorerName, ScoringArgs};
use crate::{Result, logging};

/// The dataset at `path`, as `definition` takes it, with `check` for the samples that have none.
pub(in crate::commands) fn dataset(
    path: &Path,
    definition: Option<&Definition>,
    check: Option<&str>,
) -> Result<Dataset> {
    let mut dataset = Dataset::load(path)?;
    if let Some(definition) = definition {
        dataset = dataset.for_agent(definition.agent())?;
    }
    for note in dataset.unsupported() {
        logging::warning(format!("unlike in Harbor, {note}"));
    }
    Ok(check.into_iter().fold(dataset, Dataset::with_check))
}

/// `judge` gives a runner on the model that it is given, or else on the usual one.
pub(in crate::commands) fn scorer(
    args: &ScoringArgs,
    dataset: &Dataset,
    definition: &Definition,
    judge: impl Fn(Option<&str>) -> Result<Runner>,
) -> Result<Combined> {
    let rubric = args.rubric_file.as_ref().map(|path| {
        let text = File::open(path).and_then(read_text);
        text.map_err(|cause| format!("{}: cannot read the rubric: {cause}", path.display()))
    });
    let rubric = rubric.transpose()?.or_else(|| args.rubric.clone());
    let wants_judge = rubric.is_some() || args.judge_model.is_some();
    let names = match &args.scorers[..] {
        [] if wants_judge => &[ScorerName::Judge],
        [] => &[][..],
        names if args.check.is_some() && !names.contains(&ScorerName::Check) => {
            return Err("--check needs `--scorer check`: add it".into());
        }
        names if wants_judge && !names.contains(&ScorerName::Judge) => {
            return Err("a rubric or a judge's model needs `--scorer judge`: add it".into());
        }
        names => names,
    };
    let cased = |scorer: Match| if args.ignore_case { scorer.ignoring_case() } else { scorer };
    let mut output = if args.any { scorers::any() } else { scorers::all() };
    if args.scorers.is_empty() {
        let wants_check = args.check.is_some() || dataset.has_tasks();
        let check = wants_check.then(|| definition.sandbox()).transpose()?.map(Check::new);
        // A judge is shown `expected`, and takes the place of an exact match.
        output = output.with_usual(dataset, check, (!wants_judge).then(|| cased(scorers::exact())));
    }
    for name in names {
        output = match name {
            ScorerName::Exact => output.with(cased(scorers::exact())),
            ScorerName::Contains => output.with(cased(scorers::contains())),
            ScorerName::Fields => output.with(cased(scorers::fields())),
            ScorerName::Check => output.with(Check::new(definition.sandbox()?)),
            ScorerName::Completed => output.with(scorers::completed()),
            ScorerName::Judge => {
                let runner = judge(args.judge_model.as_deref())?;
                output.with(Judge::new(&runner, rubric.as_deref().unwrap_or(Judge::CORRECTNESS))?)
            }
        };
    }
    with_checks(scorers::all().with(output), args, definition)
}

fn with_checks(mut all: Combined, args: &ScoringArgs, definition: &Definition) -> Result<Combined> {
    // A misspelt name would pass `--tool-not-called` for ever.
    let counted = args.tool_calls.iter().map(|(tool, ..)| tool);
    let named = args.tool_called.iter().chain(&args.tool_not_called).chain(counted);
    let named: Vec<_> = named.map(|name| name.trim()).collect();
    definition.check_tools(&named)?;

    let called = args.tool_called.iter().map(|tool| scorers::tool_called(tool.trim()));
    all = called.fold(all, Combined::with);
    let not_called = args.tool_not_called.iter().map(|tool| scorers::tool_not_called(tool.trim()));
    all = not_called.fold(all, Combined::with);
    for (tool, min, max) in &args.tool_calls {
        all = match *max {
            usize::MAX => all.with(scorers::tool_calls(tool.trim(), *min..)),
            max => all.with(scorers::tool_calls(tool.trim(), *min..=max)),
        };
    }
    let succeeded = args.all_tools_succeeded.then(scorers::all_tools_succeeded);
    all = succeeded.into_iter().fold(all, Combined::with);
    Ok(args.tokens_at_most.map(scorers::tokens_at_most).into_iter().fold(all, Combined::with))
}
