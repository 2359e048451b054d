use std::os::unix::fs::symlink;

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::project::{AGENT, Project, results};

const SKILL: &str = "---\nname: pricing\ndescription: >\n  Quote prices\n  in $USD.\nmetadata:\n  version: 1.0\n---\n\nAdd $5 to ${base}.\n\n---\nSee references/rates.md.\n";

fn project(manifest: impl AsRef<[u8]>) -> Project {
    let project = Project::empty();
    project.write("agent.toml", format!("skills = [\"skills\"]\n{AGENT}"));
    project.write("skills/pricing/SKILL.md", manifest);
    project.write("skills/pricing/references/rates.md", "Ten an hour.\n");
    project.write("skills/pricing/.env", "hidden");
    project
}

fn refusal(project: &Project) -> String {
    project.wink(&["render", "agent.toml"]).exits(2).stderr
}

#[test]
fn a_skill_is_summarised_and_its_files_are_readable_without_a_workspace() {
    let transcript = |manifest: &str| {
        let file = |path| ("read_skill_file", json!({"file_path": path}));
        let model = ScriptedModel::new()
            .call("read_section", json!({"section_key": "skills.pricing"}))
            .calls(["pricing/references/rates.md", "pricing/.env", "../agent.toml"].map(file))
            .text("done");
        project(manifest).run(&model, &[]).exits(0);
        [vec![model.requests()[0].instructions.clone()], results(&model)].concat().join("\n=====\n")
    };
    let clean = transcript(SKILL);
    assert_eq!(transcript(&format!("\u{feff}{}", SKILL.replace('\n', "\r\n"))), clean);
    insta::assert_snapshot!(clean);
}

#[test]
fn one_folder_or_one_file_is_a_skill_and_names_are_unique() {
    let project = project(SKILL);
    project.write("tone.md", "---\nname: tone\ndescription: Write kindly.\n---");
    let list = |paths: &str| project.write("agent.toml", format!("skills = [{paths}]\n{AGENT}"));
    list("'skills/pricing', 'tone.md'");
    let text = project.wink(&["render", "agent.toml"]).exits(0).stdout;
    assert!(text.contains("(skills.pricing)") && text.contains("Write kindly."), "{text}");
    list("'skills/pricing/SKILL.md', 'skills'");
    assert!(refusal(&project).contains("another skill's `name` is `pricing`"));
}

#[test]
fn a_bad_skill_names_the_file_the_field_and_the_remedy() {
    let long = "x".repeat(1025);
    let fronts = [
        "description: d",
        "name: Pricing\ndescription: d",
        "name: pri--cing\ndescription: d",
        "name: other\ndescription: d",
        "name: pricing\ndescription: ' '",
        &format!("name: pricing\ndescription: {long}"),
        &format!("name: pricing\ndescription: d\ncompatibility: {long}"),
        "name: pricing\ndescription: d\nallowed-tools: [a]",
        "name: pricing\ndescription: d\nmetadata: {a: [b]}",
        "name: pricing\ndescription: Use when: asked",
    ];
    let fenced = fronts.map(|front| format!("---\n{front}\n---\n").into_bytes());
    let broken = [&b"# Pricing"[..], b"---\nname: pricing", b"\xff\xfe-\0"].map(Vec::from);
    let messages: String =
        fenced.iter().chain(&broken).map(|text| refusal(&project(text))).collect();
    insta::assert_snapshot!(messages);
}

#[test]
fn a_skill_is_bounded_and_its_links_stay_inside() {
    let linked = |target: &str| {
        let project = project(SKILL);
        symlink(target, project.path("skills/pricing/link")).unwrap();
        project
    };
    linked("references").wink(&["render", "agent.toml"]).exits(0);
    assert!(refusal(&linked("../../agent.toml")).contains("link: this link leaves the skill"));
    assert!(refusal(&linked(".")).contains("makes a loop"));

    let project = project(SKILL);
    (0..10).for_each(|n| project.write(&format!("skills/pricing/{n}"), vec![0; 1 << 20]));
    assert!(refusal(&project).contains("at most 10 MiB"));
    project.write("skills/pricing/0", vec![0; (1 << 20) + 1]);
    assert!(refusal(&project).contains("at most 1 MiB"));
}
