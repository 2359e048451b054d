//! The simulation for attempts and their deferred calls: run and performed with a crash around every
//! write.

use serde_json::{Value, json};
use wink_core::{Digest, Effect};
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_runtime::{DeferredStatus, Perform, Runner, StoredRun, list_children};
use wink_testkit::{FakeClock, ScriptedModel};
use wink_verify::Attempts;

use crate::attempts::{commenter, id, model, wanting_good};
use crate::crash_point::CrashPoint;

const ATTEMPTS: u32 = 3;

struct Trial {
    /// The output, the files, the queued calls, and how much work it took.
    ending: Value,
    sent: Vec<String>,
    doubts: usize,
    writes: usize,
}

/// An even seed makes its attempts at once, and an odd one in turn.
async fn trial(seed: u64, crash: usize) -> Trial {
    let place = format!("seed {seed}, crash {crash}");
    let work = (0..ATTEMPTS).map(|number| {
        let roll = Digest::of(format!("{seed} {number}")).as_bytes()[0];
        // The first seeds have a loser before their winner.
        let passes = if seed < 2 { number > 0 } else { roll.is_multiple_of(2) };
        let line = if passes { "good\n" } else { "bad\n" };
        json!({"out": line.repeat(usize::from(1 + roll % 5))})
    });
    let model = model(work.collect());
    let (point, store) = CrashPoint::new(&MemoryStore::new(), crash);
    let runner = Runner::new(model.clone(), store.clone()).with_clock(FakeClock::new());
    let (agent, sent) = commenter(&wanting_good(), Effect::Deferred);
    let attempts = Attempts::new(ATTEMPTS).on((seed % 2 == 1).then(|| runner.clone()));
    let agent = attempts.apply(&agent).unwrap();

    let run =
        async || runner.run(&agent, ()).id(id()).workspace(Workspace::new()).or_resume().await;
    let outcome = point.restarting(run).await.unwrap();
    assert!(sent.lock().unwrap().is_empty(), "{place}");
    let perform = async || Perform::new(id()).agent(&agent).run(&store).await;
    let performed = point.restarting(perform).await;
    assert_eq!(performed.is_ok(), outcome.output().is_ok(), "{place}: {performed:?}");
    let calls = performed.map(|it| it.calls).unwrap_or_default();

    let children = list_children(&store, &id()).await.unwrap();
    let mut replies = 0;
    for child in &children {
        replies += StoredRun::load(&store, &child.id).await.unwrap().replies().len();
    }
    assert_eq!(outcome.summary().usage.total(), replies as u64 * ScriptedModel::USAGE.total());
    // Only a reply that was on its way to the journal is paid for twice.
    assert!(model.requests().len() <= replies + children.len(), "{place}");

    let sent = sent.lock().unwrap().clone();
    let has_status = |status| calls.iter().filter(|call| call.status == status).count();
    let doubts = has_status(DeferredStatus::InDoubt);
    assert_eq!(has_status(DeferredStatus::Performed) + doubts, calls.len(), "{place}");
    let queued: Vec<_> = calls.iter().map(|it| &it.call.arguments).collect();
    let patch = String::from_utf8(outcome.workspace().staged().patch()).unwrap();
    let ending = json!([outcome.output().ok(), patch, queued, children.len(), replies]);
    Trial { ending, sent, doubts, writes: point.writes() }
}

#[tokio::test]
async fn a_crash_around_any_write_repeats_no_attempt_and_sends_only_the_winners_calls_once() {
    let mut doubts = 0;
    for seed in 0..std::env::var("WINK_SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        let calm = trial(seed, usize::MAX).await;
        let winner = calm.ending[0].as_str();
        let expected =
            winner.into_iter().flat_map(|it| ["a", "b"].map(|call| format!("{it}{call}")));
        assert_eq!(calm.sent, expected.collect::<Vec<_>>());
        for crash in 0..2 * calm.writes {
            let (place, run) = (format!("seed {seed}, crash {crash}"), trial(seed, crash).await);
            assert_eq!(run.ending, calm.ending, "{place}");
            let mut in_order = calm.sent.iter();
            assert!(run.sent.iter().all(|sent| in_order.any(|it| it == sent)), "{place}");
            assert!(calm.sent.len() - run.sent.len() <= run.doubts, "{place}");
            doubts += run.doubts;
        }
    }
    assert!(doubts > 0);
}
