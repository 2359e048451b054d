//! A stage whose check waits for a person.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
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
