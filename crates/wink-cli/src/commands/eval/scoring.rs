//! From flags to one scorer.

use std::fs::File;

use wink_agents::evals::scorers::{self, Combined, Judge, Match};
use wink_internal::text::read_text;

use super::grid::Grid;
use crate::Result;
use crate::args::{ScorerName, ScoringArgs};

pub(super) fn scorer(args: &ScoringArgs, grid: &Grid<'_>) -> Result<Combined> {
    let rubric = args.rubric_file.as_ref().map(|path| {
        let text = File::open(path).and_then(read_text);
        text.map_err(|cause| format!("{}: cannot read the rubric: {cause}", path.display()))
    });
    let rubric = rubric.transpose()?.or_else(|| args.rubric.clone());
    let wants_judge = rubric.is_some() || args.judge_model.is_some();
    let names = match &args.scorers[..] {
        [] if wants_judge => &[ScorerName::Judge],
        [] => &[ScorerName::Exact],
        names if wants_judge && !names.contains(&ScorerName::Judge) => {
            return Err("a rubric or a judge's model needs `--scorer judge`: add it".into());
        }
        names => names,
    };
    let cased = |scorer: Match| if args.ignore_case { scorer.ignoring_case() } else { scorer };
    let mut output = if args.any { scorers::any() } else { scorers::all() };
    for name in names {
        output = match name {
            ScorerName::Exact => output.with(cased(scorers::exact())),
            ScorerName::Contains => output.with(cased(scorers::contains())),
            ScorerName::Fields => output.with(cased(scorers::fields())),
            ScorerName::Completed => output.with(scorers::completed()),
            ScorerName::Judge => {
                let runner = grid.judge(args.judge_model.as_deref())?;
                output.with(Judge::new(&runner, rubric.as_deref().unwrap_or(Judge::CORRECTNESS))?)
            }
        };
    }
    with_checks(scorers::all().with(output), args, grid)
}

fn with_checks(mut all: Combined, args: &ScoringArgs, grid: &Grid<'_>) -> Result<Combined> {
    // A misspelt name would pass `--tool-not-called` for ever.
    let counted = args.tool_calls.iter().map(|(tool, ..)| tool);
    let named = args.tool_called.iter().chain(&args.tool_not_called).chain(counted);
    let named: Vec<_> = named.map(|name| name.trim()).collect();
    grid.experiments.definition().check_tools(&named)?;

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
