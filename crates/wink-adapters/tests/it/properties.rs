//! What holds for any stream and any schema.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use wink_adapters::fuzzing::decode;
use wink_core::ModelErrorKind::Unavailable;

use crate::events::whole_stream;
use crate::schemas::rewritten;
use crate::support::{MESSAGES, PROTOCOLS, RESPONSES};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

/// A whole stream, which ends with the last byte of its last event.
fn body(model: &str, said: &str) -> Vec<u8> {
    let events = whole_stream(model, said).into_iter().map(|event| format!("data: {event}"));
    events.collect::<Vec<_>>().join("\r\n\r\n").into_bytes()
}

fn split<'a>(body: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(body.len() + 1)).collect();
    cuts.extend([0, body.len()]);
    cuts.sort_unstable();
    cuts.windows(2).map(|ends| &body[ends[0]..ends[1]]).collect()
}

fn any_text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_split_gives_the_same_reply_and_any_truncation_gives_none(
        model in select(&PROTOCOLS[..]),
        said in any_text(),
        cuts in vec(any::<Index>(), 0..8),
        end: Index,
    ) {
        let body = body(model, &said);
        let reply = decode(model, None, split(&body, &cuts)).unwrap();
        prop_assert_eq!((&*reply.text(), reply.calls().count()), (&*said, 1));
        let truncated = decode(model, None, split(&body[..end.index(body.len())], &cuts));
        prop_assert_eq!(truncated.map_err(|(kind, _)| kind), Err(Unavailable));
    }

    #[test]
    fn a_damaged_stream_reads_the_same_however_it_is_split(
        model in select(&PROTOCOLS[..]),
        damage in vec(any::<(Index, u8)>(), 1..4),
        cuts in vec(any::<Index>(), 0..8),
    ) {
        let mut body = body(model, "a—b");
        for (at, byte) in damage {
            *at.get_mut(&mut body) = byte;
        }
        prop_assert_eq!(decode(model, None, split(&body, &cuts)), decode(model, None, [&body[..]]));
    }
}

/// Mostly sound schemas, with stray and senseless keywords.
fn any_schema() -> impl Strategy<Value = Value> {
    let sound = json!([
        {"type": "string", "format": "uri"}, {"type": "integer", "format": "uint8", "minimum": 0},
        {"type": ["boolean", "null"]}, {"const": "a"}, {"enum": ["a", "b"]}, {"type": "null"},
    ]);
    let odd = json!([
        true, false, 7, {}, {"$ref": "#"}, {"$ref": "#/properties/a"}, {"$ref": 7}, {"type": 7},
        {"type": []}, {"enum": []}, {"anyOf": []}, {"allOf": [7]}, {"type": "object"},
    ]);
    let stray = json!({
        "default": 1, "description": 7, "maximum": "x", "minItems": 3, "maxLength": 2, "title": "T",
        "uniqueItems": true, "format": "int64", "oneOf": 7, "additionalProperties": true,
    });
    let [sound, odd] = [sound, odd].map(|list| select(list.as_array().unwrap().clone()));
    let stray: Vec<_> = stray.as_object().unwrap().clone().into_iter().collect();
    let field = prop_oneof![9 => sound, 1 => odd].prop_recursive(4, 12, 3, move |inner| {
        let union = (select(&["anyOf", "oneOf", "allOf"][..]), vec(inner.clone(), 1..3));
        let schema = prop_oneof![
            any_object(inner.clone()),
            inner.prop_map(|items| json!({"type": "array", "items": items})),
            union.prop_map(|(keyword, branches)| json!({keyword: branches})),
        ];
        (schema, subsequence(stray.clone(), 0..2)).prop_map(|(mut schema, stray)| {
            schema.as_object_mut().unwrap().extend(stray);
            schema
        })
    });
    prop_oneof![3 => any_object(field.clone()), 1 => field]
}

fn any_object(field: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    let fields = btree_map(select(&["a", "type", "$ref"][..]), field, 1..3);
    (fields, 0..3_usize).prop_map(|(fields, required)| {
        let required: Vec<_> = fields.keys().take(required).collect();
        json!({"type": "object", "properties": fields, "required": required})
    })
}

fn is_in_strict_subset(schema: &Value, model: &str) -> bool {
    let is_openai = model == RESPONSES;
    let types = ["string", "integer", "number", "boolean", "null", "array", "object"];
    let is_type = |name: &Value| types.iter().any(|known| name == known);
    let all = |list: &Value, check: &dyn Fn(&Value) -> bool| {
        list.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(check))
    };
    let is_strict = |inner: &Value| is_in_strict_subset(inner, model);
    let is_allowed = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "type" => is_type(value) || all(value, &is_type),
        "anyOf" => all(value, &is_strict),
        "enum" => all(value, &|_| true),
        "items" => is_strict(value),
        "properties" => value.as_object().unwrap().iter().all(|(name, field)| {
            let is_required = schema["required"].as_array().unwrap().contains(&json!(name));
            is_strict(field) && (is_required || !is_openai)
        }),
        "required" | "additionalProperties" => true,
        "description" => value.is_string(),
        "minimum" | "maximum" | "minItems" => is_openai && value.is_number(),
        _ => false,
    };
    let is_object = schema["type"] == "object" || schema.get("properties").is_some();
    schema.get("type").or(schema.get("anyOf")).is_some()
        && (!is_object || schema["additionalProperties"] == false)
        && schema.as_object().unwrap().iter().all(is_allowed)
}

#[tokio::test]
async fn any_schema_is_sent_in_the_strict_subset_or_as_not_strict() {
    let (mut runner, strategy, mut strict_count) = (TestRunner::new(seeded()), any_schema(), 0);
    for model in [RESPONSES, MESSAGES].repeat(40) {
        let schemas = [(); 10].map(|()| strategy.new_tree(&mut runner).unwrap().current());
        for (original, (strict, sent)) in schemas.iter().zip(rewritten(model, &schemas).await) {
            assert!(sent["type"] == "object" && sent["properties"].is_object(), "{original}");
            assert!(
                !strict || is_in_strict_subset(&sent, model),
                "{model}: {original} became {sent}"
            );
            strict_count += usize::from(strict);
        }
    }
    assert!((100..700).contains(&strict_count), "{strict_count} of 800 were strict");
}
