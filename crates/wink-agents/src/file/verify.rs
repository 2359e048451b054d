//! An agent file's `[verify]` and `[playbooks]` tables.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use wink_prompt::PromptBuilder;
use wink_verify::{Contract, Playbook, Playbooks, VerifyError};

use super::FileError;
use super::format::Document;
use super::source::Source;

/// Where a project keeps its memory, playbooks and rules.
pub(super) const FOLDER: &str = ".wink";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[verify]` table")]
pub(super) struct Verify {
    contract: Spanned<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a `[playbooks]` table")]
pub(super) struct Choice {
    folder: Option<Spanned<PathBuf>>,
    #[serde(rename = "use")]
    wanted: Vec<String>,
    drafts: Vec<PathBuf>,
    guards: Vec<String>,
    budget: Option<u32>,
}

/// The keys that ask for the sections which [`apply`] adds, in order.
pub(super) fn sections(document: &Document) -> impl Iterator<Item = Range<usize>> {
    let contract = document.verify.iter().map(|table| table.contract.span());
    contract.chain(document.playbooks.iter().map(Spanned::span))
}

pub(super) fn apply(
    builder: PromptBuilder,
    document: &Document,
    source: &Source,
) -> Result<PromptBuilder, FileError> {
    let (path, choice) = match (&document.verify, &document.playbooks) {
        (Some(table), choice) => (&table.contract, choice),
        (None, None) => return Ok(builder),
        (None, Some(choice)) => {
            let message = "playbooks are chosen for a contract: add `[verify]` with `contract = …`";
            return Err(source.error(choice.span(), message));
        }
    };
    let blame = |cause| source.error(path.span(), cause);
    let contract = Contract::load(source.resolve(path.get_ref())).map_err(blame)?;
    let (contract, shell) =
        (contract.protecting_file(source.path()), super::sandbox::shell(document, source)?);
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
pub(super) fn memory_folder(source: &Source) -> std::io::Result<std::path::PathBuf> {
    let here = std::env::current_dir()?;
    let own = source.resolve(Path::new(".")).canonicalize().unwrap_or_else(|_| here.clone());
    let is_here = own.starts_with(&here)
        || wink_core::repository_top(&own)
            .is_some_and(|top| wink_core::repository_top(&here) == Some(top));
    Ok(if is_here { &here } else { wink_core::repository_top(&own).unwrap_or(&own) }.join(FOLDER))
}
