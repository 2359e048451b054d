//! From an order to a request, with every check that can be made before it is queued.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use wink_agent_file::Engine;
use wink_core::{BoxError, Experiment, Limits, RunId};
use wink_mailbox::worker::{Request, Source};
use wink_prompt::overrides::OverrideId;

use crate::{Definition, Order, OrderExperiment, OrderWorkspace, SavedSettings};

/// What is wrong with an [`Order`].
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct OrderError {
    /// The field that has the mistake, such as `params` or `experiment.tag`.
    pub field: &'static str,
    /// The mistake, and its remedy.
    pub cause: BoxError,
}

fn at<E: Into<BoxError>>(field: &'static str) -> impl Fn(E) -> OrderError {
    move |cause| OrderError { field, cause: cause.into() }
}

/// Makes requests for one agent.
///
/// ```no_run
/// use wink_launch::{Definition, Order, RequestBuilder};
///
/// let definition = Definition::load("agent.toml")?;
/// let order = serde_json::from_str(r#"{"id": "a", "params": {"focus": "races"}}"#)?;
/// let request = RequestBuilder::new(&definition, Order::default())?.request(order, "".as_ref())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RequestBuilder<'a> {
    definition: &'a Definition,
    usual: Order,
    workspace: Option<Source>,
    known_models: HashSet<String>,
    /// What each URL and name has been pinned to, so that a batch is on one commit.
    pinned: HashMap<(String, String), Source>,
}

impl<'a> RequestBuilder<'a> {
    /// A builder that takes from `usual` what an order leaves out.
    ///
    /// # Errors
    ///
    /// Fails if the usual workspace cannot be found.
    pub fn new(definition: &'a Definition, mut usual: Order) -> Result<Self, OrderError> {
        let named = usual.workspace.take();
        let (known_models, pinned) = Default::default();
        let mut builder = Self { definition, usual, workspace: None, known_models, pinned };
        builder.workspace = builder.source(named, Path::new("")).map_err(at("workspace"))?;
        Ok(builder)
    }

    /// The request for `order`, whose paths start at `base`. It blocks while it asks a repository for the
    /// commit of a branch or a tag.
    ///
    /// # Errors
    ///
    /// Fails if a field does not fit the definition.
    pub fn request(&mut self, order: Order, base: &Path) -> Result<Request, OrderError> {
        let mut request = Request::new(match order.id.as_ref().or(self.usual.id.as_ref()) {
            Some(id) => id.parse().map_err(at("id"))?,
            None => RunId::random().map_err(at("id"))?,
        });
        request.experiment = self.experiment(order.experiment)?;
        request.workspace = self.source(order.workspace, base).map_err(at("workspace"))?;

        let usual = self.usual.clone();
        request.params = usual.params.into_iter().chain(order.params).flatten().collect();
        request.params.extend(self.definition.flagged_params(request.experiment.as_ref()));
        self.definition.agent().prompt().bind(&request.params).map_err(at("params"))?;
        request.limits = Some(order.limits.or(&usual.limits)).filter(|it| *it != Limits::default());
        request.labels = usual.labels.into_iter().chain(order.labels).flatten().collect();
        SavedSettings::check_labels(&request.labels).map_err(at("labels"))?;
        request.message = order.message.or(usual.message);
        if request.message.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(at("message")("`message` is blank: write something, or leave it out"));
        }
        Ok(request)
    }

    /// Paths become absolute, as a worker has another current folder.
    fn source(
        &mut self,
        named: Option<OrderWorkspace>,
        base: &Path,
    ) -> Result<Option<Source>, BoxError> {
        let (url, revision) = match named {
            None => return Ok(self.workspace.clone()),
            Some(OrderWorkspace::Folder(path)) => return folder(&base.join(path)).map(Some),
            Some(OrderWorkspace::Git { git, commit }) => (git, commit),
        };
        let local = base.join(&url).canonicalize().ok().filter(|_| Path::new(&url).is_relative());
        let url = local.as_deref().and_then(Path::to_str).unwrap_or(&url);
        let key = (url.to_owned(), revision.clone());
        let pinned = self.pinned.get(&key).cloned();
        let source = pinned.map_or_else(|| Source::git_revision(url, &revision), Ok)?;
        self.pinned.insert(key, source.clone());
        Ok(Some(source))
    }

    fn experiment(&mut self, own: OrderExperiment) -> Result<Option<Experiment>, OrderError> {
        let usual = self.usual.experiment.clone();
        let tag = own.tag.or(usual.tag);
        let model = own.model.or(usual.model);
        let flags: serde_json::Map<_, _> =
            usual.flags.into_iter().chain(own.flags).flatten().collect();
        if let Some(tag) = &tag {
            OverrideId::new(self.definition.agent().prompt(), tag).map_err(at("experiment.tag"))?;
        }
        if let Some(name) = model.as_ref().filter(|name| !self.known_models.contains(*name)) {
            Engine::check(name, None).map_err(at("experiment.model"))?;
            self.known_models.insert(name.clone());
        }
        let name = [&own.name, &usual.name, &tag, &model].into_iter().find_map(Clone::clone);
        Ok(name.or_else(|| (!flags.is_empty()).then(|| "flags".to_owned())).map(|name| {
            let mut experiment = Experiment::new(name);
            (experiment.tag, experiment.model, experiment.flags) = (tag, model, flags);
            experiment
        }))
    }
}

/// An absolute path may name a folder that only the workers have.
fn folder(path: &Path) -> Result<Source, BoxError> {
    if path.is_relative() && !path.is_dir() {
        let remedy = "check it, or give the absolute path that it has on the workers";
        return Err(format!("{}: there is no such folder: {remedy}", path.display()).into());
    }
    Ok(Source::folder(path)?)
}
