//! The planning tools and their state.

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_prompt::{Prompt, Section};
use wink_tools::{Plan, PlanEvent, PlanStatus, StepStatus, Strategy, planning};

use crate::desk::{Desk, last_line};

fn planned(steps: &[&str]) -> Desk {
    let mut desk = Desk::with(&[]);
    desk.ok("planning_setup_plan", json!({"objective": "Ship", "initial_steps": steps}));
    desk
}

fn done(step: usize) -> Value {
    json!({"step_id": step, "status": "done"})
}

#[test]
fn a_plan_grows_and_changes() {
    let mut desk = planned(&["Read"]);
    assert_snapshot!(desk.ok("planning_add_step", json!({"steps": ["Edit", " Test "]})), @r"
    Plan: Ship (3 of 3 steps open)
    2. [pending] Edit
    3. [pending] Test
    ");
    desk.ok("planning_update_step", done(1));
    desk.ok("planning_update_step", json!({"step_id": 2, "title": "Fix", "status": "in_progress"}));
    assert_snapshot!(desk.ok("planning_read_plan", json!({})), @r"
    Plan: Ship (2 of 3 steps open)
    1. [done] Read
    2. [in_progress] Fix
    3. [pending] Test
    ");
}

#[test]
fn a_completed_plan_can_only_be_replaced() {
    let mut desk = planned(&["Read"]);
    assert!(desk.ok("planning_update_step", done(1)).starts_with("Plan: Ship (completed)"));
    assert_eq!(desk.session.latest::<Plan>().unwrap().status(), PlanStatus::Completed);
    assert!(desk.err("planning_add_step", json!({"steps": ["More"]})).contains("is completed"));
    assert!(desk.err("planning_update_step", done(1)).contains("is completed"));
    desk.ok("planning_setup_plan", json!({"objective": "Again"}));
    assert_eq!(desk.session.latest::<Plan>().unwrap().status(), PlanStatus::Active);
}

#[test]
fn bad_changes_to_a_plan_are_explained() {
    let mut desk = planned(&["Read"]);
    let faults = [
        Desk::with(&[]).err("planning_read_plan", json!({})),
        Desk::with(&[]).err("planning_update_step", done(1)),
        desk.err("planning_setup_plan", json!({"objective": " ", "initial_steps": ["a"]})),
        desk.err("planning_add_step", json!({"steps": []})),
        desk.err("planning_add_step", json!({"steps": ["Fine", "é".repeat(501)]})),
        desk.err("planning_add_step", json!({"steps": vec!["Step"; 1000]})),
        desk.err("planning_update_step", done(0)),
        desk.err("planning_update_step", json!({"step_id": 1})),
    ];
    assert_snapshot!(faults.join("\n"));
    assert_eq!(desk.session.latest::<Plan>().unwrap().steps().len(), 1);
}

#[test]
fn a_long_plan_shows_its_open_steps() {
    let mut desk = planned(&["é".repeat(500).as_str(); 50]);
    desk.ok("planning_update_step", done(1));
    let shown = desk.ok("planning_read_plan", json!({}));
    assert!(shown.lines().nth(1).unwrap().starts_with("2. "));
    assert!(last_line(&shown).starts_with("[Output cut"));
}

#[test]
fn plans_and_their_events_keep_their_stored_form() {
    let events = [
        PlanEvent::set_up("Ship", vec!["Read".into()]),
        PlanEvent::add_steps(vec!["Edit".into()]),
        PlanEvent::update_step(1, None, Some(StepStatus::InProgress)),
    ];
    let mut desk = Desk::with(&[]);
    for event in events.clone() {
        desk.session.dispatch(event).unwrap();
    }
    assert_snapshot!(json!({"events": events, "plan": desk.session.latest::<Plan>()}));
}

#[test]
fn a_strategy_sets_the_guidance() {
    let texts = ["react", "plan_act_reflect", "goal_decompose_route_synthesise"].map(|name| {
        let strategy: Strategy = serde_json::from_value(name.into()).unwrap();
        let section = Section::new("plan", name, "").tools(planning(strategy));
        let prompt = Prompt::builder("test", "plan").section(section).build().unwrap();
        prompt.render(json!({})).unwrap().text().to_owned()
    });
    assert_snapshot!(texts.join("\n\n"));
}

#[test]
fn a_blocked_step_needs_a_reason_and_loses_it_when_it_goes_on() {
    let mut desk = planned(&["Sign"]);
    let mut update = |change: Value| {
        desk.call("planning_update_step", change).map(|it| last_line(&it).to_owned())
    };
    let block = |reason: &str| json!({"step_id": 1, "status": "blocked", "reason": reason});
    for unexplained in
        [json!({"step_id": 1, "status": "blocked"}), block(" "), block(&"x".repeat(501))]
    {
        assert!(update(unexplained).unwrap_err().contains("`reason` must have 1 to 500"));
    }
    assert_eq!(update(block("No key.")).unwrap(), "1. [blocked] Sign: No key.");
    assert_eq!(
        update(json!({"step_id": 1, "title": "Seal"})).unwrap(),
        "1. [blocked] Seal: No key."
    );
    assert_eq!(update(json!({"step_id": 1, "status": "pending"})).unwrap(), "1. [pending] Seal");
}
