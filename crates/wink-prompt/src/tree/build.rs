//! Checks a prompt's sections, and adds them to a tree.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::sync::Arc;

use super::{GuardedTool, Node, Origin, Result, Tree};
use crate::Visibility;
use crate::builder::Parts;
use crate::names::check_key;
use crate::params::Declared;
use crate::render::disclosure_tools;
use crate::template::{Template, trim};
use crate::tool::write_examples;
use crate::visibility::chapter_path;
use crate::{BuildError, Chapter, ChapterInfo, Policy, Section, SetVisibility, Toolset};

const MAX_DEPTH: usize = 64;

#[derive(Default)]
struct TreeBuilder {
    tree: Tree,
    paths: HashSet<String>,
    /// The path of the section that carries each tool.
    owners: HashMap<String, String>,
    /// The policies that the current section inherits, outermost first.
    policies: Vec<Vec<Arc<dyn Policy>>>,
    /// The tools that the prompt's and its sections' policies name.
    guarded: Vec<String>,
    /// The current section's index and key at each level.
    position: Vec<usize>,
    keys: Vec<String>,
}

pub(crate) fn build(parts: Parts) -> Result<Tree> {
    let Parts { ns, key, mut params, settings, message, sections, chapters } = parts;
    let policies = settings.policies.clone();
    let segments: Vec<_> = ns.split('/').map(trim).collect();
    segments.iter().try_for_each(|segment| check_key("ns", segment))?;
    check_key("key", trim(&key))?;
    let tree = Tree { ns: segments.join("/"), key: trim(&key).into(), settings, ..Tree::default() };
    let mut builder = TreeBuilder { tree, ..TreeBuilder::default() };
    builder.enter(&mut params, policies)?;
    (builder.tree.own_params, builder.tree.views) = (params.names, params.views);
    builder.tree.message = message.map(|source| Template::parse("message", &source)).transpose()?;
    builder.tree.message.iter().try_for_each(|m| builder.tree.check_scope(None, "message", m))?;

    let mut count = builder.add_all(sections, None, 0)?;
    for chapter in chapters {
        count = builder.add_chapter(chapter, count)?;
    }
    builder.tree.check_guarded(&builder.guarded)?;
    let names: Vec<_> = builder.tree.tools.iter().map(|it| it.tool.spec().name()).collect();
    // A flow has none of its own, and is checked against its stages'.
    if !names.is_empty() {
        builder.tree.check_policies(&names)?;
    }
    if builder.tree.nodes.iter().any(|node| node.summary.is_some()) {
        builder.tree.add_disclosure_tools()?;
    }
    builder.tree.settings.take_from(&Toolset::new().reducers(SetVisibility::reducers()));
    Ok(builder.tree)
}

impl Tree {
    pub(crate) fn check_policies(&self, tools: &[&str]) -> Result<()> {
        let fault = self.settings.policies.iter().find_map(|it| it.check_tools(tools).err());
        fault.map_or(Ok(()), |fault| Err(BuildError::new("policies", "tools", fault.to_string())))
    }

    /// Adds the tools that read and open summarised sections, unless they are there. No policy
    /// applies to them, since they only show the author's own words.
    pub(crate) fn add_disclosure_tools(&mut self) -> Result<()> {
        self.tools.retain(|guarded| !guarded.is_built_in());
        for tool in disclosure_tools() {
            let name = tool.spec().name();
            if self.tools.iter().any(|other| other.tool.spec().name() == name) {
                let message =
                    format!("`{name}` is needed for summarised sections: rename your tool");
                return Err(BuildError::new("tools", name, message));
            }
            self.tools.push(GuardedTool::new(&tool, [], Origin::BuiltIn)?);
        }
        Ok(())
    }
}

impl TreeBuilder {
    /// Adds `sections`, numbered from `first`, and gives the number that comes next.
    fn add_all(
        &mut self,
        sections: Vec<Section>,
        parent: Option<usize>,
        first: usize,
    ) -> Result<usize> {
        let next = first + sections.len();
        for (index, mut section) in (first..).zip(sections) {
            self.position.push(index);
            self.keys.push(trim(&section.key).to_lowercase());
            let path = self.keys.join(".");
            let children = take(&mut section.children);
            let at =
                self.add(section, parent, &path).map_err(|e| e.within(&path, &self.position))?;
            self.add_all(children, Some(at), 0)?;
            self.leave(at);
            self.position.pop();
            self.keys.pop();
        }
        Ok(next)
    }

    fn add_chapter(&mut self, chapter: Chapter, first: usize) -> Result<usize> {
        let Chapter { description, mut holder } = chapter;
        let key = trim(&holder.key).to_lowercase();
        let path = chapter_path(&key);
        let sections = take(&mut holder.children);
        let info = ChapterInfo { key, title: trim(&holder.title).to_owned(), description };
        let at = self.add(holder, None, &path).map_err(|error| error.of_chapter(&info.key))?;
        self.tree.nodes[at].chapter = Some(info);
        let next = self.add_all(sections, Some(at), first)?;
        self.leave(at);
        Ok(next)
    }

    fn add(&mut self, mut section: Section, parent: Option<usize>, path: &str) -> Result<usize> {
        let key = trim(&section.key).to_lowercase();
        check_key("key", &key)?;
        if self.position.len() > MAX_DEPTH {
            let message = format!("sections nest more than {MAX_DEPTH} deep: flatten the tree");
            return Err(BuildError::new("key", &key, message));
        }
        if !self.paths.insert(path.to_owned()) {
            let kind = if self.keys.is_empty() { "chapter" } else { "section" };
            let message = format!("another {kind} has this path: give one of them another key");
            return Err(BuildError::new("key", &key, message));
        }
        let mut choices = section.choices;
        choices.locked |= parent.is_some_and(|at| self.tree.nodes[at].choices.locked);
        let may_summarise = choices.visibility == Visibility::Summary || choices.chooser.is_some();
        if may_summarise && section.summary.is_none() {
            let message = "it can be summarised but has no summary: give it one".to_owned();
            return Err(BuildError::new("visibility", &key, message));
        }
        self.enter(&mut section.params, section.policies)?;
        self.tree.settings.resources =
            take(&mut self.tree.settings.resources).and(&section.resources);

        let first_tool = self.tree.tools.len();
        let [mut guidance, mut brief_guidance, mut examples] = [const { String::new() }; 3];
        for toolset in &section.toolsets {
            guidance.extend(toolset.guidance.iter().flat_map(|text| ["\n\n", trim(text)]));
            let brief = toolset.brief_guidance.as_ref().or(toolset.guidance.as_ref());
            brief_guidance.extend(brief.iter().flat_map(|text| ["\n\n", trim(text)]));
            self.add_tools(toolset, path, choices.locked)?;
        }
        let tools = first_tool..self.tree.tools.len();
        write_examples(self.tree.tools[tools.clone()].iter().map(GuardedTool::tool), &mut examples);

        let marks = "#".repeat(self.position.len() + 1);
        let number: Vec<_> = self.position.iter().map(|index| (index + 1).to_string()).collect();
        let Declared { names, defaults, views, .. } = section.params;
        let node = Node {
            keys: self.keys.clone(),
            path: path.to_owned(),
            chapter: None,
            heading: format!("{marks} {}. {} ({path})", number.join("."), trim(&section.title)),
            body: Template::parse("template", &section.template)?,
            summary: section
                .summary
                .map(|source| Template::parse("summary", &source))
                .transpose()?,
            guidance,
            brief_guidance,
            examples,
            parent,
            end: 0,
            tools,
            params: names,
            defaults,
            views,
            conditions: section.conditions,
            choices,
        };
        self.tree.check_scope(Some(&node), "template", &node.body)?;
        node.summary.iter().try_for_each(|s| self.tree.check_scope(Some(&node), "summary", s))?;
        self.tree.nodes.push(node);
        Ok(self.tree.nodes.len() - 1)
    }

    /// Brings `params` and `policies` into scope.
    fn enter(&mut self, params: &mut Declared, policies: Vec<Arc<dyn Policy>>) -> Result<()> {
        params.check()?;
        for (name, value) in &params.defaults {
            self.tree.defaults.entry(name).or_insert_with(|| value.clone());
        }
        self.tree.params.extend(params.names.iter().cloned());
        self.tree.schemas.append(&mut params.schemas);
        self.tree.settings.take_from(&Toolset { policies: policies.clone(), ..Toolset::new() });
        self.guarded.extend(policies.iter().flat_map(|it| it.named_tools()).map(str::to_owned));
        self.policies.push(policies);
        Ok(())
    }

    fn leave(&mut self, at: usize) {
        self.tree.nodes[at].end = self.tree.nodes.len();
        self.policies.pop();
    }

    fn add_tools(&mut self, toolset: &Toolset, path: &str, locked: bool) -> Result<()> {
        self.tree.settings.take_from(toolset);
        for tool in &toolset.tools {
            let name = tool.spec().name();
            let policies = toolset.policies.iter().chain(self.policies.iter().rev().flatten());
            let accepts_overrides = !locked && !toolset.refuses_overrides;
            let guarded = GuardedTool::new(tool, policies, Origin::Section { accepts_overrides })?;
            if let Some(owner) = self.owners.insert(name.to_owned(), path.to_owned()) {
                let message =
                    format!("the tool `{name}` is already in section `{owner}`: list it only once");
                return Err(BuildError::new("tools", name, message));
            }
            self.tree.tools.push(guarded);
        }
        Ok(())
    }
}
