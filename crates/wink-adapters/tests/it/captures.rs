//! Replies recorded from real servers, compared with what the official SDK made of them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wink_core::{ModelErrorKind, Reply, StopReason};
use wink_testkit::RawResponse;

use crate::support::{bytewise, decode};

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[tokio::test]
async fn every_chat_capture_decodes_whole_and_byte_by_byte() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/wire");
    let names = fs::read_dir(&cases).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.contains("-chat-")).collect();
    assert_eq!(names.len(), 18);

    for name in names {
        let case = cases.join(&name);
        let meta = read(&case.join("meta.json"));
        let body = fs::read(case.join("response.body")).unwrap();
        let head = RawResponse::new(serde_json::from_value(meta["status"].clone()).unwrap())
            .header("content-type", meta["content_type"].as_str().unwrap());
        for response in [head.clone().chunk(body.clone()), bytewise(head, &body)] {
            let result = decode(response).await;
            if meta["status"] == 200 {
                check(&result.unwrap(), &read(&case.join("expected.json")), &meta, &name);
                continue;
            }
            let error = result.unwrap_err();
            let overflow = name.ends_with("context-overflow");
            let kind =
                if overflow { ModelErrorKind::ContextOverflow } else { ModelErrorKind::BadRequest };
            assert_eq!(error.kind(), kind, "{name}");
            let said = &read(&case.join("response.body"))["error"]["message"];
            assert!(error.to_string().contains(said.as_str().unwrap()), "{name}: {error}");
        }
    }
}

fn check(reply: &Reply, expected: &Value, meta: &Value, name: &str) {
    assert_eq!(expected["text"], *reply.text(), "{name}");
    let calls = reply.calls().map(|call| {
        let arguments = serde_json::from_str(&call.arguments).unwrap_or(json!(call.arguments));
        json!({"name": call.name, "arguments": arguments})
    });
    assert_eq!(expected["tool_calls"], calls.collect::<Value>(), "{name}");

    let cut = meta["stop_reason"] == "length";
    assert_eq!(
        reply.stop,
        if cut { StopReason::Truncated } else { StopReason::Finished },
        "{name}"
    );

    let count = |path| expected["usage"].pointer(path).and_then(Value::as_u64).unwrap_or(0);
    let cached = count("/prompt_tokens_details/cached_tokens");
    let usage = reply.usage.unwrap();
    assert_eq!(
        [
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.output_tokens
        ],
        [count("/prompt_tokens") - cached, cached, 0, count("/completion_tokens")],
        "{name}"
    );
}
