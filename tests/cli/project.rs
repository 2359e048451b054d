//! A scratch folder in which to run `wink`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use wink_agents::Message;
use wink_testkit::{ScriptedModel, ScriptedServer};

/// The head of an agent file. It ends inside a section, so a test can add that section's keys.
pub(crate) const AGENT: &str = "ns = \"test\"\nkey = \"agent\"\n\n[[sections]]\nkey = \"task\"\ntitle = \"Task\"\ntemplate = \"Work.\"\n";

/// A tool that appends its arguments to the file `sent`.
pub(crate) const NOTIFY: &str = r#"
[tools.notify]
description = "Pages the owner."
command = ["sh", "-c", "cat >> sent; echo paged"]
schema = { properties = { text = { type = "string" } } }
"#;

pub(crate) fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) struct Project(TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A project whose `agent.toml` is [`AGENT`] followed by `rest`.
    pub(crate) fn with_agent(rest: &str) -> Self {
        let project = Self::empty();
        project.write("agent.toml", format!("{AGENT}{rest}"));
        project
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// `program` in this folder, with none of the caller's settings or keys.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    pub(crate) fn wink_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_wink"));
        command.args(args);
        command
    }

    /// What git prints for `args` in the folder `work`.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = self.command("git");
        git.args(["-C", "work", "-c", "user.name=test", "-c", "user.email=test@localhost"]);
        Ran::from(git.args(args)).exits(0).stdout.trim_end().to_owned()
    }

    /// Writes `files` in the folder `work`, and commits all that is there to the branch `main`.
    pub(crate) fn commit(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.write(&format!("work/{path}"), text);
        }
        self.git(&["init", "-q", "-b", "main"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Earlier work"]);
    }

    pub(crate) fn wink(&self, args: &[&str]) -> Ran {
        Ran::from(&mut self.wink_command(args))
    }

    /// The command that runs `agent.toml` on `server`, as the run `r1`.
    pub(crate) fn run_command(&self, server: &ScriptedServer, args: &[&str]) -> Command {
        let mut command = self.wink_command(&["run", "agent.toml", "--id", "r1"]);
        command.args(["--model", "chat:scripted", "--base-url", server.url()]).args(args);
        command
    }

    pub(crate) fn run_on(&self, server: &ScriptedServer, args: &[&str]) -> Ran {
        Ran::from(&mut self.run_command(server, args))
    }

    /// Runs `wink` with `input` on its stdin.
    pub(crate) fn pipe(&self, input: impl AsRef<[u8]>, args: &[&str]) -> Ran {
        self.write("stdin", input);
        Ran::from(self.wink_command(args).stdin(fs::File::open(self.path("stdin")).unwrap()))
    }

    /// Replaces `old` in `agent.toml`.
    pub(crate) fn edit(&self, old: &str, new: &str) {
        let text = self.read("agent.toml");
        assert!(text.contains(old), "{text}");
        self.write("agent.toml", text.replace(old, new));
    }

    /// The ids that `wink runs` lists.
    pub(crate) fn ids(&self, flags: &[&str]) -> Vec<String> {
        let runs = self.wink(&[&["runs", "--json"], flags].concat()).exits(0).json();
        runs.as_array().unwrap().iter().map(|run| run["id"].as_str().unwrap().into()).collect()
    }

    pub(crate) fn run(&self, model: &ScriptedModel, args: &[&str]) -> Ran {
        self.run_on(&serve(model), args)
    }
}

/// Serves `model` for as long as the result is kept.
pub(crate) fn serve(model: &ScriptedModel) -> ScriptedServer {
    ScriptedServer::start(model.clone()).unwrap()
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Self { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in {self:#?}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        self.stdout.parse().unwrap()
    }
}

/// The text of the tool results in the last request.
pub(crate) fn results(model: &ScriptedModel) -> Vec<String> {
    let last = model.requests().pop().unwrap();
    last.tool_results().iter().map(|result| result.content.text().into_owned()).collect()
}

/// The text of the user's messages in the last request.
pub(crate) fn said(model: &ScriptedModel) -> Vec<String> {
    let texts = model.requests().pop().unwrap().messages.into_iter().filter_map(|m| match m {
        Message::User(content) => Some(content.text().into_owned()),
        _ => None,
    });
    texts.collect()
}
