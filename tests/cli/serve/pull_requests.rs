//! From an issue to a pull request, and on through its review.

use std::sync::mpsc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use super::forge::{FIXER, Hosted, fixer, step, text};
use super::refusals::LOG;
use super::server::eventually;
use crate::project::{AGENT, Ran, said, serve};
use crate::verifying::sh;

#[test]
fn a_review_goes_on_from_a_persons_commit_even_if_that_comes_while_the_agent_works() {
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let model = ScriptedModel::from_fn(move |request| {
        if step(request) == 4 {
            released.lock().recv().unwrap();
        }
        fixer(request)
    });
    let (scripted, project) = (serve(&model), &hosted.project);
    let _server = hosted.server(&scripted);
    hosted.report();
    hosted.label();
    let id = hosted.first_run();
    hosted.delivered(&id, 2);
    let told = said(&model).remove(0);
    assert!(told.contains("external-data") && told.contains("It should be 4."), "{told}");
    assert!(!model.requests()[0].instructions.contains("It should be 4."));

    hosted.review(&hosted.site.eve, "Write stranger");
    hosted.api("POST", "issues/2/comments", json!({"body": "Write chatter"}));
    hosted.api("POST", "pulls/2/reviews", json!({"event": "APPROVED", "body": "Write praise"}));
    hosted.review(&hosted.site.ada, "Write notes");
    eventually(|| (model.requests().len() == 4).then_some(()));
    hosted.check_out(&id);
    project.write("work/hers", "Ada's\n");
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", "Hers"]);
    project.git(&["push", "-q", "origin", &format!("HEAD:refs/heads/wink/{id}")]);
    release.send(()).unwrap();

    let run = hosted.delivered(&id, 6);
    assert_eq!(hosted.check_out(&id), "wink test wink test");
    // The same change is proven anew on her commit.
    assert_eq!(project.wink(&["export", &id]).stdout.matches("wink.proof").count(), 3);
    assert_eq!(project.git(&["ls-files"]), "calc.sh\nhers\nnotes\ntests/sum.sh\ntests/syntax.sh");
    assert_eq!(run["delivery"]["commit"], project.git(&["rev-parse", "HEAD"]));
    assert_eq!((hosted.pulls().len(), project.ids(&[]).len()), (1, 1));
    let all = said(&model).concat();
    assert!(!["stranger", "chatter", "praise"].iter().any(|word| all.contains(word)), "{all}");
}

#[test]
fn a_run_that_fails_its_contract_says_so_and_pushes_nothing() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}{LOG}")) else { return };
    let model = ScriptedModel::from_fn(|request| {
        let is_first = request.tool_results().is_empty();
        Ok(if is_first {
            calls_reply([sh("echo 'echo printed; false' > tests/new.sh")])
        } else {
            text_reply("Done.")
        })
    });
    let scripted = serve(&model);
    hosted.report();
    let trigger = || hosted.trigger(&scripted, &["--issue", "1"]);
    assert!(trigger().exits(0).stdout.contains("does not have the label"));
    hosted.label();
    for _ in 0..2 {
        assert!(trigger().exits(1).stdout.starts_with("nothing was delivered"));
    }
    let comments = hosted.list("issues/1/comments");
    assert_eq!((hosted.list("branches").len(), comments.len()), (1, 1));
    assert!(text(&comments[0]["body"]).contains("since its checks did not pass"));
    let notices = hosted.project.read("notices");
    assert!(notices.contains("run.failed") && !notices.contains("printed"), "{notices}");
}

#[test]
fn ci_jobs_with_no_server_and_no_common_store_open_one_pull_request() {
    let Some(hosted) = Hosted::new(FIXER) else { return };
    let model = ScriptedModel::from_fn(fixer);
    let scripted = serve(&model);
    hosted.report();
    hosted.label();
    let trigger = |args: &[&str]| hosted.trigger(&scripted, args);
    let run = trigger(&["--issue", "1", "--json"]).exits(0).json();
    assert_eq!(run["delivery"]["url"], hosted.pulls()[0]["html_url"]);
    let again = trigger(&["--issue", "1", "--store", "memory"]).exits(0).stdout;
    assert!(again.contains("has had its pull request") && model.requests().len() == 2, "{again}");

    hosted.review(&hosted.site.ada, "Write notes");
    trigger(&["--pull-request", "2", "--store", "memory"]).exits(2).says("give the store");
    trigger(&["--pull-request", "2"]).exits(0);
    assert_eq!(hosted.check_out(text(&run["id"])), "wink wink test");
    assert_eq!(hosted.pulls().len(), 1);
}

#[test]
fn a_denied_delivery_pushes_nothing_and_a_fork_of_its_run_is_never_delivered() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}approve = true")) else { return };
    let (scripted, project) = (serve(&ScriptedModel::from_fn(fixer)), &hosted.project);
    hosted.report();
    hosted.label();
    let wink = |args: &[&str]| Ran::from(&mut hosted.command(&scripted, args));
    wink(&["trigger", "fix", "--issue", "1"]).exits(3).says("wink serve --drain");
    let id = hosted.first_run();
    project.wink(&["fork", &id, "--id", "copy", "--at", "1"]).exits(0);
    project.wink(&["deny", &id, "--reason", "Private."]).exits(0);
    project.submit(&["--id", "copy"]).exits(0);
    wink(&["serve", "--drain", "--port", "0"]).exits(0);
    assert_eq!(project.show(&id)["delivery"]["kind"], "nothing");
    let copy = project.show("copy");
    assert_eq!((&copy["status"], &copy["delivery"]), (&json!("completed"), &Value::Null));
    let comments = hosted.list("issues/1/comments");
    assert!(comments.len() == 1 && !text(&comments[0]["body"]).contains("Private"));
    assert_eq!(hosted.list("branches").len(), 1);
}

#[test]
fn a_flow_is_told_the_issue_and_a_new_run_of_it_answers_a_review() {
    let Some(hosted) = Hosted::new(&FIXER.replace("agent.toml", "flow.toml")) else { return };
    let (model, project) = (ScriptedModel::from_fn(fixer), &hosted.project);
    project.write("flow.toml", "[[stages]]\nname = \"mend\"\nagent = \"agent.toml\"");
    let scripted = serve(&model);
    let _server = hosted.server(&scripted);
    hosted.report();
    hosted.label();
    let pull = eventually(|| hosted.pulls().pop());
    assert!(said(&model).concat().contains("It should be 4."));
    let id = text(&pull["head"]["ref"]).strip_prefix("wink/").unwrap();
    hosted.review(&hosted.site.ada, "Write notes");
    eventually(|| (hosted.check_out(id) == "wink wink test").then_some(()));
    assert_eq!(project.read("work/notes"), "new\n");
    hosted.delivered(&format!("{id}.2"), 0);
    // The first run's proof stays, and the second's is said to be only of its own commit.
    let (pulls, comments) = (hosted.pulls(), hosted.list("issues/2/comments"));
    let (first, later) = (text(&pulls[0]["body"]), text(&comments[0]["body"]));
    assert!(later.contains("This run's own change is"), "{later}");
    assert!(first.starts_with("**mend**\n\nDone") && first.contains("Result: proven"), "{first}");
    assert!(later.contains("Result: not proven"), "{later}");
}

#[test]
fn a_job_with_no_delivery_reads_the_repository_and_writes_nothing() {
    let Some(hosted) = Hosted::new(&format!("{FIXER}deliver = \"none\"")) else { return };
    hosted.project.write("agent.toml", format!("{AGENT}tools = [\"files\"]"));
    let model =
        ScriptedModel::new().call("read_file", json!({"file_path": "calc.sh"})).text("Five.");
    let scripted = serve(&model);
    assert_eq!(hosted.trigger(&scripted, &[]).exits(0).stdout, "Five.\n");
    assert!(crate::project::results(&model)[0].contains("sum=5") && hosted.pulls().is_empty());
}
