//! Runs that end at a moment on the clock, at a message's last step, or at a blocked step.

use serde_json::json;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use crate::attempting::{failing, guessing};
use crate::project::{Project, serve};

const PAST: &str = "2020-03-01T09:00+01:00";
const FUTURE: &str = "2999-01-01T00:00Z";

#[test]
fn a_deadline_on_the_clock_is_read_from_a_flag_or_a_file_and_moved_on_resuming() {
    let written = ["2020-03-01T08:00:00Z", "2020-03-01 09:00:00+01:00", "\"2020-03-01T08:00Z\""];
    let files = written.map(|time| (format!("[limits]\ndeadline_at = {time}"), &[][..]));
    for (limits, flags) in files.into_iter().chain([(String::new(), &["--deadline-at", PAST][..])])
    {
        let (project, model) = (Project::with_agent(&limits), ScriptedModel::new().text("done"));
        let server = serve(&model);
        let ran = project.run_on(&server, flags).exits(4).says("of 2020-03-01T08:00:00Z");
        ran.says("`wink resume r1 --deadline-at TIME`");
        project.wink(&["resume", "r1"]).exits(4);
        assert!(model.requests().is_empty());
        project.wink(&["resume", "r1", "--deadline-at", FUTURE]).exits(0);
    }
}

#[test]
fn a_time_without_its_offset_is_refused() {
    for time in ["18:00:00", "2027-03-01", "2027-03-01T18:00:00"] {
        let flags = ["run", "agent.toml", "--deadline-at", time];
        Project::with_agent("").wink(&flags).exits(2).says("offset from UTC");
        let project = Project::with_agent(&format!("[limits]\ndeadline_at = {time}"));
        project
            .wink(&["render", "agent.toml"])
            .exits(2)
            .says("offset from UTC")
            .says("agent.toml:9");
    }
}

#[test]
fn attempts_keep_their_runs_moment() {
    let Some(project) = failing("") else { return };
    let model = guessing(&[4, 4]);
    let server = serve(&model);
    project
        .run_on(&server, &["--attempts", "2", "--deadline-at", PAST])
        .exits(4)
        .says("deadline_at");
    assert!(model.requests().is_empty());
    project.wink(&["resume", "r1", "--deadline-at", FUTURE]).exits(0);
}

#[test]
fn a_chat_loses_and_regains_tools_and_has_steps_for_each_message() {
    let project = Project::with_agent("tools = [\"files\"]\n[limits]\nmax_steps_per_message = 2");
    let ls = |path: &str| [("ls", json!({"path": path}))];
    let model = ScriptedModel::new().calls(ls(".")).text("one").text("two");
    let model = model.calls(ls("a")).calls(ls("b"));
    let server = serve(&model);
    let chat =
        ["chat", "agent.toml", "--id", "c1", "--model", "chat:m", "--base-url", server.url()];
    assert_eq!(project.pipe("/remove rm\nfirst\n", &chat).exits(0).stdout, "one\n");
    project.pipe("/remove mr\n", &chat).exits(2).says("no tool `mr`");
    project.pipe("/tools rm\n", &chat).exits(2).says("`rm` has been removed");
    project.pipe("/restore rm\n", &chat).exits(0).says("the tools stay as they were");
    project
        .pipe("second\n/restore rm\nthird\n", &chat)
        .exits(4)
        .says("`max_steps_per_message` of 2");

    let has_rm = model.requests().into_iter().map(|it| it.tool_names().contains(&"rm"));
    assert_eq!(has_rm.collect::<Vec<_>>(), [false, false, false, true, true]);
    project.wink(&["replay", "c1"]).exits(0);
}

#[test]
fn a_stages_own_limits_lift_none_of_the_flows_and_the_advice_fits_whose_it_was() {
    let project = Project::with_agent(&format!(
        "tools = [\"ls\"]\n[limits]\nmax_steps_per_message = 6\ndeadline_at = \"{PAST}\""
    ));
    project.write("flow.toml", "[[stages]]\nname = \"look\"\nagent = \"agent.toml\"\n");
    let model = ScriptedModel::from_fn(|_| Ok(calls_reply([("ls", json!({}))])));
    let server = serve(&model);
    let run = ["run", "flow.toml", "--id", "r1", "--model", "chat:m", "--base-url", server.url()];
    project.wink(&run).exits(4).says("in the stage's own agent").says("`wink resume r1`");
    project.edit(PAST, FUTURE);
    let ran = project.wink(&["resume", "r1", "--max-steps-per-message", "2"]).exits(4);
    assert!(!ran.stderr.contains("own agent") && model.requests().len() == 2, "{ran:?}");
}

#[test]
fn a_blocked_stage_fails_its_flow_and_tries_again_when_that_is_resumed() {
    let project = Project::with_agent("tools = [\"planning\"]");
    project.write("flow.toml", "[[stages]]\nname = \"sign\"\nagent = \"agent.toml\"\n");
    let update = |change| calls_reply([("planning_update_step", change)]);
    let model = ScriptedModel::new()
        .call("planning_setup_plan", json!({"objective": "Ship", "initial_steps": ["Sign"]}))
        .then(update(json!({"step_id": 1, "status": "blocked", "reason": "no key"})))
        .then(text_reply("Done."))
        .then(update(json!({"step_id": 1, "status": "done"})))
        .text("Signed.");
    let server = serve(&model);
    let run = ["run", "flow.toml", "--id", "r1", "--model", "chat:m", "--base-url", server.url()];
    let ran = project.wink(&run).exits(1).says("step 1 of the plan (Sign) is blocked: no key");
    assert_eq!(ran.says("once that is put right, continue with `wink resume r1`").stdout, "");
    assert_eq!(project.wink(&["resume", "r1"]).exits(0).json(), json!({"sign": "Signed."}));
}
