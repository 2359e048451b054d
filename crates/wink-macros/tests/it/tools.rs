//! `#[tool]`.

use std::num::ParseIntError;
use std::time::Duration;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::Effect;
use wink_fs::Workspace;
use wink_macros::tool;
use wink_prompt::{Context, Tool, ToolError};
use wink_session::Session;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Head {
    /// The file.
    path: String,
    #[serde(default)]
    skip: usize,
}

/// Read a line.
///
/// It has no line break.
#[tool(name = "head", effect = ReadOnly, timeout = Duration::from_secs(5))]
async fn from_parameters(
    /// The file.
    path: String,
    context: &Context,
    #[serde(default)] skip: usize,
) -> Result<String, ToolError> {
    let text = context.workspace().read_text(&path)?;
    Ok(text.lines().nth(skip).ok_or_else(|| ToolError::fatal("Too short."))?.to_owned())
}

/// Echo.
#[tool]
async fn from_struct(
    _context: Context,
    #[args] Head { path, skip }: Head,
) -> Result<String, String> {
    Ok(format!("{path}:{skip}"))
}

/// Fail.
#[tool]
async fn r#try() -> Result<u8, ParseIntError> {
    "many".parse()
}

fn call(tool: &impl Tool, arguments: Value) -> Result<String, ToolError> {
    let workspace = Workspace::new();
    workspace.write("a.txt", "one\ntwo\n").unwrap();
    let context = Context::builder(&Session::default(), &workspace).build();
    Ok(tool.call(arguments, context).now_or_never().unwrap()?.content().text().into_owned())
}

#[test]
fn a_function_gives_the_tool_that_one_would_write_by_hand() {
    let description = "Read a line.\n\nIt has no line break.";
    let by_hand = wink_prompt::tool("head", description, async |_: Head, _| Ok(()));
    let made = from_parameters();

    assert_eq!(made.spec(), by_hand.spec());
    assert_eq!((made.effect(), made.timeout()), (Effect::ReadOnly, Some(Duration::from_secs(5))));
    assert_eq!(call(&made, json!({"path": "a.txt"})).unwrap(), "one");
    assert!(call(&made, json!({"path": "a.txt", "skip": 2})).unwrap_err().is_fatal());
    let loud = made.with_text(|line| line.to_uppercase());
    assert_eq!(call(&loud, json!({"path": "a.txt", "skip": 1})).unwrap(), "TWO");
}

#[test]
fn a_tool_takes_one_struct_or_nothing() {
    let example = Head { path: "b".into(), skip: 1 };
    let echo = from_struct().with_example("Echo b.", example, "b:1".into());
    assert_eq!(call(&echo, json!({"path": "a"})).unwrap(), "a:0");
    assert_eq!((echo.effect(), echo.timeout()), (Effect::External, None));

    assert_eq!(r#try().spec().name(), "try");
    assert_eq!(call(&r#try(), json!({})), Err(ToolError::new("invalid digit found in string")));
}
