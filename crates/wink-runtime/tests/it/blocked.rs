//! A plan with a step that is blocked.

use insta::assert_snapshot;
use serde_json::json;
use wink_runtime::{Agent, ErrorDetail, ErrorKind, Pending, Replay, Status};
use wink_testkit::ScriptedModel;
use wink_tools::completion::{files_exist, plan_finished};
use wink_tools::{Strategy, planning};

use crate::{id, prompt, runner, section, told};

fn planner() -> wink_prompt::PromptBuilder {
    prompt(section().tools(planning(Strategy::React)))
}

fn blocking() -> ScriptedModel {
    let block = json!({"step_id": 2, "status": "blocked", "reason": "There is no key."});
    ScriptedModel::new()
        .call(
            "planning_setup_plan",
            json!({"objective": "Ship", "initial_steps": ["Build", "Sign"]}),
        )
        .calls([("planning_update_step", block)])
        .text("All done.")
}

#[tokio::test]
async fn a_run_with_a_blocked_step_ends_saying_so_whatever_its_checks() {
    let checked = [planner().completion(plan_finished()), planner().completion(files_exist(["a"]))];
    for prompt in checked.into_iter().chain([planner()]) {
        let agent = Agent::new(prompt.build().unwrap()).unwrap();
        let outcome = runner(&blocking()).run(&agent, ()).await.unwrap();
        let (summary, error) = (outcome.summary(), outcome.output().unwrap_err());
        assert_eq!((summary.status, summary.steps), (Status::Failed, 3));
        assert_eq!(
            (error.kind, error.detail),
            (ErrorKind::Blocked, Some(ErrorDetail::WorkBlocked))
        );
        assert_eq!(error.message, "step 2 of the plan (Sign) is blocked: There is no key.");
    }
}

#[tokio::test]
async fn a_resumption_has_the_model_try_a_blocked_step_again() {
    let done = json!({"step_id": 2, "status": "done"});
    let model = blocking().text("Still no key.").call("planning_update_step", done).text("Signed.");
    let (runner, agent) = (runner(&model), Agent::new(planner().build().unwrap()).unwrap());
    let run = runner.run(&agent, ()).id(id("r")).or_resume();
    for _ in 0..2 {
        assert_eq!(run.clone().await.unwrap().output().unwrap_err().kind, ErrorKind::Blocked);
    }
    assert_eq!(run.await.unwrap().output().unwrap(), "Signed.");
    assert_snapshot!(told(&model)[2], @"You have been resumed, so what blocked you may have been put right. Try again, update what you marked as blocked, and give your answer again.");
    let replayed = Replay::new(&agent, id("r")).check(runner.store()).await.unwrap();
    assert_eq!(replayed.divergence, None);
}

#[tokio::test]
async fn a_blocked_run_says_so_even_if_its_answer_is_not_valid_output() {
    let agent = Agent::new(planner().output::<crate::Note>().build().unwrap()).unwrap();
    let outcome = runner(&blocking()).run(&agent, ()).await.unwrap();
    assert_eq!(outcome.summary().error_detail(), Some(ErrorDetail::WorkBlocked));
}

#[tokio::test]
async fn a_conversation_that_must_finish_its_plan_tries_again_when_it_is_resumed() {
    let agent = Agent::new(planner().completion(plan_finished()).build().unwrap()).unwrap();
    let model = blocking().text("Still no key.");
    let mut chat = runner(&model).run(&agent, ()).ask(async |_: Pending| None).into_conversation();
    chat.send("Ship.").outcome().await.unwrap().into_output().unwrap_err();
    assert_eq!(chat.resume().outcome().await.unwrap().summary().steps, 4);
}

#[tokio::test]
async fn a_person_in_a_conversation_gets_the_answer_instead() {
    let agent = Agent::new(planner().build().unwrap()).unwrap();
    for is_attended in [true, false] {
        let run = runner(&blocking()).run(&agent, ());
        let run = if is_attended { run.ask(async |_: Pending| None) } else { run };
        let outcome = run.into_conversation().send("Ship.").outcome().await.unwrap();
        assert_eq!(outcome.output().is_ok(), is_attended);
    }
}
