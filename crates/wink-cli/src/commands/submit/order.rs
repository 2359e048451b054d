//! A request as a person writes it, with flags or as a line of a batch, and the checks on it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use wink_agents::launch::{Definition, LaunchError, SavedSettings};
use wink_agents::mailbox::worker::{Request, Source};
use wink_agents::prompt::overrides::OverrideId;
use wink_agents::{Experiment, Limits, RunId};

use crate::Result;
use crate::args::{ExperimentArgs, LimitArgs, SubmitArgs};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object, such as {\"id\": \"a\", \"params\": {}}")]
pub(super) struct BatchLine {
    id: Option<Id>,
    params: Option<Map<String, Value>>,
    limits: Option<LimitArgs>,
    workspace: Option<WorkspaceField>,
    experiment: Option<ExperimentField>,
    labels: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`id` must be text or a whole number")]
enum Id {
    Text(String),
    Number(u64),
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "`workspace` must be a folder, or an object with `git` and `commit`")]
enum WorkspaceField {
    Folder(PathBuf),
    Git { git: String, commit: String },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "`experiment` must be a name, or an object with `name`, `tag`, `model`, `flags`"
)]
enum ExperimentField {
    Name(String),
    Parts {
        name: Option<String>,
        tag: Option<String>,
        model: Option<String>,
        flags: Option<Map<String, Value>>,
    },
}

/// Makes requests of orders. What an order leaves out comes from the flags.
pub(super) struct RequestBuilder<'a> {
    definition: &'a Definition,
    args: &'a SubmitArgs,
    params: Map<String, Value>,
    workspace: Option<Source>,
    known_models: HashSet<String>,
    /// What each URL and name has been pinned to, so that a batch is on one commit.
    pinned: HashMap<(String, String), Source>,
}

impl<'a> RequestBuilder<'a> {
    pub(super) fn new(definition: &'a Definition, args: &'a SubmitArgs) -> Result<Self> {
        let params = args.params.read()?;
        let (known_models, pinned) = Default::default();
        let mut builder = Self { definition, args, params, workspace: None, known_models, pinned };
        builder.workspace = match (&args.workspace, args.git.as_ref().zip(args.commit.as_ref())) {
            (Some(path), _) => Some(folder(path)?),
            (None, Some((url, commit))) => Some(builder.git(url, commit, Path::new(""))?),
            (None, None) => None,
        };
        Ok(builder)
    }

    /// The request for `order`, whose paths start at `base`.
    pub(super) fn request(&mut self, order: BatchLine, base: &Path) -> Result<Request> {
        let mut request = Request::new(match order.id {
            Some(Id::Text(id)) => id.trim().parse()?,
            Some(Id::Number(id)) => id.to_string().parse()?,
            None => self.args.id.clone().map_or_else(RunId::random, Ok)?,
        });
        request.experiment = self.experiment(order.experiment)?;
        request.params.clone_from(&self.params);
        request.params.extend(order.params.unwrap_or_default());
        request.params.extend(self.definition.flagged_params(request.experiment.as_ref()));
        match self.args.batch {
            Some(_) => drop(self.definition.agent().prompt().bind(&request.params)?),
            None => self.definition.check_params(&request.params)?,
        }
        let limits = order.limits.unwrap_or_default().limits();
        let limits = limits.or(&self.args.limits.limits());
        request.limits = Some(limits).filter(|limits| *limits != Limits::default());
        request.workspace = match order.workspace {
            Some(WorkspaceField::Folder(path)) => Some(folder(&base.join(path))?),
            Some(WorkspaceField::Git { git: url, commit }) => Some(self.git(&url, &commit, base)?),
            None => self.workspace.clone(),
        };
        request.labels = texts(&self.args.labels);
        request.labels.extend(order.labels.unwrap_or_default());
        SavedSettings::check_labels(&request.labels)?;
        Ok(request)
    }

    /// A repository on this machine gets its absolute path, as a worker has another current folder.
    fn git(&mut self, url: &str, revision: &str, base: &Path) -> Result<Source> {
        let local = base.join(url).canonicalize().ok().filter(|_| Path::new(url).is_relative());
        let url = local.as_deref().and_then(Path::to_str).unwrap_or(url);
        let key = (url.to_owned(), revision.to_owned());
        let source = self
            .pinned
            .get(&key)
            .cloned()
            .map_or_else(|| Source::git_revision(url, revision), Ok)?;
        self.pinned.insert(key, source.clone());
        Ok(source)
    }

    fn experiment(&mut self, trial: Option<ExperimentField>) -> Result<Option<Experiment>> {
        let (name, tag, model, own_flags) = match trial {
            Some(ExperimentField::Parts { name, tag, model, flags }) => (name, tag, model, flags),
            Some(ExperimentField::Name(name)) => (Some(name), None, None, None),
            None => (None, None, None, None),
        };
        let usual: &ExperimentArgs = &self.args.experiment;
        let tag = tag.or(usual.tag.clone());
        let model = model.or(usual.model.clone());
        let mut flags = texts(&usual.flags);
        flags.extend(own_flags.unwrap_or_default());
        if let Some(tag) = &tag {
            OverrideId::new(self.definition.agent().prompt(), tag)?;
        }
        if let Some(name) = model.as_ref().filter(|name| self.known_models.insert((*name).clone()))
        {
            wink_agents::file::Engine::check(name, None).map_err(LaunchError::from)?;
        }
        let name = [&name, &usual.name, &tag, &model].into_iter().find_map(Clone::clone);
        Ok(name.or_else(|| (!flags.is_empty()).then(|| "flags".to_owned())).map(|name| {
            let mut experiment = Experiment::new(name);
            (experiment.tag, experiment.model, experiment.flags) = (tag, model, flags);
            experiment
        }))
    }
}

fn texts(pairs: &[(String, String)]) -> Map<String, Value> {
    pairs.iter().map(|(name, text)| (name.clone(), text.as_str().into())).collect()
}

/// An absolute path may name a folder that only the workers have.
fn folder(path: &Path) -> Result<Source> {
    if path.is_relative() && !path.is_dir() {
        let remedy = "check it, or give the absolute path that it has on the workers";
        return Err(format!("{}: there is no such folder: {remedy}", path.display()).into());
    }
    Ok(Source::folder(path)?)
}
