//! The time of a proof, against the bare checks that it runs.
//!
//! The project is Python, with a change of one new test and six hunks, two of which it needs. The bare
//! side runs the same command as often and as many at once, in folders that are made beforehand.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;
use wink_fs::Workspace;
use wink_tools::shell::{Bubblewrap, Shell};
use wink_verify::{Contract, Prover};

type Outcome<T> = Result<T, Box<dyn Error>>;

const CHECK: &str = "python3 -B -m unittest -q tests.test_sums";
const HUNKS: usize = 6;
const CONCURRENCY: usize = 2;
const ROUNDS: usize = 5;
/// Each with the number of its files, and of the additions that its tests make.
const PROJECTS: [(usize, usize); 3] = [(100, 5_000_000), (100, 30_000_000), (5000, 30_000_000)];

fn source(value: u8) -> String {
    (0..HUNKS).fold(String::new(), |mut text, n| {
        _ = write!(text, "def f{n}():\n    return {value}\n{}", "\n".repeat(8));
        text
    })
}

fn test(additions: usize, assertion: &str) -> String {
    format!(
        "import unittest, sums\nclass T(unittest.TestCase):\n    def test(self):\n        \
         sum(n for n in range({additions}))\n        assert {assertion}\n"
    )
}

fn project(files: usize, source: &str, test: &str) -> Outcome<TempDir> {
    let folder = TempDir::new()?;
    let others = (0..files).map(|n| (format!("lib/{}/{n}.py", n % 50), "pass\n".repeat(400)));
    let own = [("sums.py", source), ("tests/test_sums.py", test), ("tests/__init__.py", "")];
    for (path, text) in others.chain(own.map(|(path, text)| (path.into(), text.into()))) {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().ok_or("no parent")?)?;
        fs::write(path, text)?;
    }
    Ok(folder)
}

fn bare(folder: &Path, runs: usize) -> Outcome<Duration> {
    let (started, next, passed) = (Instant::now(), AtomicUsize::new(0), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for _ in 0..CONCURRENCY {
            scope.spawn(|| {
                while next.fetch_add(1, Ordering::Relaxed) < runs {
                    let mut sh = Command::new("sh");
                    let status =
                        sh.args(["-c", CHECK]).current_dir(folder).stderr(Stdio::null()).status();
                    passed.fetch_add(
                        usize::from(status.is_ok_and(|it| it.success())),
                        Ordering::Relaxed,
                    );
                }
            });
        }
    });
    if passed.into_inner() == runs {
        Ok(started.elapsed())
    } else {
        Err("a bare check failed".into())
    }
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let checks = json!({"verification": {"commands": [{"name": "unit", "command": CHECK}]}});
    let contract = Contract::parse(&checks.to_string())?;
    println!("| Files | Runs | Proof | Bare checks | Ratio |\n|---|---|---|---|---|");
    for (count, additions) in PROJECTS {
        let new_test = test(additions, "sums.f1() + sums.f4() == 2");
        let before = project(count, &source(0), &test(additions, "True"))?;
        let after = project(count, &source(1), &new_test)?;
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let started = Instant::now();
            let files = Workspace::open(before.path())?;
            let edited = files.fork();
            edited.write("sums.py", source(1))?;
            edited.write("tests/test_sums.py", new_test.as_str())?;
            let prover = Prover::new(&contract, Shell::new(Bubblewrap::new()))?;
            let prover = prover.with_concurrency(CONCURRENCY.try_into()?);
            let proof = prover.prove(&files, &edited.changes()).await?;
            let took = started.elapsed().as_secs_f64();
            let needed = proof.hunks.iter().filter(|hunk| hunk.needed == Some(true)).count();
            if !proof.is_proven() || needed != 2 {
                return Err(format!("the proof is wrong:\n{proof}").into());
            }
            rounds.push((took, bare(after.path(), proof.runs)?.as_secs_f64(), proof.runs));
        }
        rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (proof, checks, runs) = rounds[ROUNDS / 2];
        let ratio = proof / checks;
        println!("| {count} | {runs} | {proof:.2} s | {checks:.2} s | {ratio:.2} |");
    }
    Ok(())
}
