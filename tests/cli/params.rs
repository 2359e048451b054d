//! Params that have a schema, on each path by which a run can be given them.

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::project::{AGENT, Project, Ran, serve};
use crate::submitting::echo;

const PARAMS: &str = r##"
[params.severity]
schema = { enum = ["minor", "major"] }
default = "minor"

[params.count]
schema = { "$ref" = "#/$defs/n", "$defs" = { n = { type = "integer", minimum = 1 } } }

[params.level]
schema = { enum = [1, 2] }
default = 1
"##;
const WRONG: &str = r#"`severity`: "majr" is not one of ["minor","major"]"#;

fn typed() -> Project {
    let project = Project::with_agent(PARAMS);
    project.edit("Work.", "${severity}:${count}");
    project
}

#[test]
fn a_param_that_does_not_fit_its_schema_starts_nothing() {
    let (project, model) = (typed(), echo());
    let wrong = ["--param", "severity=majr", "--param", "count=2"];
    project.run(&model, &wrong).exits(2).says(WRONG);
    project.run(&model, &["--param", "count=0"]).exits(2).says("`count`");
    project.run(&model, &["--param", "count=many"]).exits(2).says("`count`");
    project.run(&model, &["--param-json", "count=\"2\""]).exits(2).says("`count`");
    project.submit(&wrong).exits(2).says(WRONG);
    project.submit(&["--param", "count=2", "--flag", "severity=majr"]).exits(2).says(WRONG);
    project.write("batch", "{}\n{\"params\": {\"severity\": \"majr\"}}\n");
    project
        .submit(&["--batch", "batch", "--param", "count=2"])
        .exits(2)
        .says(WRONG)
        .says("batch:2");

    let server = serve(&model);
    project.write("cases.csv", "severity,count,expected\nminor,1,a\nmajr,2,b\n");
    let eval = ["eval", "agent.toml", "cases.csv", "--model", "chat:m", "--base-url", server.url()];
    project.wink(&eval).exits(2).says(WRONG);
    assert!(model.requests().is_empty() && !project.path(".wink").exists());
}

#[test]
fn text_gets_the_type_that_its_params_schema_asks_for() {
    let (project, model) = (typed(), echo());
    let server = serve(&model);
    project.write("count", "3\r\n");
    project.run_on(&server, &["--param-file", "count=count", "--param", "level=2"]).exits(0);
    assert_eq!(project.show("r1")["params"], json!({"level": 2, "count": 3}));

    project.submit(&["--id", "r2", "--param", "count=4", "--flag", "level=2"]).exits(0);
    project.drain(&server, &[]);
    assert_eq!(project.show("r2")["params"], json!({"count": 4, "level": 2}));

    project.write("cases.csv", "severity,count,level,expected\nmajor,5,2,major:5\n,6,,minor:6\n");
    let eval = ["eval", "agent.toml", "cases.csv", "--threshold", "1", "--model", "chat:m"];
    project.wink(&[&eval[..], &["--base-url", server.url()]].concat()).exits(0);
}

#[test]
fn a_bad_default_or_schema_is_a_mistake_at_its_line() {
    let render = |param: &str| {
        Project::with_agent(&format!("[params.n]\n{param}"))
            .wink(&["render", "agent.toml"])
            .exits(2)
    };
    let bad_default = render("schema = { type = \"integer\" }\ndefault = \"3\"");
    bad_default.says("agent.toml:10").says("the default of `n` does not fit");
    render("schema = { type = \"int\" }").says("agent.toml:9").says("the schema of `n`");
    render("schema = \"absent.json\"").says("agent.toml:9").says("absent.json");
}

/// Runs a flow whose second stage is the typed agent, with `params`.
fn run_flow(head: &str, params: &str, model: &ScriptedModel, args: &[&str]) -> (Project, Ran) {
    let project = typed();
    project.write("typed.toml", project.read("agent.toml"));
    project.write("first.toml", AGENT.replace("Work.", "Say 7"));
    let first = "[[stages]]\nname = \"a\"\nagent = \"first.toml\"";
    let second = "[[stages]]\nname = \"b\"\nagent = \"typed.toml\"\nneeds = [\"a\"]";
    project.write("agent.toml", format!("{first}\n{second}\nparams = {{ {params} }}\n{head}"));
    let ran = project.run(model, &[args, &["--json"]].concat());
    (project, ran)
}

#[test]
fn a_flow_checks_a_stages_params_as_soon_as_they_are_known() {
    let model = echo();
    let run = |head, params, args: &[&str]| run_flow(head, params, &model, args).1;
    let passed = "count = 1, severity = \"${how}\"";
    run("", "count = 1, severity = \"majr\"", &[]).exits(2).says("agent.toml:8").says("majr");
    run("", passed, &["--param", "how=majr"]).exits(2).says("of stage `b`");
    run("[params.how]\ndefault = \"majr\"", passed, &[]).exits(2).says("agent.toml:10");
    let own = "[params.how]\nschema = { const = \"minor\" }";
    run(own, passed, &["--param", "how=major"]).exits(2).says("`how`");
    assert!(model.requests().is_empty());

    let late = run("", "count = 1, severity = \"${a.output}\"", &[]).exits(1);
    assert!(late.json()["error"]["message"].as_str().unwrap().contains("`severity`"), "{late:?}");
    assert_eq!(model.requests().len(), 1);

    let params = "count = \"${a.output}\", level = \"${level}\"";
    let (project, ran) = run_flow("", params, &model, &["--param", "level=2"]);
    assert_eq!(ran.exits(0).json()["output"]["b"], "minor:7");
    project.wink(&["replay", "r1"]).exits(0);
}

fn render_param(schema: &str, flag: &str, text: &str) -> Ran {
    let project = Project::with_agent(&format!("[params.p]\nschema = {{ {schema} }}"));
    project.edit("Work.", "<${p}>");
    project.write("p.json", text);
    let value = if flag == "--param" { text } else { "p.json" };
    project.wink(&["render", "agent.toml", flag, &format!("p={value}")])
}

#[test]
fn a_spreadsheets_booleans_and_whole_numbers_are_read_exactly() {
    for (kind, text, value) in [
        ("boolean", "TRUE", Some("<true>")),
        ("boolean", "False", Some("<false>")),
        ("integer", "1200.0", Some("<1200>")),
        ("integer", "-3.00", Some("<-3>")),
        ("string", "TRUE", Some("<TRUE>")),
        ("string", "1200.0", Some("<1200.0>")),
        ("boolean", "1.0", None),
        ("integer", "1200.5", None),
        ("integer", "1.000", None),
        ("integer", "1.00000000000000000001", None),
        ("integer", "9007199254740993.0", None),
    ] {
        let ran = render_param(&format!("type = '{kind}'"), "--param", text);
        let ran = ran.exits(if value.is_some() { 0 } else { 2 });
        assert!(ran.stdout.contains(value.unwrap_or_default()), "{ran:?}");
    }
}

#[test]
fn malformed_json_in_a_param_file_is_refused_with_its_position() {
    let list = "type = 'array', items = { type = 'string' }";
    for (schema, text) in [("type = 'object'", "{\n\"a\":1,}"), (list, "[\n\"abc\",]")] {
        let ran = render_param(schema, "--param-file", text).exits(2);
        ran.says("p.json: the param `p`").says("trailing comma at line 2 column 7");
    }
    assert!(render_param(list, "--param-file", "lone").exits(0).stdout.contains("lone"));
    assert!(render_param("type = 'string'", "--param-file", "{,").exits(0).stdout.contains("<{,>"));
}
