//! The files of casts. An approved one is an agent file of its own, so every command can take it on.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::json;
use wink_agents::RunId;
use wink_agents::file::AgentFile;
use wink_agents::launch::Definition;
use wink_agents::runtime::{Status, Summary, find_run};
use wink_agents::verify::{Contract, Playbook, write_file};
use wink_internal::text::read_text;

use crate::Result;
use crate::args::Global;
use crate::folder::{FOLDER, untracked};

pub(crate) const TEMPLATE: &str = include_str!("template.toml");
pub(crate) const TEMPLATE_PATH: &str = "casts/template.toml";

/// The text of the project's template, or else the stock one, and its agent.
pub(super) fn template(global: &Global) -> Result<(String, Definition, Vec<String>)> {
    let path = Path::new(FOLDER).join(TEMPLATE_PATH);
    let text = match File::open(&path).and_then(read_text) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => TEMPLATE.to_owned(),
        read => read.map_err(|cause| format!("{}: cannot read it: {cause}", path.display()))?,
    };
    // It comes with the repository, so nothing that it names may run before the cast is approved.
    let (file, deferred) = AgentFile::parse(&text, &path)?.without_active_settings()?;
    Ok((text, file.build(global.launcher().suites())?.into(), deferred))
}

/// What a person has approved.
pub(super) struct Approved<'a> {
    pub(super) template: &'a str,
    pub(super) contract: &'a Contract,
    pub(super) draft: Option<&'a Playbook>,
    pub(super) playbooks: &'a [String],
    pub(super) guards: &'a [String],
}

impl Approved<'_> {
    /// Writes the cast `id`, and gives its agent file.
    pub(super) fn write(&self, id: &RunId) -> Result<PathBuf> {
        let folder = untracked("casts")?;
        let contract = format!("{id}/contract.json");
        let draft = self.draft.map(|it| format!("{id}/{}.md", it.name));
        write_file(&folder.join(&contract), &self.contract.to_json())?;
        if let Some((name, playbook)) = draft.as_ref().zip(self.draft) {
            write_file(&folder.join(name), &playbook.body)?;
        }
        // Strings and their lists are written the same in JSON and TOML.
        let text = format!(
            "{}\n[verify]\ncontract = {}\n\n[playbooks]\nfolder = \"..\"\nuse = {}\ndrafts = {}\nguards = {}\n",
            self.template,
            json!(contract),
            json!(self.playbooks),
            json!(draft.as_slice()),
            json!(self.guards),
        );
        // Beside the template, so that its relative paths hold.
        let path = folder.join(format!("{id}.cast.toml"));
        write_file(&path, &text)?;
        Ok(path)
    }
}

/// The stored cast whose contract is the file at `path`, if there is one.
pub(crate) async fn run_of(path: &Path, global: &Global) -> Result<Option<RunId>> {
    let named = || {
        let path = path.canonicalize().ok()?;
        let id: RunId = path.parent()?.file_name()?.to_str()?.parse().ok()?;
        let own = Path::new(FOLDER).join(format!("casts/{id}/contract.json"));
        (own.canonicalize().ok()? == path).then_some(id)
    };
    let Some(id) = named() else { return Ok(None) };
    Ok(find_run(&global.existing_store()?, &id).await.ok().map(|run| run.id))
}

/// The latest cast that can go on.
pub(super) async fn unfinished(global: &Global) -> Result<Option<Summary>> {
    let store = global.existing_store()?;
    let mut runs = Vec::new();
    for entry in Path::new(FOLDER).join("casts").read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if let Some(id) = name.to_str().and_then(|it| it.strip_suffix(".cast.toml")?.parse().ok()) {
            runs.extend(find_run(&store, &id).await);
        }
    }
    let is_cancelled = |run: &Summary| run.is_finished() && run.status != Status::Failed;
    let open = runs.into_iter().filter(|run| run.is_resumable() && !is_cancelled(run));
    Ok(open.filter(|run| run.status != Status::Running).max_by_key(|run| run.updated_at))
}
