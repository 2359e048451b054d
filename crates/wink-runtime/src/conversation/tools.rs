//! Changing a conversation's tools between its turns.

use wink_prompt::{BuildError, Toolset};

use super::Conversation;
use crate::{Agent, SchemaError, StartError};

/// Why tools could not be added to a [`Conversation`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AddToolsError {
    /// A name is invalid or taken, or a policy could not take effect.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// A tool's schema or one of its examples is invalid.
    #[error(transparent)]
    Schema(#[from] SchemaError),
}

impl<O> Conversation<O> {
    /// Its agent, with every tool that has been added. Use it to [replay](crate::Replay) the run, or to
    /// [perform](crate::Perform) the deferred calls of those tools.
    pub fn agent(&self) -> &Agent<O> {
        &self.run.agent
    }

    /// Offers `tools` from the next turn on, under the policies of the whole prompt and of the run. One
    /// that was added earlier under the same name is replaced.
    ///
    /// The toolset brings its guidance, state and policies with it. Because the model's list of
    /// tools changes, the provider's cache misses once.
    ///
    /// Their names are journalled, but code cannot be. Another process that goes on with the
    /// conversation must add them too, or be [told to go on without](crate::Run::accept_changes).
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if one is invalid or the agent's definition has one of that name.
    pub fn add_tools(&mut self, tools: &Toolset) -> Result<(), AddToolsError> {
        let run = &mut self.run;
        run.agent = run.agent.recompiled(run.agent.prompt().with_added_tools(tools)?)?;
        let options = &mut run.options;
        options.resources = run.agent.prompt().resources().clone().and(&options.resources);
        if let Some(Ok(bound)) = &options.bound {
            options.bound = Some(run.agent.prompt().bind(bound.params()));
        }
        tools.iter().for_each(|tool| options.tool_changes.set(tool.spec().name(), true));
        Ok(())
    }

    /// Takes the tools in `names` from the model and its helpers, from the next turn on. That turn
    /// journals it, and it then holds in any process.
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if the agent has no such tool.
    pub fn remove_tools(
        &mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), StartError> {
        self.set_tools(names.into_iter().map(Into::into).collect(), false)
    }

    /// Gives back tools that were [removed](Self::remove_tools), from the next turn on.
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if the agent has no such tool.
    pub fn restore_tools(
        &mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), StartError> {
        self.set_tools(names.into_iter().map(Into::into).collect(), true)
    }

    fn set_tools(&mut self, names: Vec<String>, is_present: bool) -> Result<(), StartError> {
        self.run.check_tool_names(&names)?;
        for name in names {
            self.run.options.tool_changes.set(name, is_present);
        }
        Ok(())
    }
}
