//! Importing files of lessons, mistakes and preferences.

use wink_verify::MemoryStatus::{Candidate, Rejected};
use wink_verify::{Memory, MemoryImport};

use crate::Folder;

/// It has the form of Tink's template, in other words.
const TEMPLATED: &str = "# Mistakes

Record what went wrong twice.

Rules:
- Ask first.
- Be brief.

Entry shape:
```text
- [YYYY-MM-DD] kind=mistake; note=<words>
```

## Entries

- [2026-05-23] kind=mistake; source=r7; applies_to=global; note=Do not pad; trim.; approval=op-1
- [2026-05-24] kind=mistake; source=user; applies_to=harness:docs; note=Check links.
";

const FREE: &str = "---
owner: ada
---
# Lessons learned
<!-- Keep this short. -->

Builds need the network.

* Run `make gen` first,
  or the tests fail.
    - It needs Python.
* [x] Pin the compiler.

Never do these:

1. Force-push.

## Time zones

Store UTC.

Convert at the edge:
```sh
date -u
```

## Always read the log

## Tools

| Tool | Advice |
|---|---|
| `jq` | Quote `a \\| b`. |

[note]: last
";

fn import(name: &str, text: &str) -> (Folder, Memory, MemoryImport) {
    let folder = Folder::new();
    folder.write(&format!(".tink/memory/{name}"), text);
    let memory = Memory::new(folder.path(".wink"));
    let import = memory.import([folder.path("")]).unwrap();
    (folder, memory, import)
}

fn texts(import: &MemoryImport) -> Vec<&str> {
    import.proposed.iter().map(|entry| entry.text.as_str()).collect()
}

#[test]
fn tinks_entries_become_candidates_and_its_template_does_not() {
    let (folder, _, import) = import("mistakes.md", TEMPLATED);
    assert_eq!(texts(&import), ["Do not pad; trim.", "For the playbook docs: Check links."]);
    let first = &import.proposed[0];
    assert_eq!((first.status, first.kind.as_str()), (Candidate, "mistake"));
    let file = format!("file:{}:16", folder.path(".tink/memory/mistakes.md").display());
    assert_eq!(first.evidence, [&file, "source:r7", "date:2026-05-23", "approval:op-1"]);
    assert!(import.ignored[0].place.ends_with("mistakes.md:3-12"), "{import:?}");
}

#[test]
fn lists_sections_and_tables_are_imported_whole_however_the_file_was_saved() {
    let windows = format!("\u{feff}{}", FREE.replace('\n', "\r\n"));
    let pasted = FREE.replace(' ', "\u{a0}").replace('\n', " \n");
    for (name, text) in [("lessons.md", FREE), ("LESSONS.MD", &windows), ("lesson.md", &pasted)] {
        let (_folder, _, import) = import(name, text);
        let expected = [
            "Builds need the network.",
            "Run `make gen` first,\nor the tests fail.\n  - It needs Python.",
            "Pin the compiler.",
            "Never do these: Force-push.",
            "Time zones: Store UTC.\n\nConvert at the edge:\n\n```sh\ndate -u\n```",
            "Always read the log",
            "Tools: Tool: `jq`; Advice: Quote `a | b`.",
            "Tools: [note]: last",
        ];
        assert_eq!(texts(&import), expected);
        let end = |place: &str| place.rsplit(':').next().unwrap().to_owned();
        let lines: Vec<_> = import.proposed.iter().map(|it| end(&it.evidence[0])).collect();
        assert_eq!(lines, ["7", "9", "12", "16", "20", "27", "33", "35"]);
        let ignored: Vec<_> = import.ignored.iter().map(|it| end(&it.place)).collect();
        assert_eq!(ignored, ["1-3", "5-5"]);
    }
}

#[test]
fn importing_again_adds_nothing_and_what_was_rejected_stays_so() {
    let (folder, memory, first) = import("preferences.md", "- Use tabs.\n- Be brief.\n- use  TABS");
    assert_eq!(texts(&first), ["Use tabs.", "Be brief."]);
    memory.reject(&first.proposed[0].id).unwrap().commit().unwrap();

    folder.write("moved.md", "- Be brief.\n\n## Style\n\n- Use tabs.\n");
    let again = memory.import([folder.path(".tink"), folder.path("moved.md")]).unwrap();
    assert_eq!((again.proposed.len(), again.known.len()), (0, 5));
    let statuses: Vec<_> = memory.entries().unwrap().iter().map(|it| it.status).collect();
    assert_eq!(statuses, [Candidate, Rejected]);
}

#[test]
fn what_cannot_be_imported_is_named_with_its_remedy() {
    let text = format!("- {}\n- The password is hunter22\n- Fine.\n", "long ".repeat(500));
    let (folder, memory, import) = import("lessons.md", &text);
    assert_eq!(texts(&import), ["Fine."]);
    let refused: Vec<_> = import.refused.iter().map(ToString::to_string).collect();
    assert!(refused[0].ends_with(":1: the text has over 2000 characters: shorten it, or split it"));
    assert!(refused[1].ends_with(":2: the text seems to hold a secret: say it without that"));

    folder.write(".tink/memory/approved/own.md", "Mine.");
    assert!(memory.import([folder.path("")]).unwrap().ignored[0].place.ends_with("own.md"));

    folder.write("new.md", "- New.");
    let fault = memory.import([folder.path("new.md"), folder.path(".wink")]).unwrap_err();
    assert!(fault.to_string().contains("it has no lessons.md"), "{fault}");
    assert_eq!(memory.entries().unwrap().len(), 1);
}

#[test]
fn a_heading_is_left_off_only_if_it_repeats_the_files_name() {
    let text = "# Preferences\n- Be brief.\n# Go preferences\n- Use tabs.\n# Mistakes\n- Commit to main.\n";
    let (_folder, _, import) = import("preferences.md", text);
    assert_eq!(
        texts(&import),
        ["Be brief.", "Go preferences: Use tabs.", "Mistakes: Commit to main."]
    );
}

#[test]
fn entries_past_the_room_for_candidates_are_named_once() {
    let lines: Vec<_> = (1..=1003).map(|number| format!("- Note {number}.")).collect();
    let (_folder, _, import) = import("lessons.md", &lines.join("\n"));
    let [over] = &import.refused[..] else { panic!("{:?}", import.refused) };
    assert_eq!(import.proposed.len(), 1000);
    assert!(over.to_string().contains(":1001: it and 2 later entries"), "{over}");
}

#[test]
fn a_title_is_no_entry_with_or_without_its_mark() {
    for text in ["Lessons\n\n- Be brief.\n", "**Lessons**\n\n- Be brief.\n"] {
        assert_eq!(texts(&import("lessons.md", text).2), ["Be brief."]);
    }
    assert!(import("lessons.md", "# Project lessons\n").2.proposed.is_empty());
}
