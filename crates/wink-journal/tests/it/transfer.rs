//! Export and import.

use std::io::{self, BufReader};

use serde_json::json;
use serde_json::value::RawValue;
use wink_core::Digest;
use wink_journal::{Epoch, MemoryStore, Query, Store, StoreError, TransferError, export, import};

use crate::{append, bodies, fork, id, listed, note, sqlite, with_blob};

/// Every later version must read this.
const EXPORT: &str = include_str!("export.jsonl");

async fn exported(store: &dyn Store, run: &str) -> String {
    let mut out = Vec::new();
    export(store, &id(run), &mut out).await.unwrap();
    String::from_utf8(out).unwrap()
}

#[tokio::test]
async fn a_fork_is_exported_whole_in_a_stable_format() {
    let store = MemoryStore::new();
    store.append(with_blob(append("a", Epoch::FIRST, 0), "Grüße\n")).await.unwrap();
    store.append(with_blob(append("a", Epoch::FIRST, 1), "not the fork's")).await.unwrap();
    let mut fork = with_blob(fork("b", "a", 1), [0xff, 0]);
    fork.records = vec![note(json!({"text": "東京", "price": 3.0})), note(())];
    let unknown = &mut fork.records[1];
    (unknown.kind, unknown.version, unknown.required) = ("future".into(), 9, false);
    store.append(fork).await.unwrap();
    assert_eq!(exported(&store, "b").await, EXPORT);
}

#[tokio::test]
async fn an_imported_run_is_the_same_and_can_be_forked() {
    let (_folder, _, store) = sqlite();
    assert_eq!(import(&store, EXPORT.as_bytes(), None).await.unwrap(), id("b"));
    assert_eq!(exported(&store, "b").await, EXPORT);
    let listing = store.list(Query::default()).await.unwrap().remove(0);
    assert!(listing.parent == Some(id("a")) && listing.summary.is_none() && !listing.is_held);

    let taken = import(&store, EXPORT.as_bytes(), None).await.unwrap_err();
    assert!(taken.to_string().contains("choose another id"), "{taken}");
    assert_eq!(import(&store, EXPORT.as_bytes(), Some(id("c"))).await.unwrap(), id("c"));
    store.append(fork("d", "c", 1)).await.unwrap();
    store.delete(&id("c")).await.unwrap();
    assert!(store.blob(&id("d"), Digest::of("Grüße\n")).await.unwrap().is_some());
}

#[tokio::test]
async fn a_body_of_many_lines_or_deep_nesting_is_transferred() {
    let (store, deep) = (MemoryStore::new(), "[".repeat(100_000) + &"]".repeat(100_000));
    let mut odd = append("a", Epoch::FIRST, 0);
    odd.records = vec![note(0), note(0)];
    odd.records[0].body = RawValue::from_string("[1,\r\n2]".to_owned()).unwrap();
    odd.records[1].body = RawValue::from_string(deep.clone()).unwrap();
    store.append(odd).await.unwrap();
    import(&store, exported(&store, "a").await.as_bytes(), Some(id("b"))).await.unwrap();
    assert_eq!(bodies(&store, "b").await, ["[1,  2]", &deep]);
}

#[tokio::test]
async fn an_export_as_editors_and_tools_save_it_gives_the_same_run() {
    for saved in [
        format!("\u{feff}{EXPORT}"),
        EXPORT.replace('\n', "\r\n \r\n"),
        EXPORT.trim_end().to_owned(),
        EXPORT.replace("\":", "\": ").replace("東", "\\u6771"),
    ] {
        let store = MemoryStore::new();
        import(&store, saved.as_bytes(), None).await.unwrap();
        assert_eq!(exported(&store, "b").await, EXPORT);
    }
}

#[tokio::test]
async fn a_bad_export_is_refused_by_line_and_stores_nothing() {
    let (store, lines) = (MemoryStore::new(), EXPORT.lines().collect::<Vec<_>>());
    let only = |kept: &[usize]| kept.iter().map(|n| lines[*n]).collect::<Vec<_>>().join("\n");
    for (bad, line, problem) in [
        (String::new(), 1, "is empty"),
        (EXPORT.replace(',', ",\n"), 1, "one JSON object on each line"),
        (EXPORT.replacen("\"version\":1", "\"version\":3", 1), 1, "version 3, which needs a newer"),
        (EXPORT.replace("\"b\"", "\"../b\""), 1, "is not a run id"),
        (EXPORT.replace("3.0", "3"), 3, "rounds numbers"),
        (EXPORT.replace("Grüße", "Gruesse"), 5, "does not match its digest"),
        (EXPORT.replace("\"records\":3", "\"records\":99999999999"), 5, "expected record 3"),
        (only(&[0, 1, 3, 4, 5]), 3, "expected record 1, not 2"),
        (only(&[0, 1, 2, 3, 4]), 6, "cut short"),
        (only(&[0, 1, 2, 3, 4, 4]), 6, "repeats a blob"),
        (only(&[0, 1, 2, 3, 4, 5, 5]), 7, "counts fewer lines"),
        (EXPORT.repeat(2), 7, "another export begins"),
    ] {
        let message = import(&store, bad.as_bytes(), None).await.unwrap_err().to_string();
        assert!(message.contains(problem), "{message}");
        assert!(message.starts_with(&format!("line {line} ")), "{message}");
    }
    for length in 0..EXPORT.trim_end().len() {
        import(&store, &EXPORT.as_bytes()[..length], None).await.unwrap_err();
    }
    let endless = import(&store, BufReader::new(io::repeat(b'x')), None).await.unwrap_err();
    assert!(endless.to_string().contains("limit of 256 MiB"), "{endless}");
    assert_eq!(listed(&store).await, [""; 0]);
}

#[tokio::test]
async fn a_run_with_an_altered_blob_is_not_exported() {
    let (store, mut altered) = (MemoryStore::new(), append("a", Epoch::FIRST, 0));
    altered.blobs.push((Digest::of("before"), b"after".as_slice().into()));
    store.append(altered).await.unwrap();
    let error = export(&store, &id("a"), io::sink()).await.unwrap_err();
    assert!(error.to_string().starts_with("run `a` is damaged: blob"), "{error}");
    assert!(matches!(error, TransferError::Store(error) if !error.is_transient()));
}

/// The export of `root`, its child `a`, and that one's child `b`. The children's records hold `text`.
async fn tree(text: &str) -> String {
    let store = MemoryStore::new();
    store.append(append("root", Epoch::FIRST, 0)).await.unwrap();
    for (run, parent) in [("a", "root"), ("b", "a")] {
        let mut child = fork(run, parent, 0);
        child.records = vec![note(json!({"child": {"parent": parent}, "text": text}))];
        store.append(child).await.unwrap();
    }
    exported(&store, "root").await
}

#[tokio::test]
async fn only_an_export_of_several_runs_has_version_two() {
    let (store, whole) = (MemoryStore::new(), tree("").await);
    assert!(whole.starts_with(r#"{"format":"wink-run","version":2,"#), "{whole}");
    import(&store, whole.as_bytes(), None).await.unwrap();
    assert!(exported(&store, "b").await.starts_with(r#"{"format":"wink-run","version":1,"#));
}

#[tokio::test]
async fn an_import_that_was_cut_short_can_be_repeated_but_adopts_no_other_run() {
    let (store, whole) = (MemoryStore::new(), tree("mine").await);
    import(&store, whole.as_bytes(), None).await.unwrap();
    for last_to_be_stored in ["root", "b"] {
        store.delete(&id(last_to_be_stored)).await.unwrap();
    }

    let error = import(&store, tree("another's").await.as_bytes(), None).await.unwrap_err();
    assert!(matches!(error, TransferError::Store(StoreError::Exists(run)) if run == id("a")));
    assert_eq!(listed(&store).await, ["a"]);
    import(&store, whole.as_bytes(), None).await.unwrap();
    assert_eq!(exported(&store, "root").await, whole);
}

#[tokio::test]
async fn an_export_whose_children_are_not_one_tree_stores_nothing() {
    let (store, whole) = (MemoryStore::new(), tree("").await);
    let lines: Vec<_> = whole.lines().collect();
    for (order, problem) in [
        (&[0, 1, 4, 5, 2, 3][..], "no child of the runs before it"),
        (&[0, 1, 2, 3, 2, 3], "no child of the runs before it"),
        (&[0, 1, 2, 3], "cut short"),
        (&[0, 0, 1], "another export begins"),
    ] {
        let bad = order.iter().map(|n| lines[*n]).collect::<Vec<_>>().join("\n");
        let message = import(&store, bad.as_bytes(), None).await.unwrap_err().to_string();
        assert!(message.contains(problem), "{message}");
    }
    assert_eq!(listed(&store).await, [""; 0]);
}

#[tokio::test]
async fn a_tree_is_exported_with_each_blob_once_and_with_a_child_whose_start_is_a_blob() {
    let store = MemoryStore::new();
    store.append(with_blob(append("a", Epoch::FIRST, 0), "shared")).await.unwrap();
    let start = json!({"child": {"parent": "a"}}).to_string();
    let mut child = with_blob(with_blob(fork("b", "a", 0), "shared"), &start);
    child.records = vec![note(json!({"blob": Digest::of(&start)}))];
    store.append(child).await.unwrap();

    let lines = exported(&store, "a").await;
    assert_eq!(lines.matches("shared").count(), 1);
    let copy = MemoryStore::new();
    let lacking = lines.replace(r#","text":"shared""#, "");
    let refusal = import(&copy, lacking.as_bytes(), None).await.unwrap_err().to_string();
    assert!(refusal.contains("no line before it has the blob's contents"), "{refusal}");
    import(&copy, lines.as_bytes(), None).await.unwrap();
    assert_eq!(*copy.blob(&id("b"), Digest::of("shared")).await.unwrap().unwrap(), *b"shared");
}
