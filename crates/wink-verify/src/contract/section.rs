//! A contract in words for the model.

use serde_json::json;
use wink_core::Digest;
use wink_internal::redact::shapes;
use wink_prompt::{Section, Toolset};

use super::{CheckList, Contract};
use crate::words::{bullets, headed, literal};

impl Contract {
    /// The locked section `contract`, which states it and records it in each run. Only
    /// [`enforce`](Self::enforce) holds a run to it.
    pub fn section(&self) -> Section {
        let quoted = |names: &[String]| bullets(names.iter().map(|name| format!("`{name}`")));
        let terms = headed([
            ("Risks:", bullets(&self.risk)),
            ("It is done when:", bullets(&self.success_conditions)),
            ("Forbidden:", bullets(&self.forbidden)),
            ("These tools may not be called:", quoted(&self.forbidden_tools)),
            ("These paths cannot be read or changed:", quoted(&self.forbidden_paths)),
            ("These paths can be read, but not changed:", quoted(&self.protected_paths)),
            (
                "Here you can add files, but not change those that exist:",
                quoted(&self.preserved_paths),
            ),
            ("When you answer, these checks run on your files:", self.verification.listed()),
            (
                "Your answer shows:",
                bullets(self.evidence.required.iter().chain(&self.evidence.report)),
            ),
        ]);
        // With this in the text, a run notices any change to its contract when it resumes.
        let digest = Digest::of_json(json!(self));
        let text =
            format!("Contract {digest:.8}, for a task of type `{}`.\n\n{terms}", self.task_type);
        let recorded = self.without_secrets();
        Section::new("contract", "Contract", literal(&shapes::redact(&text)))
            .tools(Toolset::new().seed(move || Ok(recorded.clone())))
            .locked(true)
    }

    pub(crate) fn without_secrets(&self) -> Self {
        let hidden = serde_json::from_value(shapes::redact_json(json!(self)));
        hidden.unwrap_or_else(|_| Self::new(&self.task_type))
    }
}

impl CheckList {
    pub(crate) fn listed(&self) -> String {
        let optional = |required| if required { "" } else { " (optional)" };
        let commands = self.commands.iter().map(|check| {
            let folder = check.cwd.iter().filter(|cwd| *cwd != ".").map(|cwd| format!(" in {cwd}"));
            let name = &check.name;
            let folder = folder.collect::<String>();
            format!("{name}{}: `{}`{folder}", optional(check.required), check.command)
        });
        let manual = self.manual_checks.iter();
        let manual = manual
            .map(|check| format!("{}{}: {}", check.name, optional(check.required), check.what()));
        bullets(commands.chain(manual))
    }
}

impl super::ManualCheck {
    /// Its method, target and text, in a phrase.
    pub(crate) fn what(&self) -> String {
        let method = self.method.as_deref().unwrap_or("human-review");
        let target = self.target.iter().map(|target| format!(" of `{target}`"));
        let text = self.contains.iter().map(|text| format!(", for {text:?}"));
        [method.to_owned()].into_iter().chain(target).chain(text).collect()
    }
}
