use rustix::process::Signal;
use serde_json::{Value, json};
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::{ScriptedModel, calls_reply};

use crate::live::{Live, until};
use crate::project::{NOTIFY, Project, Ran, results, said, serve};

/// Lists a new folder at every step, and never ends.
fn endless() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        Ok(calls_reply([("ls", json!({"path": request.messages.len().to_string()}))]))
    })
}

#[test]
fn resume_remembers_everything_from_any_folder() {
    let project = Project::with_agent("tools = [\"files\"]");
    project.write("work/a.txt", "alpha");
    project.write("elsewhere/keep", "");
    project.wink(&["overrides", "seed", "agent.toml", "--tag", "t", "--overrides", "o"]).exits(0);
    project.write(
        "o/test/agent/t.json",
        project.read("o/test/agent/t.json").replace("Work.", "Toil."),
    );
    let model = ScriptedModel::new()
        .call("write_file", json!({"file_path": "b.txt", "content": "beta"}))
        .calls([("read_file", json!({"file_path": "a.txt"})), ("ls", json!({}))])
        .text("done");
    let server = serve(&model);
    let flags =
        "--workspace work --tag t --overrides o --allow-tool write_file,read_file --max-steps 1";
    let flags: Vec<_> = flags.split(' ').chain(["--json", "--store", "my runs.db"]).collect();
    project
        .run_on(&server, &flags)
        .exits(4)
        .says("`wink resume r1 --max-steps 2 --store 'my runs.db'`");

    let mut resume =
        project.wink_command(&["resume", "r1", "--max-steps", "9", "--store", "../my runs.db"]);
    resume.current_dir(project.path("elsewhere")).env("OPENAI_BASE_URL", "not a URL");
    assert_eq!(Ran::from(&mut resume).exits(0).says("resumed").stdout, "done\n");
    let results = results(&model);
    assert!(
        results[1].contains("alpha") && results[2].contains("not among the allowed"),
        "{results:?}"
    );
    assert!(model.requests()[2].instructions.contains("Toil."));
    assert!(project.wink(&["diff", "r1", "--store", "my runs.db"]).stdout.contains("+beta"));
    project.wink(&["replay", "r1", "--store", "my runs.db"]).exits(0);
}

#[test]
fn the_limit_that_was_set_last_wins() {
    let project = Project::with_agent("tools = [\"files\"]\n[limits]\nmax_steps = 1");
    let server = serve(&endless());
    project.run_on(&server, &[]).exits(4);
    let steps = |flags: &[&str]| {
        project.wink(&[&["resume", "r1", "--json"], flags].concat()).exits(4).json()["steps"]
            .clone()
    };
    assert_eq!(steps(&[]), 1);
    assert_eq!(steps(&["--max-steps", "4", "--max-total-tokens", "20"]), 2);
    assert_eq!(steps(&["--max-total-tokens", "9999"]), 4);
    project.edit("max_steps = 1", "max_steps = 6");
    assert_eq!(steps(&[]), 6);
    assert_eq!(server.requests().len(), 6);
    project.wink(&["resume", "r1", "--deadline-seconds", "0"]).exits(2);
    project.wink(&["resume", "r1", "--max-cost-usd", "1"]).exits(2).says("prices");
}

#[test]
fn a_changed_definition_needs_a_flag_and_a_moved_one_a_path() {
    let project = Project::with_agent(&format!("tools = [\"notify\"]{NOTIFY}"));
    let model = ScriptedModel::new().call("notify", json!({})).text("done");
    let server = serve(&model);
    project.run_on(&server, &["--max-steps", "1"]).exits(4);
    let resume =
        |flags: &[&str]| project.wink(&[&["resume", "r1", "--max-steps", "9"], flags].concat());
    project.edit("echo paged", "echo sent");
    resume(&[]).exits(2).says("rules").says("--accept-changes");
    project.edit("Work.", "Rest.");
    resume(&[]).exits(2).says("sections");
    std::fs::rename(project.path("agent.toml"), project.path("moved.toml")).unwrap();
    resume(&[]).exits(2).says("--agent");
    assert_eq!(model.requests().len(), 1);
    let ran = resume(&["--agent", "moved.toml", "--accept-changes"]).exits(0);
    assert_eq!(ran.stderr.matches(" on chat:scripted").count(), 1, "{ran:?}");
}

#[test]
fn a_completed_run_needs_no_agent_until_it_is_given_a_message() {
    let (project, model) = (Project::with_agent(""), ScriptedModel::new().text("one").text("two"));
    let server = serve(&model);
    project.run_on(&server, &[]).exits(0);
    project.wink(&["resume", "r1", "--message", " "]).exits(2);
    project.wink(&["resume", "r1", "--message", "And then?"]).exits(0);
    assert_eq!(said(&model).last().unwrap(), "And then?");
    std::fs::remove_file(project.path("agent.toml")).unwrap();
    assert_eq!(project.wink(&["resume", "r1"]).exits(0).stdout, "two\n");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_remembered_url_stays_with_its_provider_and_keeps_its_login_out_of_the_store() {
    let expired = || ModelError::new(ModelErrorKind::Auth, "expired");
    let first = serve(&ScriptedModel::new().fail(expired()).fail(expired()));
    let url = first.url().replace("//", "//me:hunter2@");
    let project = Project::with_agent("");
    let wink = |args: &[&str]| Ran::from(project.wink_command(args).env("OPENAI_BASE_URL", &url));
    wink(&["run", "agent.toml", "--id", "r1", "--model", "chat:a"])
        .exits(1)
        .says("`wink resume r1`");
    wink(&["resume", "r1", "--model", "chat:b"]).exits(1);
    let [before, after] = &first.requests()[..] else { panic!() };
    assert_eq!(before.header("authorization").unwrap(), after.header("authorization").unwrap());
    assert_eq!(after.body["model"], "b");
    wink(&["fork", "r1", "--at", "0", "--id", "f1", "--base-url", &url]).exits(0);
    assert!(!project.wink(&["export", "f1"]).exits(0).stdout.contains("hunter2"));

    let second = serve(&ScriptedModel::new().text("done"));
    let mut other = project.wink_command(&["resume", "r1", "--json", "--model", "anthropic:c"]);
    let ended = Ran::from(other.env("ANTHROPIC_BASE_URL", second.url())).exits(0).json();
    assert_eq!((&ended["model"], first.requests().len()), (&json!("anthropic:c"), 2));
}

#[test]
fn two_live_processes_cannot_drive_one_run_and_a_dead_one_blocks_nobody() {
    let (project, model) =
        (Project::with_agent(""), ScriptedModel::new().hang().hang().text("done"));
    let server = serve(&model);
    let mut first = Live::piped(project.run_command(&server, &[]));
    until(|| model.requests().len() == 1);
    assert_eq!(project.ids(&["--status", "running"]), ["r1"]);
    project.wink(&["resume", "r1"]).exits(2).says("running elsewhere");
    project.wink(&["delete", "r1"]).exits(2);
    first.signal(Signal::INT).shows("`wink resume r1`").exits(4);

    let second = Live::piped(project.wink_command(&["resume", "r1"]));
    until(|| model.requests().len() == 2);
    drop(second);
    assert_eq!(project.ids(&["--status", "stopped"]), ["r1"]);
    assert_eq!(project.wink(&["resume", "r1"]).exits(0).stdout, "done\n");
}

#[test]
fn advice_keeps_json_logs_json() {
    let project = Project::with_agent("tools = [\"files\"]");
    let ran = project.run(&endless(), &["--max-steps", "1", "--log-format", "json"]).exits(4);
    assert!(ran.says("wink resume r1").stderr.lines().all(|line| line.parse::<Value>().is_ok()));
}

#[test]
fn a_store_that_fills_up_is_a_clear_error_and_the_run_goes_on_later() {
    let project = Project::with_agent("tools = [\"files\"]");
    let mut seeded = fastrand::Rng::with_seed(1);
    let content: String = std::iter::repeat_with(|| seeded.alphanumeric()).take(2 << 20).collect();
    let large = || calls_reply([("write_file", json!({"file_path": "a", "content": content}))]);
    let model = ScriptedModel::new().call("ls", json!({})).then(large()).text("done");
    let server = serve(&model);
    let run = project.run_command(&server, &["--json"]);
    let mut limited = project.command("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 1024; exec \"$@\"", "sh"]);
    let ran = Ran::from(limited.arg(run.get_program()).args(run.get_args()));
    assert_ne!(ran.code, 0);
    assert_eq!(ran.says("runs.db").says("`wink resume r1`").json()["error"]["kind"], "store");
    assert_eq!(project.wink(&["resume", "r1", "--json"]).exits(0).json()["steps"], 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_hangup_stops_a_run_cleanly_unless_it_is_ignored() {
    for (disposition, code) in [("--default-signal=HUP", 4), ("--ignore-signal=HUP", 0)] {
        let project = Project::with_agent(
            "tools = [\"wait\"]\n[tools.wait]\ndescription = \"Waits.\"\n\
             command = [\"sh\", \"-c\", \"touch begun; until [ -e go ]; do sleep 0.01; done\"]",
        );
        let server = serve(&ScriptedModel::new().call("wait", json!({})).text("done"));
        let (wink, mut command) = (project.run_command(&server, &[]), project.command("env"));
        command.arg(disposition).arg(wink.get_program()).args(wink.get_args());
        let mut live = Live::piped(command);
        until(|| project.path("begun").exists());
        live.signal(Signal::HUP);
        if code == 0 {
            project.write("go", "");
        }
        live.exits(code);
    }
}
