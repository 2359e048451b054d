//! `[sandbox] setup`, with a registry of the test's own that counts its downloads.

use std::env;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use test_support::require_program;
use wink_agents::fs::Workspace;
use wink_agents::tools::shell::Setup;
use wink_testkit::{ScriptedModel, ScriptedServer};

use super::lab::{Backend, sh};
use super::network::get;
use super::runs::{equipped, model};
use crate::project::{Project, Ran, results, serve};
use crate::web::Origin;

struct Lab {
    project: Project,
    registry: Origin,
}

impl Lab {
    /// Its setup fetches the version in `deps.lock` from the mirror that the host's settings name.
    fn new(backend: Backend, rest: &str) -> Self {
        let registry = Origin::start("127.0.0.2", |path| format!("200 OK\r\n\r\ngot {path}"));
        let setup = [
            format!("mkdir deps; {} > deps/a", get(backend, "$PIP_INDEX_URL$(cat deps.lock)")),
            "cp code ~/seen".into(),
        ];
        let tools = "tools = ['files', 'shell', 'ask_user', 'task']";
        let project = Project::with_agent(&format!(
            "{tools}\n{}setup = {}\n{rest}",
            backend.table(),
            json!(setup)
        ));
        project.commit(&[
            ("deps.lock", "1"),
            ("code", "first"),
            ("other", "first"),
            (".gitignore", "out\n"),
        ]);
        Self { project, registry }
    }

    fn command(&self, args: &[&str], server: &ScriptedServer) -> Command {
        let mut command = equipped(&self.project, self.project.wink_command(args));
        command
            .args(["--model", "chat:m", "--base-url", server.url()])
            .env("XDG_CACHE_HOME", self.project.path("cache"));
        command.env("PIP_INDEX_URL", self.registry.url("").replace("//", "//me:PRIVATE@"));
        command
    }

    fn run(&self, id: &str, model: &ScriptedModel) -> Ran {
        Ran::from(
            &mut self
                .command(&["run", "agent.toml", "--workspace", "work", "--id", id], &serve(model)),
        )
    }

    fn downloads(&self) -> Vec<String> {
        self.registry
            .requests()
            .iter()
            .map(|head| head.split(' ').nth(1).unwrap().to_owned())
            .collect()
    }
}

fn has_programs() -> bool {
    ["bwrap", "curl"].into_iter().all(require_program)
}

fn shows() -> (&'static str, serde_json::Value) {
    ("shell_execute", sh("cat deps/a"))
}

#[test]
fn it_runs_once_for_each_state_of_its_inputs_and_is_never_staged() {
    for backend in Backend::all().filter(|_| has_programs()) {
        let lab = Lab::new(backend, "");
        let changes =
            ("shell_execute", sh("printf 2 > deps.lock; echo > other; echo spoilt > deps/a"));
        let first = model(vec![shows(), changes, shows()]);
        lab.run("r1", &first).exits(0);
        assert_eq!(
            [&results(&first)[0], &results(&first)[2]],
            ["Exit code 0.\nstdout:\ngot /1", "Exit code 0.\nstdout:\ngot /2"]
        );
        assert!(!lab.project.wink(&["diff", "r1"]).exits(0).stdout.contains("deps/"));

        let second = model(vec![("shell_execute", sh("cat deps/a ~/seen"))]);
        lab.run("r2", &second).exits(0);
        assert_eq!(results(&second), ["Exit code 0.\nstdout:\ngot /1first"]);
        assert_eq!(lab.downloads(), ["/1", "/2"]);
        assert!(!lab.registry.requests().concat().to_lowercase().contains("authorization"));
        assert!(!lab.project.path("work/deps").exists());
    }
}

#[test]
fn checks_helpers_forks_and_workers_share_the_result() {
    if !has_programs() {
        return;
    }
    let lab = Lab::new(Backend::Bubblewrap, "[verify]\ncontract = 'contract.json'");
    let check = json!({"name": "installed", "command": "grep got deps/a"});
    lab.project.write(
        "contract.json",
        json!({"task_type": "code_change", "verification": {"commands": [check]}}).to_string(),
    );
    let helped = ScriptedModel::new()
        .call("task", json!({"task": "Look."}))
        .calls([shows()])
        .text("Seen.")
        .text("Done.");
    lab.run("r1", &helped).exits(0).says("verified: pass");
    assert!(format!("{:?}", helped.requests()).contains("got /1"));

    let server = serve(&model(vec![shows()]));
    lab.project.wink(&["fork", "r1", "--at", "1", "--id", "r2"]).exits(0);
    Ran::from(&mut lab.command(&["resume", "r2"], &server)).exits(0).says("verified: pass");
    lab.project
        .wink(&["submit", "agent.toml", "--id", "r3", "--git", "work", "--commit", "main"])
        .exits(0);
    Ran::from(&mut lab.command(&["worker", "agent.toml", "--drain"], &server)).exits(0);
    assert_eq!(lab.project.wink(&["show", "r3", "--json"]).json()["status"], "completed");
    assert_eq!(lab.downloads(), ["/1"]);
}

#[test]
fn on_changed_inputs_it_reaches_no_new_host_and_a_failure_fails_the_checks() {
    if !has_programs() {
        return;
    }
    let lab = Lab::new(
        Backend::Bubblewrap,
        "[tools.test]\ndescription = 'Tests.'\ncommand = ['true']\nsandbox = true",
    );
    lab.project.edit("'ask_user'", "'test'");
    let test = ("test", json!({}));
    // The name is refused before it is looked up.
    let model =
        model(vec![("shell_execute", sh("echo 1 http://new.invalid/ > deps.lock")), test, shows()]);
    lab.run("r1", &model).exits(0);
    let said = results(&model);
    assert!(said[1].starts_with("Exit code 22.") && said[1].contains("from the setup"), "{said:?}");
    assert!(
        said[1].contains("`new.invalid:80` was refused, as it is not among the `domains`"),
        "{said:?}"
    );
    assert_eq!(said[2], "Exit code 0.\nstdout:\ngot /1");
}

#[test]
fn only_its_inputs_come_from_the_agent() {
    if !has_programs() {
        return;
    }
    let lab = Lab::new(Backend::Bubblewrap, "setup_inputs = ['*.lock']");
    lab.project.edit("cp code ~/seen", "cp oth* ~/seen");
    let model = model(vec![
        ("shell_execute", sh("printf 2 > deps.lock; echo agents > other")),
        ("shell_execute", sh("cat deps/a ~/seen")),
    ]);
    lab.run("r1", &model).exits(0);
    assert_eq!(results(&model)[1], "Exit code 0.\nstdout:\ngot /2first");
}

#[test]
fn the_hosts_dependencies_serve_while_they_fit_and_no_input_has_changed() {
    if !has_programs() {
        return;
    }
    let lab = Lab::new(Backend::Bubblewrap, "setup_unless = 'test -f deps/a'");
    lab.project.commit(&[(".gitignore", "deps\n"), ("deps/a", "the host's"), ("deps/old", "")]);
    let lists = ("shell_execute", sh("cat deps/a; ls deps"));
    let model = model(vec![shows(), ("shell_execute", sh("printf 2 > deps.lock")), lists]);
    lab.run("r1", &model).exits(0);
    let said = results(&model);
    assert!(said[0].ends_with("the host's") && said[2].ends_with("got /2a"), "{said:?}");
}

#[test]
fn the_model_is_told_when_what_it_installed_is_dropped_across_a_wait() {
    if !has_programs() {
        return;
    }
    let lab = Lab::new(Backend::Bubblewrap, "");
    let asks = ("ask_user", json!({"question": "Go on?"}));
    let model = model(vec![
        ("shell_execute", sh("mkdir out; echo > out/tool")),
        asks,
        shows(),
        ("shell_execute", sh("ls")),
    ]);
    lab.run("r1", &model).exits(3);
    lab.project.wink(&["answer", "r1", "Yes."]).exits(0);
    Ran::from(&mut lab.command(&["resume", "r1"], &serve(&model))).exits(0);
    let said = results(&model);
    assert!(
        said[2].contains("got /1") && said[2].contains("built in `out` was dropped"),
        "{said:?}"
    );
    assert!(!said[3].contains("dropped") && lab.downloads().len() == 1, "{said:?}");
}

#[test]
fn what_a_setup_builds_follows_the_source_in_checks_and_across_commits() {
    if !has_programs() {
        return;
    }
    let rest = "[tools.test]\ndescription = 'Tests.'\ncommand = ['cat', 'dist']\nsandbox = true";
    let lab = Lab::new(Backend::Bubblewrap, rest);
    lab.project.edit("'ask_user'", "'test'");
    lab.project.edit("cp code ~/seen", "grep -v broken cod* > dist");
    let writes = |line| ("shell_execute", sh(line));
    let test = || ("test", json!({}));
    let first = model(vec![writes("echo > other"), test(), writes("echo staged > code"), test()]);
    lab.run("r1", &first).exits(0);
    let said = results(&first);
    assert!(said[1].ends_with("first") && said[3].ends_with("staged"), "{said:?}");
    assert_eq!(lab.downloads().len(), 2);

    // The setup fails on this commit, and passes once the agent has mended it.
    lab.project.commit(&[("code", "broken")]);
    let second = model(vec![test(), writes("echo mended > code"), test()]);
    lab.run("r2", &second).exits(0);
    let said = results(&second);
    assert!(said[0].starts_with("Exit code 1.") && said[2].ends_with("mended"), "{said:?}");
}

#[test]
fn a_check_sees_a_changed_or_new_source_file_wherever_the_setup_puts_it() {
    if !has_programs() {
        return;
    }
    let rest =
        "[tools.test]\ndescription = 'Tests.'\ncommand = ['cat', 'deps/all']\nsandbox = true";
    let lab = Lab::new(Backend::Bubblewrap, rest);
    lab.project.commit(&[("a.js", "a")]);
    lab.project.edit("'ask_user'", "'test'");
    lab.project.edit("cp code ~/seen", "cat *.js > deps/all");
    for (id, line, built) in [("r1", "printf A > a.js", "A"), ("r2", "printf b > b.js", "ab")] {
        let model = model(vec![("shell_execute", sh(line)), ("test", json!({}))]);
        lab.run(id, &model).exits(0);
        assert_eq!(results(&model)[1].lines().last(), Some(built));
    }
}

#[test]
fn with_a_trusted_base_a_contributors_inputs_reach_no_new_host() {
    if !has_programs() {
        return;
    }
    // The proxy's helper is found in PATH, so this test runs itself again with that.
    let programs = Path::new(env!("CARGO_BIN_EXE_wink")).parent().unwrap();
    let path = env::var("PATH").unwrap();
    if !path.starts_with(programs.to_str().unwrap()) {
        let mut again = Command::new(env::current_exe().unwrap());
        again.arg("with_a_trusted_base").env("PATH", format!("{}:{path}", programs.display()));
        assert!(Ran::from(&mut again).exits(0).stdout.contains("1 passed"));
        return;
    }
    let (base, cache) = (Project::empty(), Project::empty());
    base.write("urls", "file:///etc/hosts");
    let setup = Setup::new(["curl -fsS $(cat urls) > got"])
        .with_inputs(["urls"])
        .with_cache_folder(cache.path(""));
    let setup = setup.with_trusted_base(Workspace::open(base.path("")).unwrap());
    let said = |urls| {
        let shell = Backend::Bubblewrap.shell().with_setup(setup.clone());
        super::lab::Lab::new(shell, &[("urls", urls)]).sh("cat got; false").unwrap()
    };
    assert!(said("file:///etc/hosts").contains("localhost"));
    // The name is refused before it is looked up.
    let changed = said("http://new.invalid/");
    assert!(changed.contains("`new.invalid:80` was refused"), "{changed}");
}

#[test]
fn an_input_that_is_a_link_counts_as_its_target() {
    if !has_programs() {
        return;
    }
    let lab = Lab::new(Backend::Bubblewrap, "");
    std::fs::rename(lab.project.path("work/deps.lock"), lab.project.path("work/real")).unwrap();
    std::os::unix::fs::symlink("real", lab.project.path("work/deps.lock")).unwrap();
    let model = model(vec![("shell_execute", sh("printf 2 > real")), shows()]);
    lab.run("r1", &model).exits(0);
    assert!(results(&model)[1].ends_with("got /2"));
}
