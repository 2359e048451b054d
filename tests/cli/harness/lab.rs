//! A project, a loop and a scripted model.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use test_support::require_program;
use wink_testkit::ScriptedServer;

use super::Verdict;
use super::script::{Script, Step};
use crate::live::until;
use crate::project::{NOTIFY, Project, Ran, repository_root, serve};

pub(super) const KEY: &str = "sk-dummy-01234567890123456789";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loop {
    Own,
    Claude,
    Codex,
    OpenCode,
    Copilot,
}

pub(super) fn programs() -> PathBuf {
    repository_root().join(".local/vendors/node_modules/.bin")
}

impl Loop {
    pub(super) const ALL: [Self; 5] =
        [Self::Own, Self::Claude, Self::Codex, Self::OpenCode, Self::Copilot];

    /// Its title, its `--model`, its program and the prefix that it gives our tools.
    fn facts(self) -> [&'static str; 4] {
        match self {
            Self::Own => ["wink", "chat:scripted", "", ""],
            Self::Claude => {
                ["Claude Code", "claude-code:claude-sonnet-4-5", "claude", "mcp__wink__"]
            }
            Self::Codex => ["Codex", "codex:gpt-5.5", "codex", ""],
            Self::OpenCode => ["OpenCode", "opencode:scripted", "opencode", "wink_"],
            Self::Copilot => ["Copilot", "copilot:scripted", "copilot", "wink-"],
        }
    }

    pub(super) fn title(self) -> &'static str {
        self.facts()[0]
    }

    pub(super) fn model(self) -> &'static str {
        self.facts()[1]
    }

    pub(super) fn tool(self, name: &str) -> String {
        format!("{}{name}", self.facts()[3])
    }

    pub(super) fn is_installed(self) -> bool {
        self == Self::Own || require_program(programs().join(self.facts()[2]).to_str().unwrap())
    }
}

pub(super) struct Lab {
    pub(super) on: Loop,
    pub(super) script: Script,
    pub(super) server: ScriptedServer,
    /// It stands in for the proxy, so that a request for any other host goes nowhere.
    pub(super) elsewhere: ScriptedServer,
    pub(super) project: Project,
}

impl Lab {
    /// `rest` goes on from the agent file's first section. The workspace is `site`, with one file.
    pub(super) fn new(on: Loop, rest: &str) -> Self {
        let project = Project::with_agent(&format!("{rest}\n{NOTIFY}"));
        project.write("site/a.txt", "alpha\n");
        for folder in ["home", "tmp"] {
            fs::create_dir(project.path(folder)).unwrap();
        }
        let script = Script::new(on, project.path("tmp"));
        let (server, elsewhere) = (serve(&script.model), ScriptedServer::raw([]).unwrap());
        Self { on, script, server, elsewhere, project }
    }

    pub(super) fn command(&self, args: &[&str]) -> Command {
        let path = env::var_os("PATH").unwrap();
        let path = env::join_paths([programs()].into_iter().chain(env::split_paths(&path)));
        let mut command = self.project.wink_command(args);
        command.env("PATH", path.unwrap()).env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
        command.env("HTTPS_PROXY", self.elsewhere.url().trim_end_matches("/v1"));
        command.env("HOME", self.project.path("home")).env("TMPDIR", self.project.path("tmp"));
        command
    }

    /// A command that starts the run `r1`.
    pub(super) fn starting(&self, verb: &str, args: &[&str]) -> Command {
        let version = if self.on == Loop::Claude { "/v1" } else { "?" };
        let mut command = self.command(&[verb, "agent.toml", "--id", "r1", "--json"]);
        command.args(["--model", self.on.model(), "--base-url"]);
        command.arg(self.server.url().trim_end_matches(version)).args(args);
        command.args(["--workspace", "site"].iter().filter(|_| !args.contains(&"--workspace")));
        command
    }

    pub(super) fn run(&self, steps: impl IntoIterator<Item = Step>) -> Ran {
        self.finish(&mut self.starting("run", &[]), steps)
    }

    pub(super) fn resume(&self, steps: impl IntoIterator<Item = Step>) -> Ran {
        self.finish(&mut self.command(&["resume", "r1", "--json"]), steps)
    }

    /// Runs `command`, which must leave no process and no folder behind.
    pub(super) fn finish(
        &self,
        command: &mut Command,
        steps: impl IntoIterator<Item = Step>,
    ) -> Ran {
        self.script.set(steps);
        let ran = Ran::from(command);
        until(|| self.processes().is_empty());
        let left: Vec<_> = self.project.path("tmp").read_dir().unwrap().collect();
        assert!(left.is_empty(), "{left:?}");
        ran
    }

    /// The processes whose home is a private one of this lab's.
    pub(super) fn processes(&self) -> Vec<i32> {
        let home = format!("HOME={}", self.project.path("tmp").display());
        let found = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
            let variables = fs::read(entry.path().join("environ")).ok()?;
            let is_ours =
                variables.split(|byte| *byte == 0).any(|v| v.starts_with(home.as_bytes()));
            entry.file_name().to_str()?.parse().ok().filter(|_| is_ours)
        });
        found.collect()
    }

    /// The whole of the model's latest request.
    pub(super) fn heard(&self) -> String {
        self.server.requests().iter().rfind(|r| r.body.is_object()).unwrap().body.to_string()
    }

    pub(super) fn diff(&self) -> String {
        self.project.wink(&["diff", "r1"]).exits(0).stdout
    }

    pub(super) fn journal(&self) -> String {
        self.project.wink(&["export", "r1"]).exits(0).stdout
    }

    /// The texts that `notify` has sent.
    pub(super) fn sent(&self) -> Vec<String> {
        let sent = fs::read_to_string(self.project.path("sent")).unwrap_or_default();
        let calls = serde_json::Deserializer::from_str(&sent).into_iter::<Value>();
        calls.map(|call| call.unwrap()["text"].as_str().unwrap().to_owned()).collect()
    }

    /// The verdict, if `ran` was refused by the name of `capability` before anything happened.
    pub(super) fn refusal(&self, ran: &Ran, capability: &'static str) -> Option<Verdict> {
        ran.stderr.contains(&format!("lacks the capability `{capability}`")).then(|| {
            assert_eq!((ran.code, self.server.requests().len()), (2, 0));
            assert_eq!(self.project.ids(&[]), [""; 0]);
            Verdict::Lacks(capability)
        })
    }
}

#[track_caller]
pub(super) fn lacks(text: &str, parts: &[&str]) {
    for part in parts {
        let around = |at: usize| &text[text.floor_char_boundary(at.saturating_sub(300))..at];
        assert_eq!(text.find(part).map(around), None, "this comes before {part:?}");
    }
}
