//! The floor on Chat Completions.
//!
//! No event of this stream repeats the whole reply, so the deltas must be joined. Only the `delta`
//! object of each event is parsed: the envelope, the finish reason and the usage are skipped.

use std::borrow::Cow;

use bench_contract::{self as contract, Error, Options};
use bytes::BytesMut;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Api, Call, Turn, push};

/// A whole message or a delta of one.
#[derive(Deserialize)]
struct Piece<'a> {
    content: Option<String>,
    #[serde(borrow)]
    tool_calls: Option<[ToolCall<'a>; 1]>,
}

#[derive(Deserialize, Serialize)]
struct ToolCall<'a> {
    id: Option<&'a str>,
    r#type: Option<&'a str>,
    function: Function<'a>,
}

#[derive(Deserialize, Serialize)]
struct Function<'a> {
    name: Option<&'a str>,
    #[serde(borrow)]
    arguments: Cow<'a, str>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    Assistant { tool_calls: [ToolCall<'a>; 1] },
    Tool { tool_call_id: &'a str, content: &'a str },
}

pub(crate) struct Chat;

impl Api for Chat {
    const PATH: &str = "chat/completions";

    fn head(options: &Options) -> String {
        let function = json!({
            "name": "lookup",
            "description": contract::TOOL_DESCRIPTION,
            "parameters": contract::tool_schema(),
        });
        let stream = r#""stream":true,"stream_options":{"include_usage":true},"#;
        format!(
            r#"{{"model":{},{}"tools":{},"messages":[{},{}"#,
            json!(options.model),
            if options.stream { stream } else { "" },
            json!([{"type": "function", "function": function}]),
            json!({"role": "system", "content": contract::INSTRUCTIONS}),
            json!({"role": "user", "content": contract::PROMPT}),
        )
    }

    fn parse(reply: &[u8], stream: bool) -> Result<Turn<'_>, Error> {
        // A quote inside a JSON string is escaped, so this never matches the text of a message.
        let key = if stream { r#""delta":"# } else { r#""message":"# };
        let (mut id, mut name, mut arguments, mut text) =
            (None, None, String::new(), String::new());
        for start in memmem::find_iter(reply, key) {
            let mut rest = serde_json::Deserializer::from_slice(&reply[start + key.len()..]);
            let piece = Piece::deserialize(&mut rest)?;
            text.extend(piece.content);
            if let Some([call]) = piece.tool_calls {
                id = id.or(call.id);
                name = name.or(call.function.name);
                arguments.push_str(&call.function.arguments);
            }
        }
        Ok(match id.zip(name) {
            Some((id, name)) => Turn::Call(Call { id, name, arguments }),
            None => Turn::Answer(text),
        })
    }

    fn append(body: &mut BytesMut, call: &Call, content: &str) -> Result<(), Error> {
        let function = Function { name: Some(call.name), arguments: Cow::from(&call.arguments) };
        let tool_call = ToolCall { id: Some(call.id), r#type: Some("function"), function };
        push(body, &Message::Assistant { tool_calls: [tool_call] })?;
        push(body, &Message::Tool { tool_call_id: call.id, content })
    }
}
