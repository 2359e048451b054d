//! Something that is put forward for memory, and what it must be like.

use wink_internal::redact::shapes;

use super::entry::DEFAULT_KIND;

const MAX_TEXT_CHARS: usize = 2000;
const MAX_KIND_CHARS: usize = 32;

/// What [`Memory::add_candidate`](crate::Memory::add_candidate) makes a candidate of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryProposal {
    /// What later runs would be told.
    pub text: String,
    /// A word such as `lesson`, which is the default, `preference` or `mistake`.
    pub kind: Option<String>,
    /// Why it will matter in other tasks.
    pub reusable_because: Option<String>,
    /// What was kept out of the text, such as private details, without repeating them.
    pub left_out: Option<String>,
    /// Handles to what it was learnt from, such as `run:ID`.
    pub evidence: Vec<String>,
}

impl MemoryProposal {
    /// A lesson with `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The same as it is stored, or else its fault and the remedy.
    pub(super) fn checked(&self) -> Result<Self, String> {
        let tidy = |text: &str| text.trim().replace("\r\n", "\n");
        let filled = |text: &Option<String>| text.as_deref().map(tidy).filter(|it| !it.is_empty());
        let kind = filled(&self.kind).map_or(DEFAULT_KIND.to_owned(), |kind| kind.to_lowercase());
        if kind.chars().count() > MAX_KIND_CHARS
            || !kind.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c))
            || shapes::has_secret(&kind)
        {
            return Err("`kind` is one word, such as lesson, preference or mistake".into());
        }
        let proposal = Self {
            text: tidy(&self.text),
            kind: Some(kind),
            reusable_because: filled(&self.reusable_because),
            left_out: filled(&self.left_out),
            evidence: self.evidence.iter().map(|handle| shapes::redact(handle)).collect(),
        };
        if proposal.text.is_empty() {
            return Err("the text is empty: write what to remember".into());
        }
        check("the text", &proposal.text)?;
        proposal.reusable_because.iter().try_for_each(|it| check("`reusable_because`", it))?;
        proposal.left_out.iter().try_for_each(|it| check("`left_out`", it))?;
        Ok(proposal)
    }
}

fn check(name: &str, text: &str) -> Result<(), String> {
    let fault = if text.chars().count() > MAX_TEXT_CHARS {
        &format!("has over {MAX_TEXT_CHARS} characters: shorten it, or split it")
    } else if text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
        "has control characters: write plain text"
    } else if shapes::has_secret(text) {
        "seems to hold a secret: say it without that"
    } else {
        return Ok(());
    };
    Err(format!("{name} {fault}"))
}
