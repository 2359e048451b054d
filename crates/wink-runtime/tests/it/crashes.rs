//! The simulation: seeded runs that use every kind of record, crashed around every journal write.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::Notify;
use wink_core::{Effect, History, Limits, Message, Reply, Request, Usage};
use wink_journal::{MemoryStore, Read, Store, StoreError};
use wink_prompt::{
    Chapter, ChapterPolicy, Claim, Context, Feedback, Progress, Section, Severity, ToolError,
    Trigger, Unfinished, tool,
};
use wink_runtime::{
    Agent, Decision, Outcome, PendingKind, Replay, Runner, StartError, Status, StoredRun, decide,
};
use wink_testkit::{FakeClock, ScriptedModel, SeenRequest, calls_reply, text_reply};
use wink_tools::policies::{Approval, CallLimit};

use crate::faulty::Faulty;
use crate::{Audit, Note, id, prompt, save, section};

const STEPS: u64 = 12;
const TOOLS: [&str; 10] = [
    "save",
    "send",
    "charge",
    "look",
    "fail",
    "muse",
    "guarded",
    "ask_user",
    "open_sections",
    "late",
];

/// What has happened outside the run.
#[derive(Clone, Default)]
struct World {
    /// The tool, text and idempotency key of each outside effect.
    effects: Arc<Mutex<Vec<[String; 3]>>>,
    /// The step that the journal has reached, so that the model needs no memory of its own.
    step: Arc<AtomicUsize>,
}

impl World {
    fn acts(&self, name: &'static str, effect: Effect) -> impl wink_prompt::Tool {
        let effects = Arc::clone(&self.effects);
        let act = tool(name, "Acts.", move |note: Note, context: Context| {
            let key = context.idempotency_key().to_owned();
            effects.lock().unwrap().push([name.to_owned(), note.text.clone(), key]);
            std::future::ready(Ok(note.text))
        });
        act.with_effect(effect)
    }

    fn agent(&self) -> Agent<Note> {
        let look = tool("look", "Looks.", async |note: Note, context| {
            let notes = context.state().slice::<Note>().len();
            Ok(format!("{notes} notes {}", note.text.repeat(60)))
        });
        let fail = tool("fail", "Fails.", async |note: Note, context| {
            context.workspace().write("lost", "x")?;
            context.dispatch(note)?;
            context.dispatch(Audit)?;
            Err::<(), _>(ToolError::new("no"))
        });
        let muse = tool("muse", "Asks the model.", async |note: Note, context| {
            let mut history = History::new("muse");
            history.push(Message::user(note.text));
            Ok(context.model()?.reply(Request::new(&history)).await?.text().into_owned())
        });
        let late = Section::new("more", "More", "Now call late.").summarised("There is more.");
        let section = section()
            .tool(save())
            .tool(self.acts("send", Effect::External))
            .tool(self.acts("charge", Effect::Idempotent))
            .tool(self.acts("guarded", Effect::External))
            .tool(look.with_effect(Effect::ReadOnly))
            .tool(fail.with_effect(Effect::Transactional))
            .tool(muse.with_effect(Effect::ReadOnly))
            .tools(wink_tools::ask_user())
            .child(late.tool(self.acts("late", Effect::Idempotent)));
        let advice = |run: &Progress<'_>| {
            Some(Feedback::new(Severity::Info, format!("{:?} steps left", run.budget.steps_left())))
        };
        let done = async |claim: Claim| match claim.output["text"].as_str() {
            Some("final") => Ok(()),
            _ => Err(Unfinished::new("Again.")),
        };
        let prompt = prompt(section)
            .chapter(
                Chapter::new("extra", "Extra", "More advice.")
                    .section(Section::new("x", "X", "Hi.")),
            )
            .chapter_policy(ChapterPolicy::Intent)
            .policy(Approval::always(["guarded"]))
            .policy(CallLimit::new("save", 2))
            .feedback(Trigger::every_calls(3), advice)
            .completion(done)
            .output::<Note>();
        let mut limits = Limits::default();
        (limits.max_steps, limits.context_tokens) = (Some(50), Some(1500));
        Agent::new(prompt.build().unwrap()).unwrap().with_limits(limits)
    }

    fn reply(&self, seed: u64, request: &SeenRequest) -> Reply {
        if request.tools.is_empty() {
            return text_reply(if request.output_schema.is_some() {
                r#"["extra"]"#
            } else {
                "So far."
            });
        }
        let step = self.step.load(Ordering::Relaxed) as u64;
        let roll = |salt: u64| wink_core::Digest::of(format!("{seed} {step} {salt}")).as_bytes()[0];
        let call = |at: u64| match TOOLS[usize::from(roll(at)) % TOOLS.len()] {
            "ask_user" => ("ask_user", json!({"question": format!("{step}.{at}?")})),
            "open_sections" => ("open_sections", json!({"section_keys": ["task.more"]})),
            name => (name, json!({"text": format!("{step}.{at}")})),
        };
        match step.checked_sub(STEPS) {
            None => calls_reply((0..=u64::from(roll(9) % 3)).map(call)),
            Some(0) => text_reply("Not JSON."),
            Some(1) => text_reply(r#"{"text": "early"}"#),
            Some(_) => text_reply(r#"{"text": "final"}"#),
        }
    }
}

struct Trial {
    outcome: Outcome<Note>,
    stored: StoredRun,
    kinds: BTreeSet<String>,
    effects: Vec<[String; 3]>,
    requests: Vec<SeenRequest>,
    /// How many replies were lost with the write that the crash prevented.
    lost: usize,
    writes: usize,
}

/// Runs to the end, with a crash before (even) or after (odd) the write `crash / 2`.
async fn trial(seed: u64, crash: usize) -> Trial {
    let (world, memory, crashed) = (World::default(), MemoryStore::new(), Arc::new(Notify::new()));
    let [writes, lost] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let shared =
        (Arc::clone(&writes), Arc::clone(&lost), Arc::clone(&world.step), Arc::clone(&crashed));
    let store = Faulty::new(&memory, move |inner, append| {
        let (writes, lost, step, crashed) = shared.clone();
        Box::pin(async move {
            let count =
                |kind: &str| append.records.iter().filter(|r| r.kind.starts_with(kind)).count();
            let write = writes.fetch_add(1, Ordering::Relaxed);
            if crash == 2 * write {
                lost.fetch_add(count("model."), Ordering::Relaxed);
            } else {
                step.fetch_add(count("model.replied"), Ordering::Relaxed);
                inner.append(append).await?;
            }
            if crash / 2 == write {
                crashed.notify_one();
                std::future::pending::<()>().await;
            }
            Ok(())
        })
    });
    let (agent, script) = (world.agent(), world.clone());
    let model = ScriptedModel::from_fn(move |request| Ok(script.reply(seed, request)));
    let runner = Runner::new(model.clone(), store.clone()).with_clock(FakeClock::new());
    let work = async || loop {
        let outcome = match runner.resume(&agent, id("r")).await {
            Err(StartError::Store(StoreError::NotFound(_))) => {
                runner.run(&agent, ()).id(id("r")).seed(Note { text: "seed".into() }).await
            }
            resumed => resumed,
        };
        let outcome = outcome.unwrap();
        if outcome.summary().status != Status::Waiting {
            break outcome;
        }
        for pending in &outcome.summary().pending {
            let edited = json!({"text": format!("{}!", pending.arguments["text"])});
            let decision = match (pending.kind, pending.step % 3) {
                (PendingKind::Question, _) => Decision::Answer("yes".into()),
                (_, 0) => Decision::Deny("no".into()),
                (_, 1) => Decision::AllowWith(edited),
                _ => Decision::Allow,
            };
            decide(&store, &id("r"), Some(&pending.id), decision).await.unwrap();
        }
    };
    let outcome = loop {
        tokio::select! {
            outcome = work() => break outcome,
            () = crashed.notified() => {}
        }
    };
    let replayed = Replay::new(&agent, id("r")).check(&memory).await.unwrap();
    assert_eq!(replayed.divergence, None, "seed {seed}, crash {crash}");
    let records = memory.read(Read::new(id("r"))).await.unwrap();
    Trial {
        outcome,
        stored: StoredRun::load(&memory, &id("r")).await.unwrap(),
        kinds: records.iter().map(|record| record.kind.to_string()).collect(),
        effects: world.effects.lock().unwrap().clone(),
        requests: model.requests(),
        lost: lost.load(Ordering::Relaxed),
        writes: writes.load(Ordering::Relaxed),
    }
}

impl Trial {
    /// All that a crash must not change, unless it leaves a call in doubt.
    fn ending(&self) -> (Value, Vec<Message>, Vec<Message>, u32, Usage) {
        let (summary, stored) = (self.outcome.summary(), &self.stored);
        let files = json!(self.outcome.workspace().staged().manifest());
        let state = json!([self.outcome.state().to_json().unwrap(), files, summary.output]);
        (
            state,
            stored.transcript().to_vec(),
            stored.history().messages().to_vec(),
            summary.steps,
            summary.usage,
        )
    }

    fn effects(&self) -> BTreeMap<&[String; 3], usize> {
        self.effects.iter().fold(BTreeMap::new(), |mut counts, effect| {
            *counts.entry(effect).or_default() += 1;
            counts
        })
    }
}

#[tokio::test]
async fn a_crash_around_any_write_changes_nothing_but_to_leave_one_call_in_doubt() {
    let seeds = std::env::var("WINK_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    let (mut kinds, mut doubts, mut retries) = (BTreeSet::new(), 0, 0);
    for seed in 0..seeds {
        let calm = trial(seed, usize::MAX).await;
        assert_eq!(calm.outcome.output().unwrap().text, "final");
        for crash in 0..2 * calm.writes {
            let (place, run) = (format!("seed {seed}, crash {crash}"), trial(seed, crash).await);
            let is_in_doubt =
                |call: &&wink_runtime::StoredCall| call.result.text().contains("in doubt");
            let in_doubt: Vec<_> = run.stored.calls().iter().filter(is_in_doubt).collect();
            let effects = run.effects();
            for ([tool, ..], times) in &effects {
                assert!(
                    *times == 1 || matches!(tool.as_str(), "charge" | "late"),
                    "{place}: {tool}"
                );
                retries += times - 1;
            }
            assert!(effects.keys().all(|effect| calm.effects.contains(effect)), "{place}");
            assert!(effects.len() + in_doubt.len() >= calm.effects.len(), "{place}");
            assert_eq!(run.requests.len(), run.stored.replies().len() + run.lost, "{place}");
            if let [call] = in_doubt[..] {
                assert!(matches!(call.call.name.as_str(), "send" | "guarded"), "{place}");
                assert_eq!(run.outcome.output(), calm.outcome.output(), "{place}");
                assert_eq!(run.stored.changes(), calm.stored.changes(), "{place}");
                doubts += 1;
            } else {
                assert_eq!(run.ending(), calm.ending(), "{place}");
                assert!(
                    run.requests.iter().all(|request| calm.requests.contains(request)),
                    "{place}"
                );
            }
        }
        kinds.extend(calm.kinds);
    }
    assert!(doubts > 0 && retries > 0);
    assert_eq!(kinds.len(), 12, "every kind of record but a fork's: {kinds:?}");
}
