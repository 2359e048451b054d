//! The names that a prompt uses, held against those that it has.

use super::{Node, Result, Tree};
use crate::BuildError;
use crate::names::param_hint;
use crate::template::Template;

impl Tree {
    /// Checks that `template`, the value of `field` in `node`, uses only params that it may.
    pub(crate) fn check_scope(
        &self,
        node: Option<&Node>,
        field: &'static str,
        template: &Template,
    ) -> Result<()> {
        let Some(name) = template.placeholders().find(|name| !self.in_scope(node, name)) else {
            return Ok(());
        };
        let declared = self.params.iter().map(String::as_str).filter(|n| self.in_scope(node, n));
        let remedy = "declare it, or write `$$` for a dollar sign";
        let message =
            format!("`${{{name}}}` names no param ({}): {remedy}", param_hint(name, declared));
        Err(BuildError::new(field, name, message))
    }

    /// Checks that it has each tool in `names`. A flow has none of its own, and guards its stages'.
    pub(super) fn check_guarded(&self, names: &[String]) -> Result<()> {
        let tools = || self.tools.iter().map(|guarded| guarded.tool.spec().name());
        let is_unknown = |name: &&String| !self.tools.is_empty() && tools().all(|it| it != *name);
        let Some(name) = names.iter().find(is_unknown) else { return Ok(()) };
        let near = wink_internal::suggest::closest(name, tools());
        let remedy =
            near.map_or("add it to a section".to_owned(), |it| format!("did you mean `{it}`?"));
        let message = format!("a policy names the tool `{name}`, which the prompt lacks: {remedy}");
        Err(BuildError::new("policies", name, message))
    }
}
