use crate::{HEAD, load};

const BODY: &str = r#"tools = ["go", "files"]
policies = { max_calls = { go = 1 } }
[tools.go]
description = "Goes."
command = ["go", "far"]
[policies]
approval = [{ tool = "rm", argument = "path", matches = "a" }]
[feedback.stall]
after_calls = 4
[completion]
files = ["report"]
[limits]
max_steps = 5
"#;

/// The parts of the fingerprint that replacing `old` changes.
fn changes(old: &str, new: &str) -> Vec<String> {
    let before = format!("{HEAD}{BODY}");
    assert!(before.contains(old));
    let [before, after] = [before.clone(), before.replace(old, new)]
        .map(|text| load(&[("agent.toml", text)]).1.unwrap().agent().prompt().fingerprint());
    after.changes_since(&before).map(str::to_owned).collect()
}

#[test]
fn the_revision_follows_behaviour_and_nothing_else() {
    let behaviour = [
        ("\"far\"", "\"near\""),
        ("go = 1", "go = 2"),
        ("matches", "unless"),
        ("after_calls = 4", "after_calls = 5"),
        ("report", "summary"),
        ("[limits]", "[evaluate]\nmax_memory_mb = 8\n[limits]"),
        ("[limits]", "[sandbox]\ncaches = [\"target\"]\n[limits]"),
        ("[policies]", "approval = true\n[policies]"),
        ("[policies]", "env = { A = \"b\" }\n[policies]"),
    ];
    for (old, new) in behaviour {
        assert_eq!(changes(old, new), ["rules"], "{new}");
    }
    let cosmetic = [
        ("[\"go\", \"far\"]", "[ # Where to.\n  'go',\n  'far',\n]"),
        ("argument = \"path\", matches = \"a\"", "matches = \"a\", argument = \"path\""),
        ("max_steps = 5", "max_steps = 50\ncontext_tokens = 8000"),
        ("key = \"b\"", "key = \"b\"\nmodel = \"ollama:m\""),
        ("[limits]", "[settings]\ntemperature = 1\n[prices.m]\ninput = 1\noutput = 2\n[limits]"),
    ];
    for (old, new) in cosmetic {
        assert_eq!(changes(old, new), [""; 0], "{new}");
    }
}
