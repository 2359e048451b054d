//! Tasks in Harbor's layout.
//!
//! Harbor runs a task in a container that the task may change at will. Here its files are a workspace in
//! the agent's own sandbox, so whatever else a task asks for is named, and never silently left out.

mod config;
mod dockerfile;
mod dockerignore;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use walkdir::WalkDir;
use wink_internal::text::{read_text, with_line_feeds};
use wink_mailbox::Source;

use self::config::Config;
use self::dockerfile::Image;
use super::{Dataset, DatasetError, Sample};

const CONFIG: &str = "task.toml";
const INSTRUCTION: &str = "instruction.md";
const ONLY_FILES: &str = "the tests see only the files that a patch could hold, and none of the agent's \
                          commits, installed packages, empty folders or running programs";
/// How many folders deep tasks are looked for.
const MAX_DEPTH: usize = 3;
/// How many tasks a note names.
const MAX_NAMED: usize = 3;

/// What a task says beyond the fields of a sample.
#[derive(Debug, PartialEq)]
pub(crate) struct HarborTask {
    /// Where its commands see the workspace.
    pub(crate) workdir: PathBuf,
    pub(crate) agent_timeout: Option<Duration>,
    pub(crate) check_timeout: Option<Duration>,
    pub(crate) check_env: BTreeMap<String, String>,
    pub(crate) solution_env: BTreeMap<String, String>,
}

/// Reads `folder`, which is a task or has tasks in it.
pub(super) fn read(folder: &Path) -> Result<Dataset, DatasetError> {
    let name = folder.display().to_string();
    let unread = |cause: &dyn std::fmt::Display| DatasetError::new(&name, None, cause);
    let root = folder.canonicalize().map_err(|cause| unread(&cause))?;
    let mut walk =
        WalkDir::new(&root).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    let mut samples = Vec::new();
    let mut unsupported = BTreeMap::<String, Vec<String>>::new();
    while let Some(entry) = walk.next().transpose().map_err(|cause| unread(&cause))? {
        let task = entry.path();
        if ![CONFIG, INSTRUCTION].iter().any(|file| task.join(file).is_file()) {
            continue;
        }
        walk.skip_current_dir();
        let within = task.strip_prefix(&root).ok().filter(|_| entry.depth() > 0);
        let id = within.map_or(entry.file_name(), Path::as_os_str).to_string_lossy().into_owned();
        let mut notes = Vec::new();
        let sample = sample(&id, task, &mut notes);
        samples.extend(sample.map_err(|fault| unread(&format!("task {id:?}: {fault}")))?);
        notes.sort();
        notes.dedup();
        for note in notes {
            unsupported.entry(note).or_default().push(id.clone());
        }
    }
    let mut unsupported: Vec<_> =
        unsupported.iter().map(|(note, ids)| sentence(note, ids)).collect();
    if samples.is_empty() {
        let none =
            format!("it has no task: give a file, or a folder of tasks that each have a {CONFIG}");
        return Err(unread(&if unsupported.is_empty() { none } else { unsupported.join("; ") }));
    }
    unsupported.push(ONLY_FILES.to_owned());
    Ok(Dataset { unsupported, ..Dataset::new(name, samples)? })
}

fn sentence(note: &str, ids: &[String]) -> String {
    let named = ids[..ids.len().min(MAX_NAMED)].join(", ");
    match ids.len().saturating_sub(MAX_NAMED) {
        0 => format!("{note} ({named})"),
        more => format!("{note} ({named}, and {more} more)"),
    }
}

/// Gives none for a task that cannot be run at all. Adds to `notes` what it does not get.
fn sample(id: &str, task: &Path, notes: &mut Vec<String>) -> Result<Option<Sample>, String> {
    let config = Config::parse(&text(task, CONFIG)?)?;
    if let Some(why) = config.obstacle() {
        notes.push(format!("a task {why} is left out"));
        return Ok(None);
    }
    let instruction = with_line_feeds(&text(task, INSTRUCTION)?);
    let instruction = without_canary(&instruction);
    if instruction.is_empty() {
        return Err(format!("{INSTRUCTION} is empty: say there what to do"));
    }
    if !task.join("tests/test.sh").is_file() {
        return Err("it has no tests/test.sh: add one that writes its reward".to_owned());
    }
    for script in ["tests/test.sh", "solution/solve.sh"] {
        if task.join(script).is_file() {
            check_line_ends(task, script)?;
        }
    }
    let environment = task.join("environment");
    let dockerfile =
        environment.join("Dockerfile").is_file().then(|| text(task, "environment/Dockerfile"));
    let image =
        Image::read(dockerfile.transpose()?.as_deref(), &environment, config.workdir(), notes)?;
    let others = [
        ("environment/docker-compose.yaml", "the services of docker-compose.yaml are not started"),
        ("tests/Dockerfile", "tests/Dockerfile is not built: the tests run in the agent's sandbox"),
        ("trajectory.json", "the agent is not given trajectory.json"),
    ];
    notes.extend(others.iter().filter(|it| task.join(it.0).exists()).map(|it| it.1.to_owned()));

    // A task with no files still needs a folder to name.
    let files = if environment.is_dir() { environment } else { task.join("tests") };
    let workspace = Source::copies(files, image.copies).map_err(|cause| cause.to_string())?;
    let sample = Sample::new(id, instruction.into(), Value::Null)
        .with_workspace(workspace)
        .with_hidden(task.join("tests"))
        .with_check("bash /tests/test.sh");
    Ok(Some(Sample {
        solution: Some(task.join("solution")).filter(|it| it.join("solve.sh").is_file()),
        harbor: Some(Arc::new(config.into_task(image.workdir, notes)?)),
        ..sample
    }))
}

/// A shell takes a carriage return for part of the command, so the task would fail whatever the agent did.
fn check_line_ends(task: &Path, script: &str) -> Result<(), String> {
    let bytes = std::fs::read(task.join(script))
        .map_err(|cause| format!("cannot read {script}: {cause}"))?;
    let ends = if bytes.windows(2).any(|pair| pair == b"\r\n") {
        "CRLF"
    } else if bytes.contains(&b'\r') && !bytes.contains(&b'\n') {
        "CR"
    } else {
        return Ok(());
    };
    Err(format!(
        "{script} has {ends} line endings, which bash cannot run: save it with LF line endings, and \
         put `*.sh text eol=lf` in .gitattributes if git converts it"
    ))
}

fn text(task: &Path, file: &str) -> Result<String, String> {
    let text = File::open(task.join(file)).and_then(read_text);
    text.map_err(|cause| format!("cannot read {file}: {cause}"))
}

/// Benchmarks begin their files with a comment that marks them for filters of training data.
fn without_canary(text: &str) -> &str {
    let is_canary = |line: &&str| {
        let line = line.trim().to_lowercase();
        line.contains("canary")
            && (line.starts_with('#') || line.starts_with("<!--") && line.ends_with("-->"))
    };
    let length = text.split_inclusive('\n').take_while(is_canary).map(str::len).sum();
    text.split_at(length).1.trim()
}
