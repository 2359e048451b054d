//! Trying each thing that a run needs, alone, so that every fault is found with its remedy.

mod model;
mod sandbox;

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use wink_agent_file::AgentFile;
use wink_core::BoxError;
use wink_mailbox::Mailbox;
use wink_prompt::{Prompt, Section};
use wink_runtime::Agent;

use crate::{Definition, Launcher, RunSettings};

const FIX_FILE: &str = "Correct the file at the place that is named.";

/// One thing that [`Launcher::doctor`] tried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was tried: `agent`, `model`, `sandbox`, `toolchains`, `store`, `mcp:NAME` or `fallback:MODEL`.
    /// Those of a flow's stage end in ` (STAGE)`.
    pub name: String,
    /// Whether it works.
    pub ok: bool,
    /// What was found.
    pub detail: String,
    /// What to do. A fault always has one, and something that works may have advice.
    pub remedy: Option<String>,
}

impl Check {
    fn ok(name: impl Display, detail: impl Display) -> Self {
        Self { name: name.to_string(), ok: true, detail: detail.to_string(), remedy: None }
    }

    fn fault(name: impl Display, detail: impl Display, remedy: impl Display) -> Self {
        Self { ok: false, remedy: Some(remedy.to_string()), ..Self::ok(name, detail) }
    }

    fn of_stage(self, stage: &str) -> Self {
        Self { name: format!("{} ({stage})", self.name), ..self }
    }
}

impl Launcher {
    /// Checks the model that `settings` choose, the sandbox, the project's toolchains and the store. With an
    /// `agent`, they are that agent's, and its file and MCP servers are checked too.
    ///
    /// Each model gets one small request, which its provider bills. A store that is missing is created.
    ///
    /// ```no_run
    /// # async fn example(launcher: wink_launch::Launcher) {
    /// let settings = wink_launch::RunSettings::new().with_model("ollama:qwen3");
    /// for check in launcher.doctor(Some("agent.toml".as_ref()), &settings).await {
    ///     println!("{}: {}", check.name, check.remedy.unwrap_or(check.detail));
    /// }
    /// # }
    /// ```
    pub async fn doctor(&self, agent: Option<&Path>, settings: &RunSettings) -> Vec<Check> {
        let mut checks = Vec::new();
        let definition = agent.and_then(|name| self.check_agent(name, &mut checks));
        // Without a usable agent, the model can still be tried if the settings name one.
        let may_ask = definition.is_some() || agent.is_none() || settings.model.is_some();
        if let Some(asked) = definition.clone().or_else(blank).filter(|_| may_ask) {
            checks.extend(model::check(&asked, settings).await);
        }
        checks.extend(sandbox::check(definition.as_ref(), settings).await);
        checks.push(match self.write_to_store().await {
            Ok(()) => Check::ok("store", "it can be read and written"),
            Err(cause) => {
                let remedy = "Check the store's path or URL, and that you may write to it.";
                Check::fault("store", cause, remedy)
            }
        });
        checks
    }

    /// Adds the checks of the agent `name` and its servers. Gives as much of it as can be built.
    fn check_agent(&self, name: &Path, checks: &mut Vec<Check>) -> Option<Definition> {
        let parsed = AgentFile::read(name);
        let servers =
            parsed.as_ref().map(wink_agent_file::ParsedFile::try_servers).unwrap_or_default();
        checks.extend(servers.into_iter().map(|(server, tools)| match tools {
            Ok(count) => {
                Check::ok(format_args!("mcp:{server}"), format_args!("tools listed: {count}"))
            }
            Err(cause) => {
                let remedy = format!(
                    "Check `[mcp.{server}]`: its command or URL, and the variables that it names."
                );
                Check::fault(format_args!("mcp:{server}"), cause, remedy)
            }
        }));
        // The whole file cannot be built without its servers.
        if checks.iter().all(|check| check.ok) {
            match self.definition(name) {
                Ok(definition) => {
                    checks
                        .insert(0, Check::ok("agent", format_args!("{} loads", definition.name())));
                    return Some(definition);
                }
                Err(cause) => {
                    let remedy = if name.exists() {
                        FIX_FILE
                    } else {
                        "Check the file's path. `wink init` writes a starter."
                    };
                    checks.insert(0, Check::fault("agent", cause, remedy));
                }
            }
        }
        Some(parsed.ok()?.build_without_prompt(self.suites()).ok()?.into())
    }

    /// The queues are in the store, and a message leaves nothing behind once it is purged.
    async fn write_to_store(&self) -> Result<(), BoxError> {
        let mailbox = Mailbox::<Value>::new(self.open()?.broker, "wink/doctor")?;
        mailbox.send(&Value::Null).await?;
        mailbox.purge().await?;
        Ok(())
    }
}

/// A definition that chooses nothing.
fn blank() -> Option<Definition> {
    let prompt = Prompt::builder("wink", "doctor").section(Section::new("task", "Task", ""));
    Some(Agent::<String>::new(prompt.build().ok()?).ok()?.into())
}
