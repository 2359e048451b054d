use std::io::{BufRead, BufReader};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, ScriptedServer};

use crate::project::{Project, Ran, repository_root, results, said, serve};

#[test]
fn the_reviewer_reads_a_file_and_returns_typed_output() {
    let review = json!({"summary": "One bug.", "findings": [{"function": "discounted", "problem": "It adds."}]});
    let model = ScriptedModel::new()
        .call("read_file", json!({"file_path": "/home/user/src/lib.rs", "offset": 5, "limit": -1}))
        .text("It adds the discount.")
        .text(review.to_string());
    let (project, server) = (Project::empty(), ScriptedServer::start(model.clone()).unwrap());
    let example = repository_root().join("examples/reviewer");
    let mut command = project.wink_command(&["run", "--json", "--model", "ollama:scripted"]);
    command.arg(example.join("agent.toml")).arg("--workspace").arg(example.join("sample"));
    let ran = Ran::from(command.env("OLLAMA_HOST", server.url())).exits(0).json();

    assert_eq!(
        (&ran["status"], &ran["output"], &ran["steps"]),
        (&json!("completed"), &review, &json!(3))
    );
    assert_eq!((&ran["error"], &ran["pending"]), (&Value::Null, &json!([])));
    let usage = json!({"input_tokens": 30, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": 15});
    assert_eq!(ran["usage"], usage);
    assert!(results(&model)[0].contains("price + discount"));
    assert_eq!(server.requests()[0].body["temperature"], 0.0);
    let sent = model.requests().into_iter().map(|r| (r.tools.len(), r.output_schema.is_some()));
    assert_eq!(sent.collect::<Vec<_>>(), [(1, false), (1, false), (0, true)]);

    assert_eq!(project.wink(&["runs", "--json"]).exits(0).json(), json!([ran]));
    let shown = project.wink(&["show", ran["id"].as_str().unwrap(), "--json"]).exits(0).json();
    assert_eq!((&shown["output"], &shown["calls"][0]["name"]), (&review, &json!("read_file")));
}

#[test]
fn results_go_to_stdout_and_inert_progress_to_stderr() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model = ScriptedModel::new().call("\u{1b}[2Jls", json!({})).text("Done.");
    let ran = project.run(&model, &["--workspace", "."]).exits(0);
    assert_eq!(ran.stdout, "Done.\n");
    let untimed: Vec<_> =
        ran.stderr.lines().map(|line| line.split(" tokens, ").next().unwrap()).collect();
    assert_snapshot!(untimed.join("\n"));
    let shown = project.wink(&["show", "r1"]).exits(0).stdout;
    assert!(shown.contains("status   completed") && !shown.contains('\u{1b}'), "{shown}");
}

#[test]
fn exit_codes_follow_the_status() {
    let invalid = Project::with_agent("[output]\nschema = { type = \"object\" }\nmax_repairs = 1");
    let ran = invalid.run(&ScriptedModel::new().text("a").text("b"), &["--json"]).exits(1).json();
    invalid.wink(&["resume", "r1"]).exits(1).says("`wink resume r1 --message TEXT`");
    assert_eq!(
        (&ran["status"], &ran["error"]["kind"]),
        (&json!("failed"), &json!("invalid_output"))
    );

    let limited = Project::with_agent("tools = [\"files\"]\n[limits]\nmax_steps = 1");
    let ran = limited.run(&ScriptedModel::new().call("ls", json!({})), &["--json"]).exits(4).json();
    assert_eq!((&ran["status"], &ran["error"]["kind"]), (&json!("stopped"), &json!("budget")));
}

#[test]
fn a_host_command_runs_in_the_agent_files_folder_without_the_key() {
    let project = Project::with_agent(
        r#"tools = ["echo", "fail", "slow"]
        [tools.echo]
        description = "Echoes."
        command = ["sh", "-c", "cat; cat marker; echo \"[$OPENAI_API_KEY]\""]
        schema = { properties = { text = { type = "string" } }, required = ["text"] }
        [tools.fail]
        description = "Fails."
        command = ["sh", "-c", "echo no route >&2; exit 3"]
        [tools.slow]
        description = "Hangs."
        command = ["sh", "-c", "echo begun; sleep 60"]
        timeout_seconds = 1"#,
    );
    project.write("marker", " here ");
    project.write("elsewhere/keep", "");
    let calls = [
        ("echo", json!({"text": "$(id)"})),
        ("echo", json!({"text": 1})),
        ("fail", json!({})),
        ("slow", json!({})),
    ];
    let model = ScriptedModel::new().calls(calls).text("done");
    let server = ScriptedServer::start(model.clone()).unwrap();
    let mut command =
        project.wink_command(&["run", "../agent.toml", "--model", "chat:m", "--log", "trace"]);
    command.env("OPENAI_BASE_URL", server.url()).env("OPENAI_API_KEY", "sk-secret");
    let ran = Ran::from(command.current_dir(project.path("elsewhere"))).exits(0);

    assert_snapshot!(results(&model).join("\n---\n"));
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer sk-secret"));
    let store = std::fs::read(project.path("elsewhere/.wink/runs.db")).unwrap();
    assert!(
        !ran.stderr.contains("sk-secret") && !String::from_utf8_lossy(&store).contains("sk-secret")
    );
}

#[test]
fn json_logs_are_all_that_stderr_holds() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model = ScriptedModel::new().call("ls", json!({})).text("done");
    let ran = project.run(&model, &["--log-format", "json", "--store", "memory"]).exits(0);
    let lines: Vec<Value> = ran.stderr.lines().map(|line| line.parse().unwrap()).collect();
    let messages: Vec<_> =
        lines.iter().map(|line| line["fields"]["message"].as_str().unwrap()).collect();
    assert_eq!(
        messages,
        ["run started", "model replied", "tool finished", "model replied", "run ended"]
    );
    let events: Vec<_> = lines.iter().map(|line| line["event"].as_str().unwrap()).collect();
    assert_eq!(
        events,
        ["run.started", "model.replied", "tool.finished", "model.replied", "run.ended"]
    );
    assert!(lines.iter().all(|line| line["span"]["id"] == "r1"));
    assert!(!project.path(".wink").exists() && !project.path("memory").exists());
}

#[test]
fn a_signal_stops_a_run_and_a_kill_keeps_its_finished_steps() {
    for (signal, code, status) in [("TERM", Some(4), "stopped"), ("KILL", None, "stopped")] {
        let project = Project::with_agent("tools = [\"files\"]");
        let model = ScriptedModel::new()
            .call("write_file", json!({"file_path": "a", "content": "kept"}))
            .hang();
        let server = ScriptedServer::start(model).unwrap();
        let mut child = project.run_command(&server, &[]).stderr(Stdio::piped()).spawn().unwrap();
        let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(progress.any(|line| line.unwrap().contains("write_file")));
        Ran::from(project.command("sh").args(["-c", &format!("kill -{signal} {}", child.id())]))
            .exits(0);

        assert_eq!(child.wait().unwrap().code(), code);
        assert_eq!(project.wink(&["runs", "--json"]).json()[0]["status"], status);
        assert!(project.wink(&["diff", "r1"]).exits(0).stdout.contains("+kept"));
    }
}

#[test]
fn a_deadline_kills_a_commands_descendants_and_leaves_the_call_in_doubt() {
    if !test_support::require_program("setsid") {
        return;
    }
    let project = Project::with_agent(
        r#"tools = ["hang"]
        [limits]
        deadline_seconds = 2
        [tools.hang]
        description = "Hangs."
        command = ["sh", "-c", "setsid sh -c 'sleep 20; echo survived' > pipe & wait"]"#,
    );
    Ran::from(project.command("mkfifo").arg("pipe")).exits(0);
    // Reading ends once the descendants that hold the other end are gone.
    let pipe = project.path("pipe");
    let reader = std::thread::spawn(|| std::fs::read(pipe).unwrap());
    project.run(&ScriptedModel::new().call("hang", json!({})), &[]).exits(4);
    assert_eq!(project.wink(&["show", "r1", "--json"]).json()["in_doubt"]["name"], "hang");
    assert!(reader.join().unwrap().is_empty());
}

#[test]
fn a_message_opens_a_run_or_each_stage_once() {
    let project = Project::with_agent("");
    let model = ScriptedModel::new().text("one").text("two");
    let (server, message) = (serve(&model), ["--message", "- Look at the parser."]);
    project.run_on(&server, &["--message", " "]).exits(2).says("blank");
    project.run_on(&server, &message).exits(0);
    project.run_on(&server, &message).exits(2).says("`wink resume r1`");
    assert_eq!((said(&model), model.requests().len()), (vec![message[1].to_owned()], 1));

    project.write("stage.toml", project.read("agent.toml"));
    project.write("agent.toml", "[[stages]]\nname = \"a\"\nagent = \"stage.toml\"");
    project.run_on(&server, &[&message[..], &["--store", "flow.db"]].concat()).exits(0);
    assert_eq!(said(&model).concat().matches(message[1]).count(), 1);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn show_has_the_plan_with_why_a_step_is_blocked_and_the_state_on_request() {
    let project = Project::with_agent("tools = [\"planning\"]");
    let plan = json!({"objective": "Ship", "initial_steps": ["Build", "Publish"]});
    let blocked = json!({"step_id": 2, "status": "blocked", "reason": "no token"});
    let model = ScriptedModel::new().calls([("planning_setup_plan", plan)]);
    project.run(&model.calls([("planning_update_step", blocked)]), &["--max-steps", "2"]).exits(4);

    let steps = json!([
        {"id": 1, "title": "Build", "status": "pending"},
        {"id": 2, "title": "Publish", "status": "blocked", "reason": "no token"},
    ]);
    assert_eq!((&project.show("r1")["plan"], project.show("r1").get("state")), (&steps, None));
    let shown = project.wink(&["show", "r1"]).exits(0).stdout;
    assert!(
        shown.contains("Plan:\n1. [pending] Build\n2. [blocked] Publish: no token\n"),
        "{shown}"
    );
    let state = project.wink(&["show", "r1", "--state", "--json"]).exits(0).json()["state"].take();
    assert_eq!(state["wink.plan"], json!([{"objective": "Ship", "steps": steps}]));
    assert!(project.wink(&["show", "r1", "--state"]).stdout.contains("\"objective\": \"Ship\""));
}
