//! A stored run as a sample of a dataset.

use std::path::Path;

use wink_core::RunId;
use wink_evals::Regression;
use wink_verify::Evidence;

use crate::{LaunchError, Launcher, Result};

impl Launcher {
    /// The sample that repeats the run `id`. If that had a contract, the sample's check is its required
    /// commands. Its files are looked for in `folder`, or else where it had them.
    ///
    /// # Errors
    ///
    /// Fails if the run or its files cannot be read, or it was imported and no `folder` is given.
    pub async fn regression(&self, id: &RunId, folder: Option<&Path>) -> Result<Regression> {
        let saved = self.load(id).await?;
        // Whoever wrote an import chose which folder would be copied.
        if let Some(mount) = saved.run.origin().mounts().first().filter(|_| folder.is_none()) {
            saved.check_trusted(crate::Untrusted::Folder(mount.host_path().to_owned()))?;
        }
        let regression = Regression::of(&saved.run, &self.open_existing()?.store, folder).await;
        let mut regression = regression.map_err(|cause| LaunchError::Sample(cause.to_string()))?;
        let contract = Evidence::of(&saved.run).map_err(LaunchError::Proof)?.contract;
        let commands = contract.iter().flat_map(|it| &it.verification.commands);
        let lines =
            commands.filter(|it| it.required && it.safe && !it.approval_required).map(|it| {
                let folder =
                    it.cwd.iter().map(|cwd| format!("cd '{}' && ", cwd.replace('\'', r"'\''")));
                // A line may end in a comment.
                let end = if it.command.contains('#') { "\n" } else { "" };
                format!("({}{}{end})", folder.collect::<String>(), it.command)
            });
        regression.sample.check = lines.reduce(|all, line| format!("{all} && {line}"));
        Ok(regression)
    }
}
