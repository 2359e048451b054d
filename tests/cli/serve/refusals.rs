//! What is said, and where, when a job gives nothing.

use serde_json::json;
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use super::forge::{FIXER, Hosted, fixer, text};
use super::server::{Server, eventually};
use crate::live::Live;
use crate::project::serve;
use crate::verifying::sh;

pub(super) const LOG: &str =
    "[notices.log]\nkind = \"command\"\ncommand = [\"sh\", \"-c\", \"cat >> notices\"]";

fn comments(hosted: &Hosted) -> Vec<String> {
    hosted.list("issues/1/comments").iter().map(|it| text(&it["body"]).to_owned()).collect()
}

#[test]
fn with_approval_no_word_of_the_models_is_published_unasked() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}approve = true\n{LOG}")) else { return };
    let model = ScriptedModel::from_fn(|request| {
        let workflow = sh("mkdir -p .github/workflows; echo > .github/workflows/private.yml");
        let is_first = request.tool_results().is_empty();
        Ok(if is_first { calls_reply([workflow]) } else { text_reply("It is private.") })
    });
    hosted.report();
    hosted.label();
    let ran = hosted.trigger(&serve(&model), &["--issue", "1"]).exits(0);
    assert!(ran.stdout.contains("private.yml"), "{ran:?}");
    let said = comments(&hosted).concat();
    assert!(said.starts_with("Nothing was delivered") && !said.contains("private"), "{said}");
}

#[test]
fn a_delivery_is_approved_one_at_a_time_and_a_cancellation_denies_it() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}approve = true")) else { return };
    let (scripted, project) = (serve(&ScriptedModel::from_fn(fixer)), &hosted.project);
    hosted.report();
    hosted.label();
    hosted.trigger(&scripted, &["--issue", "1"]).exits(3);
    let id = hosted.first_run();
    project.wink(&["approve", &id, "--always"]).exits(2).says("anew each time");
    project.wink(&["cancel", &id]).exits(0);
    assert!(hosted.trigger(&scripted, &["--issue", "1"]).stdout.contains("was not approved"));
    assert!(hosted.pulls().is_empty() && !comments(&hosted).concat().contains("Done"));
}

#[test]
fn a_dead_letter_is_told_on_the_issue_and_its_retry_is_delivered() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}{LOG}")) else { return };
    let error = ModelError::new(ModelErrorKind::BadRequest, "refused");
    hosted.report();
    hosted.label();
    let broken = serve(&ScriptedModel::new().fail(error));
    hosted.trigger(&broken, &["--issue", "1"]).exits(1).says("queue retry");
    let (said, notices) = (comments(&hosted), hosted.project.read("notices"));
    assert!(said.len() == 1 && said[0].contains("queue retry") && !said[0].contains("refused"));
    assert!(notices.contains("refused"), "{notices}");
    hosted.project.wink(&["queue", "retry", "--all"]).exits(0);
    hosted.trigger(&serve(&ScriptedModel::from_fn(fixer)), &["--issue", "1"]).exits(0);
    assert_eq!(hosted.pulls().len(), 1);
}

#[test]
fn a_token_that_is_refused_stops_a_start_and_later_sends_a_notice() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}{LOG}")) else { return };
    let (scripted, project) = (serve(&ScriptedModel::new()), &hosted.project);
    let mut command = hosted.command(&scripted, &["serve", "--port", "0"]);
    command.env("FORGE_TOKEN", "wrong");
    Live::piped(command).shows("401").exits(1);

    // It may have left a poll that has failed.
    std::fs::remove_dir_all(project.path(".wink")).unwrap();
    _ = std::fs::remove_file(project.path("notices"));
    let _server = Server::start(project, hosted.command(&scripted, &["serve", "--port", "0"]));
    eventually(|| (project.wink(&["queue", "retry", "poll:main:1"]).code == 0).then_some(()));
    let (site, path) = (&hosted.site, format!("/repos/ada/{}", hosted.name));
    site.gitea.api(&site.ada, "PATCH", &path, json!({"private": true}));
    hosted.api("DELETE", "collaborators/wink", json!(null));
    let notices = eventually(|| {
        project.wink(&["queue", "retry", "poll:main:0"]);
        project.wink(&["queue", "retry", "poll:main:1"]);
        std::fs::read_to_string(project.path("notices")).ok().filter(|it| it.ends_with('\n'))
    });
    assert!(notices.lines().count() == 1 && notices.contains("cannot be read"), "{notices}");
}
