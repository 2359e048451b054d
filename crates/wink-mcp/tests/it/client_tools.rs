//! What becomes of odd lists, schemas and results.

use serde_json::{Value, json};
use wink_core::{Effect, Image, Part};

use crate::client_rig::{Scripted, call, find, names, refusal, says, text};

fn page(names: &[&str]) -> Value {
    json!({"tools": names.iter().map(|name| json!({"name": name})).collect::<Value>()})
}

#[test]
fn pages_are_followed_up_to_a_limit() {
    let first = json!({"tools": [{"name": "a"}], "nextCursor": "1"});
    let Some(server) = Scripted::new(&json!({"pages": [first, page(&["b"])]})) else { return };
    assert_eq!(names(&server.stdio().connect().unwrap()), ["s_a", "s_b"]);
    server.follow(&json!({"pages": [{"tools": [], "nextCursor": "0"}]}));
    says(&refusal(&server.stdio()), &["more than 100 pages"]);
    server.follow(&json!({"pages": [page(&["a"; 1001])]}));
    says(&refusal(&server.stdio()), &["more than 1000"]);
}

#[tokio::test]
async fn any_name_becomes_a_distinct_valid_one_whatever_the_order() {
    let long = ["1", "2"].map(|end| "n".repeat(70) + end);
    let mut listed = vec!["a.b", "a_b", "a/b", "été x", &long[0], &long[1]];
    let Some(server) = Scripted::new(&json!({"pages": [page(&listed)]})) else { return };
    let tools = server.stdio().connect().unwrap();
    let mut local = names(&tools);
    assert_eq!((local.len(), local[1], local[3], local[4].len()), (6, "s_a_b", "s__t__x", 64));
    for name in &local {
        text(&tools, name, json!({})).await;
    }
    let called: Vec<_> =
        server.sent("tools/call").iter().map(|c| c["params"]["name"].clone()).collect();
    assert_eq!(called, listed);

    listed.reverse();
    listed.push("a_b");
    local.reverse();
    server.follow(&json!({"pages": [page(&listed)]}));
    assert_eq!(names(&server.stdio().connect().unwrap()), local);
}

#[test]
fn odd_schemas_are_mended_and_a_bad_tool_is_left_out_alone() {
    let draft = "http://json-schema.org/draft-07/schema#";
    let pair = json!({"p": {"items": [{"type": "string"}]}});
    let defs = json!({"A": {"properties": {"x": {"type": "string"}}}});
    let listed = json!([
        {"name": "none", "description": "é".repeat(9000)},
        {"name": "untyped", "inputSchema": {"properties": null, "required": null}},
        {"name": "draft", "inputSchema": {"$schema": draft, "properties": pair}},
        {"name": "ref", "inputSchema": {"$ref": "#/$defs/A", "$defs": defs}},
        {"name": "invalid", "inputSchema": {"properties": {"x": {"type": "text"}}}},
        {"name": "dangling", "inputSchema": {"properties": {"x": {"$ref": "#/$defs/gone"}}}},
        {"name": "array", "inputSchema": {"type": "array"}},
        {"name": "huge", "inputSchema": {"description": "x".repeat(200_000)}},
        {"description": "no name"},
        7,
    ]);
    let Some(server) = Scripted::new(&json!({"pages": [{"tools": listed}]})) else { return };
    let tools = server.stdio().connect().unwrap();
    assert_eq!(names(&tools), ["s_none", "s_untyped", "s_draft", "s_ref"]);
    let spec = |name| find(&tools, name).spec();
    assert_eq!(spec("s_none").description().len(), 8 << 10);
    assert_eq!(*spec("s_untyped").parameters(), json!({"type": "object", "properties": {}}));
    assert_eq!(spec("s_ref").parameters()["properties"], defs["A"]["properties"]);
    says(&refusal(&server.stdio().only(["invalid"])), &["unusable tool", "properties.x.type"]);
}

#[test]
fn the_author_chooses_tools_and_effects_by_names_that_exist() {
    let Some(server) = Scripted::new(&json!({"pages": [page(&["get", "put", "drop"])]})) else {
        return;
    };
    let client = server.stdio().only(["get", "put"]).with_effect(Effect::Transactional);
    let tools = client.with_tool_effect("get", Effect::ReadOnly).connect().unwrap();
    let effects: Vec<_> = tools.iter().map(|tool| (tool.spec().name(), tool.effect())).collect();
    assert_eq!(effects, [("s_get", Effect::ReadOnly), ("s_put", Effect::External)]);
    says(&refusal(&server.stdio().with_tool_approval("dropp")), &["did you mean `drop`?"]);
}

#[tokio::test]
async fn every_kind_of_result_is_shown_or_accounted_for() {
    let Some(server) = Scripted::new(&json!({})) else { return };
    let tools = server.stdio().connect().unwrap();
    let shown = |result: Value| call(&tools, "s_do", json!({"result": result}));
    let hi = json!([{"type": "text", "text": "hi"}]);
    let image = |data: &str| json!({"type": "image", "mimeType": "image/png", "data": data});
    let audio = json!({"type": "audio", "mimeType": "audio/wav", "data": "AAAA"});
    let no_image = "[An image is left out: it is not a PNG, JPEG, GIF, WebP or PDF.]";
    let cases = [
        (json!({}), "(no output)"),
        (json!({"structuredContent": {"n": 1}}), r#"{"n":1}"#),
        (json!({"content": hi, "structuredContent": {"n": 1}}), "hi\n\n{\"n\":1}"),
        (json!({"content": hi, "structuredContent": {"result": "hi"}}), "hi"),
        (json!({"content": [hi[0], {"type": "new"}]}), "hi\n\n{\"type\":\"new\"}"),
        (json!({"content": [audio]}), "[Audio of type audio/wav is left out.]"),
        (json!({"content": [image("PHN2Zz4=")]}), no_image),
        (json!({"content": [image("/9j/!!!!")]}), no_image),
        (json!({"content": [image("/9j/AA==")]}), "[An image is left out: it is damaged.]"),
    ];
    for (result, expected) in cases {
        assert_eq!(shown(result).await.unwrap().text(), expected);
    }
    let many = shown(json!({"content": vec![image("R0lGODlh\nAQABAAAAAAAA"); 17]})).await.unwrap();
    assert_eq!(many.parts()[15], Part::Image(Image::new("image/gif", "R0lGODlhAQABAAAAAAAA")));
    says(&many.text(), &["may have 16"]);
    let large = shown(json!({"content": [image(&"/9j/".repeat(1_400_000))]})).await.unwrap();
    says(&large.text(), &["larger than 5 MiB"]);

    assert_eq!(shown(json!({"content": hi, "isError": true})).await.unwrap_err(), "hi");
    let refused = call(&tools, "s_do", json!({"error": "no such row"})).await.unwrap_err();
    assert_eq!(refused, "The server `s` failed the call: no such row (error -32602)");
}
