//! An agent file's sections and chapters, with the tools and policies that they carry.

use wink_prompt::{Chapter, PromptBuilder, Section};
use wink_tools::policies::Approval;
use wink_tools::{project_instructions, workspace_digest};

use crate::catalogue::Catalogue;
use crate::document::Document;
use crate::names::check_known;
use crate::source::Source;
use crate::tables::policies::{Policies, check_cycles};
use crate::tables::verify;
use crate::values::{Maybe, Name, Spanned};
use crate::{Result, document, gates};

/// Adds all that `document` says about sections and guardrails to `builder`.
pub(crate) fn apply(
    mut builder: PromptBuilder,
    document: &Document,
    source: &Source,
    catalogue: &Catalogue<'_>,
) -> Result<PromptBuilder> {
    let policies = vec![&document.policies];
    let mut outline = Outline { document, source, catalogue, tools: Vec::new(), policies };
    for entry in &document.sections {
        builder = builder.section(outline.section(entry)?);
    }
    // `top_level` lists these in the same order.
    if document.instructions().is_some() {
        builder = builder.section(project_instructions());
    }
    if document.digest().is_some() {
        builder = builder.section(workspace_digest());
    }
    if let Some(skills) = document.skills(source)? {
        outline.tools.extend(skills.tool_name().map(str::to_owned));
        builder = builder.section(skills.into_section());
    }
    let shell = document.shell(source)?;
    let playbooks = document.playbooks.as_ref();
    builder = verify::apply(builder, document.verify.as_ref(), playbooks, shell, source)?;
    for entry in &document.chapters {
        builder = builder.chapter(outline.chapter(entry)?);
    }
    let Outline { tools, policies, .. } = outline;
    builder = document.policies.apply(builder, &tools, source)?;
    let guarded = document.tools.iter().filter(|(_, table)| table.approval);
    for name in guarded.map(|(name, _)| name.get_ref()).filter(|name| tools.contains(name)) {
        builder = builder.policy(Approval::always([name]));
    }
    let references = policies.iter().flat_map(|table| table.references());
    check_known(references.chain(document.task.references()), &tools, "in this agent", source)?;
    check_cycles(&policies, source)?;
    if catalogue.changes_files() {
        gates::check(document, source)?;
    }
    builder = builder.chapter_policy(document.chapter_policy);
    builder = document.feedback.apply(builder, document.limits.deadline_seconds);
    document.completion.apply(builder, &tools, source)
}

/// What each top-level section comes from: its entry, or else the key that asks for a stock one.
pub(crate) fn top_level(
    document: &Document,
) -> impl Iterator<Item = Result<&document::Section, std::ops::Range<usize>>> {
    let stock = document
        .instructions()
        .into_iter()
        .chain(document.digest())
        .chain(document.skills.iter().map(Spanned::span));
    let stock = stock.chain(document.verify.iter().map(|table| table.contract.span()));
    let stock = stock.chain(document.playbooks.iter().map(Spanned::span));
    let in_chapters = document.chapters.iter().flat_map(|chapter| &chapter.sections);
    document.sections.iter().map(Ok).chain(stock.map(Err)).chain(in_chapters.map(Ok))
}

struct Outline<'a> {
    document: &'a Document,
    source: &'a Source,
    catalogue: &'a Catalogue<'a>,
    /// The tools so far, in section order.
    tools: Vec<String>,
    policies: Vec<&'a Policies>,
}

impl<'a> Outline<'a> {
    fn section(&mut self, entry: &'a document::Section) -> Result<Section> {
        let mut section = Section::new(entry.key.get_ref(), &entry.title, self.template(entry)?)
            .enabled(entry.enabled != Some(false))
            .accepts_overrides(entry.accepts_overrides != Some(false))
            .locked(entry.locked);
        if let Some(name) = &entry.enabled_if {
            section = section.enabled_if_set(self.param(name)?);
        }
        section =
            section.maybe(entry.summary.as_ref(), |it, summary| it.summary(summary.get_ref()));
        section = section.maybe(entry.visibility.as_ref(), |it, visibility| {
            it.visibility(*visibility.get_ref())
        });
        let first_tool = self.tools.len();
        for set in self.catalogue.find_all(&entry.tools)? {
            self.tools.extend(set.iter().map(|tool| tool.spec().name().to_owned()));
            section = section.tools(set);
        }
        for child in &entry.children {
            section = section.child(self.section(child)?);
        }
        for added in self.catalogue.sections(&entry.tools)? {
            self.tools.extend(added.tool_names().map(str::to_owned));
            section = section.child(added);
        }
        self.policies.push(&entry.policies);
        entry.policies.apply(section, &self.tools[first_tool..], self.source)
    }

    fn chapter(&mut self, entry: &'a document::Chapter) -> Result<Chapter> {
        let mut chapter = Chapter::new(entry.key.get_ref(), &entry.title, &entry.description)
            .enabled(entry.enabled != Some(false));
        if let Some(name) = &entry.enabled_if {
            chapter = chapter.enabled_if_set(self.param(name)?);
        }
        for section in &entry.sections {
            chapter = chapter.section(self.section(section)?);
        }
        Ok(chapter)
    }

    fn template(&self, entry: &document::Section) -> Result<String> {
        match (&entry.template, &entry.template_file) {
            (Some(template), None) => Ok(template.get_ref().clone()),
            (None, Some(path)) => {
                let text = self.source.read_named(path.get_ref(), path.span())?.text;
                let message =
                    "this file is empty: write the section's text in it, or set `template = \"\"`";
                if text.trim().is_empty() {
                    Err(self.source.error(path.span(), message))
                } else {
                    Ok(text)
                }
            }
            (None, None) => Ok(String::new()),
            (Some(_), Some(path)) => {
                let message = "a section has `template` or `template_file`, not both: remove one";
                Err(self.source.error(path.span(), message))
            }
        }
    }

    /// The param that an `enabled_if` names.
    fn param(&self, name: &Name) -> Result<String> {
        let text = name.get_ref();
        if self.document.params.contains_key(name) {
            return Ok(text.clone());
        }
        let message =
            format!("`{text}` is not the name of a param: declare it as `[params.{text}]`");
        Err(self.source.error(name.span(), message))
    }
}
