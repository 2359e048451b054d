//! Harbor's formats: its tasks as a dataset, and ATIF.

use serde_json::{Value, json};
use test_support::require_program;
use wink_agents::{Reply, ReplyPart, StopReason, ToolCall, Usage};
use wink_testkit::ScriptedModel;

use crate::live::Live;
use crate::project::{Project, Ran, repository_root, said, serve};
use crate::tasks::{eval, obedient, passes, project, samples};

const DOCKERFILE: &str = "FROM python:3.12-slim AS base\nRUN apt-get update \\\n  && true\nWORKDIR /app\nCOPY src/ ./\nFROM base\nCOPY *.txt notes/\n";
const TEST: &str = "cat /tests/why; test $PWD$MODE = /appstrict && test -f notes/a.txt && test -f .env && ! test -e notes/answers.txt && ! test -e Dockerfile && cp /app/value /logs/verifier/reward.txt";

fn write_task(project: &Project, name: &str, instruction: &str) {
    let config = "version = \"1.0\"\n[metadata]\nx = 1\n[verifier]\ntimeout_sec = 60\nenv = { MODE = \"strict\", KEY = \"${KEY}\" }\n[environment]\ncpus = 2\ngpus = 0\n";
    for (path, text) in [
        ("instruction.md", &*format!("<!-- harbor-canary GUID 1 -->\n\n{instruction}\n")),
        ("task.toml", config),
        ("environment/Dockerfile", DOCKERFILE),
        ("environment/src/value", "0\n"),
        ("environment/a.txt", "a\n"),
        ("environment/answers.txt", "1\n"),
        ("environment/.dockerignore", "!**/*.txt\nanswers.*\n"),
        ("environment/src/.env", "A=1\n"),
        ("tests/test.sh", TEST),
        ("tests/why", "The value must be 1."),
        ("solution/solve.sh", "echo 1 > /app/value"),
    ] {
        project.write(&format!("set/{name}/{path}"), text);
    }
}

#[test]
fn a_folder_of_harbor_tasks_is_a_dataset_and_what_they_do_not_get_is_named() {
    let Some(project) = project("") else { return };
    write_task(&project, "a", "echo 1 > /app/value");
    write_task(&project, "b", "echo 0.5 > value");
    write_task(&project, "c", "rm value; ls /tests /solution");
    project.write("set/d/task.toml", "[[steps]]\nname = \"one\"");
    let server = serve(&obedient());
    let ran =
        eval(&project, "set", &server, &[]).says("RUN in the Dockerfile has no effect (a, b, c)");
    let unsupported = ran.json()["unsupported"].to_string();
    for part in [
        "python:3.12-slim",
        "`environment.cpus`",
        "`verifier.env.KEY`",
        "several steps is left out (d)",
    ] {
        assert!(unsupported.contains(part), "{unsupported}");
    }
    assert!(!unsupported.contains("gpus") && !unsupported.contains("metadata"));
    let found = samples(ran);
    assert_eq!(passes(&found), [true, false, false]);
    assert_eq!(
        (&found[1]["score"], &found[1]["reason"]),
        (&json!(0.5), &json!("the reward is 0.5\nThe value must be 1."))
    );
    assert!(found[2]["reason"].as_str().unwrap().contains("gave no reward"));
    assert!(!found[2]["output"].as_str().unwrap().contains("test.sh"));
    project
        .wink(&["dataset", "add", "more.jsonl", found[1]["run"].as_str().unwrap(), "--id", "b"])
        .exits(0);
    assert_eq!(project.read("more/b/workspace/value"), "0\n");

    let ran = project.wink(&["dataset", "check", "set"]).exits(0);
    assert!(ran.stdout.contains("3 fail as given, 3 pass with their solution"), "{ran:#?}");
}

#[test]
fn a_reward_that_cannot_be_read_is_told_from_none() {
    let Some(project) = project("") else { return };
    write_task(&project, "a", "echo 0,5 > value");
    let found = samples(eval(&project, "set", &serve(&obedient()), &[]));
    assert_eq!(passes(&found), [false]);
    assert!(found[0]["reason"].as_str().unwrap().contains("reward.txt must be one number"));
}

#[test]
fn an_agent_without_params_gets_the_instruction_as_its_message_also_on_a_worker() {
    let project = Project::with_agent("tools = [\"files\"]");
    if !require_program("bwrap") {
        return;
    }
    write_task(&project, "a", "Set the value.");
    let model = ScriptedModel::new()
        .call("read_file", json!({"file_path": "/app/value"}))
        .call("write_file", json!({"file_path": "/app/value", "content": "1"}))
        .text("Done.");
    let server = serve(&model);
    let words = ["worker", "agent.toml", "--model", "chat:m", "--base-url", server.url()];
    let _worker = Live::piped(project.wink_command(&words));
    assert_eq!(passes(&samples(eval(&project, "set/a", &server, &["--queue"]))), [true]);
    assert_eq!(said(&model), ["Set the value."]);
}

/// The trajectory of the run `id`, which Harbor's own models accept if they are installed.
fn trajectory(project: &Project, id: &str) -> Value {
    let ran = project.wink(&["export", id, "--format", "atif"]).exits(0);
    let python = repository_root().join(".local/harbor/bin/python");
    if require_program(python.to_str().unwrap()) {
        let judged = |text: &str| {
            project.write("stdin", text);
            let mut command = project.command(python.to_str().unwrap());
            command.arg(repository_root().join("tests/cli/atif.py"));
            Ran::from(command.stdin(std::fs::File::open(project.path("stdin")).unwrap()))
        };
        judged(&ran.stdout).exits(0);
        judged(&ran.stdout.replacen("total_steps", "steps", 1)).exits(1).says("Extra inputs");
    }
    ran.json()
}

#[test]
fn a_run_with_a_helper_and_a_malformed_call_is_a_valid_trajectory() {
    let project = Project::with_agent("tools = [\"task\", \"files\"]");
    let call = ToolCall::new("c", "ls", "[1]");
    let mut malformed = Reply::new(vec![ReplyPart::Call(call)], StopReason::Finished);
    let mut usage = Usage::new(7, 2);
    usage.cache_read_tokens = 100;
    malformed.usage = Some(usage);
    let model = ScriptedModel::new().then(malformed).call("task", json!({"task": "Look."}));
    project.run(&model.text("Seen.").text("Done."), &[]).exits(0);

    let found = trajectory(&project, "r1");
    let steps = found["steps"].as_array().unwrap();
    let sources: Value = steps.iter().map(|step| step["source"].clone()).collect();
    assert_eq!(sources, json!(["system", "user", "agent", "agent", "agent"]));
    assert_eq!(
        (&steps[2]["metrics"]["prompt_tokens"], &steps[2]["metrics"]["cached_tokens"]),
        (&json!(107), &json!(100))
    );
    assert_eq!(steps[2]["tool_calls"][0]["extra"]["raw_arguments"], "[1]");
    let helper = &found["subagent_trajectories"][0];
    let reference = &steps[3]["observation"]["results"][0]["subagent_trajectory_ref"][0];
    assert_eq!(
        (&reference["trajectory_id"], &helper["extra"]["output"]),
        (&helper["trajectory_id"], &json!("Seen."))
    );
    assert_eq!(steps[4]["message"], "Done.");
}

#[test]
fn a_flow_and_a_fork_are_valid_trajectories() {
    let project = Project::with_agent("");
    project.write("step.toml", project.read("agent.toml"));
    let stage = |name, needs| {
        format!("[[stages]]\nname = \"{name}\"\nagent = \"step.toml\"\nneeds = [{needs}]\n")
    };
    project.write("agent.toml", stage("first", "") + &stage("second", "\"first\""));
    project.run(&ScriptedModel::new().text("One.").text("Two."), &[]).exits(0);
    let found = trajectory(&project, "r1");
    let stages = found["subagent_trajectories"].as_array().unwrap();
    assert_eq!(
        stages.iter().map(|it| it["extra"]["output"].clone()).collect::<Value>(),
        json!(["One.", "Two."])
    );
    assert_eq!(found["steps"][2]["message"], "second");

    let (project, _) = crate::viewing::eventful();
    assert_eq!(trajectory(&project, "f1")["extra"]["status"], "stopped");
}

#[test]
fn a_harbor_task_runs_again_when_a_copied_file_changes_that_git_ignores() {
    let Some(project) = project("") else { return };
    write_task(&project, "a", "cat .env");
    let server = serve(&obedient());
    for text in ["A=1", "A=2"] {
        project.write("set/a/environment/src/.env", text);
        let output = samples(eval(&project, "set", &server, &[]))[0]["output"].to_string();
        assert!(output.contains(text), "{output}");
    }
}

#[test]
fn a_harbor_script_with_crlf_is_refused_before_a_model_is_called() {
    let (project, model) = (Project::with_agent(""), ScriptedModel::new());
    let server = serve(&model);
    for script in ["tests/test.sh", "solution/solve.sh"] {
        for (text, ends) in [("true\ntrue\r\n", "CRLF"), ("true\rtrue\r", "CR")] {
            write_task(&project, "a", "Set the value.");
            project.write(&format!("set/a/{script}"), text);
            let fault = format!("task \"a\": {script} has {ends} line endings");
            eval(&project, "set", &server, &[]).exits(2).says(&fault).says("save it with LF");
        }
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_dockerignore_may_end_its_lines_with_cr() {
    let Some(project) = project("") else { return };
    write_task(&project, "a", "Set the value.");
    project.write("set/a/environment/.dockerignore", "# Secret\ranswers.*\r");
    let ran = project.wink(&["dataset", "check", "set"]).exits(0);
    assert!(ran.stdout.contains("1 pass"), "{ran:#?}");
}
