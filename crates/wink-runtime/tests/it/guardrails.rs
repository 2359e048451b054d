use std::future::ready;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;
use wink_core::{Effect, ToolChoice};
use wink_fs::ChangeSet;
use wink_prompt::{
    Checks, Claim, Completion, Denial, Feedback, Policy, Progress, Proposal, Severity, Trigger,
    Unfinished, tool,
};
use wink_runtime::{Agent, ErrorKind, Status};
use wink_session::events::ToolInvoked;
use wink_session::{Reducers, Slice};
use wink_testkit::{FakeClock, ScriptedModel};

use crate::{Note, agent_with, prompt, results, runner, save, section, told};

fn saving(texts: &[&'static str]) -> ScriptedModel {
    ScriptedModel::new().calls(texts.iter().map(|text| ("save", json!({"text": text}))))
}

/// Allows one call that succeeds, and no change to `locked`.
struct Once;

impl Policy for Once {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        call.state.latest::<Note>().map_or(Ok(()), |_| Err(Denial::new("once is enough", "Stop.")))
    }

    fn check_changes(&self, _: &Proposal<'_>, changes: &ChangeSet) -> Result<(), Denial> {
        let locked = changes.files().find(|file| file.path() == "locked");
        locked.map_or(Ok(()), |_| Err(Denial::new("that file is locked", "Use another.")))
    }

    fn reducers(&self) -> Reducers {
        Reducers::new().on(|notes: &mut Slice<Note>, call: &ToolInvoked| {
            notes.extend(call.ok.then(|| Note { text: "used".into() }));
            Ok(())
        })
    }
}

#[tokio::test]
async fn a_policy_judges_real_changes_and_counts_only_calls_that_commit() {
    let model = saving(&["./locked", "a", "b"]).text("done");
    let outcome = runner(&model).run(&agent_with(save()), ()).policy(Once).await.unwrap();
    assert_eq!(
        results(&model),
        [
            "Denied: that file is locked. Use another.",
            r#"{"text":"a"}"#,
            "Denied: once is enough. Stop."
        ]
    );
    assert_eq!(outcome.workspace().staged().files().len(), 1);
}

#[tokio::test]
async fn read_only_calls_cannot_slip_past_a_policy_together() {
    let look = tool("look", "Looks.", async |(), _| Ok(())).with_effect(Effect::ReadOnly);
    let agent = Agent::new(prompt(section().tool(look).policy(Once)).build().unwrap()).unwrap();
    let model = ScriptedModel::new().calls([("look", json!({})), ("look", json!({}))]).text("done");
    runner(&model).run(&agent, ()).await.unwrap();
    assert_eq!(results(&model), ["Done.", "Denied: once is enough. Stop."]);
}

#[tokio::test]
async fn each_feedback_provider_keeps_its_own_count_and_time() {
    let clock = FakeClock::new();
    let ticking = clock.clone();
    let tick = tool("save", "Takes 10 s.", move |_: Note, _| {
        ticking.advance(Duration::from_secs(10));
        ready(Ok(()))
    });
    let counted = |progress: &Progress<'_>| {
        let calls = progress.state.slice::<ToolInvoked>().len();
        Some(
            Feedback::new(Severity::Caution, format!("{calls} calls."))
                .observe("Many.")
                .suggest("Finish."),
        )
    };
    let timed = |progress: &Progress<'_>| {
        Some(Feedback::new(Severity::Info, format!("{:?}.", progress.elapsed)))
    };
    let prompt = prompt(section().tool(tick))
        .feedback(Trigger::every_calls(1), |_: &Progress<'_>| panic!("a broken provider"))
        .feedback(Trigger::every_calls(2), counted)
        .feedback(Trigger::every(Duration::from_secs(30)), timed);
    let model = saving(&["a", "b", "c", "d"]).text("done");
    let outcome = runner(&model)
        .with_clock(clock)
        .run(&Agent::new(prompt.build().unwrap()).unwrap(), ())
        .await
        .unwrap();
    assert_snapshot!(results(&model).join("\n=====\n"));
    assert_eq!(outcome.state().slice::<Feedback>().len(), 4);
}

fn needs(path: &'static str) -> impl Completion {
    move |claim: Claim| {
        let exists = claim.context.workspace().exists(path);
        ready(if exists { Ok(()) } else { Err(Unfinished::new(format!("Save `{path}`."))) })
    }
}

#[tokio::test]
async fn a_failed_check_sends_the_model_back_with_its_tools() {
    let prompt =
        prompt(section().tool(save())).completion(needs("a")).completion(needs("b").or(needs("c")));
    let agent = Agent::new(prompt.output::<Note>().build().unwrap()).unwrap();
    let answer = r#"{"text": "done"}"#;
    let model = ScriptedModel::new().text("Done.").text(answer);
    let model = model
        .call("save", json!({"text": "a"}))
        .text(answer)
        .call("save", json!({"text": "c"}))
        .text(answer);
    let outcome = runner(&model).run(&agent, ()).await.unwrap();

    assert_eq!(outcome.summary().status, Status::Completed);
    assert_eq!(model.requests()[2].tool_choice, ToolChoice::Auto);
    assert_snapshot!(told(&model)[2..].join("\n"), @r"
    You are not done. Save `a`.
    Finish the work, then give your answer again.
    You are not done. Save `b`.
    Or: Save `c`.
    Finish the work, then give your answer again.
    ");
}

#[tokio::test]
async fn a_check_that_keeps_failing_or_panics_fails_the_run_and_says_why() {
    let broken = Checks::all().with(async |_: Claim| panic!("boom"));
    for (check, why) in [
        (needs("a").and(Checks::any()), "Save `a`."),
        (broken, "A completion check panicked: boom."),
    ] {
        let agent =
            Agent::new(prompt(section()).completion(check).max_continuations(1).build().unwrap())
                .unwrap();
        let outcome = runner(&ScriptedModel::new().text("a").text("b").text("c"))
            .run(&agent, ())
            .await
            .unwrap();
        let (summary, error) = (outcome.summary(), outcome.output().unwrap_err());
        assert_eq!((summary.status, summary.steps, &summary.output), (Status::Failed, 2, &None));
        assert!(error.kind == ErrorKind::Incomplete && error.message.ends_with(why), "{error}");
    }
}
