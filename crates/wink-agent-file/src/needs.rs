//! What a file needs of the machine, so that each can be tried alone.

use std::collections::BTreeSet;
use std::path::PathBuf;

use wink_prompt::{Prompt, Section};
use wink_runtime::Agent;
use wink_tools::shell::Shell;

use crate::names::names;
use crate::parsed::Contents;
use crate::servers::Servers;
use crate::{AgentFile, ParsedFile, Result, Suites};

impl ParsedFile {
    /// Connects in turn to each of its MCP servers, and of its stages'. Gives each name with the number of its
    /// tools.
    pub fn try_servers(&self) -> Vec<(String, Result<usize>)> {
        let document = match &self.contents {
            Contents::Agent(document) => document,
            Contents::Flow(flow) => {
                let agents = flow.stages.get_ref().iter().filter_map(|it| it.agent.as_ref());
                let paths: BTreeSet<_> = agents.map(crate::values::Spanned::get_ref).collect();
                let read =
                    |path: &PathBuf| Self::new(self.source.read_named(path, 0..0).ok()?).ok();
                let agents = paths.into_iter().filter_map(read);
                let agents = agents.filter(|it| matches!(it.contents, Contents::Agent(_)));
                return agents.flat_map(|agent| agent.try_servers()).collect();
            }
        };
        let servers = Servers::new(document, &self.source, Vec::new());
        let tools = |name| match &servers {
            Ok(servers) => Ok(servers.connect(name)?.map_or(0, |tools| names(&tools).count())),
            Err(error) => Err(error.clone()),
        };
        document.mcp.keys().map(|name| (name.get_ref().clone(), tools(name.get_ref()))).collect()
    }

    /// Builds an agent file with an empty prompt, so that its model, mounts and sandbox can be used although
    /// a section or a server is at fault. A flow file is built whole.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    pub fn build_without_prompt(self, suites: &Suites) -> Result<AgentFile> {
        let Contents::Agent(document) = self.contents else { return self.build(suites) };
        let source = self.source;
        let prompt = Prompt::builder("wink", "empty").section(Section::new("task", "Task", ""));
        let prompt = prompt.build().map_err(|cause| source.error_somewhere(cause))?;
        let agent =
            Agent::<String>::new(prompt).map_err(|cause| source.error_somewhere(cause))?.erased();
        Ok(AgentFile {
            agent,
            document: *document,
            source,
            stages: Vec::new(),
            changes_files: false,
        })
    }
}

impl AgentFile {
    /// The sandbox of its commands and checks, if it has any that run there.
    ///
    /// # Errors
    ///
    /// Fails if `[sandbox]` has a mistake.
    pub fn sandbox(&self) -> Result<Option<Shell>> {
        let is_needed = self.document.verify.is_some() || self.has_sandboxed_tools();
        is_needed.then(|| self.document.shell(&self.source)).transpose()
    }

    /// Whether a tool of its own runs in the sandbox, so that no run starts without one.
    pub fn has_sandboxed_tools(&self) -> bool {
        let document = &self.document;
        let mut tools = document.all_sections().into_iter().flat_map(|section| &section.tools);
        let is_command = |name: &str| document.tools.keys().any(|own| own.get_ref() == name);
        document.tools.values().any(|command| command.sandbox == Some(true))
            || tools.any(|name| name.get_ref().starts_with("shell") && !is_command(name.get_ref()))
    }

    /// The sandbox that `[sandbox]` describes, whether or not the file uses it. A flow's is that of
    /// its first stage that uses one.
    ///
    /// # Errors
    ///
    /// Fails if `[sandbox]` has a mistake.
    pub fn sandbox_or_default(&self) -> Result<Shell> {
        let mut used = self.stages.iter().filter_map(|stage| stage.file.sandbox().transpose());
        used.next().unwrap_or_else(|| self.document.shell(&self.source))
    }

    /// A copy with an empty prompt, for other work on its models, such as a judge's. It lacks the settings
    /// that suit only this agent's replies: `max_output_tokens`, `tool_choice`, and their like in `body`. If the file has
    /// none, it serves as it is, and there is no copy.
    ///
    /// # Errors
    ///
    /// As for [`ParsedFile::build_without_prompt`].
    pub fn for_other_prompts(&self) -> Result<Option<Self>> {
        let mut parsed = Self::parse(&self.source.text, self.path())?;
        let Contents::Agent(document) = &mut parsed.contents else { return Ok(None) };
        let has_changed = document.settings.clear_reply_limits();
        has_changed.then(|| parsed.build_without_prompt(&Suites::default())).transpose()
    }

    /// The programs with which the lines of its setup, and its commands in the sandbox, begin.
    pub fn sandboxed_programs(&self) -> Vec<&str> {
        let commands = self.document.tools.values().filter(|command| command.sandbox == Some(true));
        let of_commands = commands.filter_map(|command| command.argv.get_ref().first());
        let lines = self.document.sandbox.setup_lines().iter().chain(of_commands);
        lines.filter_map(|line| line.split_whitespace().next()).collect()
    }
}
