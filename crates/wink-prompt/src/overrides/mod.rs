//! Rewording a prompt without changing its source.
//!
//! [`Overrides`] hold new text for one prompt under one tag. Each entry carries the hash of the
//! text that it replaces. Once the author changes that text the entry is [`Stale`]: it is reported,
//! and not applied.
//!
//! ```
//! use wink_prompt::overrides::{MemoryOverrides, OverrideId, OverrideStore};
//! use wink_prompt::{Prompt, Section};
//!
//! let tone = Section::new("tone", "Tone", "Be polite.");
//! let prompt = Prompt::builder("desk", "reply").section(tone).build()?;
//! let (store, id) = (MemoryOverrides::new(), OverrideId::new(&prompt, "terse")?);
//! store.update(&id, &mut |overrides| overrides.set_body(&prompt, "tone", "Be brief."))?;
//!
//! let terse = prompt.with_overrides(&store.resolve(&id)?)?.into_prompt();
//! assert_eq!(terse.render(())?.text(), "## 1. Tone (tone)\n\nBe brief.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod edit;
mod file;
mod folder;
mod format;
mod report;
mod sections;
mod store;
mod tools;

use std::sync::Arc;

pub use self::file::{DEFAULT_TAG, OverrideId, Overrides};
pub use self::folder::FolderOverrides;
use self::report::Report;
pub use self::report::{Change, Overridden, OverrideError, Stale, Target};
pub use self::store::{Edit, MemoryOverrides, OverrideStore};
use crate::Prompt;
use crate::tree::Tree;

/// The position of each section or tool, by its name.
type Index = std::collections::HashMap<String, usize>;

type Result<T, E = OverrideError> = std::result::Result<T, E>;

impl<O> Prompt<O> {
    /// The path and the template of each section that takes overrides, in the prompt's order.
    pub fn overridable_sections(&self) -> Vec<(String, &str)> {
        let index = sections::index(&self.tree);
        let sections = self.tree.nodes.iter().filter(|node| node.chapter.is_none());
        let named = sections.map(|node| (node.keys.join("/"), node.body.source.as_str()));
        named.filter(|(path, _)| sections::find(&self.tree, &index, path).is_ok()).collect()
    }

    /// Makes a copy with the current entries of `overrides` applied. Hashes are those of the
    /// author's text, so start from the prompt as it was built, not from such a copy.
    ///
    /// # Errors
    ///
    /// Fails if the overrides are another prompt's, or a current entry has a bad placeholder.
    pub fn with_overrides(&self, overrides: &Overrides) -> Result<Overridden<O>> {
        overrides.check_owner(self)?;
        let mut tree = Tree::clone(&self.tree);
        let mut report = Report::default();
        sections::apply(overrides, &mut tree, &mut report)?;
        tools::apply(overrides, &mut tree, &mut report);
        for example in &overrides.document.task_example_overrides {
            let reason = "wink has no task examples: put it in a section's body, and delete it";
            report.stale(&Target::TaskExample(example.path.join("/")), reason);
        }
        for field in overrides.document.rest.keys() {
            report.misspelt(&Target::Field(field.clone()), [field], &["sections", "tools"]);
        }
        let prompt = Self { tree: Arc::new(tree), output: self.output.clone() };
        Ok(Overridden { prompt, origin: overrides.origin().to_owned(), report })
    }
}
