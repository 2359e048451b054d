//! The floor on the Responses API. Of a stream, only the last event is parsed: it holds everything.

use bench_contract::{self as contract, Error, Options};
use bytes::BytesMut;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Api, Call, Turn, push};

const DATA: &[u8] = b"\ndata: ";

#[derive(Deserialize)]
struct Completed<'a> {
    #[serde(borrow)]
    response: Response<'a>,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    output: [Output<'a>; 1],
}

/// A function call or a message, whichever has its fields filled.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Output<'a> {
    call_id: Option<&'a str>,
    name: &'a str,
    arguments: String,
    content: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    text: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    FunctionCall { call_id: &'a str, name: &'a str, arguments: &'a str },
    FunctionCallOutput { call_id: &'a str, output: &'a str },
}

pub(crate) struct Responses;

impl Api for Responses {
    const PATH: &str = "responses";

    fn head(options: &Options) -> String {
        let tools = json!([{
            "type": "function",
            "name": "lookup",
            "description": contract::TOOL_DESCRIPTION,
            "parameters": contract::tool_schema(),
        }]);
        format!(
            r#"{{"model":{},"stream":{},"instructions":{},"tools":{tools},"input":[{}"#,
            json!(options.model),
            options.stream,
            json!(contract::INSTRUCTIONS),
            json!({"role": "user", "content": contract::PROMPT}),
        )
    }

    fn parse(reply: &[u8], stream: bool) -> Result<Turn<'_>, Error> {
        let Response { output: [output] } = if stream {
            let last = memchr::memmem::rfind(reply, DATA).ok_or("the stream has no events")?;
            serde_json::from_slice::<Completed>(&reply[last + DATA.len()..])?.response
        } else {
            serde_json::from_slice(reply)?
        };
        Ok(match output.call_id {
            Some(id) => Turn::Call(Call { id, name: output.name, arguments: output.arguments }),
            None => Turn::Answer(output.content.into_iter().map(|part| part.text).collect()),
        })
    }

    fn append(body: &mut BytesMut, call: &Call, output: &str) -> Result<(), Error> {
        let Call { id: call_id, name, arguments } = call;
        push(body, &Input::FunctionCall { call_id, name, arguments })?;
        push(body, &Input::FunctionCallOutput { call_id, output })
    }
}
