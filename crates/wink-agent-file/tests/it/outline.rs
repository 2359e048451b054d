use serde_json::{Value, json};
use wink_prompt::Rendered;
use wink_session::Session;
use wink_tools::WorkspaceDigest;

use crate::{HEAD, load};

fn render(text: &str, params: Value) -> Rendered {
    load(&[("agent.toml", text)]).1.unwrap().agent().prompt().render(params).unwrap()
}

#[test]
fn enabled_if_is_on_unless_the_value_says_no() {
    let agent = format!("{HEAD}enabled_if = \"deep\"\n[params.deep]\ndefault = false");
    let is_on = |value: &Value| !render(&agent, json!({"deep": value})).text().is_empty();
    assert!(json!([true, "yes", 1, "north"]).as_array().unwrap().iter().all(is_on));
    assert!(!json!([false, "", "False", "no", "0", 0]).as_array().unwrap().iter().any(is_on));
    assert_eq!(render(&agent, json!({})).text(), "");
}

#[test]
fn a_file_states_summaries_chapters_examples_and_single_planning_tools() {
    let rest = r#"
        tools = ["planning_read_plan", "go", "planning_setup_plan"]
        [[sections]]
        key = "more"
        title = "More"
        template = "Hidden."
        summary = "In short."
        visibility = "summary"
        [[chapters]]
        key = "on"
        title = "On"
        sections = [{ key = "extra", title = "Extra" }]
        [[chapters]]
        key = "off"
        title = "Off"
        enabled = false
        sections = [{ key = "never", title = "Never" }]
        [tools.go]
        description = "Go."
        command = ["true"]
        examples = [{ description = "Plainly", input = {}, output = "gone" }]
    "#;
    assert!(!render(&format!("{HEAD}{rest}"), json!({})).text().contains("Extra"));
    let rendered = render(&format!("chapter_policy = \"all\"\n{HEAD}{rest}"), json!({}));
    let tools: Vec<_> = rendered.tools().iter().map(wink_core::ToolSpec::name).collect();
    assert_eq!(tools, ["go", "planning_setup_plan", "planning_read_plan", "read_section"]);
    insta::assert_snapshot!(rendered.text());
}

#[test]
fn the_digest_is_a_placeholder_until_the_session_has_one() {
    let file = load(&[("agent.toml", format!("workspace_digest = true\n{HEAD}"))]).1.unwrap();
    let prompt = file.agent().prompt();
    assert!(prompt.render(()).unwrap().text().contains("no digest of this workspace"));
    let mut session = Session::new(prompt.reducers().clone());
    session.dispatch(WorkspaceDigest::new("Old.", "")).unwrap();
    session.dispatch(WorkspaceDigest::new("A $5 shop.", "The long form.")).unwrap();
    let rendered = prompt.bind(()).unwrap().render(&session.snapshot());
    let text = rendered.text();
    assert!(text.contains("(workspace-digest)\n\nA $5 shop.") && !text.contains("long form"));
    assert_eq!(rendered.tools()[0].name(), "read_section");
}

#[test]
fn a_guardrail_that_cannot_work_is_a_mistake_with_its_line() {
    let chapter = "[[chapters]]\ntitle = \"\"\n";
    let tails = [
        "[policies]\nrequires = { rm = [\"read_fil\"] }",
        "[policies.max_calls]\nnotify = 1",
        "[policies]\nallow = [\n\"shell\"]",
        "policies.requires.ls = [\"rm\"]\n[policies.requires]\nglob = [\"ls\"]\nrm = [\"ls\"]",
        "[[sections]]\nkey = \"b\"\ntitle = \"\"\npolicies.max_calls.rm = 1",
        "[policies]\nread_before_write = { read = [], write = [\"rm\"] }",
        "[policies.write_paths]\ndeny = [\"../a\"]",
        "[policies.write_paths]\nallow = [\"[\"]",
        "[completion]\nplan = true",
        "[completion]\ntools = [\"notify\"]",
        "[feedback.budget]\nevery_calls = 0",
        "enabled_if = \"deep\"",
        "visibility = \"summary\"",
        "summary = \"\"\"\n\n$oops\"\"\"",
        &format!("{chapter}key = \"Bad Key\"\nsections = []"),
        &format!(
            "{chapter}key = \"c\"\n[[chapters.sections]]\nkey = \"d\"\ntitle = \"\"\ntemplate = \"$x\""
        ),
        "[[sections]]\nkey = \"workspace-digest\"\ntitle = \"\"",
        "[[sections]]\nkey = \"b\"\ntitle = \"\"\ntools = [\"go\"]\n[tools.go]\ndescription = \"\"\n\
         command = [\"x\"]\nexamples = [{ description = \"d\", input = 1, output = \"\" }]",
    ];
    let messages = tails.map(|tail| {
        let agent = format!("workspace_digest = true\n{HEAD}tools = [\"files\"]\n{tail}");
        let (folder, file) = load(&[("agent.toml", agent)]);
        file.unwrap_err().to_string().replace(&format!("{}/", folder.path().display()), "")
    });
    insta::assert_snapshot!(messages.join("\n"));
}
