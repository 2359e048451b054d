//! The schemas for editors, which are derived from the parser's types.

use serde_json::{Value, json};
use wink_agent_file::AgentFile;
use wink_internal::schema::Validator;

#[test]
fn the_schema_takes_what_the_parser_takes_and_refuses_what_it_refuses() {
    let validator = Validator::new(&AgentFile::schema()).unwrap();
    let cases = [
        ("[limits]\nmax_steps = 3\ndeadline_seconds = 0.5", true),
        ("[settings]\ntool_choice = { tool = 'a' }", true),
        ("[[sections.children]]\nkey = 'k'\ntitle = 'T'\nvisibility = 'summary'", true),
        ("[mcp.a]\nurl = 'u'\napproval = ['x']", true),
        ("[limits]\nmax_steps = 0", false),
        ("[limits]\ndeadline_seconds = 0", false),
        ("[limits]\nmax_step = 3", false),
        ("[sandbox]\nbackend = 'docker'", false),
    ];
    for (tail, is_valid) in cases {
        let text = format!("{}{tail}", crate::HEAD);
        let table: toml::Table = text.parse().unwrap();
        assert_eq!(validator.check(&json!(table)).is_ok(), is_valid, "{tail}");
        assert_eq!(AgentFile::parse(&text, "a.toml").is_ok(), is_valid, "{tail}");
    }
}

#[test]
fn every_key_has_a_description() {
    let mut pending = vec![AgentFile::schema(), AgentFile::flow_schema()];
    let mut keys = 0;
    while let Some(schema) = pending.pop() {
        for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
            assert!(inner["description"].is_string(), "{key}");
            keys += 1;
        }
        match schema {
            Value::Object(members) => pending.extend(members.into_iter().map(|(_, it)| it)),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    assert!(keys > 150, "{keys}");
}

#[test]
fn the_flow_schema_knows_which_keys_of_a_stage_go_together() {
    let validator = Validator::new(&AgentFile::flow_schema()).unwrap();
    let cases = [
        ("agent = 'a'\nwhen = '${x}'\nuntil = '${s.output}'\nmax_rounds = 2\nin_a_row = 2", true),
        ("ask = 'A?'\nfields = [{ name = 'f', options = ['x'] }]", true),
        ("approve = 'A?'", true),
        ("", false),
        ("agent = 'a'\nask = 'A?'", false),
        ("agent = 'a'\nuntil = '${s.output}'", false),
        ("agent = 'a'\nuntil = '${s.output}'\nmax_rounds = 0", false),
        ("approve = 'A?'\noptions = ['x']", false),
    ];
    for (keys, is_valid) in cases {
        let table: toml::Table = format!("[[stages]]\nname = 's'\n{keys}").parse().unwrap();
        assert_eq!(validator.check(&json!(table)).is_ok(), is_valid, "{keys}");
    }
}
