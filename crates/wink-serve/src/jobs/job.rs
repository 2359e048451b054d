//! A job of the configuration. A setting that could have no effect is refused.

use std::collections::BTreeMap;
use std::sync::Arc;

use wink_core::RunId;
use wink_delivery::{Deliverer, Review};
use wink_journal::MemoryStore;
use wink_launch::Definition;

use super::Repository;
use super::schedule::Schedule;
use crate::config::{Deliver, JobTable, Name};
use crate::context::{Context, unknown};
use crate::{Result, ServeError};

const MAX_TURNS: u32 = 20;

pub(crate) struct Job {
    pub(super) name: String,
    /// As `ns/key`.
    pub(super) agent: String,
    pub(super) deliver: Deliver,
    pub(super) schedule: Option<Schedule>,
    pub(super) table: JobTable,
}

impl Job {
    pub(crate) fn new(
        name: &Name,
        table: &JobTable,
        definition: &Definition,
    ) -> Result<Self, String> {
        let usual = match table {
            JobTable { repository: None, .. } => Deliver::None,
            JobTable { pull_requests: true, .. } => Deliver::Review,
            _ => Deliver::PullRequest,
        };
        let schedule =
            table.cron.as_ref().map(|cron| Schedule::new(cron, table.time_zone.as_deref()));
        let job = Self {
            name: name.0.clone(),
            agent: definition.agent().name(),
            deliver: table.deliver.unwrap_or(usual),
            schedule: schedule.transpose()?,
            table: table.clone(),
        };
        job.check_keys()?;
        job.check_agent(definition)?;
        Ok(job)
    }

    /// How many turns one pull request may have.
    pub(super) fn max_turns(&self) -> u32 {
        self.table.max_turns.map_or(MAX_TURNS, u32::from)
    }

    fn has_forge_trigger(&self) -> bool {
        self.table.label.is_some() || self.table.mention.is_some() || self.table.pull_requests
    }

    /// Whether anything that happens in `repository` may concern it.
    pub(super) fn listens_to(&self, repository: &str) -> bool {
        let is_its_own = self.table.repository.as_deref() == Some(repository);
        is_its_own && (self.has_forge_trigger() || self.deliver == Deliver::PullRequest)
    }

    fn check_keys(&self) -> Result<(), &'static str> {
        let JobTable { repository, label, mention, message, cron, .. } = &self.table;
        let is_blank = |text: &String| text.trim().trim_start_matches('@').is_empty();
        let rules = [
            (
                [label, mention, message].into_iter().flatten().any(is_blank),
                "`label`, `mention` and `message` cannot be blank: write something, or leave them out",
            ),
            (
                repository.is_none() && (self.has_forge_trigger() || self.deliver != Deliver::None),
                "it needs a `repository`, for its trigger or its delivery",
            ),
            (cron.is_none() && self.table.time_zone.is_some(), "`time_zone` needs `cron`"),
            (
                self.deliver == Deliver::Review && (label.is_some() || cron.is_some()),
                "`label` and `cron` give no pull request to review: use `pull_requests` or `mention`",
            ),
            (
                self.deliver == Deliver::None && self.table.approve,
                "`approve` is for a delivery, and this job has none",
            ),
            (
                self.deliver != Deliver::PullRequest
                    && (!self.table.allow_paths.is_empty() || self.table.max_turns.is_some()),
                "`allow_paths` and `max_turns` are for a job that delivers a pull request",
            ),
        ];
        rules.into_iter().find(|(is_broken, _)| *is_broken).map_or(Ok(()), |(_, rule)| Err(rule))
    }

    fn check_agent(&self, definition: &Definition) -> Result<(), String> {
        let (agent, name) = (definition.agent(), definition.name());
        let bound = agent.prompt().bind(&self.table.params);
        bound.map_err(|error| format!("{name}: {error}: check the job's `params`"))?;
        match self.deliver {
            // The stages of a flow may have the contract.
            Deliver::PullRequest if !agent.has_checks() && !agent.is_flow() => Err(format!(
                "a pull request needs a contract that has passed, and {name} has none: add \
                 `[verify]` to it, or set `deliver = \"none\"`"
            )),
            Deliver::Review => {
                let schema = agent.prompt().output().schema().cloned().unwrap_or_default();
                Review::fits(&schema)
                    .map_err(|why| format!("the output of {name} is no review: {why}"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_repository(
        &self,
        repositories: &BTreeMap<String, Repository>,
    ) -> Result<(), String> {
        let Some(name) = &self.table.repository else { return Ok(()) };
        let repository = repositories.get(name);
        let repository =
            repository.ok_or_else(|| unknown("repository", name, repositories).to_string())?;
        let deliverer = Deliverer::new(repository.forge.clone(), Arc::new(MemoryStore::new()));
        deliverer.with_allowed_paths(&self.table.allow_paths).map(drop).map_err(|it| it.to_string())
    }

    pub(super) fn repository<'a>(&self, context: &'a Context) -> Result<&'a Repository> {
        let missing = || ServeError::Refused(format!("the job `{}` has no repository", self.name));
        context.repository(self.table.repository.as_ref().ok_or_else(missing)?)
    }

    /// What delivers the run `id` of this job.
    pub(super) fn deliverer(&self, context: &Context, id: &RunId) -> Result<Deliverer> {
        let forge = self.repository(context)?.forge.clone();
        let deliverer = Deliverer::new(forge, Arc::clone(&context.backend.store));
        let deliverer = deliverer.with_allowed_paths(&self.table.allow_paths)?;
        let deliverer = deliverer.with_model_text_in_refusals(!self.table.approve);
        Ok(context.run_link(id).into_iter().fold(deliverer, Deliverer::with_run_url))
    }
}
