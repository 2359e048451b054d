//! One prompt's overrides under one tag, and how they are read.

use std::fmt;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use wink_internal::text::without_bom;

use super::format::{Document, VERSION};
use super::{OverrideError, Result};
use crate::Prompt;
use crate::names::check_key;

/// The tag that applies when none is named. It is the only one that need not exist.
pub const DEFAULT_TAG: &str = "latest";

/// A prompt and a tag. It displays as `ns/key/tag`, and each part is safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display("{}/{}/{}", self.ns, self.key, self.tag)]
pub struct OverrideId {
    ns: String,
    key: String,
    tag: String,
}

impl OverrideId {
    /// Names the overrides of `prompt` under `tag`.
    ///
    /// # Errors
    ///
    /// Fails unless `tag` has the form of a key.
    pub fn new<O>(prompt: &Prompt<O>, tag: &str) -> Result<Self> {
        let ns = prompt.ns().to_owned();
        let key = prompt.key().to_owned();
        let tag = tag.trim();
        check_key("tag", tag).map_err(|error| OverrideError::new(format!("{ns}/{key}"), error))?;
        Ok(Self { ns, key, tag: tag.to_owned() })
    }

    /// The id for the prompt whose `name` is `ns/key`.
    pub(super) fn of_name(name: &str, tag: &str) -> Option<Self> {
        let (ns, key) = name.rsplit_once('/')?;
        Some(Self { ns: ns.to_owned(), key: key.to_owned(), tag: tag.to_owned() })
    }

    /// The prompt's namespace.
    pub fn ns(&self) -> &str {
        &self.ns
    }

    /// The prompt's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The tag.
    pub fn tag(&self) -> &str {
        &self.tag
    }
}

/// The entries of one override file, whether current or stale.
#[derive(Clone, Debug, PartialEq)]
pub struct Overrides {
    origin: String,
    pub(super) document: Document,
}

impl Overrides {
    /// No entries. `origin`, such as a path, is what messages call them.
    pub fn new(id: &OverrideId, origin: impl Into<String>) -> Self {
        let OverrideId { ns, key: prompt_key, tag } = id.clone();
        let document = Document { version: VERSION, ns, prompt_key, tag, ..Document::default() };
        Self { origin: origin.into(), document }
    }

    /// Reads the text of an override file, of version 1 or 2.
    ///
    /// # Errors
    ///
    /// Fails if it is malformed, or its header does not match `id`.
    pub fn parse(id: &OverrideId, origin: impl Into<String>, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Versioned {
            version: u64,
        }
        let mut overrides = Self::new(id, origin);
        // Another version may have another shape, so this comes first.
        let Versioned { version } = overrides.read(text)?;
        if !(1..=VERSION).contains(&version) {
            let problem = format!("wink reads versions 1 and 2, not {version}: upgrade wink");
            return Err(overrides.error("version", problem));
        }
        overrides.document = overrides.read(text)?;
        let Document { ns, prompt_key, tag, .. } = &overrides.document;
        let header =
            [("ns", ns, &id.ns), ("prompt_key", prompt_key, &id.key), ("tag", tag, &id.tag)];
        if let Some((field, found, wanted)) = header.iter().find(|(_, a, b)| a != b) {
            let problem = format!("it is {found:?}: change it to {wanted:?}, or move the file");
            return Err(overrides.error(field, problem));
        }
        Ok(overrides)
    }

    /// The text of a version 2 file, with every entry and unknown field that was read.
    pub fn to_json(&self) -> String {
        self.document.to_json()
    }

    /// Replaces its entries with those of `other`, which may have another tag, or else with none.
    pub fn replace_entries(&mut self, other: Option<&Self>) {
        let Document { sections, tools, .. } =
            other.map(|it| it.document.clone()).unwrap_or_default();
        (self.document.sections, self.document.tools) = (sections, tools);
    }

    /// Where they are kept.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The body that is set for the section at `path`, whether or not the entry is stale.
    pub fn body(&self, path: &str) -> Option<&str> {
        self.document.sections.get(path)?.body.as_deref()
    }

    /// How many sections, tools and task examples have an entry.
    pub fn len(&self) -> usize {
        let Document { sections, tools, task_example_overrides, .. } = &self.document;
        sections.len() + tools.len() + task_example_overrides.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether they are written for `prompt`.
    pub fn is_for<O>(&self, prompt: &Prompt<O>) -> bool {
        self.document.ns == prompt.ns() && self.document.prompt_key == prompt.key()
    }

    pub(super) fn check_owner<O>(&self, prompt: &Prompt<O>) -> Result<()> {
        let Document { ns, prompt_key, .. } = &self.document;
        if self.is_for(prompt) {
            return Ok(());
        }
        let problem = format!("it is for {ns}/{prompt_key}, not {}/{}", prompt.ns(), prompt.key());
        Err(OverrideError::new(&self.origin, problem))
    }

    pub(super) fn error(
        &self,
        place: impl fmt::Display,
        problem: impl fmt::Display,
    ) -> OverrideError {
        OverrideError::new(&self.origin, format!("{place}: {problem}"))
    }

    fn read<T: DeserializeOwned>(&self, text: &str) -> Result<T> {
        let mut json = serde_json::Deserializer::from_str(without_bom(text));
        let mut track = serde_path_to_error::Track::new();
        let read = T::deserialize(serde_path_to_error::Deserializer::new(&mut json, &mut track));
        read.and_then(|value| json.end().map(|()| value)).map_err(|cause| {
            let path = track.path();
            if cause.is_data() && path.iter().len() > 0 {
                return self.error(path, cause);
            }
            let remedy = "correct it, or delete the file and seed it again";
            OverrideError::new(&self.origin, format!("bad JSON: {cause}: {remedy}"))
        })
    }
}
