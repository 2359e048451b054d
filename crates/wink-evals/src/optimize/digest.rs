//! Exploring a workspace once, so that later runs need not.

use serde_json::json;
use wink_core::{BoxFuture, Limits};
use wink_fs::Workspace;
use wink_prompt::overrides::Overrides;
use wink_prompt::{Prompt, Section};
use wink_runtime::Agent;
use wink_tools::{WorkspaceDigest, read_only_files};

use super::stamp::stamp;
use super::{Optimizer, Rewording, Target};
use crate::plan::{derived_id, discard, discard_failure};
use crate::{EvalError, Result};

const SECTION: &str = "workspace-digest";
/// What comes before and after the stamp, at the end of an override's body.
const TRAILER: [&str; 2] = ["<!-- files ", " -->"];
const MAX_STEPS: u32 = 40;
const TASK: &str = "
    Explore this workspace for someone who is about to work in it. List its files, and read its
    README, its build files and a few of its main sources. Then give a `summary` of one short
    paragraph, and a `digest` in Markdown: the layout, the commands that build and test it, and
    its conventions. Say only what you have seen.";

/// Has a model explore the workspace with read-only tools, for the
/// [digest section](wink_tools::workspace_digest).
///
/// The exploration is a stored run, named by the model and the files. So it is paid for once, and
/// again when a file has changed.
#[derive(Clone, Debug)]
#[must_use]
pub struct DigestOptimizer {
    limits: Limits,
    is_fresh: bool,
}

/// Whether the digest in an override file describes a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Freshness {
    /// The file has no digest that an optimizer wrote.
    Missing,
    /// The files are as they were explored.
    Current,
    /// A file has been added, changed or removed since.
    Stale,
}

impl Default for DigestOptimizer {
    fn default() -> Self {
        Self { limits: Limits::default().with_max_steps(MAX_STEPS), is_fresh: false }
    }
}

impl DigestOptimizer {
    /// One that may take 40 steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces those of its limits that `limits` sets. An exploration that had stopped goes on.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits: limits.or(&self.limits), ..self }
    }

    /// Explores even if these files have been explored before, in place of that exploration.
    pub fn afresh(self) -> Self {
        Self { is_fresh: true, ..self }
    }

    /// The digest of the workspace as it is now, to [seed](wink_runtime::Run::seed) a session with.
    ///
    /// # Errors
    ///
    /// Fails if the agent has no digest section, the workspace is empty, or the exploration does not
    /// complete.
    pub async fn explore(&self, target: &Target) -> Result<WorkspaceDigest> {
        Ok(self.stamped(target).await?.0)
    }

    /// Holds the digest in the `overrides` of `agent` against `workspace`. If there is one, this
    /// reads every file, and blocks meanwhile.
    ///
    /// # Errors
    ///
    /// Fails if the workspace is empty, or cannot be listed.
    pub fn freshness<O>(
        agent: &Agent<O>,
        overrides: &Overrides,
        workspace: &Workspace,
    ) -> Result<Freshness> {
        let trailer = overrides.body(SECTION).and_then(|body| body.rsplit_once(TRAILER[0]));
        Ok(match trailer.and_then(|(_, rest)| rest.split_once(TRAILER[1])) {
            None => Freshness::Missing,
            Some((was, _)) if was == stamp(workspace, &agent.name())? => Freshness::Current,
            Some(_) => Freshness::Stale,
        })
    }

    async fn stamped(&self, target: &Target) -> Result<(WorkspaceDigest, String)> {
        let Target { runner, agent, workspace } = target;
        if let Err(error) = Rewording::new().body(SECTION, "").apply(agent) {
            return Err(EvalError::Invalid(format!(
                "{} cannot show a digest: give it the digest section, in an agent file with \
                 `workspace_digest = true` ({error})",
                agent.name()
            )));
        }
        let files = workspace.fork();
        let name = agent.name();
        let stamp = tokio::task::spawn_blocking(move || stamp(&files, &name));
        let stamp = stamp.await.map_err(EvalError::invalid)??;

        let section = Section::new("task", "Task", TASK).tools(read_only_files());
        let prompt = Prompt::builder("wink", "digest").section(section).output().build();
        let explorer =
            Agent::new(prompt.map_err(EvalError::invalid)?).map_err(EvalError::invalid)?;
        let definition = explorer.prompt().fingerprint();
        let id = derived_id("digest", json!([definition, runner.model_name(), stamp]))?;
        if self.is_fresh {
            discard(runner.store(), &id).await?;
        }
        discard_failure(runner.store(), &id).await?;
        let run = runner.run(&explorer, ()).workspace(workspace.fork()).limits(self.limits.clone());
        let digest = run.charge_to(agent).id(id.clone()).or_resume().await?.into_output();
        Ok((digest.map_err(|error| EvalError::Run { run: id, error })?, stamp))
    }
}

impl Optimizer for DigestOptimizer {
    fn optimize<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Rewording>> {
        Box::pin(async move {
            let (found, stamp) = self.stamped(target).await?;
            // A model wrote these, and an override is a template.
            let [summary, digest] =
                [found.summary(), found.digest()].map(|t| t.trim().replace('$', "$$"));
            let body = format!("{summary}\n\n{digest}\n\n{}{stamp}{}", TRAILER[0], TRAILER[1]);
            Ok(Rewording::new().body(SECTION, &body).summary(SECTION, &summary))
        })
    }
}
