//! An agent file's `[verify]` and `[playbooks]` tables.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use wink_internal::git::repository_top;
use wink_prompt::PromptBuilder;
use wink_tools::shell::Shell;
use wink_verify::{Contract, Playbook, Playbooks, VerifyError};

use crate::Result;
use crate::source::Source;
use crate::values::Spanned;

/// Where a project keeps its memory, playbooks and rules.
pub(crate) const FOLDER: &str = ".wink";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[verify]` table")]
pub(crate) struct Verify {
    /// The path of the contract's JSON file.
    pub(crate) contract: Spanned<PathBuf>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[playbooks]` table")]
pub(crate) struct Choice {
    /// The folder that contains the playbooks and their rules. Default: `.wink`.
    folder: Option<Spanned<PathBuf>>,
    /// The names of playbooks to use whatever the rules say.
    #[serde(rename = "use")]
    wanted: Vec<String>,
    /// The paths of extra playbooks for this agent only.
    drafts: Vec<PathBuf>,
    /// The ids of the guard rules to enforce.
    guards: Vec<String>,
    /// How much playbook text rules may choose, in units of about 2 KiB. Default: the rules' own
    /// budget, normally 8.
    budget: Option<u32>,
}

pub(crate) fn apply(
    builder: PromptBuilder,
    contract: Option<&Verify>,
    playbooks: Option<&Spanned<Choice>>,
    shell: Shell,
    source: &Source,
) -> Result<PromptBuilder> {
    let (path, choice) = match (contract, playbooks) {
        (Some(table), choice) => (&table.contract, choice),
        (None, None) => return Ok(builder),
        (None, Some(choice)) => {
            let message = "playbooks are chosen for a contract: add `[verify]` with `contract = …`";
            return Err(source.error(choice.span(), message));
        }
    };
    let blame = |cause| source.error(path.span(), cause);
    let contract = Contract::load(source.resolve(path.get_ref())).map_err(blame)?;
    let contract = contract.protecting_file(source.path());
    let Some(choice) = choice else { return contract.enforce(builder, shell).map_err(blame) };
    if let Some(folder) = choice.get_ref().folder.as_ref()
        && !source.resolve(folder.get_ref()).is_dir()
    {
        return Err(source.error(folder.span(), "there is no such folder: check the path"));
    }
    let enforced =
        choice.get_ref().open(source).and_then(|it| it.select(&contract)?.enforce(builder, shell));
    enforced.map_err(|cause| source.error(choice.span(), cause))
}

impl Choice {
    fn open(&self, source: &Source) -> Result<Playbooks, VerifyError> {
        let folder = self.folder.as_ref().map_or(Path::new(FOLDER), |it| it.get_ref());
        let mut playbooks = Playbooks::open(source.resolve(folder))?;
        for path in &self.drafts {
            playbooks = playbooks.with_draft(Playbook::load(source.resolve(path))?);
        }
        playbooks = self.budget.into_iter().fold(playbooks, Playbooks::with_budget);
        playbooks = self.wanted.iter().fold(playbooks, Playbooks::using);
        Ok(self.guards.iter().fold(playbooks, Playbooks::with_guard))
    }
}

/// The `.wink` of the current folder, unless the file is kept in another project. Then that folder
/// may be somebody else's repository, which has no say in the agent's words.
pub(crate) fn memory_folder(source: &Source) -> std::io::Result<PathBuf> {
    let here = std::env::current_dir()?;
    let own = source.resolve(Path::new(".")).canonicalize().unwrap_or_else(|_| here.clone());
    let is_here = own.starts_with(&here)
        || repository_top(&own).is_some_and(|top| repository_top(&here) == Some(top));
    Ok(if is_here { &here } else { repository_top(&own).unwrap_or(&own) }.join(FOLDER))
}
