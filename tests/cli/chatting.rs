use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, ScriptedServer};

use crate::approving::{guarded, page};
use crate::live::{Live, until};
use crate::project::{Project, results, said, serve};

fn chat(server: &ScriptedServer) -> Vec<&str> {
    vec!["chat", "agent.toml", "--id", "c1", "--model", "chat:m", "--base-url", server.url()]
}

#[test]
fn each_piped_line_is_a_turn_and_an_id_continues() {
    let project = Project::with_agent("tools = [\"files\"]");
    let ls = || [("ls", json!({}))];
    let model = ScriptedModel::new().text("one").calls(ls()).text("two").calls(ls()).text("three");
    let server = serve(&model.clone().text("four"));
    let input = "\u{feff}first\r\n\r\n/tools read_file\n//second\n/etc/hosts?\n/exit\nunsent\n";
    let ran = project.pipe(input, &chat(&server)).exits(0).says("`wink chat agent.toml --id c1`");
    assert_eq!(ran.stdout, "one\ntwo\nthree\n");
    let denied: Vec<_> = results(&model).iter().map(|text| text.contains("allowed")).collect();
    assert_eq!(denied, [true, false]);

    let again = ["chat", "agent.toml", "--id", "c1", "--json"];
    let turn: Value = project.pipe("last", &again).exits(0).json();
    assert_eq!((&turn["output"], &turn["steps"]), (&json!("four"), &json!(6)));
    assert_eq!(said(&model), ["first", "/second", "/etc/hosts?", "last"]);
    project.pipe("/tools absent\nunsent", &again).exits(2).says("no tool `absent`");
    project.pipe("/cmopact\nunsent", &again).exits(2).says("/help");
    project.edit("Work.", "Rest.");
    project.pipe("unsent", &again).exits(2).says("--accept-changes");
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn a_piped_chat_ends_at_a_turn_that_waits_and_takes_no_line_as_consent() {
    let model = ScriptedModel::new().calls([page("hi")]).text("paged").text("bye");
    let (project, server) = (guarded(), serve(&model));
    project.pipe("page\ny\n", &chat(&server)).exits(3).says("`wink approve c1`");
    project.pipe("lost\n", &chat(&server)).exits(3).says("the input was not sent");
    assert!(!project.path("sent").exists());
    project.wink(&["approve", "c1"]).exits(0);
    assert_eq!(project.pipe("thanks\n", &chat(&server)).exits(0).stdout, "paged\nbye\n");
    assert_eq!(said(&model), ["page", "thanks"]);
}

#[test]
fn a_terminal_chat_streams_asks_and_survives_ctrl_c() {
    let model =
        ScriptedModel::new().hang().calls([page("a")]).calls([page("b")]).text("\u{1b}[2JPaged.");
    let (project, server) = (guarded(), serve(&model.clone().text("A summary.").hang()));
    let mut live = Live::on_terminal(project.wink_command(&chat(&server)));
    live.shows("> ").signal(Signal::INT).shows("/exit leaves").types("/help\n").shows("/compact");
    live.shows("> ").types("/compact\n").shows("nothing has been said").types("hello\n");
    until(|| model.requests().len() == 1);
    live.signal(Signal::INT).shows("cancelled").shows("> ").types("page\n");
    live.shows("later: ").signal(Signal::INT).shows("cancelled").shows("> ").types("again\n");
    live.shows("later: ")
        .types("y\n")
        .shows("notify {\"text\":\"b\"} ok")
        .shows(r"\u{1b}[2JPaged.");
    live.shows("> ").types("\u{4}").exits(0);
    assert_eq!(project.read("sent"), "{\"text\":\"b\"}\n");
}

#[test]
fn a_line_typed_while_the_agent_works_reaches_its_next_step() {
    let project = Project::with_agent(
        "tools = [\"wait\"]\n[tools.wait]\ndescription = \"Waits.\"\n\
         command = [\"sh\", \"-c\", \"until [ -e go ]; do sleep 0.01; done\"]\ntimeout_seconds = 60",
    );
    let model = ScriptedModel::new().call("wait", json!({})).text("Both done.").hang();
    let server = serve(&model);
    let mut live = Live::on_terminal(project.wink_command(&chat(&server)));
    live.shows("> ").types("begin\n").shows("wait…").types("also this\n").shows("(staged)");
    project.write("go", "");
    live.shows("Both done.").shows("> ");
    assert_eq!(
        (said(&model), model.requests().len()),
        (vec!["begin".into(), "also this".into()], 2)
    );
    live.types("more\n");
    until(|| model.remaining() == 0);
    live.signal(Signal::TERM).shows("--id c1").exits(4);
}

#[test]
fn a_chat_compacts_on_demand() {
    let long = "verbose ".repeat(500);
    let model = ScriptedModel::new().text(&long).text(&long).text("A summary.").text("bye");
    let (project, server) = (Project::with_agent(""), serve(&model));
    project.pipe("one\ntwo\n/compact\nthree\n", &chat(&server)).exits(0).says("by shortening");
    assert!(said(&model).concat().contains("A summary."));
}

#[test]
fn compaction_claims_no_gain_or_summary_that_it_lacks() {
    let long = "verbose ".repeat(500);
    for (summary, words) in [(long.repeat(3), "gained nothing"), (String::new(), "compact")] {
        let model = ScriptedModel::new().text(&long[..1600]).text(&long).text(&summary);
        let (project, server) = (Project::with_agent(""), serve(&model));
        project.pipe("one\ntwo\n", &chat(&server)).exits(0);
        let ran = project.wink(&["compact", "c1"]).exits(0);
        assert!(ran.stdout.contains(words) && !ran.stdout.contains("summar"), "{ran:?}");
        assert_eq!((ran.stderr.as_str(), model.remaining()), ("", 0));
    }
}
