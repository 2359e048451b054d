//! The `evaluate` suite. Its library tests are here too, since they need a program with the hook.

mod files;
mod language;
mod library;
mod limits;

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::project::{Project, Ran, results, serve};

const TOOLS: &str = "tools = [\"evaluate\", \"files\"]\n";

fn python(code: &str) -> (&'static str, Value) {
    ("evaluate_python", json!({"code": code}))
}

#[test]
fn scripts_share_the_transaction_with_the_file_tools_and_need_no_python() {
    let project = Project::with_agent(TOOLS);
    project.write("sales.csv", "north,3\nsouth,4\nnorth,5\n");
    let model = ScriptedModel::new().calls([
        ("write_file", json!({"file_path": "region", "content": "north"})),
        python(
            "rows = [line.split(',') for line in read_text('sales.csv').splitlines()]\n\
             write_text('sum', str(sum(int(n) for r, n in rows if r == read_text('region'))))",
        ),
        python("write_text('sum', 'spoilt')\nwrite_text('other', '')\n1 / 0"),
        ("read_file", json!({"file_path": "sum"})),
        python("import os\nos.getenv('OPENAI_API_KEY'), os.environ"),
    ]);
    let server = serve(&model.clone().text("done"));
    let mut command = project.run_command(&server, &["--workspace", "."]);
    Ran::from(command.env("PATH", "").env("OPENAI_API_KEY", "sk-dummy")).exits(0);

    let results = results(&model);
    assert!(results[2].contains("ZeroDivisionError"), "{}", results[2]);
    assert!(results[3].trim_end().ends_with('8'), "{}", results[3]);
    assert_eq!(results[4], "=> (None, {})");
    let diff = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(diff.contains("+8") && !diff.contains("spoilt") && !diff.contains("other"), "{diff}");
    assert!(!project.path("sum").exists());
    project.wink(&["replay", "r1"]).exits(0);
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(project.read("sum"), "8");
}

#[test]
fn write_paths_roll_a_whole_script_back() {
    let rules = "[policies]\nwrite_paths = { allow = [\"out/**\"] }";
    let project = Project::with_agent(&format!("{TOOLS}{rules}"));
    let model = ScriptedModel::new().calls([
        python("write_text('out/a', 'first')\nwrite_text('out/../b', 'second')"),
        python("write_text('out/c', 'third')"),
    ]);
    project.run(&model.clone().text("done"), &["--workspace", "."]).exits(0);
    assert!(results(&model)[0].contains("Denied: `b` is outside"), "{:?}", results(&model));
    let diff = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(diff.contains("third") && !diff.contains("first") && !diff.contains("second"));
}

#[test]
fn a_run_outlives_scripts_that_pass_the_agent_files_limits() {
    let project = Project::with_agent(&format!("{TOOLS}[evaluate]\nmax_memory_mb = 16"));
    let bomb = python("a = []\nwhile True: a.append('x' * 50000 + str(len(a)))");
    let model = ScriptedModel::new().calls([bomb, python("6 * 7")]).text("done");
    project.run(&model, &[]).exits(0);
    assert!(results(&model)[0].contains("out of memory: the limit is 16 MiB"));
    assert_eq!(results(&model)[1], "=> 42");

    let project = Project::with_agent(&format!("{TOOLS}[evaluate]\ntimeout_seconds = 0.3"));
    let model = ScriptedModel::new().calls([python("while True: pass")]).text("done");
    project.run(&model, &[]).exits(0);
    assert!(results(&model)[0].contains("out of time after 300ms"));
}

#[test]
fn a_program_without_the_hook_is_refused_before_the_model_is_asked() {
    for (program, cause) in [("true", "did not answer"), ("./absent", "No such file")] {
        let project = Project::with_agent(&format!("{TOOLS}[evaluate]\nprogram = \"{program}\""));
        let model = ScriptedModel::new();
        project.run(&model, &[]).exits(2).says(cause).says("Evaluator::init()");
        assert!(model.requests().is_empty());
    }
    let project = Project::with_agent(&format!("{TOOLS}[evaluate]\nmax_memory_mb = 0"));
    project.wink(&["render", "agent.toml"]).exits(2).says("agent.toml:10");
}

/// Whether an interpreter in `project` is at work, which it is once it has confined itself.
fn is_evaluating(project: &Project) -> bool {
    let folder = project.path("").canonicalize().unwrap();
    fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).any(|process| {
        let limits = fs::read_to_string(process.join("limits")).unwrap_or_default();
        let is_confined = |line: &str| line.starts_with("Max open files") && line.contains(" 0 ");
        limits.lines().any(is_confined)
            && fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == folder)
    })
}

#[test]
#[cfg(target_os = "linux")]
fn no_interpreter_outlives_wink() {
    for signal in [Signal::KILL, Signal::TERM] {
        let project = Project::with_agent(&format!("{TOOLS}[evaluate]\ntimeout_seconds = 300"));
        let server = serve(&ScriptedModel::new().calls([python("while True: pass")]));
        let mut wink = Live::piped(project.run_command(&server, &[]));
        until(|| is_evaluating(&project));
        wink.signal(signal);
        until(|| !is_evaluating(&project));
    }
}
