//! Versions of large files are stored as deltas, through resumptions, forks, stages and exports.

use std::collections::BTreeMap;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use wink_core::{BoxFuture, Digest, Effect, Limits};
use wink_fs::{ChangeSet, Workspace};
use wink_journal::{Append, Epoch, MemoryStore, Read, Store, export, import};
use wink_prompt::resources::Scope;
use wink_prompt::tool;
use wink_runtime::children::{ChildSpec, FlowFunction, FlowResult, Parent};
use wink_runtime::{Agent, Fork, ReadError, Replay, Runner, StoredRun, delete_run};
use wink_testkit::ScriptedModel;

use crate::{agent_with, id, prompt, section};

/// A seeded source of numbers.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        usize::try_from(self.0 >> 33).unwrap() % limit
    }

    /// Bytes that do not compress.
    fn bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| u8::try_from(self.below(256)).unwrap()).collect()
    }
}

/// Replaces `cut` bytes of a file, from `at` on, with `new` random ones and then `text`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Splice {
    path: String,
    at: usize,
    cut: usize,
    new: usize,
    text: String,
}

impl Splice {
    fn apply(&self, old: &[u8]) -> Vec<u8> {
        let (head, rest) = old.split_at(self.at.min(old.len()));
        let new = Random((self.at + self.cut + self.new) as u64).bytes(self.new);
        [head, &new, self.text.as_bytes(), &rest[self.cut.min(rest.len())..]].concat()
    }
}

/// Its one tool splices a file, and removes one that is left empty.
pub(crate) fn editor() -> Agent {
    let splice = tool("splice", "Edits a file.", async |splice: Splice, context| {
        let files = context.workspace();
        match splice.apply(&files.read(&splice.path).unwrap_or_default()) {
            bytes if bytes.is_empty() => _ = files.remove(&splice.path),
            bytes => files.write(&splice.path, bytes)?,
        }
        // Results that repeat would stop the run.
        Ok(splice.at)
    });
    agent_with(splice.with_effect(Effect::Transactional))
}

pub(crate) fn script(calls: impl IntoIterator<Item = Value>) -> ScriptedModel {
    calls.into_iter().fold(ScriptedModel::new(), |it, call| it.call("splice", call)).text("done")
}

/// A store whose run `r` has made `calls`.
async fn edited(calls: impl IntoIterator<Item = Value>) -> MemoryStore {
    let store = MemoryStore::new();
    let run = Runner::new(script(calls), store.clone()).run(&editor(), ()).id(id("r"));
    run.limits(Limits::default().with_max_steps(1000)).await.unwrap().into_output().unwrap();
    store
}

async fn exported(store: &dyn Store, run: &str) -> Vec<u8> {
    let mut lines = Vec::new();
    export(store, &id(run), &mut lines).await.unwrap();
    lines
}

/// The run `r`, as one append.
async fn copied(store: &dyn Store) -> Append {
    let records = store.read(Read::new(id("r"))).await.unwrap();
    let mut copy = Append::new(id("r"), Epoch::FIRST, 0, records);
    for digest in store.blobs(&id("r")).await.unwrap() {
        copy.blobs.push((digest, store.blob(&id("r"), digest).await.unwrap().unwrap()));
    }
    copy.release = true;
    copy
}

async fn stored(run: Append) -> MemoryStore {
    let store = MemoryStore::new();
    store.append(run).await.unwrap();
    store
}

fn blob_bytes(run: &Append) -> usize {
    run.blobs.iter().map(|(_, blob)| blob.len()).sum()
}

type Files = BTreeMap<String, Vec<u8>>;

fn lay_over(files: &mut Files, changes: &ChangeSet) {
    for file in changes.files() {
        let after = file.after().map(|after| after.bytes().to_vec()).unwrap_or_default();
        let before = files.insert(file.path().to_owned(), after).unwrap_or_default();
        assert!(file.before().map_or(&[][..], |before| before.bytes()) == before);
    }
}

#[tokio::test]
async fn small_edits_of_large_files_store_little_over_many_turns() {
    let store = edited(
        [("a", 0), ("b", 1)].map(|(path, at)| json!({"path": path, "at": at, "new": 100_000})),
    )
    .await;
    for turn in 0..10 {
        let edit =
            |n: usize| json!({"path": (["a", "b"][n % 2]), "at": n * 7919 % 99_000, "new": 3});
        let runner = Runner::new(script((turn * 10..turn * 10 + 10).map(edit)), store.clone());
        runner.resume(&editor(), id("r")).message("Go on.").await.unwrap().into_output().unwrap();
    }
    let size = blob_bytes(&copied(&store).await);
    assert!((200_000..215_000).contains(&size), "{size}");
    let replayed = Replay::new(&editor(), id("r")).check(&store).await.unwrap();
    assert_eq!(replayed.divergence, None);
}

#[tokio::test]
async fn calls_that_write_nearly_the_same_files_again_store_little() {
    let write = |n: usize| {
        let mut random = Random((n % 3) as u64);
        let mut text = (0..2000).fold(String::new(), |mut text, _| {
            _ = writeln!(text, "{}", random.below(1 << 30));
            text
        });
        text.insert(300 * n, '!');
        json!({"path": (n % 3).to_string(), "cut": 1 << 20, "text": text})
    };
    let store = edited((0..15).map(write)).await;
    let runner = Runner::new(script((15..30).map(write)), store.clone());
    runner.resume(&editor(), id("r")).message("Go on.").await.unwrap().into_output().unwrap();

    let size = blob_bytes(&copied(&store).await);
    assert!(size < 4 * 20_000, "{size}");
    let run = StoredRun::load(&store, &id("r")).await.unwrap();
    let written = run.calls().iter().map(|it| it.call.arguments.parse::<Value>().unwrap());
    assert!(written.eq((0..30).map(write)));
}

#[tokio::test]
async fn random_edits_come_back_exactly_after_resuming_forking_deleting_and_importing() {
    for seed in 0..6 {
        let mut random = Random(seed);
        let mut store = edited([]).await;
        let mut run = "r".to_owned();
        // The call of each step so far. An answer has none.
        let mut steps = vec![None];
        for round in 0..6 {
            let mut call = |_| {
                let path = ["a", "b"][random.below(8) / 7];
                let (at, cut, new) = match random.below(40) {
                    0 => (0, 1 << 20, 0),
                    1 => (0, 1 << 20, 8190 + random.below(5)),
                    2..6 => (1 << 20, 0, random.below(9000)),
                    6 => (random.below(30_000), random.below(9000), 0),
                    _ => (random.below(30_000), random.below(20), random.below(20)),
                };
                json!({"path": path, "at": at, "cut": cut, "new": new})
            };
            let calls: Vec<_> = (0..30).map(&mut call).collect();
            let runner = Runner::new(script(calls.clone()), store.clone());
            let outcome = runner.resume(&editor(), id(&run)).message("Go on.").await.unwrap();
            outcome.into_output().unwrap();
            steps.extend(calls.into_iter().map(Some).chain([None]));

            match random.below(3) {
                0 => {
                    steps.truncate(steps.len() - random.below(25));
                    let parent = id(&std::mem::replace(&mut run, format!("f{round}")));
                    let fork = Fork::new(parent.clone(), steps.len().try_into().unwrap());
                    fork.id(id(&run)).create(&store).await.unwrap();
                    delete_run(&store, &parent).await.unwrap();
                }
                1 => {
                    let lines = exported(&std::mem::take(&mut store), &run).await;
                    import(&store, &lines[..], None).await.unwrap();
                }
                _ => {}
            }

            let loaded = StoredRun::load(&store, &id(&run)).await.unwrap();
            assert_eq!(loaded.calls().len(), steps.iter().flatten().count());
            let (mut expected, mut found) = (Files::new(), Files::new());
            for (arguments, call) in steps.iter().flatten().zip(loaded.calls()) {
                let splice = Splice::deserialize(arguments).unwrap();
                let file = expected.entry(splice.path.clone()).or_default();
                *file = splice.apply(file);
                found.entry(splice.path).or_default();
                lay_over(&mut found, &call.changes);
                assert!(found == expected, "seed {seed}, round {round}, step {}", call.step);
            }
        }
    }
}

/// Runs the editor so many times, each on the files that the one before left.
struct Chain(usize);

impl FlowFunction for Chain {
    fn call(&self, parent: Parent, _: Scope) -> BoxFuture<'_, FlowResult> {
        Box::pin(async move {
            let files: Workspace = parent.first_files().fork();
            for name in (0..self.0).map(|stage| format!("s{stage}")) {
                let spec = ChildSpec::new(&name, parent.child_id(&name, &json!(null))?, &files);
                let outcome = parent.run_stage(spec, parent.runner().run(&editor(), ())).await?;
                files.merge(&outcome.workspace().changes());
            }
            Ok((json!("done"), files.changes()))
        })
    }
}

#[tokio::test]
async fn stages_share_the_stored_versions_of_a_file_and_an_export_has_them_once() {
    let model = (0..10).fold(ScriptedModel::new(), |model, stage| {
        let new = if stage == 0 { 300_000 } else { 5 };
        model.call("splice", json!({"path": "a", "at": stage, "new": new})).text("done")
    });
    let flow = Agent::new(prompt(section()).build().unwrap()).unwrap();
    let runner = Runner::new(model, MemoryStore::new());
    let outcome = runner.run(&flow.with_flow_function(Chain(10)), ()).id(id("r")).await.unwrap();

    let lines = exported(runner.store(), "r").await;
    assert!(lines.len() < 500_000, "{}", lines.len());
    let copy = MemoryStore::new();
    import(&copy, &lines[..], None).await.unwrap();
    let mut files = Files::new();
    lay_over(&mut files, StoredRun::load(&copy, &id("r")).await.unwrap().changes());
    assert_eq!(files["a"].len(), 300_045);
    assert!(files["a"] == *outcome.workspace().read("a").unwrap());
}

fn three_versions() -> [Value; 3] {
    [20_000, 1, 2].map(|new| json!({"path": "a", "at": new, "new": new}))
}

#[tokio::test]
async fn only_a_record_that_names_a_packed_blob_is_closed_to_older_releases() {
    let calls = [8192, 1].map(|new| json!({"path": "a", "new": new}));
    let run = copied(&edited(calls).await).await;
    let newer: Vec<_> = run.records.iter().filter(|record| record.version != 1).collect();
    let [newer] = newer[..] else { panic!("{newer:?}") };
    assert_eq!((&*newer.kind, newer.version, newer.required), ("tool.finished", 2, true));
}

#[tokio::test]
async fn a_run_with_a_missing_or_altered_delta_or_base_is_refused() {
    let run = copied(&edited(three_versions()).await).await;
    assert_eq!(run.blobs.len(), 3);
    for index in 0..3 {
        let (mut missing, mut altered) = (run.clone(), run.clone());
        missing.blobs.remove(index);
        altered.blobs[index].1 = run.blobs[(index + 1) % 3].1.clone();
        for harmed in [missing, altered] {
            let error = StoredRun::load(&stored(harmed).await, &id("r")).await.unwrap_err();
            assert!(matches!(error, ReadError::Damaged { .. }), "{error}");
            assert!(error.to_string().contains("the stored contents of `a`"), "{error}");
        }
    }
}

/// Why the run `r` cannot be read after an export and an import.
async fn refusal_of_import(run: Append) -> String {
    let store = MemoryStore::new();
    import(&store, &exported(&stored(run).await, "r").await[..], None).await.unwrap();
    StoredRun::load(&store, &id("r")).await.unwrap_err().to_string()
}

/// Alters each blob that is no base of another, and gives it its new hash everywhere.
fn forge(run: &mut Append, alter: impl Fn(&mut Vec<u8>)) {
    let bases: Vec<_> = run.blobs.iter().map(|(_, blob)| blob[36..68].to_vec()).collect();
    for (digest, blob) in &mut run.blobs {
        if bases.contains(&digest.as_bytes().to_vec()) {
            continue;
        }
        let mut bytes = blob.to_vec();
        alter(&mut bytes);
        let old = std::mem::replace(digest, Digest::of(&bytes)).to_string();
        *blob = bytes.into();
        for record in &mut run.records {
            let body = record.body.get().replace(&old, &digest.to_string());
            record.body = RawValue::from_string(body).unwrap();
        }
    }
}

#[tokio::test]
async fn an_import_with_a_forged_version_is_refused_even_if_the_file_has_gone() {
    let removal = json!({"path": "a", "cut": 1 << 20});
    let mut run = copied(&edited(three_versions().into_iter().chain([removal])).await).await;
    forge(&mut run, |blob| *blob.last_mut().unwrap() ^= 1);
    let refusal = refusal_of_import(run).await;
    assert!(refusal.contains("the stored contents of `a`"), "{refusal}");
}

#[tokio::test]
async fn an_import_that_would_unpack_to_too_much_is_refused() {
    let calls = (0..40).map(|n| json!({"path": n.to_string(), "at": n, "new": 9000}));
    let mut run = copied(&edited(calls).await).await;
    forge(&mut run, |blob| blob[36..40].copy_from_slice(&(64u32 << 20).to_le_bytes()));
    let refusal = refusal_of_import(run).await;
    assert!(refusal.contains("more than an import may hold"), "{refusal}");
}
