//! Evals whose samples have their own files and checks.

use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::{ScriptedModel, ScriptedServer, calls_reply, text_reply};

use crate::live::Live;
use crate::project::{Project, Ran, repository_root, results, serve};

/// A project whose agent is told a `command`, and has the shell.
pub(crate) fn project(rest: &str) -> Option<Project> {
    let project =
        Project::with_agent(&format!("tools = [\"files\", \"shell\"]\n[params.command]\n{rest}"));
    project.edit("Work.", "${command}");
    require_program("bwrap").then_some(project)
}

/// Runs the command that it is told, and answers with what came of that.
pub(crate) fn obedient() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let command = request.instructions.split_once("\n\n").unwrap().1;
        Ok(match request.tool_results().first() {
            None => calls_reply([("shell_execute", json!({"command": command}))]),
            Some(result) => text_reply(result.content.text()),
        })
    })
}

fn write_samples(project: &Project, samples: &[Value]) {
    let lines: Vec<_> = samples.iter().map(Value::to_string).collect();
    project.write("set/cases.jsonl", lines.join("\n"));
}

pub(crate) fn eval(
    project: &Project,
    dataset: &str,
    server: &ScriptedServer,
    flags: &[&str],
) -> Ran {
    let model = ["--model", "chat:m", "--base-url", server.url()];
    project.wink(&[&["eval", "agent.toml", dataset, "--json"], &model[..], flags].concat())
}

pub(crate) fn samples(ran: Ran) -> Vec<Value> {
    let samples = ran.exits(0).json()["experiments"][0]["samples"].as_array().unwrap().clone();
    assert!(samples.iter().all(|sample| sample["error"].is_null()), "{samples:#?}");
    samples
}

pub(crate) fn passes(samples: &[Value]) -> Vec<bool> {
    samples.iter().map(|sample| sample["passed"] == true).collect()
}

/// Three samples on one task: one that fixes it, one that does not, and one that tampers with its test.
fn write_sums(project: &Project) {
    project.write("set/sum/value", "5\n");
    project.write("set/secret/tests/check.sh", "echo value is $(cat value); test $(cat value) = 4");
    let commands =
        ["echo 4 > value", "ls -R . ..", "mkdir real; ln -s real tests; mkdir real/check.sh"];
    let sample = |command| json!({"input": command, "workspace": "sum", "hidden": "secret", "check": "sh tests/check.sh"});
    write_samples(project, &commands.map(sample));
}

#[test]
fn a_check_runs_on_the_runs_files_with_hidden_ones_laid_over_them() {
    let Some(project) = project("") else { return };
    write_sums(&project);
    let server = serve(&obedient());
    let found = samples(eval(&project, "set/cases.jsonl", &server, &["--scorer", "check"]));
    assert_eq!(passes(&found), [true, false, false]);
    for sample in &found[1..] {
        assert_eq!(sample["reason"], "the check exited with 1\nvalue is 5");
    }
    assert!(!found[1]["output"].as_str().unwrap().contains("check.sh"));
    assert_eq!(project.read("set/sum/value"), "5\n");

    // Another test marks the stored runs again, and another workspace needs new ones.
    project.write("set/secret/tests/check.sh", "test $(cat value) = 5");
    let again = eval(&project, "set/cases.jsonl", &server, &[]).says("reused 3");
    assert_eq!(passes(&samples(again)), [false, true, true]);
    project.write("set/sum/value", "6\n");
    assert_eq!(passes(&samples(eval(&project, "set/cases.jsonl", &server, &[]))), [false; 3]);
    assert_eq!(server.requests().len(), 12);
}

#[test]
fn workers_run_such_samples_and_a_commit_is_a_workspace() {
    let Some(project) = project("") else { return };
    project.commit(&[("value", "5\n"), ("other", "kept\n")]);
    let commit = json!({"git": "../work", "commit": project.git(&["rev-parse", "HEAD"])});
    project.commit(&[("value", "4\n")]);
    project.write("set/sum/other", "kept\n");
    let sample = |(workspace, command)| json!({"input": command, "workspace": workspace, "check": "grep 4 value && grep kept other"});
    let folder = json!("sum");
    write_samples(
        &project,
        &[(&commit, "echo 4 > value"), (&commit, "git log --all -p"), (&folder, "echo 4 > value")]
            .map(sample),
    );
    let server = serve(&obedient());
    let here = samples(eval(&project, "set/cases.jsonl", &server, &[]));
    assert_eq!(passes(&here), [true, false, true]);

    let words = ["worker", "agent.toml", "--model", "chat:m", "--base-url", server.url()];
    let _worker = Live::piped(project.wink_command(&words));
    let queued = project.wink(&["eval", "agent.toml", "set/cases.jsonl", "--json", "--queue"]);
    assert_eq!(passes(&samples(queued)), [true, false, true]);
}

#[test]
fn answers_inside_a_workspace_reach_no_run_not_even_through_git() {
    let Some(project) = project("") else { return };
    let look = "grep -r TOP . ; git log -p | grep TOP; git show HEAD:tests/secret/t; cat value";
    let sample = |workspace: Value| json!({"input": look, "workspace": workspace, "hidden": "tests/secret", "check": "grep TOP t", "note": "TOP SECRET"});
    project.commit(&[
        ("value", "seen\n"),
        ("tests/secret/t", "TOP SECRET"),
        ("cases.jsonl", "TOP SECRET"),
    ]);
    let commit = json!({"git": ".", "commit": project.git(&["rev-parse", "HEAD"])});
    let lines = [sample(".".into()), sample(commit), sample(Value::Null)].map(|it| it.to_string());
    project.commit(&[("cases.jsonl", &lines.join("\n"))]);

    let model = obedient();
    let server = serve(&model);
    let words = ["worker", "agent.toml", "--model", "chat:m", "--base-url", server.url()];
    let _worker = Live::piped(project.wink_command(&words));
    for flags in [&["--workspace", "work"][..], &["--workspace", "work", "--queue"]] {
        assert_eq!(passes(&samples(eval(&project, "work/cases.jsonl", &server, flags))), [true; 3]);
    }
    let seen: Vec<_> = model
        .requests()
        .iter()
        .filter_map(|it| Some(it.tool_results().pop()?.content.text().into_owned()))
        .collect();
    assert_eq!(seen.len(), 6);
    assert!(seen.iter().all(|text| text.contains("seen") && !text.contains("SECRET")), "{seen:#?}");
}

#[test]
fn samples_with_the_same_lockfile_share_one_setup() {
    let setup = "[sandbox]\nsetup = [\"mkdir deps; date +%N > deps/stamp\"]\nsetup_inputs = [\"deps.lock\"]";
    let Some(project) = project(setup) else { return };
    for (name, version) in [("a", "1"), ("b", "1"), ("c", "2")] {
        project.write(&format!("set/{name}/deps.lock"), version);
        project.write(&format!("set/{name}/{name}.txt"), name);
    }
    let sample =
        |name| json!({"input": "true", "workspace": name, "check": "cat deps/stamp; false"});
    write_samples(&project, &["a", "b", "c"].map(sample));
    let server = serve(&obedient());
    let words = [
        "eval",
        "agent.toml",
        "set/cases.jsonl",
        "--json",
        "--model",
        "chat:m",
        "--base-url",
        server.url(),
    ];
    let found = samples(Ran::from(project.wink_command(&words).env("HOME", project.path("home"))));
    assert_eq!(found[0]["reason"], found[1]["reason"]);
    assert_ne!(found[0]["reason"], found[2]["reason"]);
}

#[test]
fn a_table_has_the_same_fields_unless_they_are_params() {
    let Some(project) = project("[params.solution]\ndefault = \"\"") else { return };
    project.write("set/sum/value", "5\n");
    project.write(
        "set/t.csv",
        "Command;Workspace;Check;Solution\necho 4 > value;sum;grep 4 value;no folder\n",
    );
    let model = obedient();
    assert_eq!(passes(&samples(eval(&project, "set/t.csv", &serve(&model), &[]))), [true]);
    assert_eq!(results(&model), ["Exit code 0."]);
}

#[test]
fn a_bad_task_is_refused_before_anything_runs() {
    let Some(project) = project("") else { return };
    project.write("set/sum/value", "5\n");
    let server = serve(&obedient());
    for (fields, fault) in [
        (json!({"workspace": "gone", "check": "true"}), "its `workspace` cannot be mounted"),
        (json!({"workspace": "sum"}), "it has no `check`"),
        (json!({"workspace": "sum", "hidden": "gone", "check": "true"}), "which is no folder"),
        (json!({"workspace": "sum", "hidden": "sum", "check": "true"}), "keep them apart"),
        (json!({"workspace": {"git": "sum", "commit": "main"}}), "not a full commit hash"),
        (json!({"workspace": "sum", "hiden": "sum", "check": "true"}), "write `hidden`"),
        (json!({"workspace": "sum", "check": ["true"]}), "`check` must be text"),
    ] {
        let mut sample = fields;
        sample["input"] = "true".into();
        write_samples(&project, &[sample]);
        eval(&project, "set/cases.jsonl", &server, &["--scorer", "check"])
            .exits(2)
            .says("line 1")
            .says(fault);
    }
    assert!(server.requests().is_empty() && !project.path(".wink/runs.db").exists());
}

#[test]
fn checking_a_dataset_finds_a_check_that_cannot_fail_and_a_solution_that_does() {
    let Some(project) = project("") else { return };
    project.write("set/sum/value", "5\n");
    project.write("set/fix/value", "4\n");
    let sample =
        |check| json!({"id": check, "workspace": "sum", "solution": "fix", "check": check});
    write_samples(&project, &["grep 4 value", "true", "grep 3 value"].map(sample));
    let found = project.wink(&["dataset", "check", "set/cases.jsonl", "--json"]).exits(1).json();
    let row = |it: &Value| {
        json!([it["fails_as_given"], it["passes_with_solution"], it["fault"].is_null()])
    };
    let rows: Value = found["samples"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, json!([[true, true, true], [false, null, false], [true, false, false]]));

    write_samples(&project, &[json!({"workspace": "sum", "check": "pytset -q"})]);
    let ran = project.wink(&["dataset", "check", "set/cases.jsonl"]).exits(1);
    assert!(ran.stdout.contains("the sandbox has no `pytset`"), "{ran:#?}");
}

#[test]
fn every_example_task_fails_as_given_and_passes_with_its_solution() {
    if !["bwrap", "python3"].into_iter().all(require_program) {
        return;
    }
    let [agent, tasks] =
        ["agent.toml", "tasks.jsonl"].map(|it| repository_root().join("examples/bugs").join(it));
    let words = ["dataset", "check", tasks.to_str().unwrap(), "--agent", agent.to_str().unwrap()];
    let ran = Project::empty().wink(&words).exits(0);
    assert_eq!(
        ran.stdout,
        "of 30 samples, 30 fail as given, 30 pass with their solution, and 0 have none\n"
    );
}

#[test]
fn answers_stay_hidden_under_a_limit_and_in_a_commit_from_another_clone() {
    let Some(project) = project("") else { return };
    project.commit(&[("value", "seen\n"), ("h1/t", "TOP ONE"), ("h2/t", "TOP TWO")]);
    project.git(&["clone", "-q", "--bare", ".", "../origin.git"]);
    let commit =
        json!({"git": project.path("origin.git"), "commit": project.git(&["rev-parse", "HEAD"])});
    for workspace in [json!("."), commit] {
        let sample = |hidden| json!({"input": "grep -r TOP .; cat value", "workspace": workspace, "hidden": hidden, "check": "true"});
        project.write("work/cases.jsonl", format!("{}\n{}", sample("h1"), sample("h2")));
        let found =
            samples(eval(&project, "work/cases.jsonl", &serve(&obedient()), &["--limit", "1"]));
        let output = found[0]["output"].as_str().unwrap();
        assert!(output.contains("seen") && !output.contains("TOP"), "{output}");
    }
}

#[test]
fn hidden_files_arrive_in_a_folder_that_git_ignores() {
    let Some(project) = project("") else { return };
    for (path, text) in
        [("sum/.gitignore", "data/"), ("sum/data/old", ""), ("secret/data/x", "here")]
    {
        project.write(&format!("set/{path}"), text);
    }
    write_samples(
        &project,
        &[
            json!({"input": "true", "workspace": "sum", "hidden": "secret", "check": "grep here data/x"}),
        ],
    );
    assert_eq!(
        passes(&samples(eval(&project, "set/cases.jsonl", &serve(&obedient()), &[]))),
        [true]
    );
}

#[test]
fn answers_stay_hidden_if_they_are_nested_or_only_in_a_commits_history() {
    let Some(project) = project("") else { return };
    project.commit(&[
        ("value", "seen\n"),
        ("old/t", "TOP OLD"),
        ("h/t", "TOP ALL"),
        ("h/one/t", "TOP ONE"),
    ]);
    project.git(&["rm", "-rq", "old"]);
    project.commit(&[]);
    project.write("work/old/t", "TOP OLD");
    let commit = json!({"git": ".", "commit": project.git(&["rev-parse", "HEAD"])});
    let look = "grep -r TOP .; git log -p | grep TOP; cat value";
    let sample = |hidden| {
        json!({"input": look, "workspace": commit, "hidden": hidden, "check": "true"}).to_string()
    };
    project.write("work/cases.jsonl", ["old", "h", "h/one"].map(sample).join("\n"));
    for found in samples(eval(&project, "work/cases.jsonl", &serve(&obedient()), &[])) {
        let output = found["output"].as_str().unwrap();
        assert!(output.contains("seen") && !output.contains("TOP"), "{output}");
    }
}

#[test]
fn by_default_each_sample_is_marked_by_all_that_it_has() {
    let Some(project) = project("") else { return };
    project.write("set/sum/value", "5\n");
    let task = |check, expected: Value| json!({"input": "a", "workspace": "sum", "check": check, "expected": expected});
    let question = |expected| json!({"input": "a", "expected": expected});
    let server = serve(&ScriptedModel::from_fn(|_| Ok(text_reply("4"))));
    let mut all = vec![task("true", Value::Null), task("true", "5".into())];
    write_samples(&project, &all);
    assert_eq!(passes(&samples(eval(&project, "set/cases.jsonl", &server, &[]))), [true, false]);

    all.extend([task("true", "4".into()), task("false", "4".into()), question("4"), question("5")]);
    write_samples(&project, &all);
    let found = samples(eval(&project, "set/cases.jsonl", &server, &[]));
    assert_eq!(passes(&found), [true, false, true, false, true, false]);
    let scores: Value = found.iter().map(|sample| sample["score"].clone()).collect();
    assert_eq!(scores, json!([1.0, 0.5, 1.0, 0.5, 1.0, 0.0]));

    // A judge takes the place of `exact`, and the checks still count.
    let verdict = json!({"reason": "Close.", "rating": "good"}).to_string();
    let lenient = serve(&ScriptedModel::from_fn(move |_| Ok(text_reply(&verdict))));
    let judged = samples(eval(&project, "set/cases.jsonl", &lenient, &["--rubric", "Close."]));
    assert_eq!(passes(&judged), [true, true, true, false, true, true]);

    for unmarked in [json!({"input": "a"}), json!({"input": "a", "expected": "4", "hidden": "h"})] {
        write_samples(&project, &[all[0].clone(), unmarked]);
        eval(&project, "set/cases.jsonl", &server, &[]).exits(2).says("line 2").says("no `check`");
    }
}

#[test]
fn a_sample_runs_again_when_an_ignored_file_that_it_can_see_changes() {
    let Some(project) = project("[sandbox]\ncaches = [\"data\"]") else { return };
    project.write("set/app/.gitignore", "node_modules\n_version.py\ndata\n*.log\n");
    let seen = ["node_modules/a/index.js", "_version.py", "data/rows"];
    let write = |path, text| project.write(&format!("set/app/{path}"), text);
    for path in seen {
        write(path, "old\n");
    }
    let command = format!("cat {}", seen.join(" "));
    write_samples(
        &project,
        &[json!({"input": command, "workspace": "app"}), json!({"input": command})],
    );
    let server = serve(&obedient());
    let flags = ["--scorer", "completed", "--workspace", "set/app"];
    let run = || samples(eval(&project, "set/cases.jsonl", &server, &flags));
    let ids = || run().iter().map(|sample| sample["run"].clone()).collect::<Vec<_>>();

    let first = ids();
    write("debug.log", "No run sees this.");
    write(seen[0], "old\n");
    assert_eq!(ids(), first);
    for (changed, path) in seen.into_iter().enumerate() {
        write(path, "new\n");
        for sample in run() {
            let output = sample["output"].as_str().unwrap();
            assert_eq!(output.matches("new").count(), changed + 1, "{path}: {output}");
        }
    }

    // The file tools see no ignored file.
    project.edit(", \"shell\"", "");
    let first = ids();
    write(seen[0], "newer\n");
    assert_eq!(ids(), first);
}

#[test]
fn answers_with_a_name_like_a_stores_stay_out_of_the_history() {
    let Some(project) = project("") else { return };
    project.commit(&[("value", "seen\n"), ("tests.db/t", "TOP SECRET")]);
    project.git(&["rm", "-rq", "tests.db"]);
    project.commit(&[]);
    project.write("work/tests.db/t", "TOP SECRET");
    let sample = json!({"input": "git log -p | grep '^+'", "workspace": "../work", "hidden": "../work/tests.db", "check": "true"});
    write_samples(&project, &[sample]);
    let found = samples(eval(&project, "set/cases.jsonl", &serve(&obedient()), &[]));
    let output = found[0]["output"].as_str().unwrap();
    assert!(output.contains("seen") && !output.contains("TOP"), "{output}");
}

#[test]
fn a_store_of_any_name_costs_no_walk_of_the_history() {
    let Some(project) = project("") else { return };
    // A walk would find this name, and the history would then be rewritten with other ids.
    project.commit(&[("value", "5\n"), ("runs", "")]);
    project.git(&["rm", "-q", "runs"]);
    project.commit(&[]);
    let flags =
        ["--store", "work/runs", "--workspace", "work", "--param", "command=git rev-parse HEAD"];
    let output = project.run(&obedient(), &flags).exits(0).stdout;
    assert!(output.contains(&project.git(&["rev-parse", "HEAD"])), "{output}");
}
