//! Commands on a workspace of 50,000 files, against the same commands in bare bubblewrap.
//!
//! The two take turns, so that a busy machine slows both alike.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use wink_fs::Workspace;
use wink_tools::shell::{Bubblewrap, Ending, Invocation, Shell, Site};

type Outcome<T> = Result<T, Box<dyn Error>>;

const FILES: u32 = 50_000;
const MOST_CHANGED: u32 = 10_000;
const TARGET: f64 = 3.0;
const FIRST_TARGET: f64 = 0.2;

/// What is done before each command of a row. It is not timed, but catching up with it is.
#[derive(Clone, Copy)]
enum Before {
    Nothing,
    /// A file tool edits so many files.
    Edits(u32),
    Kill,
}

/// A row's name, what comes before its command, and how many files that appends to.
const ROWS: [(&str, Before, u32); 9] = [
    ("changes nothing", Before::Nothing, 0),
    ("changes 1 file", Before::Nothing, 1),
    ("changes 10 files", Before::Nothing, 10),
    ("changes 100 files", Before::Nothing, 100),
    ("follows edits to 100 files", Before::Edits(100), 0),
    ("changes 1,000 files", Before::Nothing, 1000),
    ("changes 10,000 files", Before::Nothing, MOST_CHANGED),
    ("changes 1 file, with 10,000 staged", Before::Nothing, 1),
    ("follows a killed command", Before::Kill, 0),
];

struct Run {
    shell: Shell,
    site: Site,
    workspace: Workspace,
}

impl Run {
    /// Runs a command as a tool call does: on a fork, which is then committed.
    async fn call(&self, argv: &[String], ending: Ending, files: u32) -> Outcome<Duration> {
        let start = Instant::now();
        let fork = self.workspace.fork();
        let report = self.shell.run(&self.site, &fork, Invocation::new(argv)).await?;
        let changes = fork.changes();
        self.workspace.merge(&changes);
        let time = start.elapsed();
        let count = changes.files().count();
        if report.ending != ending || count != usize::try_from(files)? {
            return Err(format!("{count} files changed, of {files}: {report}").into());
        }
        Ok(time)
    }

    async fn prepare(&self, before: Before, round: u32) -> Outcome<()> {
        match before {
            Before::Nothing => {}
            Before::Edits(files) => {
                for index in 0..files {
                    self.workspace.write(&name(index), text(index + round + 1))?;
                }
            }
            Before::Kill => _ = self.call(&sh("kill -9 $$"), Ending::Killed(9), 0).await?,
        }
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let (tree, twin) = (tempfile::tempdir()?, tempfile::tempdir()?);
    generate(tree.path(), FILES)?;
    generate(twin.path(), MOST_CHANGED)?;
    let (shell, workspace) = (Shell::new(Bubblewrap::new()), Workspace::open(tree.path())?);
    shell.check()?;
    let run = Run { shell, site: Site::new(), workspace };

    run.call(&sh("true"), Ending::Exited(0), 0).await?;
    first_commands().await?;

    println!("| A command that | Bare | wink | Ratio | Added for each file | Target {TARGET}× |");
    println!("|---|--:|--:|--:|--:|---|");
    for (row, before, changed) in ROWS {
        let argv = appending(changed);
        let is_slow = changed >= 1000 || matches!(before, Before::Kill);
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for round in 0..if is_slow { 11 } else { 101 } {
            run.prepare(before, round).await?;
            ours.push(run.call(&argv, Ending::Exited(0), changed).await?);
            theirs.push(bare(twin.path(), &argv)?);
        }
        let (theirs, ours) = (median(theirs), median(ours));
        let ratio = ours.div_duration_f64(theirs);
        let each =
            (changed >= 100).then(|| format!("{:.0?}", ours.saturating_sub(theirs) / changed));
        let each = each.unwrap_or_default();
        let verdict = match (before, changed) {
            (Before::Nothing, 0 | 1) if ratio <= TARGET => "met",
            (Before::Nothing, 0 | 1) => "missed",
            _ => "",
        };
        println!("| {row} | {theirs:.1?} | {ours:.1?} | {ratio:.2}× | {each} | {verdict} |");
    }
    Ok(())
}

/// The first command of a run, in a git repository of 10,000 files, as its dependencies grow.
async fn first_commands() -> Outcome<()> {
    let tree = tempfile::tempdir()?;
    generate(tree.path(), 10_000)?;
    let commit = "git init -q && git add -A && git -c user.name=bench -c user.email=bench@localhost -c gc.auto=0 commit -qm first";
    succeed(Command::new("sh").args(["-c", commit]).current_dir(tree.path()))?;
    println!(
        "| Files of dependencies | `cp -R` | The first command | Ratio | Target {FIRST_TARGET}× |"
    );
    println!("|--:|--:|--:|--:|---|");
    for packages in [1, 3] {
        for package in 0..packages {
            generate(&tree.path().join(format!("node_modules/p{package}")), 20_000)?;
        }
        let last = sh(&format!("test -s {} -a -s node_modules/p0/{}", name(9999), name(19_999)));
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..5 {
            let (shell, workspace) = (Shell::new(Bubblewrap::new()), Workspace::open(tree.path())?);
            ours.push(
                Run { shell, site: Site::new(), workspace }
                    .call(&last, Ending::Exited(0), 0)
                    .await?,
            );
            let (copy, start) = (tempfile::tempdir()?, Instant::now());
            // Without `.git`, which a command gets too.
            succeed(
                Command::new("sh")
                    .args(["-c", "cp -R * $0"])
                    .arg(copy.path())
                    .current_dir(tree.path()),
            )?;
            theirs.push(start.elapsed());
        }
        let (theirs, ours) = (median(theirs), median(ours));
        let ratio = ours.div_duration_f64(theirs);
        let verdict = if ratio <= FIRST_TARGET { "met" } else { "missed" };
        println!("| {} | {theirs:.0?} | {ours:.0?} | {ratio:.2}× | {verdict} |", packages * 20_000);
    }
    println!();
    Ok(())
}

/// Files of 1 to 5 KB, twenty to a folder.
fn generate(root: &Path, files: u32) -> Outcome<()> {
    fs::create_dir_all(root)?;
    fs::write(root.join(".gitignore"), "/target\n*.log\nnode_modules/\n")?;
    for index in 0..files {
        let path = root.join(name(index));
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, text(index))?;
    }
    Ok(())
}

fn name(index: u32) -> String {
    format!("package{}/module{}/file{index}.rs", index / 1000, index / 20)
}

fn text(seed: u32) -> String {
    let line = format!("pub fn item(value: u64) -> u64 {{ value + {seed:08} }}\n");
    line.repeat(20 + seed as usize % 80)
}

fn sh(script: &str) -> Vec<String> {
    ["sh", "-ec", script].map(str::to_owned).into()
}

fn appending(files: u32) -> Vec<String> {
    if files == 0 {
        return vec!["true".to_owned()];
    }
    let append = "echo >> package$((i / 1000))/module$((i / 20))/file$i.rs";
    sh(&format!("i=0; while [ $i -lt {files} ]; do {append}; i=$((i + 1)); done"))
}

/// The least that confines a command: new namespaces, a read-only system and one writable folder.
fn bare(folder: &Path, argv: &[String]) -> Outcome<Duration> {
    let mut command = Command::new("bwrap");
    command.args(["--unshare-all", "--ro-bind", "/", "/", "--bind"]).args([folder, folder]);
    let start = Instant::now();
    succeed(command.arg("--chdir").arg(folder).args(argv))?;
    Ok(start.elapsed())
}

fn succeed(command: &mut Command) -> Outcome<()> {
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
