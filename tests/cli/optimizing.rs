//! `wink optimize`. The search itself is tested in `wink-evals`.

use std::fmt::Write;
use std::sync::{Mutex, mpsc};

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_agents::Message;
use wink_testkit::{ScriptedModel, ScriptedServer, SeenRequest, text_reply};

use crate::live::Live;
use crate::project::{Project, Ran, serve};

const FILE: &str = ".wink/overrides/test/agent/best.json";

/// Its samples expect their word in capitals.
pub(crate) fn project() -> Project {
    let project = Project::with_agent("[params.word]\n[settings]\nmax_output_tokens = 12\n");
    project.edit("Work.", "Say <${word}>");
    let mut cases = "id,word,expected\n".to_owned();
    (0..30).for_each(|n| writeln!(cases, "{n},w{n},W{n}").unwrap());
    project.write("cases.csv", cases);
    project
}

fn reflection(request: &SeenRequest) -> Option<String> {
    let Message::User(first) = &request.messages[0] else { return None };
    request.instructions.contains("You improve").then(|| first.text().into_owned())
}

/// Shouts if it is told to. As the reflector it tells it to, once it has first dropped the placeholder.
fn answer(request: &SeenRequest) -> String {
    let Some(asked) = reflection(request) else {
        let word = request.instructions.split(['<', '>']).nth(1).unwrap();
        return if request.instructions.contains("Shout") {
            word.to_uppercase()
        } else {
            word.to_owned()
        };
    };
    let word = if asked.contains("lacked the placeholder") { "${word}" } else { "it" };
    format!("Capitals are wanted.\n```text\nShout <{word}> <b>loudly</b>\n```")
}

pub(crate) fn shouter() -> ScriptedModel {
    ScriptedModel::from_fn(|request| Ok(text_reply(answer(request))))
}

fn words<'a>(url: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    let command = ["optimize", "agent.toml", "cases.csv", "--into", "best", "--max-runs", "80"];
    let models = ["--model", "chat:m", "--reflect-model", "chat:big", "--base-url", url];
    [&command[..], &models, flags].concat()
}

pub(crate) fn optimize(project: &Project, server: &ScriptedServer, flags: &[&str]) -> Ran {
    project.wink(&words(server.url(), flags))
}

fn figures(found: &Value) -> Value {
    let held_out = &found["held_out"];
    json!([
        found["written"],
        found["runs"],
        held_out["before"],
        held_out["after"],
        held_out["p_value"]
    ])
}

#[test]
fn a_better_prompt_is_written_as_an_ordinary_override_file() {
    let (project, server) = (project(), serve(&shouter()));
    let ran = optimize(&project, &server, &["--json"]).exits(0).says("#2 from #0, task: kept");
    let found = ran.json();
    assert_eq!((&found["tag"], &found["ending"]), (&json!("best"), &json!("solved")));
    assert_eq!(
        (&found["held_out"]["before"], &found["held_out"]["after"]),
        (&json!(0.0), &json!(1.0))
    );
    assert!((found["held_out"]["p_value"].as_f64().unwrap() - 2.0 / 1024.0).abs() < 1e-9);
    project.wink(&["overrides", "check", "agent.toml", "--tag", "best"]).exits(0);
    let rendered = project.wink(&["render", "agent.toml", "--tag", "best", "--param", "word=a"]);
    assert!(rendered.stdout.contains("Shout <a>"));

    // The agent's cap on its replies is not the reflector's.
    let bodies: Vec<Value> = server.requests().iter().map(|it| it.body.clone()).collect();
    let (big, own): (Vec<_>, Vec<_>) = bodies.iter().partition(|body| body["model"] == "big");
    let is_capped = |body: &&Value| body.to_string().contains("tokens\":12");
    assert!(own.iter().all(is_capped) && !big.iter().any(is_capped));
    assert_eq!((big.len(), json!(own.len())), (2, found["runs"].clone()));

    let again = optimize(&project, &server, &[]).exits(0);
    assert_eq!(server.requests().len(), bodies.len());
    insta::assert_snapshot!(again.stdout.replace(project.path("").to_str().unwrap(), ""));
}

#[test]
fn other_commands_list_show_move_and_delete_an_optimization() {
    let (project, server) = (project(), serve(&shouter()));
    let found = optimize(&project, &server, &["--json"]).exits(0).json();
    let id = found["id"].as_str().unwrap();
    assert!(project.wink(&["show", id]).exits(0).stdout.contains("#1 from #0, task: invalid"));
    project.wink(&["diff", id]).exits(2).says("the report of an optimization");
    let exported = project.wink(&["export", id]).exits(0).stdout;
    project.pipe(exported, &["import", "-", "--id", "copy"]).exits(0);
    project.wink(&["delete", id]).exits(0);
    assert_eq!(project.ids(&["--optimizations"]), ["copy"]);
    project.wink(&["prune", "--older-than", "0s"]).exits(0);
    assert!(project.ids(&["--optimizations"]).is_empty());
}

#[test]
fn a_killed_optimization_pays_only_for_the_request_in_flight() {
    let whole = shouter();
    let expected = optimize(&project(), &serve(&whole), &["--json"]).exits(0).json();
    // Among the first runs, in each reflection, in validation, and among the held-out runs.
    for fatal in [4, 14, 18, 26, 50] {
        let ((asked, is_asked), (release, held)) = (mpsc::channel(), mpsc::channel::<()>());
        let (held, count) = (Mutex::new(held), Mutex::new(0));
        let model = ScriptedModel::from_fn(move |request| {
            *count.lock().unwrap() += 1;
            if *count.lock().unwrap() == fatal {
                _ = asked.send(());
                _ = held.lock().unwrap().recv();
            }
            Ok(text_reply(answer(request)))
        });
        let (project, server) = (project(), serve(&model));
        let flags = ["--concurrency", "1", "--json"];
        let mut live = Live::piped(project.wink_command(&words(server.url(), &flags)));
        is_asked.recv().unwrap();
        live.signal(Signal::KILL);
        drop((live, release));
        assert!(!project.path(FILE).exists());
        assert_eq!(
            figures(&optimize(&project, &server, &flags).exits(0).json()),
            figures(&expected)
        );
        assert_eq!(model.requests().len(), whole.requests().len() + 1);
    }
}

#[test]
fn a_mistake_is_refused_before_any_spending() {
    let (project, server) = (project(), serve(&shouter()));
    optimize(&project, &server, &["--section", "tsak"]).exits(2).says("choose among task");
    optimize(&project, &server, &["--max-cost-usd", "1"]).exits(2).says("needs the prices of");
    let with = |old, new| {
        let words: Vec<_> = words(server.url(), &[])
            .into_iter()
            .map(|it| if it == old { new } else { it })
            .collect();
        project.wink(&words).exits(2)
    };
    with("80", "29").says("allow at least 30");
    with("best", "../up").says("../up");
    project.write("few.csv", project.read("cases.csv").replace("29,w29,W29\n", ""));
    with("cases.csv", "few.csv").says("too few samples: 29");
    project.edit("[params.word]", "locked = true\n[params.word]");
    optimize(&project, &server, &[]).exits(2).says("no section with text that accepts overrides");
    assert!(server.requests().is_empty() && !project.path(".wink/runs.db").exists());
}

#[test]
fn the_file_has_just_what_was_measured_and_what_it_replaces_is_kept() {
    let (project, server) = (project(), serve(&shouter()));
    project.edit(
        "[params.word]",
        "[[sections]]\nkey = \"tone\"\ntitle = \"Tone\"\ntemplate = \"Be calm.\"\n[params.word]",
    );
    for (tag, tone) in [("latest", "Be kind."), ("best", "Be rude.")] {
        project.wink(&["overrides", "seed", "agent.toml", "--tag", tag]).exits(0);
        let path = FILE.replace("best", tag);
        project.write(&path, project.read(&path).replace("Be calm.", tone));
    }
    let former = project.read(FILE);
    let found = optimize(&project, &server, &["--section", "task", "--json"]).exits(0).json();
    assert!(["Be kind.", "Shout"].iter().all(|text| project.read(FILE).contains(text)));
    assert_eq!(project.read(found["files"][0]["backup"].as_str().unwrap()), former);
}

#[test]
fn a_flows_stages_are_optimized_each_in_its_own_file() {
    let (project, server) = (project(), serve(&shouter()));
    let prices = "[prices.\"chat:m\"]\ninput = 1\noutput = 1\n[prices.\"chat:big\"]\ninput = 1\noutput = 1\n";
    project.write("say.toml", project.read("agent.toml") + prices);
    let stage =
        "[[stages]]\nname = \"say\"\nagent = \"say.toml\"\nparams = { word = \"${word}\" }\n";
    project.write("agent.toml", format!("ns = \"test\"\nkey = \"flow\"\n[params.word]\n{stage}"));
    let found =
        optimize(&project, &server, &["--json", "--scorer", "contains", "--max-cost-usd", "1"])
            .exits(0)
            .json();
    assert_eq!(
        (&found["held_out"]["after"], project.read(FILE).contains("Shout")),
        (&json!(1.0), true)
    );
    assert_eq!(found["reused_runs"], 0);
    let flags = ["--tag", "best", "--scorer", "contains", "--threshold", "1"];
    crate::tasks::eval(&project, "cases.csv", &server, &flags).exits(0);
}

#[test]
fn a_stale_entry_is_not_copied_and_the_written_file_costs_no_rerun() {
    let (project, server) = (project(), serve(&shouter()));
    project.edit(
        "[params.word]",
        "[[sections]]\nkey = \"tone\"\ntitle = \"Tone\"\ntemplate = \"Be calm.\"\n[params.word]",
    );
    project.wink(&["overrides", "seed", "agent.toml", "--overrides", "words"]).exits(0);
    project.edit("Be calm.", "Be kind.");
    let flags = ["--overrides", "words", "--workspace", ".", "--section", "task", "--json"];
    let first = optimize(&project, &server, &flags).exits(0).json();
    project
        .wink(&["overrides", "check", "agent.toml", "--overrides", "words", "--tag", "best"])
        .exits(0);
    assert_eq!(optimize(&project, &server, &flags).exits(0).json()["reused_runs"], first["runs"]);
}
