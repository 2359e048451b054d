//! Noting what a cast asks and infers while it is set up, for its contract to carry.

use wink_agents::RunId;
use wink_agents::verify::{Answer, Draft, Selection};

use super::proposal::Response;

const APPROVAL: &str = "Is the draft approved?";

pub(super) struct Answers {
    person: String,
    so_far: Vec<Answer>,
}

impl Answers {
    pub(super) fn new() -> Self {
        let user = crate::asking::user();
        Self { person: user.unwrap_or_else(|| "the user".to_owned()), so_far: Vec::new() }
    }

    pub(super) fn language(&mut self, name: &str, is_given: bool, is_configured: bool) {
        let source = if is_configured { ".wink/config.json" } else { "wink's default" };
        self.add("Which language is used?", name, (!is_given).then_some(source));
    }

    pub(super) fn started_anew(&mut self, unfinished: &RunId, was_asked: bool) {
        let question = format!("Should the unfinished cast {unfinished} be resumed instead?");
        self.add(&question, "no", (!was_asked).then_some("the new task, as nobody was asked"));
    }

    pub(super) fn approved_by_flag(&mut self, alternative: Option<String>) {
        self.alternative(alternative, "no", Some("--yes, which approves the draft as it is"));
        self.add(APPROVAL, "yes, in advance with --yes", None);
    }

    /// Notes the `response` to a draft that offered `alternative`.
    pub(super) fn responded(&mut self, response: &Response, alternative: Option<String>) {
        match response {
            Response::Approve => {
                self.alternative(alternative, "no", None);
                self.add(APPROVAL, "yes", None);
            }
            Response::Alternative => self.alternative(alternative, "yes", None),
            Response::Adjust(wish) if !wish.is_empty() => {
                self.add("What should change in the draft?", wish, None);
            }
            Response::Adjust(_) | Response::Cancel => {}
        }
    }

    /// All of them, with the terms that were approved. The user has named the playbooks in `wanted`.
    pub(super) fn with_terms(
        mut self,
        draft: &Draft,
        selection: &Selection,
        wanted: &[String],
        setup: &[String],
    ) -> Vec<Answer> {
        self.so_far.extend(draft.answers(&self.person));
        if !wanted.is_empty() {
            self.add("Which playbooks are added?", &wanted.join(", "), None);
        }
        let names = selection.playbooks.iter().map(|playbook| playbook.name.clone());
        let chosen: Vec<_> = names.filter(|name| !wanted.contains(name)).collect();
        if !chosen.is_empty() {
            self.add(
                "Which playbooks fit?",
                &chosen.join(", "),
                Some("the rules and the contract"),
            );
        }
        if !setup.is_empty() {
            self.add(
                "What installs the dependencies?",
                &setup.join("; "),
                Some("the project's files"),
            );
        }
        self.so_far
    }

    fn alternative(&mut self, offered: Option<String>, answer: &str, inferred_from: Option<&str>) {
        if let Some(text) = offered {
            self.add(&format!("Is this alternative taken? {text}"), answer, inferred_from);
        }
    }

    fn add(&mut self, question: &str, answer: &str, inferred_from: Option<&str>) {
        self.so_far.push(match inferred_from {
            Some(source) => Answer::inferred(question, answer, source),
            None => Answer::given(question, answer, &self.person),
        });
    }
}
