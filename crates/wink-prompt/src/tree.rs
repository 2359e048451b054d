//! The checked form of a prompt: its sections, flattened depth first.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use wink_session::Reducers;

use crate::names::{check_key, check_tool_name, param_hint};
use crate::params::{Declared, Values, View};
use crate::section::StateTest;
use crate::template::{Template, trim};
use crate::tool::write_examples;
use crate::{BuildError, Policy, Section, Tool, Toolset};

const MAX_DEPTH: usize = 64;

/// A tool with the policies that must allow its calls.
#[derive(Clone)]
pub struct GuardedTool {
    tool: Arc<dyn Tool>,
    policies: Vec<Arc<dyn Policy>>,
}

impl GuardedTool {
    /// The tool.
    pub fn tool(&self) -> &dyn Tool {
        self.tool.as_ref()
    }

    /// Its toolset's policies, then its section's, its ancestors' and the prompt's.
    pub fn policies(&self) -> impl Iterator<Item = &dyn Policy> {
        self.policies.iter().map(AsRef::as_ref)
    }
}

impl fmt::Debug for GuardedTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GuardedTool").field(&self.tool.spec().name()).finish()
    }
}

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) ns: String,
    pub(crate) key: String,
    pub(crate) message: Option<Template>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) tools: Vec<GuardedTool>,
    pub(crate) reducers: Reducers,
    /// Every param, wherever it is declared.
    pub(crate) params: BTreeSet<String>,
    /// The first default of each param that has one.
    pub(crate) defaults: Values,
    /// The structs that the prompt itself declares.
    pub(crate) views: Vec<View>,
}

pub(crate) struct Node {
    pub(crate) heading: String,
    pub(crate) body: Template,
    /// What the section's tools add after the body: their guidance and examples.
    pub(crate) appendix: String,
    pub(crate) parent: Option<usize>,
    /// The index of the first node that is not a descendant.
    pub(crate) end: usize,
    pub(crate) tools: Range<usize>,
    pub(crate) defaults: Values,
    pub(crate) views: Vec<View>,
    pub(crate) conditions: Vec<StateTest>,
}

/// Checks sections and adds them to a tree.
#[derive(Default)]
pub(crate) struct Grower {
    tree: Tree,
    paths: HashSet<String>,
    /// The path of the section that carries each tool.
    owners: HashMap<String, String>,
    /// What the current section inherits, outermost first.
    scope: Vec<Scope>,
    position: Vec<usize>,
}

/// What one section, or the prompt, hands down.
struct Scope {
    params: HashSet<String>,
    policies: Vec<Arc<dyn Policy>>,
}

impl Grower {
    pub(crate) fn new(
        ns: &str,
        key: &str,
        mut params: Declared,
        policies: Vec<Arc<dyn Policy>>,
        reducers: Reducers,
    ) -> Result<Self, BuildError> {
        let segments: Vec<_> = ns.split('/').map(trim).collect();
        segments.iter().try_for_each(|segment| check_key("ns", segment))?;
        check_key("key", trim(key))?;
        let tree =
            Tree { ns: segments.join("/"), key: trim(key).into(), reducers, ..Tree::default() };
        let mut grower = Self { tree, ..Self::default() };
        grower.enter(&mut params, policies)?;
        grower.tree.views = params.views;
        Ok(grower)
    }

    pub(crate) fn grow(
        mut self,
        message: Option<&str>,
        sections: Vec<Section>,
    ) -> Result<Tree, BuildError> {
        self.tree.message = message.map(|source| self.template("message", source)).transpose()?;
        self.add_all(sections, None, "")?;
        Ok(self.tree)
    }

    fn add_all(
        &mut self,
        sections: Vec<Section>,
        parent: Option<usize>,
        prefix: &str,
    ) -> Result<(), BuildError> {
        for (index, mut section) in sections.into_iter().enumerate() {
            self.position.push(index);
            section.key = trim(&section.key).to_lowercase();
            let path = format!("{prefix}{}", section.key);
            let children = std::mem::take(&mut section.children);
            let node = self.node(section, parent, &path);
            let at = self.tree.nodes.len();
            self.tree.nodes.push(node.map_err(|error| error.within(&path, &self.position))?);
            self.add_all(children, Some(at), &format!("{path}."))?;
            self.tree.nodes[at].end = self.tree.nodes.len();
            self.scope.pop();
            self.position.pop();
        }
        Ok(())
    }

    fn node(
        &mut self,
        mut section: Section,
        parent: Option<usize>,
        path: &str,
    ) -> Result<Node, BuildError> {
        check_key("key", &section.key)?;
        if self.position.len() > MAX_DEPTH {
            let message = format!("sections nest more than {MAX_DEPTH} deep: flatten the tree");
            return Err(BuildError::new("key", &section.key, message));
        }
        if !self.paths.insert(path.to_owned()) {
            let message = "another section has this path: give one of them another key".to_owned();
            return Err(BuildError::new("key", &section.key, message));
        }
        self.enter(&mut section.params, section.policies)?;
        let body = self.template("template", &section.template)?;

        self.tree.reducers = std::mem::take(&mut self.tree.reducers).and(&section.reducers);
        let first_tool = self.tree.tools.len();
        let mut appendix = String::new();
        for toolset in section.toolsets {
            appendix.extend(toolset.guidance.iter().flat_map(|text| ["\n\n", trim(text)]));
            self.add_tools(&toolset, path)?;
        }
        let tools = first_tool..self.tree.tools.len();
        write_examples(self.tree.tools[tools.clone()].iter().map(GuardedTool::tool), &mut appendix);

        let marks = "#".repeat(self.position.len() + 1);
        let number: Vec<_> = self.position.iter().map(|index| (index + 1).to_string()).collect();
        let heading = format!("{marks} {}. {} ({path})", number.join("."), trim(&section.title));
        let Declared { defaults, views, .. } = section.params;
        let conditions = section.conditions;
        Ok(Node { heading, body, appendix, parent, end: 0, tools, defaults, views, conditions })
    }

    /// Brings `params` and `policies` into scope.
    fn enter(
        &mut self,
        params: &mut Declared,
        policies: Vec<Arc<dyn Policy>>,
    ) -> Result<(), BuildError> {
        params.check()?;
        for (name, value) in &params.defaults {
            self.tree.defaults.entry(name).or_insert_with(|| value.clone());
        }
        self.tree.params.extend(params.names.iter().cloned());
        self.scope.push(Scope { params: params.names.drain(..).collect(), policies });
        Ok(())
    }

    fn template(&self, field: &'static str, source: &str) -> Result<Template, BuildError> {
        let template = Template::parse(field, source)?;
        let in_scope = |name: &str| self.scope.iter().any(|scope| scope.params.contains(name));
        if let Some(name) = template.placeholders().find(|name| !in_scope(name)) {
            let declared = self.tree.params.iter().map(String::as_str).filter(|n| in_scope(n));
            let message = format!(
                "`${{{name}}}` names no param ({}): declare it, or write `$$` for a dollar sign",
                param_hint(name, declared)
            );
            return Err(BuildError::new(field, name, message));
        }
        Ok(template)
    }

    fn add_tools(&mut self, toolset: &Toolset, path: &str) -> Result<(), BuildError> {
        self.tree.reducers = std::mem::take(&mut self.tree.reducers).and(&toolset.reducers);
        let inherited = self.scope.iter().rev().flat_map(|scope| &scope.policies);
        let policies: Vec<_> = toolset.policies.iter().chain(inherited).cloned().collect();
        for tool in &toolset.tools {
            let name = tool.spec().name();
            check_tool_name(name)?;
            if tool.spec().parameters()["type"] != "object" {
                let message = format!(
                    "the arguments of `{name}` must be an object: use a struct with named fields, \
                     or a schema with `type = \"object\"`"
                );
                return Err(BuildError::new("tools", name, message));
            }
            if let Some(owner) = self.owners.insert(name.to_owned(), path.to_owned()) {
                let message =
                    format!("the tool `{name}` is already in section `{owner}`: list it only once");
                return Err(BuildError::new("tools", name, message));
            }
            self.tree
                .tools
                .push(GuardedTool { tool: Arc::clone(tool), policies: policies.clone() });
        }
        Ok(())
    }
}
