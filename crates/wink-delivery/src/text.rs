//! What people read on the forge.
//!
//! Whatever a model, a file or an issue may have written passes through [`Deliverer::safe`]: it loses
//! its secrets, is shortened, and only then is made inert. The limits keep each text within the
//! 65,536 characters that GitHub accepts.

use serde_json::Value;
use wink_forge::text::{code, code_block, inert};
use wink_internal::redact::shapes;
use wink_internal::text::counted;
use wink_runtime::{RunKind, StoredRun, Summary};
use wink_verify::{Proof, Verification};

use crate::verified::Verified;
use crate::{Deliverer, Target};

pub(crate) const MAX_PROSE_CHARS: usize = 6000;
pub(crate) const MAX_LINE_CHARS: usize = 160;
const MAX_CHECKS: usize = 30;

impl Deliverer {
    /// `text` without the token, or anything else that looks like a secret.
    pub(crate) fn redact(&self, text: &str) -> String {
        shapes::redact(&self.token.redact(text.to_owned()))
    }

    /// At most `max_chars` of `text`, as `quote` writes it.
    pub(crate) fn safe(&self, text: &str, max_chars: usize, quote: fn(&str) -> String) -> String {
        let text = self.redact(text);
        let mut chars = text.trim().chars();
        let mut start: String = chars.by_ref().take(max_chars).collect();
        start.extend(chars.next().map(|_| '…'));
        quote(&start)
    }

    /// `text` as inert prose on one line.
    pub(crate) fn line(&self, text: &str) -> String {
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        // Backticks at the start would be taken for a block of code, which has several lines.
        self.safe(words.join(" ").trim_start_matches(['`', ' ']), MAX_LINE_CHARS, inert)
    }

    /// The title is often an issue's, which anybody may have written.
    pub(crate) fn title(&self, target: &Target) -> String {
        let title = Some(self.line(target.title())).filter(|title| !title.is_empty());
        title.unwrap_or_else(|| "Apply the changes of an agent".to_owned())
    }

    /// What the model said at the end of the run's latest turn.
    pub(crate) fn answer(&self, run: &StoredRun) -> String {
        let Some(output) = run.summary().output.as_ref().filter(|it| !it.is_null()) else {
            return String::new();
        };
        let stages = output.as_object().filter(|_| run.summary().kind == RunKind::Flow);
        let stages = stages.and_then(|all| {
            // Stages that were skipped, and approvals, have nothing to say.
            let said = all.iter().filter(|(_, it)| !it.is_null() && !it.is_boolean());
            let parts = said.map(|(name, it)| Some(format!("**{name}**\n\n{}", it.as_str()?)));
            Some(paragraphs(parts.collect::<Option<Vec<_>>>()?))
        });
        match output
            .as_str()
            .or(output.get("summary").and_then(Value::as_str))
            .or(stages.as_deref())
        {
            Some(text) => self.safe(text, MAX_PROSE_CHARS, inert),
            None => self.safe(&format!("{output:#}"), MAX_PROSE_CHARS, |it| code_block("json", it)),
        }
    }

    /// The checks, the proof and the cost.
    pub(crate) fn report(&self, run: &StoredRun, verified: &Verified) -> String {
        let proof = match &verified.proof {
            Some(it) => self.safe(&it.to_string(), MAX_PROSE_CHARS, |it| code_block("text", it)),
            None => format!("Result: {}.", verdict(None)),
        };
        paragraphs([
            format!("### Checks\n\n{}", self.checks(&verified.verification)),
            format!("### Proof\n\n{proof}"),
            format!("### Cost\n\n{}", self.cost(run)),
        ])
    }

    fn checks(&self, verification: &Verification) -> String {
        let checks = &verification.checks;
        let listed = checks.iter().take(MAX_CHECKS).map(|check| {
            let name =
                self.safe(check.command.as_ref().unwrap_or(&check.name), MAX_LINE_CHARS, code);
            format!("- {name}: {}{}", check.status, if check.required { "" } else { " (optional)" })
        });
        let more = (checks.len() > MAX_CHECKS)
            .then(|| format!("- and {} more", checks.len() - MAX_CHECKS));
        let result = self.line(&verification.report.result_line);
        let list = listed.chain(more).collect::<Vec<_>>().join("\n");
        format!("Result: {result}; {}.\n\n{list}", verification.before_line())
    }

    /// Which run it was, and what that has cost in all its turns.
    pub(crate) fn cost(&self, run: &StoredRun) -> String {
        let Summary { id, model, steps, child_steps, usage, cost_usd, .. } = run.summary();
        let name = code(id.as_str());
        let name = match &self.run_url {
            Some(url) => format!("[{name}](<{}>)", url.replace("{run}", id.as_str())),
            None => name,
        };
        let steps = steps.saturating_add(*child_steps);
        let price =
            cost_usd.map_or("its cost is unknown".to_owned(), |usd| format!("cost {usd:.4} USD"));
        format!(
            "Run {name} on {} took {} and {} tokens, and {price}.",
            self.safe(model, MAX_LINE_CHARS, code),
            counted(steps, "step"),
            usage.total(),
        )
    }
}

/// Whether a change is proven, and why, in one line.
pub(crate) fn verdict(proof: Option<&Proof>) -> &'static str {
    proof.map_or("not proven: no proof was made of these changes", Proof::verdict)
}

/// Joins those of `parts` that are not empty.
pub(crate) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
