//! The shell in an agent file, through the binary.

use std::fs;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;
use wink_agents::Message;
use wink_testkit::{ScriptedModel, ScriptedServer, calls_reply, text_reply};

use super::lab::{Backend, Sleeper, sh};
use crate::live::{Live, until};
use crate::project::{Project, Ran, results, serve};

pub(super) const TOOLS: &str = "tools = ['files', 'shell']\n";

/// Makes `calls`, one in each step, and then stops.
pub(super) fn model(calls: Vec<(&'static str, serde_json::Value)>) -> ScriptedModel {
    ScriptedModel::from_fn(move |request| {
        let step = request.messages.iter().filter(|m| matches!(m, Message::Assistant(_))).count();
        Ok(calls.get(step).map_or_else(|| text_reply("Done."), |call| calls_reply([call.clone()])))
    })
}

/// Adds what an engine without root needs, and a `TMPDIR` to look into.
pub(super) fn equipped(project: &Project, mut command: Command) -> Command {
    fs::create_dir_all(project.path("tmp")).unwrap();
    let names = ["HOME", "XDG_RUNTIME_DIR"].into_iter();
    command.envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env("TMPDIR", project.path("tmp"));
    command
}

pub(super) fn run(project: &Project, server: &ScriptedServer) -> Command {
    fs::create_dir_all(project.path("work")).unwrap();
    equipped(project, project.run_command(server, &["--workspace", "work"]))
}

fn mirrors(project: &Project) -> usize {
    let entries = fs::read_dir(project.path("tmp")).unwrap().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("wink-")).count()
}

#[test]
fn a_commands_changes_reach_the_file_tools_and_the_diff_but_not_the_host() {
    for backend in Backend::both() {
        let build = "[tools.build]\ndescription = 'Builds.'\nsandbox = true\n\
            command = ['sh', '-c', 'cat target/seed >> target/made; wc -l < target/made']\n";
        let table = backend.table();
        let tools = "tools = ['files', 'shell', 'build']";
        let project = Project::with_agent(&format!("{tools}\n{build}{table}caches = ['target']"));
        project.write("work/.gitignore", "target\n");
        for name in ["edit", "gone", "old", "script", "target/seed"] {
            project.write(&format!("work/{name}"), format!("was {name}\n"));
        }
        let model = model(vec![
            ("shell_execute", sh("echo now > edit; rm gone; mv old new; chmod +x script")),
            ("build", json!({})),
            ("build", json!({})),
            ("read_file", json!({"file_path": "new"})),
        ]);
        Ran::from(&mut run(&project, &serve(&model))).exits(0);
        let said = results(&model);
        assert_eq!(said[1..3], ["Exit code 0.\nstdout:\n1", "Exit code 0.\nstdout:\n2"]);
        assert!(said[3].contains("was old"), "{said:?}");

        let diff = project.wink(&["diff", "r1"]).exits(0).stdout;
        for part in ["+now", "-was gone", "a/old", "b/new", "new mode 100755"] {
            assert!(diff.contains(part), "{diff}");
        }
        let journal = project.wink(&["export", "r1"]).exits(0).stdout;
        assert!(!diff.contains("target") && !journal.contains("target/made"), "{journal}");
        assert_eq!(project.read("work/edit") + &project.read("work/old"), "was edit\nwas old\n");
        assert!(!project.path("work/target/made").exists() && mirrors(&project) == 0);
        // Replay needs no sandbox.
        Ran::from(project.wink_command(&["replay", "r1"]).env("PATH", "")).exits(0);
    }
}

#[test]
fn only_the_variables_that_the_author_names_enter_and_never_a_key() {
    for backend in Backend::all() {
        let rest = "env = { SET = 'a b' }\npass_env = ['PASSED', 'UNSET']";
        let project = Project::with_agent(&format!("{TOOLS}{}{rest}", backend.table()));
        let model = model(vec![("shell_execute", sh("env; cat /proc/$PPID/environ"))]);
        let server = serve(&model);
        let mut command = run(&project, &server);
        command.envs(["OPENAI_API_KEY", "PLAIN"].map(|name| (name, "made-up")));
        command.env("ALL_PROXY", "socks5://me:made-up@proxy.invalid");
        Ran::from(command.env("PASSED", "yes")).exits(0);
        let said = results(&model).remove(0);
        assert!(said.contains("\nSET=a b\n") && said.contains("\nPASSED=yes\n"), "{said}");
        assert!(!said.contains("made-up") && !said.contains("UNSET"), "{said}");

        project.wink(&["delete", "r1"]).exits(0);
        project.edit("UNSET", "OPENAI_API_KEY");
        Ran::from(&mut command).exits(2).says("`OPENAI_API_KEY` holds a secret");
    }
}

#[test]
fn a_stopped_or_killed_wink_takes_the_command_with_it_and_keeps_none_of_its_changes() {
    for backend in Backend::all() {
        for signal in [Signal::TERM, Signal::KILL] {
            let project = Project::with_agent(&format!("{TOOLS}{}", backend.table()));
            let sleeper = Sleeper::new();
            let slow = format!("touch lost; test -e kept && {} & wait", sleeper.command());
            let model =
                model(vec![("shell_execute", sh("touch kept")), ("shell_execute", sh(&slow))]);
            let server = serve(&model);
            let mut wink = Live::piped(run(&project, &server));
            until(|| sleeper.is_alive());
            wink.signal(signal);
            if signal == Signal::TERM {
                wink.exits(4);
                assert!(!sleeper.is_alive() && mirrors(&project) == 0);
            }
            until(|| !sleeper.is_alive());
            let diff = project.wink(&["diff", "r1"]).exits(0).stdout;
            assert!(diff.contains("kept") && !diff.contains("lost"), "{diff}");
        }
    }
}

#[test]
fn without_a_usable_sandbox_a_run_is_refused_at_start() {
    let cases = [
        ("", "apt install bubblewrap"),
        ("[sandbox]\nengine = '/bin/false'", "apt install bubblewrap"),
        ("[sandbox]\nimage = 'alpine'", "`podman pull alpine`"),
        ("[sandbox]\npaths = ['absent']", "absent` (No such file"),
        ("[sandbox]\npaths = ['/']", "has its own `/workspace`"),
        ("[sandbox]\ncaches = ['../up']", "not below the workspace's root"),
        ("[sandbox]\nbackend = 'podman'", "agent.toml:10: `podman` needs an `image`"),
        ("[sandbox]\nbackend = 'bubblewrap'\nimage = 'a'", "agent.toml:11: only"),
        ("[sandbox]\nbackend = 'unconfined'\nmax_processes = 9", "agent.toml:11: `unconfined`"),
        ("[sandbox]\nbackend = 'none'", "use one of `bubblewrap`, `podman`, `unconfined`"),
    ];
    for (table, expected) in cases {
        let (project, model) = (Project::with_agent(&format!("{TOOLS}{table}")), model(vec![]));
        Ran::from(run(&project, &serve(&model)).env("PATH", "")).exits(2).says(expected);
        assert!(model.requests().is_empty() && project.ids(&[]).is_empty(), "{table}");
    }
}
