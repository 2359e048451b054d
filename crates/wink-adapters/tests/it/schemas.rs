//! Schemas as schemars writes them, and as each provider is sent them.

use serde_json::{Map, Value, json};
use wink_core::{Request, ToolSpec};

use crate::support::{CHAT, MESSAGES, RESPONSES, hello, sent};

/// Whether each of `schemas` is strict as a tool of `model`, and what it became.
pub(crate) async fn rewritten(model: &str, schemas: &[Value]) -> Vec<(bool, Value)> {
    let tools: Vec<_> = schemas.iter().map(|it| ToolSpec::new("f", "", it.clone())).collect();
    let history = hello();
    let mut request = Request::new(&history);
    request.tools = &tools;
    let body = sent(model, request).await.body;
    let tools = body["tools"].as_array().unwrap().iter().map(|it| it.get("function").unwrap_or(it));
    let schema = |tool: &Value| tool.get("parameters").unwrap_or(&tool["input_schema"]).clone();
    tools.map(|tool| (tool["strict"] == true, schema(tool))).collect()
}

async fn strictness(model: &str, schemas: &[Value]) -> Vec<bool> {
    rewritten(model, schemas).await.into_iter().map(|(strict, _)| strict).collect()
}

/// A struct with the one field `x`.
fn with_field(x: &Value, is_required: bool) -> Value {
    let mut root = json!({"$schema": "draft", "type": "object", "properties": {"x": x}});
    root["required"] = if is_required { json!(["x"]) } else { json!([]) };
    root["$defs"] = json!({
        "Inner": {"type": "object", "properties": {"y": {"type": "boolean"}}, "required": ["y"]},
        "Tree": {"type": "object", "properties": {"kid": {"$ref": "#/$defs/Tree"}}},
        "Loop": {"$ref": "#/$defs/Loop"},
    });
    root
}

fn closed(properties: &Value, required: &[&str]) -> Value {
    json!({
        "type": "object", "properties": properties, "required": required,
        "additionalProperties": false,
    })
}

#[tokio::test]
async fn required_fields_are_rewritten_into_each_strict_subset() {
    let inner = closed(&json!({"y": {"type": "boolean"}}), &["y"]);
    let mut documented = inner.clone();
    documented["description"] = "Doc.".into();
    let variant = json!({"type": "string", "const": "a", "description": "Doc."});
    let only_a = json!({"type": "string", "enum": ["a"], "description": "Doc."});
    let hinted = |kind, hint| json!({"type": kind, "description": hint});
    let texts =
        |key: &str, value| json!({"type": "array", "items": {"type": "string"}, key: value});
    // The original, OpenAI's form, and Anthropic's if it differs.
    for (field, openai, anthropic) in [
        (json!({"$ref": "#/$defs/Inner"}), inner.clone(), None),
        (json!({"$ref": "#/$defs/Inner", "description": "Doc."}), documented, None),
        (
            json!({"oneOf": [variant, {"$ref": "#/$defs/Inner"}]}),
            json!({"anyOf": [only_a, inner]}),
            None,
        ),
        (json!({"type": "number", "format": "double"}), json!({"type": "number"}), None),
        (
            json!({"type": "integer", "format": "uint32", "minimum": 0}),
            json!({"type": "integer", "minimum": 0}),
            Some(hinted("integer", "(minimum: 0)")),
        ),
        (
            json!({"type": "number", "exclusiveMinimum": true}),
            hinted("number", "(exclusiveMinimum: true)"),
            None,
        ),
        (json!({"type": "string", "format": "uri"}), hinted("string", r#"(format: "uri")"#), None),
        (json!({"type": "string", "maxLength": 9}), hinted("string", "(maxLength: 9)"), None),
        (
            texts("uniqueItems", json!(true)),
            texts("description", json!("(uniqueItems: true)")),
            None,
        ),
        (texts("minItems", json!(1)), texts("minItems", json!(1)), None),
        (
            texts("minItems", json!(2)),
            texts("minItems", json!(2)),
            Some(texts("description", json!("(minItems: 2)"))),
        ),
    ] {
        let (schema, anthropic) = ([with_field(&field, true)], anthropic.unwrap_or(openai.clone()));
        for (model, x) in [(RESPONSES, &openai), ("chat:gpt-5", &openai), (MESSAGES, &anthropic)] {
            let expected = closed(&json!({"x": x}), &["x"]);
            assert_eq!(rewritten(model, &schema).await, [(true, expected)], "{model} {field}");
        }
    }
}

#[tokio::test]
async fn an_optional_field_is_required_and_nullable_only_for_openai() {
    let option = json!({"type": ["string", "null"]});
    let hinted = |kind| json!({"type": kind, "description": "(default: true)"});
    for (field, openai, anthropic) in [
        (option.clone(), option.clone(), option),
        (
            json!({"type": "boolean", "default": true}),
            hinted(json!(["boolean", "null"])),
            hinted(json!("boolean")),
        ),
    ] {
        for (model, x, required) in [(RESPONSES, openai, &["x"][..]), (MESSAGES, anthropic, &[])] {
            let sent = rewritten(model, &[with_field(&field, false)]).await;
            assert_eq!(sent, [(true, closed(&json!({"x": x}), required))], "{model}");
        }
    }
}

#[tokio::test]
async fn a_schema_with_no_strict_form_stays_open_and_costs_the_others_nothing() {
    let text = json!({"type": "string"});
    let map = json!({"type": "object", "additionalProperties": text});
    let fields = [
        text.clone(),
        map.clone(),
        json!({"type": ["array", "null"], "prefixItems": [text]}),
        json!(true),
        json!({"type": "object"}),
        json!({"type": "any"}),
        closed(&json!({"x": text}), &["y"]),
        json!({"$ref": "#/$defs/Tree"}),
        json!({"$ref": "#/$defs/Loop"}),
        json!({"$ref": "#/$defs/Missing"}),
        (0..10).fold(text.clone(), |inner, _| closed(&json!({"x": inner}), &["x"])),
        json!({"enum": (0..1001).map(|n| n.to_string()).collect::<Value>()}),
        fields(5000, &text, true),
        text.clone(),
    ];
    for model in [RESPONSES, MESSAGES] {
        let sent = rewritten(model, &fields.each_ref().map(|x| with_field(x, true))).await;
        let strict: Vec<_> = (0..sent.len()).filter(|index| sent[*index].0).collect();
        assert_eq!(strict, [0, fields.len() - 1], "{model}");
        let x = |index: usize| &sent[index].1["properties"]["x"];
        assert_eq!([x(1), &x(2)["items"], x(3)], [&map, &json!({}), &json!({})]);
    }
}

#[tokio::test]
async fn a_tools_root_is_always_an_object_with_properties() {
    let tags = ["a", "b", "c", "b"].map(|tag| json!({"const": tag}));
    let variants = tags.each_ref().map(|tag| json!({"properties": {"tag": tag}}));
    let roots = [json!({"type": "object"}), json!({"type": "null"}), json!({"oneOf": variants})];
    let expected = [json!({}), json!({}), json!({"tag": {"anyOf": tags[..3]}})]
        .map(|properties| (false, json!({"type": "object", "properties": properties})));
    for model in [CHAT, RESPONSES, MESSAGES] {
        assert_eq!(rewritten(model, &roots).await, expected, "{model}");
    }
}

#[tokio::test]
async fn an_unknown_server_gets_a_tidied_schema_and_no_strict_mode() {
    let field = json!({"oneOf": [{"type": "integer", "format": "uint32", "minimum": 0}]});
    let (strict, schema) = rewritten(CHAT, &[with_field(&field, false)]).await.remove(0);
    assert_eq!((strict, schema.get("$schema")), (false, None));
    assert_eq!(schema["properties"]["x"], json!({"anyOf": [{"type": "integer", "minimum": 0}]}));
}

fn fields(count: usize, field: &Value, are_required: bool) -> Value {
    let properties: Map<_, _> = (0..count).map(|n| (n.to_string(), field.clone())).collect();
    let required: Vec<_> = properties.keys().filter(|_| are_required).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

#[tokio::test]
async fn anthropics_allowances_are_shared_by_a_requests_tools() {
    let (text, union) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
    let many = vec![fields(1, &text, true); 21];
    assert_eq!(strictness(MESSAGES, &many).await, [&[true; 20][..], &[false]].concat());
    assert_eq!(strictness(RESPONSES, &many).await, [true; 21]);
    let optional = [20, 5, 4, 1].map(|count| fields(count, &text, false));
    let unions = [12, 5, 4, 1].map(|count| fields(count, &union, true));
    for schemas in [optional, unions] {
        assert_eq!(strictness(MESSAGES, &schemas).await, [true, false, true, false]);
    }
}

#[tokio::test]
async fn an_output_schema_is_sent_only_in_a_form_that_the_provider_takes() {
    let strict = closed(&json!({"x": {"type": "string"}}), &["x"]);
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let (list, history) = (json!({"type": "array", "items": strict}), hello());
    for (model, path, takes_loose) in [
        ("chat:gpt-5", "/response_format/json_schema", true),
        (RESPONSES, "/text/format", true),
        (MESSAGES, "/output_config/format", false),
    ] {
        let format = async |schema| {
            let mut request = Request::new(&history);
            request.output_schema = Some(schema);
            sent(model, request).await.body.pointer(path).cloned()
        };
        assert_eq!(format(&strict).await.unwrap()["schema"], strict);
        let loose = format(&map).await.map(|format| format["strict"].clone());
        assert_eq!(loose, takes_loose.then_some(json!(false)));
        assert_eq!(format(&list).await, None);
    }
}

#[tokio::test]
async fn a_reference_at_the_root_is_inlined_even_without_strict_mode() {
    let mut root = with_field(&json!({}), false);
    root.as_object_mut().unwrap().retain(|keyword, _| keyword != "properties");
    root["$ref"] = "#/$defs/Inner".into();
    let (_, sent) = rewritten(CHAT, &[root]).await.remove(0);
    assert_eq!((sent.get("$ref"), &sent["properties"]["y"]["type"]), (None, &json!("boolean")));
}
