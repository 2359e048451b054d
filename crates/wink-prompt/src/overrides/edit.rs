//! Writing entries. An edit leaves every other entry as it is, stale or not.

use std::mem::take;

use super::format::{SectionEntry, ToolEntry};
use super::{Overrides, Result, Target, sections, tools};
use crate::Prompt;

/// Sections are named by their keys, joined with `/`. Setting a part of a stale entry starts the
/// entry afresh, so that text which nobody has reviewed does not come back to life.
impl Overrides {
    /// Adds the author's text for each section and tool that takes overrides and has no entry.
    /// This does not change how the prompt renders.
    ///
    /// # Errors
    ///
    /// Fails if these are another prompt's overrides.
    pub fn seed<O>(&mut self, prompt: &Prompt<O>) -> Result<()> {
        self.check_owner(prompt)?;
        let tree = &prompt.tree;
        let index = sections::index(&prompt.tree);
        for path in index.keys() {
            if let Ok(at) = sections::find(tree, &index, path) {
                let entry = self.document.sections.entry(path.clone());
                entry.or_insert_with(|| sections::current(&tree.nodes[at]));
            }
        }
        for guarded in tree.tools.iter().filter(|guarded| guarded.accepts_overrides()) {
            let entry = self.document.tools.entry(guarded.tool().spec().name().to_owned());
            entry.or_insert_with(|| tools::current(guarded.tool()));
        }
        Ok(())
    }

    /// Sets the body of the section at `path`, whose keys are joined by `/` or `.`.
    ///
    /// # Errors
    ///
    /// Fails if `prompt` has no such section that takes overrides, or on a bad placeholder.
    pub fn set_body<O>(&mut self, prompt: &Prompt<O>, path: &str, template: &str) -> Result<()> {
        let (_, entry) = self.section_entry(prompt, path, "body", template)?;
        entry.body = Some(template.to_owned());
        Ok(())
    }

    /// Sets the summary of the section at `path`.
    ///
    /// # Errors
    ///
    /// As for [`set_body`](Self::set_body).
    pub fn set_summary<O>(&mut self, prompt: &Prompt<O>, path: &str, template: &str) -> Result<()> {
        let (at, entry) = self.section_entry(prompt, path, "summary", template)?;
        entry.expected_summary_hash = Some(sections::summary_hash(&prompt.tree.nodes[at]));
        entry.summary = Some(template.to_owned());
        Ok(())
    }

    /// Sets the description of the tool `name`.
    ///
    /// # Errors
    ///
    /// Fails if `prompt` has no such tool that takes overrides.
    pub fn set_description<O>(
        &mut self,
        prompt: &Prompt<O>,
        name: &str,
        description: &str,
    ) -> Result<()> {
        self.check_owner(prompt)?;
        let at = tools::find(&prompt.tree, &tools::index(&prompt.tree), name)
            .map_err(|reason| self.error(Target::Tool(name.to_owned()), reason))?;
        let current = tools::current(prompt.tools()[at].tool());
        let fresh = ToolEntry { example_overrides: Vec::new(), ..current };
        let entry = self.document.tools.entry(name.to_owned()).or_insert_with(|| fresh.clone());
        if entry.expected_contract_hash != fresh.expected_contract_hash {
            *entry = ToolEntry { rest: take(&mut entry.rest), ..fresh };
        }
        entry.description = Some(description.to_owned());
        Ok(())
    }

    /// Removes the entry for `target`, if there is one.
    pub fn remove(&mut self, target: &Target) {
        let document = &mut self.document;
        match target {
            Target::Section(path) => _ = document.sections.remove(path),
            Target::Tool(name) => _ = document.tools.remove(name),
            Target::TaskExample(path) => {
                document.task_example_overrides.retain(|entry| entry.path.join("/") != *path);
            }
            Target::Field(name) => _ = document.rest.remove(name),
        }
    }

    /// The index and the current entry of the section at `path`, if `template` suits its `field`.
    fn section_entry<O>(
        &mut self,
        prompt: &Prompt<O>,
        path: &str,
        field: &'static str,
        template: &str,
    ) -> Result<(usize, &mut SectionEntry)> {
        self.check_owner(prompt)?;
        let tree = &prompt.tree;
        // As the prompt prints it, with dots.
        let printed = tree.nodes.iter().find(|node| node.path == path && node.chapter.is_none());
        let path = &printed.map_or_else(|| path.to_owned(), |node| node.keys.join("/"));
        let at = sections::find(tree, &sections::index(tree), path)
            .map_err(|reason| self.error(Target::Section(path.to_owned()), reason))?;
        sections::template(self, tree, at, field, template)?;
        let current = sections::current(&tree.nodes[at]);
        let fresh = SectionEntry { summary: None, expected_summary_hash: None, ..current };
        let entry = self.document.sections.entry(path.to_owned()).or_insert_with(|| fresh.clone());
        if entry.expected_hash != fresh.expected_hash {
            *entry = SectionEntry { rest: take(&mut entry.rest), ..fresh };
        }
        Ok((at, entry))
    }
}
