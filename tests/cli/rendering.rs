use std::fs;

use serde_json::Value;

use crate::project::{Project, Ran, repository_root};

#[test]
fn prompts_render_as_in_the_python_original() {
    let mut checked = 0;
    for case in fs::read_dir(repository_root().join("tests/cases/prompts")).unwrap() {
        let folder = case.unwrap().path();
        if !folder.is_dir() {
            continue;
        }
        let case: Value = fs::read_to_string(folder.join("case.json")).unwrap().parse().unwrap();
        let mut command = Project::empty().wink_command(&["render", "agent.toml", "--json"]);
        for (name, value) in case["params"].as_object().unwrap() {
            command.args(["--param", &format!("{name}={}", value.as_str().unwrap())]);
        }
        if folder.join("overrides").exists() {
            command.args(["--overrides", "overrides"]);
        }
        command.args(case["tag"].as_str().into_iter().flat_map(|tag| ["--tag", tag]));
        let ran = Ran::from(command.current_dir(&folder));
        if case["error"] == true {
            ran.exits(2);
        } else {
            let expected = fs::read_to_string(folder.join("expected.txt")).unwrap();
            assert_eq!(ran.exits(0).json()["text"], expected, "{}", folder.display());
        }
        checked += 1;
    }
    assert_eq!(checked, 18);
}

#[test]
fn render_lists_the_tools_of_each_suite() {
    let project = Project::with_agent("tools = [\"files:read\", \"rm\", \"planning\"]");
    let rendered = project.wink(&["--json", "render", "agent.toml"]).exits(0).json();
    let names: Vec<_> = rendered["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    insta::assert_snapshot!(names.join(" "), @"ls read_file glob grep rm planning_setup_plan planning_add_step planning_update_step planning_read_plan");
}

#[test]
fn a_param_can_come_from_a_file_or_stdin() {
    let project = Project::with_agent(
        "[[sections]]\nkey = \"b\"\ntitle = \"B\"\ntemplate = \"$a|$b\"\n[params.a]\n[params.b]",
    );
    project.write("a.txt", "\u{feff}one\r\ntwo");
    project.write("b.txt", "three=3");
    let mut command = project.wink_command(&[
        "render",
        "agent.toml",
        "--param-file",
        "a=a.txt",
        "--param-file",
        "b=-",
    ]);
    let ran = Ran::from(command.stdin(fs::File::open(project.path("b.txt")).unwrap())).exits(0);
    assert!(ran.stdout.ends_with("\n\none\ntwo|three=3\n"), "{ran:?}");
}

#[test]
fn an_invisible_character_in_toml_is_named_without_quoting_its_line() {
    let project = Project::empty();
    let render = |text: &str| {
        project.write("agent.toml", text);
        project.wink(&["render", "agent.toml"]).exits(2)
    };
    render("ns\u{a0}= 'a'").says("agent.toml:1: column 3 has a no-break space (U+00A0)");
    render("\nns =\u{200b}'a'").says("agent.toml:2: column 5 has an invisible character (U+200B)");
    render("nss = 'a\u{a0}b' #\u{a0}").says("unknown key `nss`");

    project.write("serve.toml", "[jobs.a]\nagent\u{a0}= 'sesame'");
    let ran = project.wink(&["trigger", "a"]).exits(2);
    assert!(!ran.says("serve.toml:2: column 6 has a no-break space").stderr.contains("sesame"));
}
