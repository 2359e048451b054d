//! The simulation for trees of runs: a flow whose stages delegate, crashed around every write.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::Digest;
use wink_flow::Delegation;
use wink_journal::Query;
use wink_runtime::{Agent, Decision, Runner, Status, StoredRun, decide, list_runs};
use wink_testkit::{FakeClock, ScriptedModel};
use wink_tools::policies::Approval;

use crate::crash_point::CrashPoint;
use crate::stages::define;
use crate::{World, id, read, send, staged, task, write};

/// A few steps that write, send, and below `depth` 0 delegate. One helper in four then fails.
fn script(seed: &str, depth: u32) -> Value {
    let roll = |salt: &str| Digest::of(format!("{seed} {salt}")).as_bytes()[0];
    let call = |name: String| match roll(&name) % if depth == 0 { 3 } else { 6 } {
        0 => send(&name),
        1 => write(&name, "x"),
        2 => read("absent"),
        _ => task(&script(&name, depth - 1)),
    };
    let step = |n| (0..=roll("width") % 2).map(|m| call(format!("{seed}.{n}{m}"))).collect();
    let mut steps: Vec<Value> = (0..2).map(step).collect();
    steps.push(if depth == 0 && roll("end") % 4 == 0 { json!("") } else { json!(seed) });
    steps.into()
}

struct Trial {
    /// The output and the files.
    ending: Value,
    sent: Vec<String>,
    doubts: usize,
    writes: usize,
}

/// Runs to the end, with a crash before (even) or after (odd) the write `crash / 2`.
async fn trial(seed: u64, crash: usize) -> Trial {
    let world = World::new();
    let (point, store) = CrashPoint::new(&world.store, crash);
    let is_guarded =
        |call: &wink_prompt::Proposal<'_>| call.arguments["text"].to_string().ends_with("0\"");
    let prompt = world.prompt(Delegation::new()).policy(Approval::when("send", is_guarded));
    let sent = Arc::clone(&world.sent);
    let agent = define(Agent::new(prompt.build().unwrap()).unwrap(), move |it| {
        let sent = Arc::clone(&sent);
        async move {
            let stage = |name: &str| it.stage(name, &script(&format!("{seed}{name}"), 1));
            let [a, b] = it.0.all(2, [stage("a"), stage("b")]).await?.try_into().unwrap();
            let mail = async |_| {
                sent.lock().unwrap().push("mail".to_owned());
                Ok(())
            };
            it.0.effect("mail", mail).await?;
            let mut talk = stage("c").after(&a).after(&b).talk();
            let turns =
                [talk.begin().await?, talk.say(script(&format!("{seed}d"), 1).to_string()).await?];
            it.0.keep(&talk.finish().await?)?;
            Ok(json!([a.output(), b.output(), turns, it.0.approve("ship", ()).await?]))
        }
    });
    let runner = Runner::new(world.model.clone(), store.clone()).with_clock(FakeClock::new());
    let work = async || loop {
        let outcome = runner.run(&agent, ()).id(id("r")).or_resume().await.unwrap();
        if outcome.summary().status != Status::Waiting {
            break outcome;
        }
        for pending in &outcome.summary().pending {
            decide(&store, &id("r"), Some(&pending.id), Decision::Allow).await.unwrap();
        }
    };
    let outcome = point.restarting(work).await;

    let (mut replies, mut doubts, mut runs) = (0, 0, 0);
    for run in list_runs(&store, Query::default()).await.unwrap() {
        let run = StoredRun::load(&store, &run.unwrap().id).await.unwrap();
        assert!(run.summary().is_finished(), "seed {seed}, crash {crash}: {:?}", run.summary());
        doubts +=
            run.calls().iter().filter(|it| it.status == wink_runtime::CallStatus::InDoubt).count();
        (replies, runs) = (replies + run.replies().len(), runs + 1);
    }
    assert_eq!(outcome.summary().usage.total(), replies as u64 * ScriptedModel::USAGE.total());
    // Only a reply that was on its way to the journal is paid for twice.
    assert!(world.model.requests().len() <= replies + runs, "seed {seed}, crash {crash}");
    let mut sent = world.sent();
    sent.sort();
    let ending = json!([outcome.output().unwrap(), staged(&outcome), runs, replies]);
    Trial { ending, sent, doubts, writes: point.writes() }
}

#[tokio::test]
async fn a_crash_around_any_write_of_a_tree_repeats_no_effect_and_loses_no_work() {
    let mut doubts = 0;
    for seed in
        0..std::env::var("WINK_SEEDS").map_or(1, |seeds| seeds.parse::<u64>().unwrap().div_ceil(4))
    {
        let calm = trial(seed, usize::MAX).await;
        assert!(calm.ending[2].as_u64() > Some(4), "no stage delegated");
        for crash in 0..2 * calm.writes {
            let (place, run) = (format!("seed {seed}, crash {crash}"), trial(seed, crash).await);
            assert_eq!(run.ending, calm.ending, "{place}");
            assert!(run.sent.windows(2).all(|pair| pair[0] != pair[1]), "{place}");
            let missing = calm.sent.iter().filter(|it| !run.sent.contains(it) && *it != "mail");
            assert!(missing.count() <= run.doubts, "{place}");
            doubts += run.doubts;
        }
    }
    assert!(doubts > 0);
}
