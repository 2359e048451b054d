//! Tools that belong together.

use std::sync::Arc;

use wink_fs::Workspace;
use wink_session::{BoxError, Reducers, Snapshot, Stored, Transaction};

use crate::resources::Resources;
use crate::section::OfState;
use crate::{Policy, Tool};

pub(crate) type Seed =
    Arc<dyn Fn(&mut Transaction, &Workspace) -> Result<(), BoxError> + Send + Sync>;

/// Tools with the policies, reducers and guidance that they rely on. Cloning is cheap.
///
/// ```
/// use wink_prompt::{Section, Toolset, tool};
///
/// let dice = Toolset::new().tool(tool("roll", "Roll a die.", async |(), _| Ok(4)));
/// let section = Section::new("game", "Game", "Roll once.").tools(dice);
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[must_use]
#[debug("{:?}", self.iter().map(|tool| tool.spec().name()).collect::<Vec<_>>())]
pub struct Toolset {
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) reducers: Reducers,
    pub(crate) resources: Resources,
    pub(crate) guidance: Option<Arc<str>>,
    pub(crate) brief_guidance: Option<Arc<str>>,
    pub(crate) reminder: Option<OfState<Option<String>>>,
    pub(crate) blocker: Option<OfState<Option<String>>>,
    pub(crate) seeds: Vec<Seed>,
    pub(crate) refuses_overrides: bool,
}

impl Toolset {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Applies `policy` to the tools of this set.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.policies.push(Arc::new(policy));
        self
    }

    /// Adds reducers to the session of any run that has this set.
    pub fn reducers(mut self, reducers: &Reducers) -> Self {
        self.reducers = self.reducers.and(reducers);
        self
    }

    /// Adds resources to any run that has this set. They replace the prompt's and earlier sections'.
    pub fn resources(mut self, resources: &Resources) -> Self {
        self.resources = self.resources.and(resources);
        self
    }

    /// Sets text that follows the body of the section that carries this set. It is not a template.
    pub fn guidance(self, text: &str) -> Self {
        Self { guidance: Some(text.into()), ..self }
    }

    /// Sets what a [small](wink_core::Profile::Small) model gets in place of the [guidance](Self::guidance).
    pub fn brief_guidance(self, text: &str) -> Self {
        Self { brief_guidance: Some(text.into()), ..self }
    }

    /// Tells the model what `recall` finds in the state, whenever compaction may have made it
    /// forget what these tools said. That is how the plan survives.
    pub fn reminder(
        self,
        recall: impl Fn(&Snapshot) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { reminder: Some(Arc::new(recall)), ..self }
    }

    /// Fails a run as blocked if, when its model gives its answer, `find` says what in the state keeps
    /// the work from being done. That is how a blocked step of the plan is reported.
    pub fn blocker(
        self,
        find: impl Fn(&Snapshot) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { blocker: Some(Arc::new(find)), ..self }
    }

    /// Dispatches the event that `make` gives at the start of any new run that has this set. It is
    /// journalled, so a resumption or a replay sees the same, whatever `make` would say by then.
    /// An error refuses the run.
    pub fn seed<E: Stored>(
        self,
        make: impl Fn() -> Result<E, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.seed_from(move |_| make())
    }

    /// As [`seed`](Self::seed), for an event that is made from the run's files.
    pub fn seed_from<E: Stored>(
        mut self,
        make: impl Fn(&Workspace) -> Result<E, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.seeds.push(Arc::new(move |events, files| Ok(events.dispatch(make(files)?)?)));
        self
    }

    /// Puts in each tool's place what `wrap` makes of it.
    pub fn map<T: Tool>(self, mut wrap: impl FnMut(Arc<dyn Tool>) -> T) -> Self {
        let tools = self.tools.into_iter().map(|tool| Arc::new(wrap(tool)) as _).collect();
        Self { tools, ..self }
    }

    /// With `false`, no override can reword these tools.
    pub fn accepts_overrides(self, accepts: bool) -> Self {
        Self { refuses_overrides: !accepts, ..self }
    }

    /// Keeps only the tools in `names`.
    pub fn only(mut self, names: &[&str]) -> Self {
        self.tools.retain(|tool| names.contains(&tool.spec().name()));
        self
    }

    /// Whether it adds [guidance](Self::guidance) to its section.
    pub fn has_guidance(&self) -> bool {
        self.guidance.is_some()
    }

    /// The tools, in order.
    pub fn iter(&self) -> impl Iterator<Item = &dyn Tool> {
        self.tools.iter().map(AsRef::as_ref)
    }
}
