//! A Harbor task's tests and solution, which are scripts in folders of their own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use wink_fs::Workspace;
use wink_internal::text::read_text;
use wink_tools::shell::{Ending, Invocation};

use super::{Check, command, ending};
use crate::dataset::HarborTask;
use crate::stats::mean;
use crate::{Sample, Score, ScoreError};

/// Runs the tests on `files`. The mark is the reward that they write, and 1 passes.
pub(super) async fn test(
    check: &Check,
    sample: &Sample,
    task: &HarborTask,
    line: &str,
    files: &Workspace,
) -> Result<Score, ScoreError> {
    let scratch = tempfile::tempdir()?;
    // The folder of the reward is a mount of its own, so that no link can take its place.
    let [logs, verifier] = ["logs", "verifier"].map(|name| scratch.path().join(name));
    for folder in [&logs.join("agent"), &logs.join("artifacts"), &logs.join("verifier"), &verifier]
    {
        fs::create_dir_all(folder)?;
    }
    let tests = with_env(command(line), &task.check_env)
        .with_writable_folder(logs, "/logs")
        .with_writable_folder(&verifier, "/logs/verifier");
    let tests =
        sample.hidden.iter().fold(tests, |tests, folder| tests.with_folder(folder, "/tests"));
    let tests = task.check_timeout.into_iter().fold(tests, Invocation::with_timeout);
    let report = check.run(files, tests.checking()).await?;

    let has_exited = matches!(report.ending, Ending::Exited(_) | Ending::Refused { .. });
    let (value, headline) = match reward(&verifier).filter(|_| has_exited) {
        Some(Ok(1.0..)) => return Ok(Score::check(true, "")),
        Some(Ok(reward)) => (reward.max(0.0), format!("the reward is {reward}")),
        Some(Err(fault)) => (0.0, fault),
        None => (0.0, format!("the check {}, and gave no reward", ending(&report))),
    };
    Ok(Score::new(value, false, check.reason(&headline, &report)))
}

/// Runs the script in the folder `solution`, and stages what it changes in `files`.
pub(super) async fn solve(
    check: &Check,
    task: &HarborTask,
    solution: &Path,
    files: &Workspace,
) -> Result<(), ScoreError> {
    let script = with_env(command("bash /solution/solve.sh"), &task.solution_env);
    let report = check.run(files, script.with_folder(solution, "/solution")).await?;
    match report.ending {
        Ending::Exited(0) => Ok(()),
        _ => Err(check.reason(&format!("solve.sh {}", ending(&report)), &report).into()),
    }
}

fn with_env(command: Invocation, variables: &BTreeMap<String, String>) -> Invocation {
    variables.iter().fold(command, |command, (name, value)| command.with_env(name, value))
}

/// That of `reward.json`, or else of `reward.txt`. Of several, it is the one called `reward`, or their mean.
fn reward(folder: &Path) -> Option<Result<f64, String>> {
    let read = |name: &str| {
        // The sandbox made it, so it may be a link to a file of the host's, or a pipe.
        let path = Some(folder.join(name))
            .filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_file()))?;
        Some(File::open(path).and_then(read_text).ok())
    };
    let (reward, rule) = if let Some(json) = read("reward.json") {
        let all = json.and_then(|it| serde_json::from_str::<BTreeMap<String, f64>>(&it).ok());
        let one =
            all.map(|all| all.get("reward").copied().unwrap_or_else(|| mean(all.into_values())));
        (one, "reward.json must be a JSON object of numbers")
    } else {
        let text = read("reward.txt")?;
        (text.and_then(|it| it.trim().parse().ok()), "reward.txt must be one number, such as 0.5")
    };
    let unreadable = || format!("the reward cannot be read: {rule}, in UTF-8");
    Some(reward.filter(|it| it.is_finite()).ok_or_else(unreadable))
}
