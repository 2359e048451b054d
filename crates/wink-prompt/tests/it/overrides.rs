use std::time::Duration;
use std::{fs, thread};

use insta::assert_snapshot;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use wink_core::{Digest, Effect};
use wink_prompt::overrides::{
    FolderOverrides, MemoryOverrides, OverrideId, OverrideStore, Overrides, Target,
};
use wink_prompt::{Chapter, ChapterPolicy, Prompt, Section, tool};

use crate::{noop, with};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Find {
    /// What to find.
    query: String,
}

fn prompt() -> Prompt {
    let ask = |query: &str| Find { query: query.to_owned() };
    let find = tool("find", "Finds.", async |_: Find, _| Ok(0))
        .with_effect(Effect::ReadOnly)
        .with_timeout(Duration::from_secs(7))
        .with_example("First.", ask("a"), 1)
        .with_example("Second.", ask("b"), 2);
    let rule = Section::new("rule", "Rule", "Never.").locked(true).tool(noop("stop"));
    with(Section::new("task", "Task", "Café $who.").tool(find).child(rule))
        .section(Section::new("notes", "Notes", "Long.").summarised("Short."))
        .param_or("who", "Ada")
        .build()
        .unwrap()
}

fn id(prompt: &Prompt) -> OverrideId {
    OverrideId::new(prompt, "latest").unwrap()
}

/// The seeded file of `prompt`, after `edit`.
fn edited(prompt: &Prompt, edit: impl FnOnce(&mut Value)) -> Overrides {
    let mut seeded = Overrides::new(&id(prompt), "file");
    seeded.seed(prompt).unwrap();
    let mut json = seeded.to_json().parse().unwrap();
    edit(&mut json);
    Overrides::parse(&id(prompt), "file", &json.to_string()).unwrap()
}

fn text(prompt: &Prompt, overrides: &Overrides) -> String {
    prompt.with_overrides(overrides).unwrap().prompt().render(()).unwrap().text().to_owned()
}

#[test]
fn seeding_changes_nothing_and_writes_the_originals_format() {
    let (prompt, seeded) = (prompt(), edited(&prompt(), |_| {}));
    let applied = prompt.with_overrides(&seeded).unwrap();
    assert_eq!((applied.stale(), applied.changes()), (&[][..], &[][..]));
    assert_eq!(applied.prompt().render(()), prompt.render(()));
    assert_snapshot!(seeded.to_json());
}

#[test]
fn a_tool_is_reworded_and_otherwise_unchanged() {
    let overrides = edited(&prompt(), |file| {
        let find = &mut file["tools"]["find"];
        find["description"] = "Searches.".into();
        find["param_descriptions"]["query"] = "A word.".into();
        let examples = find["example_overrides"].as_array_mut().unwrap();
        examples[0]["action"] = "remove".into();
        examples[1]["description"] = "Changed.".into();
        examples.push(json!({"action": "append", "description": "New.", "input": {"query": "c"}, "output": "3"}));
    });
    let prompt = prompt().with_overrides(&overrides).unwrap().into_prompt();
    let find = prompt.tools()[0].tool();
    assert_eq!(
        find.spec().parameters()["properties"]["query"],
        json!({"type": "string", "description": "A word."})
    );
    assert_eq!((find.effect(), find.timeout()), (Effect::ReadOnly, Some(Duration::from_secs(7))));
    let examples: Vec<_> = find.examples().into_iter().map(|e| e.description + &e.output).collect();
    assert_eq!(examples, ["Changed.2", "New.3"]);
    let text = prompt.render(()).unwrap().text().to_owned();
    assert!(
        text.contains("- find: Searches.") && text.contains("New.") && !text.contains("First.")
    );
}

#[test]
fn summaries_and_visibility_take_effect() {
    let plain = Prompt::builder("ns", "key")
        .chapter(
            Chapter::new("c", "C", "").section(Section::new("a", "A", "Long.").tool(noop("t"))),
        )
        .chapter_policy(ChapterPolicy::All)
        .build()
        .unwrap();
    let overrides = edited(&plain, |file| {
        file["sections"]["a"]["summary"] = "Brief.".into();
        file["sections"]["a"]["visibility"] = "summary".into();
    });
    assert_eq!(overrides.len(), 2, "a chapter is not a section");
    let rendered = plain.with_overrides(&overrides).unwrap().prompt().render(()).unwrap();
    assert!(rendered.text().contains("Brief.") && !rendered.text().contains("Long."));
    let tools: Vec<_> = rendered.tools().iter().map(wink_core::ToolSpec::name).collect();
    assert_eq!(tools, ["open_sections", "read_section"]);

    let full = edited(&prompt(), |file| file["sections"]["notes"]["visibility"] = "full".into());
    assert!(text(&prompt(), &full).ends_with("Long."));
}

#[test]
fn a_stale_entry_is_reported_and_never_applied() {
    let other = json!(Digest::of("other"));
    let overrides = edited(&prompt(), |file| {
        let sections = &mut file["sections"];
        sections["task"]["summary"] = "X".into();
        sections["task"]["visibility"] = "summary".into();
        sections["task"]["bodY"] = "X".into();
        sections["task/rule"] = json!({"expected_hash": Digest::of("Never."), "body": "X"});
        sections["gone"] = json!({"expected_hash": other, "body": "$ X"});
        sections["notes"]["summary"] = "X".into();
        sections["notes"]["expected_summary_hash"] = other.clone();
        let tools = &mut file["tools"];
        tools["find"]["param_descriptions"]["gone"] = "X".into();
        tools["find"]["example_overrides"] = json!([
            {"action": "remove", "index": 0, "expected_hash": other},
            {"action": "remove", "index": 2},
            {"action": "append", "description": "X"},
        ]);
        tools["stop"] = json!({"expected_contract_hash": other, "description": "X"});
        tools["gone"] = tools["stop"].clone();
        file["task_example_overrides"] = json!([{"path": ["demo", "one"], "action": "remove"}]);
    });
    let applied = prompt().with_overrides(&overrides).unwrap();
    assert_eq!(applied.prompt().render(()), prompt().render(()));
    assert_snapshot!(
        applied.stale().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn an_entry_that_sets_nothing_is_reported() {
    let overrides = edited(&prompt(), |file| file["sections"]["task"]["body"] = Value::Null);
    let applied = prompt().with_overrides(&overrides).unwrap();
    assert_eq!(applied.stale()[0].target, Target::Section("task".into()));
}

#[test]
fn an_entry_goes_stale_when_the_author_changes_its_text() {
    let build = |text| {
        let tool = tool("t", text, async |(), _| Ok(()));
        with(Section::new("a", "A", text).tool(tool)).build().unwrap()
    };
    let (old, new) = (build("Old."), build("New."));
    let mut overrides = edited(&old, |file| {
        file["sections"]["a"]["summary"] = "Unreviewed.".into();
        file["sections"]["a"]["visibility"] = "summary".into();
    });
    let applied = new.with_overrides(&overrides).unwrap();
    let stale: Vec<_> = applied.stale().iter().map(|stale| stale.target.clone()).collect();
    assert_eq!(stale, [Target::Section("a".into()), Target::Tool("t".into())]);
    assert_eq!(applied.prompt().render(()), new.render(()));

    overrides.set_body(&new, "a", "Mine.").unwrap();
    overrides.set_description(&new, "t", "Ours.").unwrap();
    let rendered = new.with_overrides(&overrides).unwrap().prompt().render(()).unwrap();
    assert_eq!(
        (rendered.text(), rendered.tools()[0].description()),
        ("## 1. A (a)\n\nMine.", "Ours.")
    );
}

#[test]
fn a_bad_override_file_names_the_place() {
    let (prompt, good) = (prompt(), edited(&prompt(), |_| {}).to_json());
    let mistakes = [
        ("\"version\": 2", "\"version\": 3"),
        ("\"version\": 2", "\"version\": 2,"),
        ("\"latest\"", "\"other\""),
        ("\"Long.\"", "7"),
        ("\"expected_hash\": \"", "\"expected_hash\": \"z"),
        ("$who", "$whom"),
        ("Short.", "$5"),
    ];
    let errors = mistakes.map(|(from, to)| {
        let parsed = Overrides::parse(&id(&prompt), "file", &good.replace(from, to));
        parsed.and_then(|overrides| prompt.with_overrides(&overrides)).unwrap_err().to_string()
    });
    assert_snapshot!(errors.join("\n"));
    assert!(OverrideId::new(&prompt, "../up").is_err());
}

#[test]
fn every_store_keeps_edits_whole_and_loses_none() {
    let names: Vec<_> = (0..8).map(|n| format!("s{n}")).collect();
    let sections = names.iter().map(|name| Section::new(name, "S", "Old."));
    let prompt = sections.fold(Prompt::builder("a/b", "key"), wink_prompt::PromptBuilder::section);
    let (prompt, folder) = (prompt.build().unwrap(), TempDir::new().unwrap());
    let tagged = OverrideId::new(&prompt, "v1.2").unwrap();
    let stores: [&dyn OverrideStore; 2] =
        [&MemoryOverrides::new(), &FolderOverrides::new(folder.path())];
    for store in stores {
        assert!(store.resolve(&id(&prompt)).unwrap().is_empty());
        thread::scope(|scope| {
            for name in &names {
                scope.spawn(|| {
                    store.update(&tagged, &mut |o| o.set_body(&prompt, name, "New.")).unwrap();
                });
            }
        });
        let failed = store.update(&tagged, &mut |overrides| {
            overrides.remove(&Target::Section("s0".into()));
            overrides.set_body(&prompt, "s1", "$missing")
        });
        assert!(failed.is_err());
        assert_eq!(text(&prompt, &store.resolve(&tagged).unwrap()).matches("New.").count(), 8);
        store.delete(&tagged).and_then(|()| store.delete(&tagged)).unwrap();
        assert!(store.resolve(&tagged).is_err());
    }
}

#[test]
fn a_write_keeps_stale_entries_and_unknown_fields() {
    let (prompt, folder) = (prompt(), TempDir::new().unwrap());
    let (id, store) = (id(&prompt), FolderOverrides::new(folder.path()));
    let gone = json!({"body": "🦀", "expected_hash": Digest::of(""), "score": 0.5});
    let old = json!({"version": 1, "ns": "ns", "prompt_key": "key", "tag": "latest", "by": "me", "sections": {"gone": gone}});
    fs::create_dir_all(folder.path().join("ns/key")).unwrap();
    fs::write(store.path(&id), format!("\u{feff}{old:#}").replace('\n', "\r\n")).unwrap();

    store.update(&id, &mut |overrides| overrides.set_summary(&prompt, "notes", "Tiny.")).unwrap();
    assert!(store.update(&id, &mut |o| o.set_body(&prompt, "task/rule", "Always.")).is_err());
    let written = fs::read_to_string(store.path(&id)).unwrap();
    let new: Value = written.parse().unwrap();
    assert_eq!(
        (&new["sections"]["gone"], &new["by"], &new["version"]),
        (&gone, &old["by"], &json!(2))
    );
    assert!(written.contains(r"\ud83e\udd80"));
    assert!(text(&prompt, &store.resolve(&id).unwrap()).contains("Tiny."));
}
