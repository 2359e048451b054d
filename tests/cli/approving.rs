use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::live::Live;
use crate::project::{NOTIFY, Project, results, serve};

pub(crate) fn guarded() -> Project {
    Project::with_agent(&format!("tools = [\"notify\", \"ask_user\"]{NOTIFY}approval = true"))
}

pub(crate) fn page(text: &str) -> (&'static str, Value) {
    ("notify", json!({"text": text}))
}

#[test]
fn a_call_waits_with_no_process_and_runs_once_when_approved() {
    let (project, model) = (guarded(), ScriptedModel::new().calls([page("hi")]).text("done"));
    let server = serve(&model);
    let ran = project.run_on(&server, &["--json", "--quiet"]).exits(3);
    let waiting = ran.says("`wink approve r1`").says("`wink resume r1`").json();
    let pending = &waiting["pending"][0];
    assert_eq!((&waiting["status"], &pending["tool"]), (&json!("waiting"), &json!("notify")));
    assert_eq!(pending["arguments"], json!({"text": "hi"}));
    assert!(project.wink(&["show", "r1"]).stdout.contains("\"text\": \"hi\""));
    assert_eq!(project.ids(&["--status", "waiting"]), ["r1"]);
    project.wink(&["resume", "r1"]).exits(3);
    project.wink(&["answer", "r1", "yes"]).exits(2);

    project.wink(&["approve", "r1"]).exits(0).says("`wink resume r1`");
    project.wink(&["approve", "r1"]).exits(2);
    assert!(project.wink(&["show", "r1"]).stdout.contains("continue with `wink resume r1`"));
    assert!(!project.path("sent").exists());
    for _ in 0..2 {
        assert_eq!(project.wink(&["resume", "r1"]).exits(0).stdout, "done\n");
    }
    assert_eq!((project.read("sent").as_str(), model.requests().len()), ("{\"text\":\"hi\"}\n", 2));
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn each_waiting_call_is_edited_denied_or_allowed_for_the_run() {
    let model =
        ScriptedModel::new().calls([page("a"), page("b")]).calls([page("c")]).calls([page("d")]);
    let (project, server) = (guarded(), serve(&model.clone().text("done")));
    let waiting = project.run_on(&server, &["--json"]).exits(3).says("--call").json();
    let call = |index: usize| waiting["pending"][index]["id"].as_str().unwrap();
    project.wink(&["approve", "r1"]).exits(2).says("--call");
    project.wink(&["approve", "r1", "--call", "absent"]).exits(2).says("`absent` is unknown");
    project.wink(&["approve", "r1", "--call", call(0), "--arguments", "[]"]).exits(2);
    project.wink(&["deny", "r1", "--call", call(1), "--reason", "too late at night"]).exits(0);
    let edit = ["approve", "r1", "--json", "--arguments", r#"{"text": "A"}"#];
    assert_eq!(project.wink(&edit).exits(0).json()["decided"]["id"], call(0));
    project.wink(&["resume", "r1"]).exits(3);
    project.wink(&["approve", "r1", "--always"]).exits(0);
    project.wink(&["resume", "r1"]).exits(0);

    assert_eq!(project.read("sent").replace(|c| !"Aabcd".contains(c), ""), "Acd");
    assert!(results(&model)[1].contains("too late at night"));
}

#[test]
fn a_rule_on_an_argument_asks_when_it_holds_or_cannot_tell() {
    let cases = [
        (r#"matches = "prod""#, json!({"to": "staging"}), 0),
        (r#"matches = "prod""#, json!({"to": "eu-prod-1"}), 3),
        (r#"matches = "prod""#, json!({"to": ["prod"]}), 3),
        (r#"matches = "prod""#, json!({}), 3),
        (r#"unless = "dev|test""#, json!({"to": "test"}), 0),
        (r#"unless = "dev|test""#, json!({"to": "dev\nprod"}), 3),
        (r#"unless = "dev|test""#, json!({"to": 1}), 3),
    ];
    for (test, arguments, code) in cases {
        let project = Project::with_agent(&format!(
            "tools = [\"ship\"]\n[tools.ship]\ndescription = \"Ships.\"\ncommand = [\"true\"]\n\
             schema = {{ properties = {{ to = {{}} }} }}\n\
             [policies]\napproval = [{{ tool = \"ship\", argument = \"to\", {test} }}]"
        ));
        project.run(&ScriptedModel::new().call("ship", arguments).text("done"), &[]).exits(code);
    }
    let suite = Project::with_agent("tools = [\"files\"]\n[[policies.approval]]\ntool = \"ls\"");
    let model = ScriptedModel::new().call("ls", json!({}));
    let ran = suite.run(&model, &["--store", "memory"]).exits(3).says("keeps nothing");
    assert!(!ran.stderr.contains("wink resume"));
}

fn questions() -> ScriptedModel {
    let fields = json!([{"name": "who"}, {"name": "size", "options": ["small", "large"]}]);
    ScriptedModel::new()
        .call("ask_user", json!({"question": "Why?"}))
        .call("ask_user", json!({"question": "Colour?", "options": ["red", "blue"]}))
        .call("ask_user", json!({"question": "Order?", "fields": fields}))
        .text("done")
}

const ANSWERS: [&str; 3] = ["because", "blue", r#"{"who":"me","size":"large"}"#];

#[test]
fn a_question_takes_text_an_option_or_a_form() {
    let (project, model) = (guarded(), questions());
    let server = serve(&model);
    project.run_on(&server, &[]).exits(3).says("Why?").says("`wink answer r1 TEXT`");
    project.wink(&["approve", "r1"]).exits(2);
    for (wrong, right, code) in [(" ", "because", 3), ("green", "2", 3), ("me", ANSWERS[2], 0)] {
        project.wink(&["answer", "r1", wrong]).exits(2);
        project.wink(&["answer", "r1", right]).exits(0);
        project.wink(&["resume", "r1"]).exits(code);
    }
    assert_eq!(results(&model), ANSWERS);
}

#[test]
fn a_terminal_is_asked_questions() {
    let (project, model) = (guarded(), questions());
    let server = serve(&model);
    let mut live = Live::on_terminal(project.run_command(&server, &[]));
    live.shows("Why?").shows("answer").types("because\n");
    live.shows("2. blue").shows("answer").types("green\n").shows("choose one of").types("2\n");
    live.shows("who (").types("me\n").shows("size (").types("LARGE\n").exits(0);
    assert_eq!(results(&model), ANSWERS);
}

#[test]
fn a_terminal_is_shown_whole_inert_arguments_and_every_choice_works() {
    let long = format!("\u{1b}[2J\u{9b}\u{202e}\u{200b}{}end", "x".repeat(500));
    let texts = [long.as_str(), "2", "3", "4", "5"];
    let model = texts.iter().fold(ScriptedModel::new(), |model, text| model.calls([page(text)]));
    let (project, server) = (guarded(), serve(&model.clone().text("done")));
    let mut live = Live::on_terminal(project.run_command(&server, &[]));
    live.shows(&format!(r"\u001b[2J\u{{9b}}\u{{202e}}\u{{200b}}{}end", "x".repeat(500)));
    live.shows("later: ").types("\n").shows("later: ").types("n\n").shows("reason").types("rude\n");
    live.shows("later: ").types("y\n");
    live.shows("later: ").types("e\n").shows("JSON: ").types("{oops\n").shows("one JSON object");
    live.types("e\n").shows("JSON: ").types("{\"text\": \"9\"}\n");
    let shown = live.shows("later: ").types("l\n").shows("`wink resume r1`").exits(3);
    assert!(!shown.contains("\u{1b}[2J") && !shown.contains(['\u{9b}', '\u{202e}']));

    let resume = |flags: &[&str]| {
        Live::on_terminal(project.wink_command(&[&["resume", "r1"], flags].concat()))
    };
    assert!(!resume(&["--no-input"]).exits(3).contains("later: "));
    resume(&[]).shows("later: ").types("\u{4}").exits(3);
    let unfit = "e\n{\"text\": []}\n";
    let mut live = resume(&[]);
    live.shows("later: ").types(unfit).shows("do not fit `notify`");
    live.shows("later: ").types("a\n").exits(0);
    assert_eq!(project.read("sent").replace(|c: char| !c.is_ascii_digit(), ""), "2945");
    assert!(results(&model)[0].contains("rude"));
}

#[test]
fn a_signal_during_a_prompt_stops_cleanly() {
    for signal in [Signal::INT, Signal::TERM] {
        let (project, server) = (guarded(), serve(&ScriptedModel::new().calls([page("hi")])));
        let mut live = Live::on_terminal(project.run_command(&server, &[]));
        live.shows("later: ").signal(signal).shows("`wink resume r1`").exits(4);
        project.wink(&["resume", "r1"]).exits(3);
        assert!(!project.path("sent").exists());
    }
}

#[test]
fn what_is_typed_ahead_decides_no_call() {
    let model = ScriptedModel::new().calls([page("seen")]).calls([page("unseen")]).text("done");
    let (project, server) = (guarded(), serve(&model));
    let mut live = Live::on_terminal(project.run_command(&server, &[]));
    live.shows("later: ").types("y\ny\ny").shows("unseen").shows("later: ").types("\nl\n").exits(3);
    assert_eq!(project.read("sent"), "{\"text\":\"seen\"}\n");
}

#[test]
fn a_message_names_the_calls_that_it_drops() {
    let project =
        Project::with_agent(&format!("tools = [\"notify\", \"files\"]{NOTIFY}approval = true"));
    let server =
        serve(&ScriptedModel::new().calls([("ls", json!({})), page("a")]).text("1").text("2"));
    project.run_on(&server, &[]).exits(3);
    project.wink(&["approve", "r1"]).exits(0);
    let resume = || project.wink(&["resume", "r1", "--message", "Go on."]).exits(0);
    resume().says("approved or not: `notify`\n");
    assert!(!resume().stderr.contains("drops") && !project.path("sent").exists());
}

#[test]
fn a_cancelled_run_keeps_its_decisions_for_a_resume() {
    let (project, server) =
        (guarded(), serve(&ScriptedModel::new().calls([page("a")]).text("done")));
    project.run_on(&server, &[]).exits(3);
    for command in ["approve", "cancel", "resume"] {
        project.wink(&[command, "r1"]).exits(0);
    }
    assert_eq!(project.read("sent"), "{\"text\":\"a\"}\n");
}

#[test]
fn an_answer_may_start_with_a_hyphen() {
    let (project, server) = (guarded(), serve(&questions()));
    project.run_on(&server, &[]).exits(3);
    project.wink(&["answer", "r1", "--json"]).exits(2);
    project.wink(&["answer", "r1", "--json", "-x y", "--quiet"]).exits(0).json();
    project.wink(&["resume", "r1"]).exits(3);
    assert_eq!(project.wink(&["show", "r1", "--json"]).json()["calls"][0]["result"], "-x y");
}
