//! From a task in words to a contract that a person can approve.

mod answers;
mod project;
mod suggest;
mod survey;

use wink_fs::Workspace;

pub use self::answers::Answer;
pub use self::project::ProjectCommands;
use self::suggest::Suggestion;
use self::survey::Survey;
use crate::words::plain;
use crate::{CommandCheck, Contract, Playbook, Playbooks, Result, Selection};

const TYPES: [&str; 7] =
    ["code_change", "bug_fix", "review", "research", "docs", "release", "new_pattern"];

const PLAIN_STEPS: [&str; 3] = [
    "Read what the task concerns, and note what you assume.",
    "Do the smallest thing that meets the contract.",
    "Check the result against each condition, and say what you did not check.",
];

/// The terms of a task, before anyone has approved them. Making one changes nothing.
///
/// ```
/// use wink_fs::Workspace;
/// use wink_verify::Draft;
///
/// let project = Workspace::new();
/// project.write("Cargo.toml", "")?;
/// let contract = Draft::new("Fix the leap year bug.", &project).contract();
/// assert_eq!(contract.task_type, "bug_fix");
/// assert_eq!(contract.verification.commands[0].command, "cargo test");
/// # Ok::<(), wink_fs::FsError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// The task, as the user gave it.
    pub task: String,
    /// What the user has asked for since. Each is a condition of success.
    pub wishes: Vec<String>,
    /// The type of task, in place of the guess.
    pub task_type: Option<String>,
    /// The commands that prove it done, in place of the project's tests.
    pub checks: Option<Vec<String>>,
    /// The globs to protect, in place of the project's tests.
    pub protected_paths: Option<Vec<String>>,
    /// The paths that it is about, beside those that it names.
    pub changed_paths: Vec<String>,
    survey: Survey,
    suggestion: Suggestion,
    is_trial: bool,
    has_chosen: bool,
}

/// Another way to go about a task, where quality or safety is at stake.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alternative {
    /// Only work out what would change, and change no file.
    Trial,
    /// What the model suggests.
    Suggested(String),
}

impl Draft {
    /// A draft from the words of `task` and the files of `project`.
    pub fn new(task: &str, project: &Workspace) -> Self {
        Self {
            task: task.trim().to_owned(),
            wishes: Vec::new(),
            task_type: None,
            checks: None,
            protected_paths: None,
            changed_paths: Vec::new(),
            survey: Survey::new(task, project),
            suggestion: Suggestion::default(),
            is_trial: false,
            has_chosen: false,
        }
    }

    /// Its contract.
    pub fn contract(&self) -> Contract {
        let Self { survey, suggestion, .. } = self;
        let given = self.task_type.as_deref().map(|it| plain(it).replace(' ', "_"));
        let kind = given.as_deref().or(self.suggested_type()).unwrap_or(survey.task_type);
        let mut contract = Contract::new(if self.is_trial { "research" } else { kind });
        let only_reads = matches!(contract.task_type.as_str(), "review" | "research");

        // A task may describe a fault, which by itself would read as the wanted outcome.
        let resolved = format!("This is resolved: {}", self.task);
        let more = self.wishes.iter().chain(&suggestion.success_conditions);
        let more = more.filter(|it| it.trim() != self.task);
        contract.success_conditions = distinct([&resolved].into_iter().chain(more));
        contract.risk = distinct(survey.risks.iter().chain(&suggestion.risk));
        contract.forbidden = distinct(&suggestion.forbidden);
        contract.changed_paths = distinct(survey.paths.iter().chain(&self.changed_paths));
        contract.protected_paths = match &self.protected_paths {
            Some(globs) if !self.is_trial => distinct(globs),
            _ if only_reads => vec!["*".to_owned()],
            _ => {
                contract.preserved_paths.clone_from(&survey.preserved);
                survey.protected.clone()
            }
        };
        let named = |command: String| CommandCheck::new(&command, &command);
        contract.verification.commands = match &self.checks {
            Some(commands) if !self.is_trial => distinct(commands).into_iter().map(named).collect(),
            _ if only_reads => Vec::new(),
            _ => {
                let own = &survey.checks;
                let is_new = |command: &String| own.iter().all(|check| check.command != *command);
                let more = distinct(&suggestion.more_checks).into_iter().filter(is_new);
                own.iter().cloned().chain(more.map(named)).collect()
            }
        };
        if self.is_trial {
            contract.success_conditions = vec![self.request()];
        }
        contract.evidence.required = vec!["what was done, and what shows that it is right".into()];
        contract
    }

    /// What the agent is asked to do. The contract's first condition of success stands for it.
    pub fn request(&self) -> String {
        let trial = "Say what would have to change, and change nothing, for";
        if self.is_trial { format!("{trial}: {}", self.task) } else { self.task.clone() }
    }

    /// Chooses among `playbooks`. If none fits, one is drafted for this run alone.
    ///
    /// # Errors
    ///
    /// As for [`Playbooks::select`].
    pub fn select(&self, playbooks: &Playbooks) -> Result<Selection> {
        let selection = playbooks.select(&self.contract())?;
        if !selection.playbooks.is_empty() {
            return Ok(selection);
        }
        let mut steps = distinct(&self.suggestion.steps);
        if steps.is_empty() {
            steps = PLAIN_STEPS.map(str::to_owned).into();
        }
        let lines = (1..).zip(steps).map(|(number, step)| format!("{number}. {step}"));
        let draft = Playbook::new("this-run", lines.collect::<Vec<_>>().join("\n") + "\n");
        playbooks.clone().with_draft(draft).select(&self.contract())
    }

    /// The commands that the project's files call for.
    pub fn project(&self) -> &ProjectCommands {
        &self.survey.project
    }

    /// What will be done, if a model has [said](Self::refine).
    pub fn scope(&self) -> Option<&str> {
        self.said(&self.suggestion.scope)
    }

    /// The first step, if a model has [said](Self::refine).
    pub fn first_step(&self) -> Option<&str> {
        self.said(&self.suggestion.first_step)
    }

    /// The one alternative that is worth offering, if any is.
    pub fn alternative(&self) -> Option<Alternative> {
        let contract = self.contract();
        let is_risky = !contract.risk.is_empty() && contract.protected_paths != ["*"];
        let suggested =
            self.said(&self.suggestion.alternative).map(|it| Alternative::Suggested(it.into()));
        suggested.or(is_risky.then_some(Alternative::Trial)).filter(|_| !self.has_chosen)
    }

    /// Takes the [alternative](Self::alternative). No other is offered.
    pub fn take_alternative(&mut self) {
        match self.alternative() {
            Some(Alternative::Trial) => self.is_trial = true,
            Some(Alternative::Suggested(wish)) => self.wishes.push(wish),
            None => {}
        }
        self.has_chosen = true;
    }

    fn suggested_type(&self) -> Option<&'static str> {
        TYPES.into_iter().find(|it| plain(it) == plain(&self.suggestion.task_type))
    }

    fn said<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(text.trim()).filter(|text| !text.is_empty() && !self.is_trial)
    }
}

/// `texts` trimmed, without blanks or repeats.
fn distinct<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::from([""]);
    let trimmed = texts.into_iter().map(|text| text.trim());
    trimmed.filter(|text| seen.insert(text)).map(str::to_owned).collect()
}
