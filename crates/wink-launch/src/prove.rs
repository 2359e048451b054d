//! Proving a stored run's changes with the contract of its definition.

use wink_core::RunId;
use wink_verify::{Proof, Prover};

use crate::{Definition, LaunchError, Launcher, Result};

impl Launcher {
    /// Proves the changes of the run `id`, and records the proof with it. No model is asked.
    ///
    /// ```no_run
    /// # async fn example(launcher: wink_launch::Launcher) -> Result<(), Box<dyn std::error::Error>> {
    /// let proof = launcher.prove(&"fix-1".parse()?).await?;
    /// for hunk in proof.hunks.iter().filter(|hunk| hunk.needed == Some(false)) {
    ///     println!("no check covers {} {}", hunk.path, hunk.header);
    /// }
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`prover`](Self::prover) and [`Prover::prove_run`].
    pub async fn prove(&self, id: &RunId) -> Result<Proof> {
        let prover = self.prover(id, None).await?;
        let saved = self.load(id).await?;
        let store = self.open_existing()?.store;
        prover.prove_run(&store, &saved.run, None).await.map_err(LaunchError::Proof)
    }

    /// The prover for the run `id`, with the contract and the sandbox of `definition`, or else of the
    /// run's own as that is today. A stage has its own contract, and otherwise its flow's.
    ///
    /// # Errors
    ///
    /// Fails if the run or its definition cannot be read, or there is no contract.
    pub async fn prover(&self, id: &RunId, definition: Option<&Definition>) -> Result<Prover> {
        let root = self.load_root(id).await?;
        let definition = definition.cloned().map_or_else(|| self.definition_of(&root), Ok)?;
        let stage = self.stage_of(id).await?;
        let mut stages = definition.stages();
        // A later round of the stage `fix` is named like `fix.2`.
        let name = stage.as_deref().and_then(|name| name.split('.').next());
        let stage = stages.find(|(it, _)| Some(it.name.as_str()) == name).map(|(_, own)| own);
        let mut candidates = stage.iter().chain([&definition]);
        let prover = candidates.find_map(|it| Prover::of(it.agent().prompt()));
        prover.ok_or_else(|| LaunchError::NoContract(id.clone()))
    }

    /// The name of the root's child that is the run `id`, or has it below.
    async fn stage_of(&self, id: &RunId) -> Result<Option<String>> {
        let store = self.open_existing()?.store;
        let mut run = wink_runtime::find_run(&store, id).await?;
        let mut name = None;
        for _ in 0..crate::launcher::MAX_DEPTH {
            let Some(parent) = run.child_of() else { break };
            name.clone_from(&run.child);
            run = wink_runtime::find_run(&store, parent).await?;
        }
        Ok(name)
    }
}
