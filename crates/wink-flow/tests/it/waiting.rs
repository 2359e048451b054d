//! A stage whose check waits for a person.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Barrier, Notify};
use wink_core::Limits;
use wink_flow::{Flow, flow};
use wink_journal::MemoryStore;
use wink_prompt::{Claim, Prompt, Section};
use wink_runtime::{Agent, Runner, Waiter};
use wink_testkit::{FakeClock, ScriptedModel};

/// An agent whose only check awaits what `work` returns.
fn checking<F: Future<Output = ()> + Send + 'static>(
    work: impl Fn(Arc<Waiter>) -> F + Send + Sync + 'static,
) -> Agent {
    let check = move |claim: Claim| {
        let work = work(claim.context.resource().unwrap());
        async {
            work.await;
            Ok(())
        }
    };
    let prompt = Prompt::builder("t", "a").section(Section::new("task", "Task", "Work."));
    Agent::new(prompt.completion(check).build().unwrap()).unwrap()
}

fn runner() -> Runner {
    Runner::new(ScriptedModel::new().text("A.").text("B.").text("C."), MemoryStore::new())
}

#[tokio::test]
async fn the_wait_of_a_lone_stage_is_no_working_time_of_its_flow() {
    let clock = FakeClock::new();
    let runner = runner().with_clock(clock.clone());
    let asking = checking(move |waiter| {
        let clock = clock.clone();
        let answered = waiter.wait(async move {
            // The flow hears of the wait meanwhile.
            for _ in 0..10 {
                tokio::task::yield_now().await;
            }
            clock.advance(Duration::from_hours(1));
        });
        async { answered.await.unwrap() }
    });
    let lone = flow("t", "lone", move |flow: Flow, (): ()| {
        let asking = asking.clone();
        async move { Ok(flow.stage("a", &asking, ()).await?.into_output()) }
    });
    let outcome = runner.run(&lone.unwrap(), ()).await.unwrap();
    assert_eq!((outcome.output().unwrap().as_str(), outcome.summary().working_ms), ("A.", 0));
}

/// Lets every other task get as far as it can.
async fn settle() {
    for _ in 0..100 {
        tokio::task::yield_now().await;
    }
}

/// A flow whose two stages wait while a third stage works for a minute, and for an hour after that.
/// Unless it `awaits` them, its function returns as soon as the third has ended.
fn asking_beside_work(clock: &FakeClock, awaits: bool) -> Agent {
    let (clock, later) = (clock.clone(), clock.clone());
    let (asked, worked) = (Arc::new(Barrier::new(3)), Arc::new(Barrier::new(3)));
    let meetings = (asked.clone(), worked.clone(), Arc::new(Barrier::new(2)));
    let asking = checking(move |waiter| {
        let (clock, (asked, worked, answered)) = (later.clone(), meetings.clone());
        let answered = waiter.wait(async move {
            asked.wait().await;
            worked.wait().await;
            settle().await;
            if answered.wait().await.is_leader() {
                clock.advance(Duration::from_hours(1));
            }
        });
        async { answered.await.unwrap() }
    });
    let working = checking(move |_| {
        let (clock, asked, worked) = (clock.clone(), asked.clone(), worked.clone());
        async move {
            asked.wait().await;
            settle().await;
            clock.advance(Duration::from_mins(1));
            worked.wait().await;
        }
    });
    let stages = move |flow: Flow, (): ()| {
        let waiting = flow.stage("a", &asking, ()).into_future();
        let waiting = [waiting, flow.stage("b", &asking, ()).into_future()];
        let third = flow.stage("c", &working, ()).into_future();
        async move {
            let mut waiting = std::pin::pin!(flow.all(2, waiting));
            let output = tokio::select! {
                biased;
                _ = &mut waiting => panic!("they were answered first"),
                ended = third => ended?.into_output(),
            };
            if awaits {
                waiting.await?;
            }
            Ok(output)
        }
    };
    flow("t", "beside", stages).unwrap()
}

#[tokio::test]
async fn a_flows_clock_stops_once_all_its_running_stages_wait() {
    for (awaits, is_nested) in [(true, false), (false, false), (true, true)] {
        let clock = FakeClock::new();
        let mut agent = asking_beside_work(&clock, awaits);
        if is_nested {
            let outer = flow("t", "outer", move |flow: Flow, (): ()| {
                let inner = flow.stage("inner", &agent, ());
                async { Ok(inner.await?.into_output()) }
            });
            agent = outer.unwrap();
        }
        let limits = Limits::default().with_deadline(Duration::from_mins(2));
        let outcome = runner().with_clock(clock).run(&agent, ()).limits(limits).await.unwrap();
        assert_eq!(outcome.output().err(), None, "{awaits} {is_nested}");
        assert_eq!(outcome.summary().working_ms, 60_000, "{awaits} {is_nested}");
    }
}

#[tokio::test]
async fn the_function_of_a_flow_goes_on_while_its_only_stage_waits() {
    let (asked, answered) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let signals = (asked.clone(), answered.clone());
    let asking = checking(move |waiter| {
        let (asked, answered) = signals.clone();
        let waited = waiter.wait(async move {
            settle().await;
            asked.notify_one();
            answered.notified().await;
        });
        async { waited.await.unwrap() }
    });
    let answering = flow("t", "answering", move |flow: Flow, (): ()| {
        let stage = flow.stage("a", &asking, ()).into_future();
        let (asked, answered) = (asked.clone(), answered.clone());
        async move {
            let (stage, ()) = tokio::join!(stage, async {
                asked.notified().await;
                answered.notify_one();
            });
            Ok(stage?.into_output())
        }
    });
    assert_eq!(runner().run(&answering.unwrap(), ()).await.unwrap().output().unwrap(), "A.");
}

#[tokio::test]
async fn other_stages_start_while_one_waits() {
    let (asked, answered) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let asking = checking({
        let (asked, answered) = (asked.clone(), answered.clone());
        move |waiter| {
            let (asked, answered) = (asked.clone(), answered.clone());
            let waited = waiter.wait(async move {
                asked.notify_one();
                answered.notified().await;
            });
            async { waited.await.unwrap() }
        }
    });
    // The second stage ends only after the question, and the answer comes only after the third.
    let second = checking(move |_| {
        let asked = asked.clone();
        async move { asked.notified().await }
    });
    let third = checking(move |_| {
        answered.notify_one();
        async {}
    });
    let forked = flow("t", "forked", move |flow: Flow, (): ()| {
        let (asking, second, third) = (asking.clone(), second.clone(), third.clone());
        async move {
            let others = async {
                flow.stage("b", &second, ()).await?;
                flow.stage("c", &third, ()).await
            };
            let (_, last) = tokio::try_join!(flow.stage("a", &asking, ()).into_future(), others)?;
            Ok(last.into_output())
        }
    });
    let outcome = runner().run(&forked.unwrap(), ()).await.unwrap();
    assert_eq!(outcome.output().unwrap(), "C.");
}
