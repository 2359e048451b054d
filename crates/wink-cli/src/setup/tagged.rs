//! The overrides that commands apply.

use std::path::Path;

use serde_json::Value;
use wink_agents::prompt::overrides::{
    DEFAULT_TAG, FolderOverrides, Overridden, OverrideError, OverrideId, OverrideStore, Overrides,
};
use wink_agents::runtime::Agent;

use crate::args::{Global, TagArgs};
use crate::definition::Definition;
use crate::exit::Failure;
use crate::logging;

/// An agent with the overrides of a tag applied.
pub(crate) struct Tagged {
    pub(crate) agent: Agent<Value>,
    pub(crate) id: OverrideId,
    pub(crate) overrides: Overrides,
    pub(crate) applied: Overridden<Value>,
    /// Those of a flow file's stages.
    pub(crate) stages: Vec<Tagged>,
}

impl Tagged {
    /// Applies the overrides that `args` select.
    pub(crate) fn load(definition: &Definition, args: &TagArgs) -> Result<Self, Failure> {
        Self::find(definition, args, false)
    }

    fn find(definition: &Definition, args: &TagArgs, is_optional: bool) -> Result<Self, Failure> {
        if let Some(folder) = args.overrides.as_ref().filter(|folder| !folder.is_dir()) {
            let remedy = "check --overrides, or make it with `overrides seed`";
            return Err(format!("{}: there is no such folder: {remedy}", folder.display()).into());
        }
        let (store, id) = override_store(definition, args)?;
        let stages = definition.stages().map(|(_, stage)| Self::find(&stage, args, true));
        let stages = stages.collect::<Result<Vec<_>, _>>()?;
        // A tag need only be known to one of a flow's stages.
        let is_optional = is_optional || stages.iter().any(|stage| !stage.overrides.is_empty());
        let overrides = match store.resolve(&id) {
            Err(_) if is_optional && store.load(&id)?.is_none() => {
                Overrides::new(&id, store.origin(&id))
            }
            resolved => resolved?,
        };
        let mut agent = definition.agent().clone();
        let applied = agent.prompt().with_overrides(&overrides)?;
        if !applied.changes().is_empty() {
            agent = Agent::new(applied.prompt().clone())
                .map_err(|error| OverrideError::new(overrides.origin(), error))?
                .with_limits(agent.limits().clone());
        }
        Ok(Self { agent, id, overrides, applied, stages })
    }

    /// Fails if the tag has a stale entry, as its score would then be that of other words.
    pub(crate) fn check_fresh(&self) -> Result<(), Failure> {
        match self.applied.stale().first() {
            Some(stale) => {
                Err(format!("{}: {stale}, so the tag cannot be scored", self.overrides.origin())
                    .into())
            }
            None => self.stages.iter().try_for_each(Self::check_fresh),
        }
    }

    /// Warns of each stale entry, however quiet the command is.
    pub(crate) fn warn(self, global: &Global) -> Self {
        for stale in self.applied.stale() {
            logging::warning(global.log_format, &format!("{}: {stale}", self.overrides.origin()));
        }
        Self { stages: self.stages.into_iter().map(|stage| stage.warn(global)).collect(), ..self }
    }

    /// The folder in which the overrides were found, if there are any.
    pub(super) fn root(&self) -> Option<&Path> {
        let depth = self.id.to_string().split('/').count();
        let root = Path::new(self.overrides.origin()).ancestors().nth(depth);
        root.filter(|_| Path::new(self.overrides.origin()).exists())
            .or_else(|| self.stages.iter().find_map(Self::root))
    }
}

/// Where the overrides that `args` select are kept.
pub(crate) fn override_store(
    definition: &Definition,
    args: &TagArgs,
) -> Result<(Box<dyn OverrideStore>, OverrideId), Failure> {
    let tag = args.tag.as_deref().unwrap_or(DEFAULT_TAG);
    let id = OverrideId::new(definition.agent().prompt(), tag)?;
    if let Some(root) = &args.overrides {
        return Ok((Box::new(FolderOverrides::new(root)), id));
    }
    let file = definition.path().map(std::path::absolute).transpose()?;
    // The current folder may be somebody else's repository, so it has no say in an agent file's words.
    let folder = file.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
    Ok((Box::new(FolderOverrides::discover(folder)?), id))
}
