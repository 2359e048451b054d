//! An agent file's MCP servers. One is connected to once a section names it, if the policy allows.

use std::cell::OnceCell;

use wink_mcp::McpClient;
use wink_prompt::Toolset;
use wink_verify::ContextPolicy;

use crate::Result;
use crate::document::Document;
use crate::names::names;
use crate::source::Source;
use crate::tables::mcp::Server;
use crate::values::Name;

/// The file's servers.
pub(crate) struct Servers<'a> {
    source: &'a Source,
    /// The tools that the file has without them.
    taken: Vec<String>,
    entries: Vec<Entry<'a>>,
    policy: Option<ContextPolicy>,
}

struct Entry<'a> {
    name: &'a Name,
    table: &'a Server,
    client: McpClient,
    tools: OnceCell<Toolset>,
}

impl<'a> Servers<'a> {
    /// `taken` has the names of the suites and commands, and of their tools.
    pub(crate) fn new(
        document: &'a Document,
        source: &'a Source,
        taken: Vec<String>,
    ) -> Result<Self> {
        let policy = document.mcp_policy.as_ref().map(|path| {
            ContextPolicy::load(source.resolve(path.get_ref()))
                .map_err(|e| source.error(path.span(), e))
        });
        let policy = policy.transpose()?;
        let entries = document.mcp.iter().map(|(name, table)| {
            let text = name.get_ref();
            if taken.contains(text) {
                let message = format!("`{text}` is the name of a tool or suite: rename the server");
                return Err(source.error(name.span(), message));
            }
            if policy.is_none() && table.describes_itself() {
                let message = "`source`, `kind` and `sensitivity` are for a policy: add `mcp_policy = …` at the top";
                return Err(source.error(name.span(), message));
            }
            Ok(Entry { name, table, client: table.client(name, source)?, tools: OnceCell::new() })
        });
        Ok(Self { source, entries: entries.collect::<Result<_, _>>()?, taken, policy })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.get_ref().as_str())
    }

    /// The tools of the server `name`, if the file has one.
    pub(crate) fn connect(&self, name: &str) -> Result<Option<Toolset>> {
        let Some(entry) = self.entries.iter().find(|entry| entry.name.get_ref() == name) else {
            return Ok(None);
        };
        if entry.tools.get().is_none() {
            let set = self.governed(entry)?;
            if let Some(tool) = names(&set).find(|tool| self.has(tool)) {
                let message = format!(
                    "the server's tool `{tool}` has the name of another: rename the server, or \
                     list the tools that you want in its `tools`"
                );
                return Err(self.source.error(entry.name.span(), message));
            }
            _ = entry.tools.set(set);
        }
        Ok(entry.tools.get().cloned())
    }

    fn governed(&self, entry: &Entry<'_>) -> Result<Toolset> {
        let outside = entry.table.as_source(entry.name.get_ref());
        if let Some(policy) = self.policy.as_ref().filter(|policy| policy.shuts_out(&outside)) {
            return Ok(policy.govern(&outside, Toolset::new()));
        }
        let blame = |message: String| self.source.error(entry.name.span(), message);
        let client = entry.table.with_secrets(entry.client.clone(), self.source)?;
        let set = client.connect().map_err(|cause| blame(cause.to_string()))?;
        if let Some(tool) =
            outside.sensitivities.keys().find(|it| names(&set).all(|name| name != *it))
        {
            return Err(blame(format!("there is no tool `{tool}`: correct `sensitivities`")));
        }
        Ok(self.policy.iter().fold(set, |set, policy| policy.govern(&outside, set)))
    }

    fn has(&self, tool: &str) -> bool {
        let connected = self.entries.iter().filter_map(|entry| entry.tools.get()).flat_map(names);
        connected.chain(self.taken.iter().map(String::as_str)).any(|known| known == tool)
    }
}
