//! Prints the bodies that each protocol sends in a range of situations, one JSON object a line.
//!
//! `cargo xtask providers requests` holds them against the official SDKs' types.

use std::error::Error;

use serde_json::{Value, json};
use wink_adapters::{HttpModel, HttpModelBuilder, ToolUse};
use wink_core::{Content, History, Image, Message, Model, Part, Request, ToolResult, ToolSpec};
use wink_testkit::{RawResponse, ScriptedServer};

type Configure = fn(HttpModelBuilder) -> HttpModelBuilder;

const SETTINGS: [(&str, Configure); 7] = [
    ("defaults", |model| model),
    ("sampling", |model| model.temperature(0.5).max_output_tokens(2048)),
    ("effort", |model| model.reasoning_effort("high")),
    ("loose schemas", |model| model.strict_schemas(false)),
    ("no tool", |model| model.tool_choice(ToolUse::None)),
    ("some tool", |model| model.tool_choice(ToolUse::Required)),
    ("one tool", |model| model.tool_choice(ToolUse::Tool("look".into()))),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let models = [
        ("responses", "openai:gpt-5.4", responses_answer()),
        ("messages", "anthropic:claude-opus-4-6", messages_answer()),
        ("chat", "chat:gpt-5.4", chat_answer()),
        ("chat", "chat:qwen3", chat_answer()),
    ];
    for (protocol, name, answer) in models {
        for (setting, configure) in SETTINGS {
            let server = ScriptedServer::raw([0; 3].map(|_| RawResponse::json(200, &answer)))?;
            let model = HttpModel::builder(name).env([]).base_url(server.url()).proxy("");
            converse(&configure(model).build()?).await?;
            for (turn, request) in (1..).zip(server.requests()) {
                let case = format!("{name}, {setting}, turn {turn}");
                println!("{}", json!({"protocol": protocol, "case": case, "body": request.body}));
            }
        }
    }
    Ok(())
}

/// Asks with tools, returns the results of the reply's three calls, and then asks for an output.
async fn converse(model: &HttpModel) -> Result<(), Box<dyn Error>> {
    let (tools, mut history) = (tools(), History::new("Be brief."));
    history.push(Message::user(picture()));
    let mut request = Request::new(&history);
    request.tools = &tools;
    history.push(Message::Assistant(model.reply(request).await?.parts));

    history.push(Message::Tool(ToolResult::ok("a", picture())));
    history.push(Message::Tool(ToolResult::error("b", "No such file.")));
    history.push(Message::Tool(ToolResult::ok("c", "")));
    let mut request = Request::new(&history);
    request.tools = &tools;
    model.reply(request).await?;

    history.push(Message::user("Now answer."));
    let (mut request, output) = (Request::new(&history), tools[0].parameters());
    (request.tools, request.output_schema) = (&tools, Some(output));
    model.reply(request).await?;
    Ok(())
}

fn picture() -> Content {
    let image = Image::new("image/png", "iVBORw0KGgo=");
    [Part::Text("A picture.".into()), Part::Image(image)].into_iter().collect()
}

/// One plain schema, and then the kinds that some provider refuses as they are.
fn tools() -> Vec<ToolSpec> {
    let object = |properties| json!({"type": "object", "properties": properties});
    let count = json!({"type": ["integer", "null"], "format": "uint32", "minimum": 1});
    let node = object(json!({"children": {"type": "array", "items": {"$ref": "#/$defs/node"}}}));
    let either = [object(json!({"id": {"const": 1}})), object(json!({"name": {"enum": ["x"]}}))];
    let schemas = [
        ("look", object(json!({"path": {"type": "string"}}))),
        ("empty", json!({})),
        ("optional", object(json!({"count": count, "anything": true}))),
        ("map", json!({"type": "object", "additionalProperties": {"type": "string"}})),
        ("recursive", json!({"$ref": "#/$defs/node", "$defs": {"node": node}})),
        ("union", json!({"oneOf": either})),
    ];
    schemas.map(|(name, schema)| ToolSpec::new(name, "A tool.", schema)).into()
}

/// Three calls, of which one has arguments that are not JSON.
const CALLS: [(&str, &str); 3] = [("a", r#"{"path":"a.png"}"#), ("b", "{path"), ("c", "{}")];

fn responses_answer() -> Value {
    let summary = json!({"type": "summary_text", "text": "Hm."});
    let text = json!({"type": "output_text", "text": "Looking.", "annotations": []});
    let mut output = vec![
        json!({"type": "reasoning", "id": "rs_1", "summary": [summary], "encrypted_content": "e"}),
        json!({"type": "message", "role": "assistant", "phase": "commentary", "content": [text]}),
    ];
    output.extend(CALLS.map(|(id, arguments)| {
        json!({"type": "function_call", "call_id": id, "name": "look", "arguments": arguments})
    }));
    json!({"status": "completed", "output": output})
}

fn messages_answer() -> Value {
    let mut content = vec![
        json!({"type": "thinking", "thinking": "Hm.", "signature": "s"}),
        json!({"type": "redacted_thinking", "data": "d"}),
        json!({"type": "text", "text": "Looking."}),
    ];
    content.extend(CALLS.map(|(id, arguments)| {
        let input = arguments.parse::<Value>().unwrap_or_else(|_| arguments.into());
        json!({"type": "tool_use", "id": id, "name": "look", "input": input})
    }));
    json!({"content": content, "stop_reason": "tool_use"})
}

/// Has no reasoning: OpenAI sends none over this protocol, and so its types have no place for it.
fn chat_answer() -> Value {
    let calls = CALLS.map(|(id, arguments)| {
        json!({"id": id, "type": "function", "function": {"name": "look", "arguments": arguments}})
    });
    json!({"choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]})
}
