//! Each protocol, on what the programs of `cargo xtask vendors` wrote with a scripted model.
//!
//! The recordings keep one use of the program's own tools and the end of a turn. Their paths are
//! shortened, and their long lists are left out.

use agent_client_protocol_schema::v1::NewSessionRequest;
use serde_json::{Value, json};
use wink_core::{ModelError, ModelErrorKind, StopReason, Usage};

use super::{Acp, Action, Claude, Codex, Counting, Event, Outbox, Protocol, Quirks};

const CLAUDE: &str = include_str!("../../tests/recorded/claude.jsonl");
const CODEX: &str = include_str!("../../tests/recorded/codex.jsonl");
const COPILOT: &str = include_str!("../../tests/recorded/copilot.jsonl");
const OPENCODE: &str = include_str!("../../tests/recorded/opencode.jsonl");

#[derive(Debug, Default)]
struct Seen {
    /// Each call of ours, each request for permission, and each output of its own tools.
    calls: Vec<String>,
    said: String,
    spent: Usage,
    stop: Option<StopReason>,
    sent: Vec<Value>,
}

fn play(mut protocol: impl Protocol, recording: &str) -> Result<Seen, ModelError> {
    let mut out = Outbox::default();
    let mut seen = Seen::default();
    protocol.initialize(&mut out);
    for line in recording.lines() {
        protocol.handle(&line.parse().unwrap(), &mut out)?;
        while let Some(event) = out.events.pop_front() {
            match event {
                Event::Ready => protocol.prompt("Work.", &"Work.".into(), &mut out),
                Event::Text(text) => seen.said += &text,
                Event::Said(text) => seen.said = text,
                Event::Spent(usage) => seen.spent += usage,
                Event::Finished(done) if !done.output.is_empty() => seen.calls.push(done.output),
                Event::Action(Action::Call(call, _)) => seen.calls.push(call.name),
                Event::Action(Action::Permission(request)) => {
                    seen.calls.push(format!("{:?} {:?}", request.kind, request.paths));
                    out.send(request.grant);
                }
                Event::Action(Action::Ended(stop)) => seen.stop = Some(stop),
                _ => {}
            }
        }
    }
    assert_eq!((&*seen.said, &seen.stop), ("Done.", &Some(StopReason::Finished)));
    Ok(Seen { sent: out.messages, ..seen })
}

fn acp(quirks: Quirks) -> Acp {
    Acp::new(NewSessionRequest::new("/workspace"), Vec::new(), quirks)
}

fn copilot() -> Acp {
    acp(Quirks { agent: Some("wink"), speaks_notices: true, ..Quirks::default() })
}

#[test]
fn claude_codes_messages_are_read() {
    let seen = play(Claude::new(false), CLAUDE).unwrap();
    assert_eq!(seen.calls, [r#"Read ["/workspace/ours.txt"]"#, "1\tstaged by us\n2\t"]);
    let answer = &seen.sent[2]["response"]["response"]["hookSpecificOutput"];
    assert_eq!(answer["permissionDecision"], "allow");
    assert_eq!((seen.spent.input_tokens, seen.spent.cache_read_tokens), (200, 40));
}

#[test]
fn codexs_messages_are_read() {
    let seen = play(Codex::new(json!({})), CODEX).unwrap();
    assert_eq!(seen.calls[..3], ["write_file", "Execute []", "Exit code 0\nstaged by us\n"]);
    assert_eq!((seen.spent.input_tokens, seen.spent.cache_read_tokens), (800, 160));
}

#[test]
fn copilots_messages_are_read() {
    let seen = play(copilot(), COPILOT).unwrap();
    assert_eq!(seen.calls[0], r#"Edit ["/workspace/theirs.txt"]"#);
    assert!(seen.calls[1].starts_with("Created file"), "{seen:?}");
    assert_eq!((seen.spent.input_tokens, seen.spent.output_tokens), (800, 56));
}

#[test]
fn opencodes_messages_are_read() {
    let seen = play(acp(Quirks { counting: Counting::EachRequest, ..Quirks::default() }), OPENCODE);
    let seen = seen.unwrap();
    // The request itself has no path: an earlier update gave it.
    assert_eq!(seen.calls, [r#"Read ["/workspace/ours.txt"]"#, "staged by us"]);
    assert_eq!(
        seen.sent[3]["result"]["outcome"],
        json!({"outcome": "selected", "optionId": "once"})
    );
    assert_eq!(seen.sent[4]["error"]["code"], -32601);
    assert_eq!((seen.spent.input_tokens, seen.spent.output_tokens), (200, 14));
}

#[test]
fn a_field_that_is_renamed_is_named_and_one_that_is_added_is_ignored() {
    let renamed = |recording: &str, field| recording.replace(&format!("\"{field}\""), "\"other\"");
    for (field, played) in [
        ("tool_name", play(Claude::new(false), &renamed(CLAUDE, "tool_name"))),
        ("command", play(Codex::new(json!({})), &renamed(CODEX, "command"))),
        ("toolCallId", play(copilot(), &renamed(COPILOT, "toolCallId"))),
    ] {
        let error = played.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::BadReply);
        assert!(error.to_string().contains(&format!("missing field `{field}`")), "{error}");
    }
    let added = CLAUDE.replace("{\"type\"", "{\"new\":1,\"type\"") + r#"{"type": "new"}"#;
    assert_eq!(play(Claude::new(false), &added).unwrap().calls.len(), 2);
}

#[test]
fn usage_needs_no_total_and_an_error_no_code() {
    let seen = play(copilot(), &COPILOT.replace("totalTokens", "other")).unwrap();
    assert_eq!(seen.spent.input_tokens, 800);
    play(copilot(), &COPILOT.replace("\"outputTokens\":", "\"outputTokens\":null,\"x\":")).unwrap();
    for error in [json!({"message": "not today"}), json!("not today")] {
        let refusal = json!({"id": 1, "result": null, "error": error}).to_string();
        assert!(play(copilot(), &refusal).unwrap_err().to_string().contains("not today"));
    }
}
