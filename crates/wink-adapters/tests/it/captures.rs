//! Replies recorded from real servers, compared with what the official SDKs made of them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wink_adapters::fuzzing;
use wink_core::ModelErrorKind::{BadRequest, ContextOverflow, Unavailable};
use wink_core::{Reply, StopReason};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::{CHAT, MESSAGES, RESPONSES, ask, bytewise, counts, on};

struct Capture {
    folder: PathBuf,
    name: String,
    model: &'static str,
    body: Vec<u8>,
}

impl Capture {
    fn all() -> Vec<Self> {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/wire");
        let folders = fs::read_dir(cases).unwrap().map(|entry| entry.unwrap().path());
        let captures = folders.filter(|folder| folder.is_dir()).map(|folder| {
            let name = folder.file_name().unwrap().to_str().unwrap().to_owned();
            let model = match name.split('-').nth(1) {
                Some("responses") => RESPONSES,
                Some("messages") => MESSAGES,
                _ => CHAT,
            };
            Self { body: fs::read(folder.join("response.body")).unwrap(), folder, name, model }
        });
        let captures: Vec<_> = captures.collect();
        assert_eq!(captures.len(), 55);
        captures
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_slice(&fs::read(self.folder.join(file)).unwrap()).unwrap()
    }

    fn cap(&self) -> u64 {
        let request = self.json("request.json");
        request.get("max_tokens").unwrap_or(&request["max_output_tokens"]).as_u64().unwrap()
    }

    fn check(&self, reply: &Reply) {
        let (name, mut expected) = (&self.name, self.json("expected.json"));
        if name == "llama-messages-token-cap-in-tool-call" {
            // The SDK turns unfinished arguments into `{}`.
            expected["tool_calls"][0]["arguments"] = r#"{"city": "Paris"#.into();
        }
        assert_eq!(expected["text"], *reply.text(), "{name}");
        let calls = reply.calls().map(|call| {
            let arguments = serde_json::from_str(&call.arguments).unwrap_or(json!(call.arguments));
            json!({"name": call.name, "arguments": arguments})
        });
        assert_eq!(expected["tool_calls"], calls.collect::<Value>(), "{name}");

        let cut =
            ["token-cap", "context-overflow", "bad-request"].iter().any(|it| name.contains(it));
        let stop = if cut { StopReason::Truncated } else { StopReason::Finished };
        assert_eq!(reply.stop, stop, "{name}");

        let count = |path| expected["usage"].pointer(path).and_then(Value::as_u64).unwrap_or(0);
        let included = count("/prompt_tokens_details/cached_tokens")
            + count("/input_tokens_details/cached_tokens");
        let input = count("/prompt_tokens") + count("/input_tokens") - included;
        let cached = included + count("/cache_read_input_tokens");
        let output = count("/completion_tokens") + count("/output_tokens");
        assert_eq!(counts(reply), Some([input, cached, 0, output]), "{name}");
    }
}

#[tokio::test]
async fn every_capture_decodes_over_http() {
    for capture in Capture::all() {
        let (name, meta) = (&capture.name, capture.json("meta.json"));
        let head = RawResponse::new(serde_json::from_value(meta["status"].clone()).unwrap())
            .header("content-type", meta["content_type"].as_str().unwrap());
        let server = ScriptedServer::raw([if meta["status"] == 200 {
            head.chunk(capture.body.clone())
        } else {
            bytewise(head, &capture.body)
        }]);
        let server = server.unwrap();
        let result = ask(on(capture.model, &server).max_output_tokens(capture.cap())).await;
        if meta["status"] == 200 {
            capture.check(&result.unwrap());
            continue;
        }
        let kind = match meta["status"].as_u64() {
            // Nothing tells this bad request from an outage, and wink never sends the like.
            Some(500) => Unavailable,
            _ if name.ends_with("context-overflow") => ContextOverflow,
            _ => BadRequest,
        };
        let (error, said) =
            (result.unwrap_err(), &capture.json("response.body")["error"]["message"]);
        assert_eq!(error.kind(), kind, "{name}");
        assert!(error.to_string().contains(said.as_str().unwrap()), "{name}: {error}");
    }
}

/// Pieces of one byte split the body everywhere at once. Longer ones, from every offset, put each
/// split between pieces that hold the rest of a character or a line ending.
#[test]
fn every_captured_stream_decodes_split_at_every_byte() {
    for capture in Capture::all().iter().filter(|it| it.json("meta.json")["status"] == 200) {
        let (model, cap) = (capture.model, Some(capture.cap()));
        let whole = fuzzing::decode(model, cap, [&capture.body[..]]).unwrap();
        capture.check(&whole);
        for (size, offset) in
            [1, 2, 3, 16].into_iter().flat_map(|size| (0..size).map(move |at| (size, at)))
        {
            let (first, rest) = capture.body.split_at(offset);
            let split = fuzzing::decode(model, cap, [first].into_iter().chain(rest.chunks(size)));
            assert_eq!(split.as_ref(), Ok(&whole), "{} by {size} from {offset}", capture.name);
        }
    }
}
