//! The `grep` tool against ripgrep, on a tree of 50,000 files.
//!
//! The two take turns, so that a busy machine slows both alike. ripgrep's time includes starting
//! its process, and ours includes opening the workspace.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde_json::json;
use wink_fs::Workspace;
use wink_prompt::Context;
use wink_session::Session;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FILES: usize = 50_000;
const ROUNDS: usize = 11;
const TARGET: f64 = 2.0;

fn main() -> Result<()> {
    let tree = tempfile::tempdir()?;
    generate(tree.path())?;
    println!("| `grep` on {FILES} files | ripgrep | wink | Ratio | Target |");
    println!("|---|---|---|---|---|");
    for pattern in ["needle", r"fn \w+_needle_\d+\("] {
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let mut expected = timed(&mut theirs, || ripgrep(tree.path(), pattern))?;
            let mut found = timed(&mut ours, || wink(tree.path(), pattern))?;
            expected.sort();
            found.sort();
            if found != expected || found.is_empty() {
                return Err(format!("the two disagree on `{pattern}`").into());
            }
        }
        let (theirs, ours) = (median(theirs), median(ours));
        let ratio = ours.div_duration_f64(theirs);
        let verdict = if ratio <= TARGET { "met" } else { "missed" };
        println!(
            "| `{pattern}` | {theirs:.0?} | {ours:.0?} | {ratio:.2}× | {TARGET}×, {verdict} |"
        );
    }
    Ok(())
}

/// Source files of 1 to 5 KB, twenty to a folder, of which one in 500 holds a match.
fn generate(root: &Path) -> Result<()> {
    fs::create_dir(root.join(".git"))?;
    fs::write(root.join(".gitignore"), "/target\n*.log\nnode_modules/\n")?;
    for index in 0..FILES {
        let folder = root.join(format!("package{}/module{}", index / 1000, index / 20));
        fs::create_dir_all(&folder)?;
        let mut text = String::new();
        for line in 0..20 + index % 80 {
            writeln!(text, "pub fn item_{index}_{line}(value: u64) -> u64 {{ value + {line} }}")?;
        }
        if index % 500 == 499 {
            writeln!(text, "fn find_needle_{index}() {{}}")?;
        }
        fs::write(folder.join(format!("file{index}.rs")), text)?;
    }
    Ok(())
}

fn ripgrep(root: &Path, pattern: &str) -> Result<Vec<String>> {
    let output = Command::new("rg")
        .args(["--no-config", "--line-number", "--no-heading", pattern])
        .current_dir(root)
        .output()
        .map_err(|error| format!("cannot run `rg`: {error}; install ripgrep"))?;
    Ok(String::from_utf8(output.stdout)?.lines().map(str::to_owned).collect())
}

fn wink(root: &Path, pattern: &str) -> Result<Vec<String>> {
    let tools = wink_tools::files().only(&["grep"]);
    let grep = tools.iter().next().ok_or("there is no grep tool")?;
    let context = Context::builder(&Session::default(), &Workspace::open(root)?).build();
    let output = grep.call(json!({"pattern": pattern}), context).now_or_never();
    let output =
        output.ok_or("grep did not finish in place")?.map_err(|error| error.to_string())?;
    Ok(output.content().text().lines().map(str::to_owned).collect())
}

fn timed<T>(times: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    times.push(start.elapsed());
    result
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
