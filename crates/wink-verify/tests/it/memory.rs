use serde_json::Value;
use wink_verify::MemoryStatus::{Approved, Candidate, Rejected};
use wink_verify::{Memory, install};

use crate::Folder;

fn memory() -> (Folder, Memory) {
    let folder = Folder::new();
    let memory = Memory::new(folder.path(""));
    (folder, memory)
}

#[test]
fn nothing_moves_until_a_save_is_committed_and_the_ledger_has_each() {
    let (folder, memory) = memory();
    let text = "---\nkind: x\n---\nUse \"tabs\".";
    let entry = memory.propose(text, Some("Preference"), &["run:r1".into()]).unwrap();
    let save = memory.approve(&entry.id).unwrap();
    assert_eq!((save.text.as_str(), entry.kind.as_str()), (text, "preference"));
    assert_eq!(memory.entries().unwrap()[0].status, Candidate);

    save.commit().unwrap();
    assert!(save.destination.exists() && !entry.path.exists());
    assert_eq!(memory.entries().unwrap()[0].status, Approved);
    memory.reject(&entry.id).unwrap().commit().unwrap();
    assert_eq!(memory.entries().unwrap()[0].status, Rejected);
    let ledger = folder.read("maintenance/ledger.jsonl");
    let lines: Vec<Value> = ledger.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(
        [&lines[0]["operation"], &lines[1]["operation"]],
        ["approve memory", "reject memory"]
    );
    assert_eq!([&lines[0]["text"], &lines[0]["evidence"][0]], [text, "run:r1"]);
}

#[test]
fn a_save_is_refused_if_its_text_has_changed_since_it_was_shown() {
    let (_folder, memory) = memory();
    let entry = memory.propose("Shown.", None, &[]).unwrap();
    let save = memory.approve(&entry.id).unwrap();
    std::fs::write(&entry.path, "Not shown.").unwrap();
    assert!(save.commit().unwrap_err().to_string().contains("changed since it was shown"));
    assert_eq!(memory.entries().unwrap()[0].status, Candidate);
}

#[test]
fn a_rejected_entry_is_not_proposed_again_and_bad_ones_are_refused() {
    let (_folder, memory) = memory();
    let entry = memory.propose("Skip the slow tests.", None, &[]).unwrap();
    memory.reject(&entry.id).unwrap().commit().unwrap();
    assert_eq!(memory.propose(" skip the\nSLOW tests", None, &[]).unwrap().status, Rejected);
    for text in [" ", "The password is hunter22", "a\u{1b}[2J", &"a".repeat(2001)] {
        assert!(memory.propose(text, None, &[]).is_err(), "{text}");
    }
    assert!(memory.approve("../rejected/x").is_err());
    assert_eq!(memory.entries().unwrap().len(), 1);
}

#[test]
fn files_that_people_write_or_merge_are_read_and_a_newer_one_is_refused() {
    let (folder, memory) = memory();
    folder.write("memory/approved/README.md", "Not an entry.");
    folder.write("memory/approved/mine.MD", "\u{feff}\r\nBe brief.\r\n");
    folder.write("memory/approved/both.md", "---\r\nkind: mistake\r\n---\r\nMerged.");
    folder.write("memory/rejected/both.md", "---\nevidence: run:r1\n---\nMerged.");
    let entries = memory.entries().unwrap();
    let read: Vec<_> = entries.iter().map(|it| (it.status, it.text.as_str())).collect();
    assert_eq!(read, [(Approved, "Be brief."), (Rejected, "Merged.")]);

    folder.write("memory/approved/next.md", "---\nversion: 2\n---\nLater.");
    assert!(memory.entries().unwrap_err().to_string().contains("next.md: it has format version 2"));
}

#[test]
fn installing_again_updates_only_what_nobody_has_edited() {
    let folder = Folder::new();
    let files = |text| [("edited", text), ("untouched", text)];
    assert_eq!(install(folder.path(""), &files("one\n")).unwrap().written.len(), 11);
    folder.write("edited", "mine");
    folder.write("untouched", "one\r\n");
    folder.write("playbooks/retired/docs.md", "");
    std::fs::remove_file(folder.path("playbooks/docs.md")).unwrap();

    let done = install(folder.path(""), &files("two\n")).unwrap();
    assert_eq!(
        [done.written, done.updated, done.kept],
        [vec![], vec![folder.path("untouched")], vec![folder.path("edited")]]
    );
    assert_eq!([folder.read("edited"), folder.read("untouched")], ["mine", "two\n"]);
}

#[test]
fn lone_crs_end_lines_only_in_pages_whose_head_needs_it() {
    let (folder, memory) = memory();
    folder.write("memory/approved/a.md", "---\rkind: preference\r---\rOne.\rTwo.\r");
    folder.write("memory/approved/b.md", "Three.\rFour.\r");
    let [a, b] = &memory.entries().unwrap()[..] else { panic!("there are two entries") };
    assert_eq!([&a.kind, &a.text, &b.text], ["preference", "One.\nTwo.", "Three.\rFour."]);

    for (saved, body) in [
        ("# SQL\r\r1. Look.\r", "# SQL\n\n1. Look.\n"),
        ("# SQL\nSteps:\r1. Look.\n", "# SQL\nSteps:\r1. Look.\n"),
        ("Steps:\r1. Look.\r", "Steps:\r1. Look.\r"),
    ] {
        folder.write("sql.md", saved);
        let playbook = wink_verify::Playbook::load(folder.path("sql.md")).unwrap();
        assert_eq!((&*playbook.body, playbook.first_step()), (body, Some("Look.")));
    }
}
