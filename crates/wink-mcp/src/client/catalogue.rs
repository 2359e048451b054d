//! From a server's list of tools to a toolset. An entry that cannot be used is left out alone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use wink_core::{BoxError, Effect, ToolSpec};
use wink_internal::schema::Validator;
use wink_prompt::ToolFuture;
use wink_prompt::resources::{Binding, Resources};
use wink_prompt::{Context, Prompt, Section, Tool, Toolset};
use wink_tools::policies::Approval;

use super::connection::{ActiveRun, Connection};
use super::{McpClient, content, names};

const MAX_DESCRIPTION_BYTES: usize = 8 << 10;
const MAX_SCHEMA_BYTES: usize = 128 << 10;

#[derive(Clone)]
struct Remote {
    spec: ToolSpec,
    /// The server's own name for it.
    name: String,
    effect: Effect,
    timeout: Duration,
    connection: Arc<Connection>,
}

impl Tool for Remote {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn call(&self, arguments: Value, context: Context) -> ToolFuture<'_> {
        Box::pin(async move {
            content::of(&self.connection.call(&self.name, arguments, &context).await?)
        })
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn timeout(&self) -> Option<Duration> {
        Some(self.timeout)
    }
}

/// The error continues "the server …".
pub(super) fn toolset(
    client: &McpClient,
    connection: Connection,
    listed: &[Value],
) -> Result<Toolset, String> {
    let all: Vec<_> = listed.iter().filter_map(|entry| entry["name"].as_str()).collect();
    check_named(client, &all)?;
    let connection = Arc::new(connection);
    let server = &client.name;
    let active_run = Resources::new().bind(Binding::singleton(|_| Ok(ActiveRun::default())));
    let mut set = Toolset::new().resources(&active_run);
    let mut taken = BTreeSet::new();
    let mut guarded = Vec::new();
    for entry in listed {
        let Some(name) = entry["name"].as_str() else {
            tracing::warn!(
                event = "mcp.tool_skipped",
                "the MCP server `{server}` lists a tool with no name: it is left out"
            );
            continue;
        };
        if client.only.as_ref().is_some_and(|only| !only.iter().any(|kept| kept == name)) {
            continue;
        }
        let local = names::local(server, name, &all);
        if !taken.insert(local.clone()) {
            tracing::warn!(
                event = "mcp.tool_skipped",
                "the MCP server `{server}` lists `{local}` twice: the first is used"
            );
            continue;
        }
        let effect = match *client.effects.get(name).unwrap_or(&client.effect) {
            Effect::Transactional | Effect::Delegating => Effect::External,
            other => other,
        };
        let tool = Remote {
            spec: ToolSpec::new(&local, description(entry), schema(&entry["inputSchema"])),
            name: name.to_owned(),
            effect,
            timeout: client.timeout,
            connection: Arc::clone(&connection),
        };
        match check(&tool).map_err(|fault| client.secrets.quote_tail(&fault.to_string())) {
            Ok(()) => set = set.tool(tool),
            Err(fault) if client.only.is_some() => {
                return Err(format!("has an unusable tool, {name:?}: {fault}; do not name it"));
            }
            Err(fault) => tracing::warn!(
                event = "mcp.tool_skipped",
                "the MCP tool `{local}` is left out: {fault}"
            ),
        }
        if client.guards_all || client.guarded.iter().any(|guarded| guarded == name) {
            guarded.push(local);
        }
    }
    Ok(if guarded.is_empty() { set } else { set.policy(Approval::always(guarded)) })
}

/// A misspelt name would silently leave a tool without its approval.
fn check_named(client: &McpClient, all: &[&str]) -> Result<(), String> {
    let mut named =
        client.only.iter().flatten().chain(client.effects.keys()).chain(&client.guarded);
    let Some(name) = named.find(|name| !all.contains(&name.as_str())) else { return Ok(()) };
    let choice = match wink_internal::suggest::closest(name, all.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("use one of `{}`", all.join("`, `")),
    };
    Err(format!("has no tool `{name}`: {}", client.secrets.quote_tail(&choice)))
}

/// Whether an agent would take `tool`.
fn check(tool: &Remote) -> Result<(), BoxError> {
    if tool.spec.parameters().to_string().len() > MAX_SCHEMA_BYTES {
        return Err(format!("its schema is larger than {} KiB", MAX_SCHEMA_BYTES >> 10).into());
    }
    let section = Section::new("tools", "Tools", "").tools(Toolset::new().tool(tool.clone()));
    Prompt::builder("mcp", "check").section(section).build()?;
    let compiled = Validator::new(tool.spec.parameters());
    compiled
        .map(drop)
        .map_err(|fault| format!("its schema is not valid JSON Schema: {fault}").into())
}

fn description(entry: &Value) -> &str {
    let texts = ["description", "title", "name"].map(|key| entry[key].as_str().map(str::trim));
    let text = texts.into_iter().flatten().find(|text| !text.is_empty()).unwrap_or_default();
    &text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES)]
}

/// `given`, with the root that providers want: an object, spelt out.
fn schema(given: &Value) -> Value {
    let mut root = given.as_object().cloned().unwrap_or_default();
    let pointer = given["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
    if let Some(Value::Object(target)) = pointer.and_then(|pointer| given.pointer(pointer)) {
        root.remove("$ref");
        for (key, value) in target {
            root.entry(key).or_insert_with(|| value.clone());
        }
    }
    // Some servers write every field that they lack as null.
    root.retain(|_, value| !value.is_null());
    let is_object =
        |kind: &Value| kind.as_array().is_some_and(|any| any.contains(&"object".into()));
    if root.get("type").is_none_or(is_object) {
        root.insert("type".to_owned(), "object".into());
    }
    root.entry("properties").or_insert_with(|| Map::new().into());
    root.into()
}
