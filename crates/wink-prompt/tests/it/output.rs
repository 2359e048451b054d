use insta::assert_snapshot;
use proptest::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use wink_prompt::Output;

use crate::seeded;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    text: String,
}

fn note(text: &str) -> Note {
    Note { text: text.to_owned() }
}

fn read<T: DeserializeOwned + JsonSchema>(reply: &str) -> Result<T, String> {
    let parsed = Output::<T>::typed().parse_with(reply, |_| Ok(()));
    parsed.map(|(output, _)| output).map_err(|error| error.to_string())
}

#[test]
fn json_is_found_whole_fenced_or_amid_prose() {
    for reply in [
        r#"{"text": "yes"}"#,
        "Here it is:\r\n```JSON\r\n{\"text\": \"yes\"}\r\n```\r\nAnything else?",
        r#"As [1] and {braces} show, it is {"text": "yes"}."#,
        "Not {\"text\": \"this longer draft\"} but:\n```json\n{\"text\": \"yes\"}\n```",
        "```json\n{\"wrong\": 1}\n```\nSorry:\n```json\n{\"text\": \"yes\"}\n```",
        "A draft {\"text\": \"no\"}</think>{\"text\": \"yes\"}",
        r#"So {"text": "yes"}, given that the config is {"port": 80}."#,
        "<think>Perhaps {\"text\": \"this longer draft\"}</think> So {\"text\": \"yes\"}",
    ] {
        assert_eq!(read(reply), Ok(note("yes")), "{reply}");
    }
}

#[test]
fn a_reply_with_two_answers_is_never_guessed_at() {
    assert_snapshot!(read::<Note>(r#"Either {"text": "a"} or {"text": "b"}"#).unwrap_err(), @"the reply holds several answers, and must hold one");
    assert!(read::<Note>(r#"The form is {"text": "a"}. Answer: {"text": []}"#).is_err());
    assert!(read::<Vec<Note>>("Still to do:\n[ ] read the files").is_err());
}

#[test]
fn a_fence_inside_a_string_is_text() {
    let reply = "```json\n{\"text\": \"use ```json\\n{}\\n``` here\"}\n```";
    assert_eq!(read(reply), Ok(note("use ```json\n{}\n``` here")));
}

#[test]
fn brackets_in_prose_are_not_a_list() {
    assert_eq!(read("See [1]. The ids are: [4, 5]"), Ok(vec![4, 5]));
    assert!(read::<Vec<u8>>("Line 3 reads `v[0]`, as [1] says.").is_err());
    assert!(read::<Vec<Note>>("I found `let v = [];` and two bugs.").is_err());
    assert_eq!(read::<Vec<Note>>("No findings:\n[]"), Ok(vec![]));
}

#[test]
fn a_list_that_is_cut_short_is_not_taken_for_its_first_item() {
    assert_snapshot!(read::<Vec<Note>>(r#"[{"text": "a"}, {"text": "b"#).unwrap_err(), @"the JSON is not well formed: EOF while parsing a string at line 1 column 27");
    assert!(read::<Vec<Note>>(r#"{"text": "a"}"#).is_err());
}

#[test]
fn values_that_are_not_objects_are_requested_wrapped_and_read_either_way() {
    let requested = Output::<Vec<u8>>::typed().requested_schema().cloned().unwrap();
    assert_eq!((&requested["type"], &requested["required"]), (&json!("object"), &json!(["items"])));
    assert_eq!(read(r#"{"items": [{"text": "a"}]}"#), Ok(vec![note("a")]));
    assert_eq!(read(r#"[{"text": "a"}]"#), Ok(vec![note("a")]));
    assert_eq!((read(r#"{"value": true}"#), read("true")), (Ok(true), Ok(true)));
}

#[test]
fn near_misses_are_coerced() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Loose {
        line: u32,
        tags: Vec<String>,
        note: Option<Note>,
        #[serde(default)]
        done: bool,
    }
    let reply = r#"{"line": "7", "tags": 3, "note": {"text": 1.5}, "done": null}"#;
    let expected = Loose { line: 7, tags: vec!["3".into()], note: Some(note("1.5")), done: false };
    assert_eq!(read(reply), Ok(expected));
    let expected = Loose { line: 7, tags: vec!["a".into()], note: None, done: false };
    assert_eq!(read(r#"{"line": 7.0, "tags": "[\"a\"]"}"#), Ok(expected));
    assert_snapshot!(read::<Loose>(r#"{"line": "seven", "tags": []}"#).unwrap_err(), @r#"`line`: invalid type: string "seven", expected u32"#);
}

#[test]
fn coercion_ends_on_a_schema_that_recurses() {
    let schema = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/list"}, "b": {"$ref": "#/$defs/loop"}},
        "$defs": {"list": {"type": "array", "items": {"$ref": "#/$defs/list"}}, "loop": {"$ref": "#/$defs/loop"}}});
    let value = Output::json(schema).parse(r#"{"a": 1, "b": 2}"#).unwrap();
    assert_eq!(value, json!({"a": 1, "b": 2}));
}

#[test]
fn a_check_of_the_authors_can_refuse_output() {
    let output = Output::text()
        .with_check(|text| if text.len() < 4 { Ok(()) } else { Err("too long".into()) });
    assert_eq!(output.parse("yes").unwrap(), "yes");
    assert_eq!(output.parse("maybe").unwrap_err().to_string(), "too long");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_fenced_answer_is_found_after_any_prose(prose in "[a é\n`{}\\[\\]1,:]{0,40}", text in "\\PC{0,20}") {
        let reply = format!("{prose}\n```json\n{}\n```{prose}", json!({"text": text}));
        prop_assert_eq!(read(&reply), Ok(note(&text)));
    }
}

#[test]
fn parsing_alone_refuses_a_missing_or_an_extra_key() {
    let schema = json!({"properties": {"a": {}}, "required": ["a"], "additionalProperties": false, "type": "object"});
    let fault = |reply| Output::json(schema.clone()).parse(reply).unwrap_err().to_string();
    assert_eq!(
        [fault("{}"), fault(r#"{"a": 1, "b": 2}"#)],
        ["the key `a` is missing", "the key `b` is not allowed"]
    );
}

#[test]
fn a_number_where_text_is_wanted_keeps_its_digits() {
    let texts = Output::json(json!({"type": "array", "items": {"type": "string"}}));
    let list = "[3.1, 3.10, 1e3, 123456789012345678901234567890, 7]";
    let written = json!(["3.1", "3.10", "1e3", "123456789012345678901234567890", "7"]);
    for reply in
        [list.into(), format!("So:\n```json\n{list}\n```"), format!(r#"{{"items": {list}}}"#)]
    {
        assert_eq!(texts.parse(&reply).unwrap(), written, "{reply}");
    }
    let within = Output::json(json!({"properties": {"all": texts.schema()}}));
    assert_eq!(within.parse(&json!({"all": list}).to_string()).unwrap()["all"], written);
    assert_eq!(Output::json(json!({"type": "string"})).parse("2.50").unwrap(), "2.50");
}

#[test]
fn a_number_that_would_be_rounded_goes_back_to_the_model() {
    for property in [json!({"type": "number"}), json!({"type": "integer"}), json!({})] {
        let output = Output::json(json!({"properties": {"n": property}}));
        for number in ["123456789012345678901234567890", "9007199254740993.0"] {
            let fault = output.parse(&format!(r#"{{"n": {number}}}"#)).unwrap_err().to_string();
            assert!(fault.contains(number), "{fault}");
            let quoted = json!({"n": number});
            assert_eq!(output.parse(&quoted.to_string()).unwrap(), quoted);
        }
        assert_eq!(output.parse(r#"{"n": 2.50}"#).unwrap(), json!({"n": 2.5}));
    }
}
