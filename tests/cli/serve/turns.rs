//! The later turns of a pull request: their limits, their end, and what they trust.

use serde_json::json;
use wink_testkit::ScriptedModel;

use super::forge::{FIXER, Hosted, fixer, text};
use super::server::{Server, eventually};
use crate::project::{Ran, serve};

#[test]
fn each_turn_has_the_agents_limits_until_the_pull_request_has_had_enough() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}max_turns = 3")) else { return };
    let (scripted, project) = (serve(&ScriptedModel::from_fn(fixer)), &hosted.project);
    project.edit("[verify]", "[limits]\nmax_steps = 2\n[verify]");
    let id = hosted.open_pull_request(&scripted);
    // This is no instruction, but its name counts as one where letter case does not.
    project.commit(&[("docs/agents.md", "Of agents.\n"), ("agents.md", "Of more.\n")]);
    project.git(&["push", "-q", "origin", "main"]);
    for name in ["one", "two", "three", "four"] {
        hosted.review(&hosted.site.ada, &format!("Write {name}"));
        hosted.trigger(&scripted, &["--pull-request", "2"]).exits(0);
    }
    assert_eq!(hosted.check_out(&id), "wink wink wink test");
    assert_eq!(project.git(&["ls-files", "one", "two", "three"]), "one\ntwo");
    let comments = hosted.list("issues/2/comments");
    assert_eq!(comments.iter().filter(|it| text(&it["body"]).contains("max_turns")).count(), 1);
}

#[test]
fn the_agent_is_told_why_its_last_turn_was_refused() {
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let (model, project) = (ScriptedModel::from_fn(fixer), &hosted.project);
    let scripted = serve(&model);
    let id = hosted.open_pull_request(&scripted);
    project.write("serve.toml", project.read("serve.toml") + "approve = true");
    hosted.review(&hosted.site.ada, "Write one");
    hosted.trigger(&scripted, &["--pull-request", "2"]).exits(3);
    project.wink(&["deny", &id, "--reason", "Not that file."]).exits(0);
    hosted.review(&hosted.site.ada, "Write two");
    hosted.trigger(&scripted, &["--pull-request", "2"]).exits(3);
    let told = crate::project::said(&model).pop().unwrap();
    assert!(told.contains("Write two") && told.contains("Not that file."), "{told}");
}

#[test]
fn a_schedule_opens_no_second_pull_request_while_its_first_is_open() {
    let job = "[jobs.tick]\nagent = \"agent.toml\"\nrepository = \"main\"\ncron = \"* * * * * *\"";
    let Some(hosted) = Hosted::new(job) else { return };
    let scripted = serve(&ScriptedModel::from_fn(fixer));
    let mut server = hosted.server(&scripted);
    server.process.shows("pull request http");
    for _ in 0..3 {
        server.process.shows("a tick is left out");
    }
    assert_eq!(hosted.project.ids(&[]).len(), 1);
    hosted.api("PATCH", "pulls/1", json!({"state": "closed"}));
    server.process.shows("triggered");
}

#[test]
fn a_run_that_is_finished_by_hand_is_delivered() {
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let (scripted, project) = (serve(&ScriptedModel::from_fn(fixer)), &hosted.project);
    hosted.report();
    hosted.label();
    hosted.trigger(&scripted, &["--issue", "1", "--max-steps", "1"]).exits(4);
    let id = hosted.first_run();
    project.wink(&["resume", &id, "--max-steps", "9"]).exits(0).says("queued again");
    Ran::from(&mut hosted.command(&scripted, &["serve", "--drain", "--port", "0"])).exits(0);
    assert_eq!(project.show(&id)["delivery"]["url"], hosted.pulls()[0]["html_url"]);
}

#[test]
fn a_cancelled_turn_never_runs_and_the_next_review_is_answered() {
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let (scripted, project) = (serve(&ScriptedModel::from_fn(fixer)), &hosted.project);
    let id = hosted.open_pull_request(&scripted);
    // Its one worker is busy, so the turn stays queued.
    let hanging = ScriptedModel::new().hang();
    let busy = serve(&hanging);
    let flags = ["serve", "--port", "0", "--concurrency", "1"];
    let server = Server::start(project, hosted.command(&busy, &flags));
    let order = json!({"agent": "test/agent", "id": "other"});
    server.client.post("/v1/runs", order).is(202);
    eventually(|| hanging.requests().pop());
    hosted.add_webhook(&server.client.address);
    hosted.review(&hosted.site.ada, "Write unwanted");
    server.client.run_when(&id, |run| run["queue"].is_object());
    server.client.post(&format!("/v1/runs/{id}/cancel"), json!({})).is(200);
    server.client.post("/v1/runs/other/cancel", json!({})).is(200);
    eventually(|| (project.queue()["in_flight"] == 0).then_some(()));
    let Server { mut process, .. } = server;
    process.signal(rustix::process::Signal::TERM).exits(0);

    hosted.review(&hosted.site.ada, "Write wanted");
    hosted.trigger(&scripted, &["--pull-request", "2"]).exits(0);
    hosted.check_out(&id);
    assert_eq!(project.git(&["ls-files", "*wanted"]), "wanted");
}

#[test]
fn a_later_turn_uses_what_is_installed_as_the_first_did() {
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let sandbox = "[sandbox]\nsetup = [\"false\"]\nsetup_unless = \"true\"\n[verify]";
    hosted.project.edit("[verify]", sandbox);
    let scripted = serve(&ScriptedModel::from_fn(fixer));
    let id = hosted.open_pull_request(&scripted);
    hosted.review(&hosted.site.ada, "Write notes");
    hosted.trigger(&scripted, &["--pull-request", "2"]).exits(0);
    assert_eq!(hosted.check_out(&id), "wink wink test");
}

#[test]
fn a_branchs_own_setup_reaches_no_host_that_the_bases_did_not() {
    if !test_support::require_program("curl") {
        return;
    }
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let (model, project) = (ScriptedModel::from_fn(fixer), &hosted.project);
    project.edit("[verify]", "[sandbox]\nsetup = [\"sh install.sh\"]\n[verify]");
    project.commit(&[("install.sh", "true\n")]);
    project.git(&["push", "-q", "origin", "main"]);
    let scripted = serve(&model);
    let id = hosted.open_pull_request(&scripted);
    hosted.check_out(&id);
    // The name is refused before it is looked up.
    project.write("work/install.sh", "curl -fsS http://new.invalid/\n");
    project.git(&["commit", "-qam", "Fetch"]);
    project.git(&["push", "-q", "origin", &format!("HEAD:refs/heads/wink/{id}")]);
    hosted.review(&hosted.site.ada, "Write notes");
    hosted.trigger(&scripted, &["--pull-request", "2"]).exits(1);
    let told = format!("{:?}", model.requests().pop().unwrap().messages);
    assert!(told.contains("`new.invalid:80` was refused"), "{told}");
}
