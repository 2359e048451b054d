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

/// The keys of the skills that were loaded, and the warnings.
fn loaded(project: &Project) -> String {
    let ran = project.wink(&["render", "agent.toml"]).exits(0);
    let keys =
        ran.stdout.lines().filter_map(|line| line.split_once("(skills.")?.1.strip_suffix(')'));
    let warnings =
        ran.stderr.lines().map(|line| format!("  {}\n", line.split_once("skills/").unwrap().1));
    format!("{:?}\n{}", keys.collect::<Vec<_>>(), warnings.collect::<String>())
}

#[test]
fn a_cosmetic_fault_is_a_warning_and_the_skill_loads() {
    let long = "x".repeat(1025);
    let fronts = [
        "description: d",
        "name: Price  Lists\ndescription: d",
        "name: other\ndescription: d",
        &format!("name: pricing\ndescription: {long}"),
        "name: pricing\ndescription: d\nallowed-tools: [a]\nmetadata: {a: [b]}\nlicense: 2",
        "name: pricing\ndescription: Use when: asked,\n  or: not\nargument-hint: [a] [b]",
        "name: pricing\ndescription: old\ndescription: new",
        "name: pricing\ndescription: old\ndescription: Use when: asked",
    ];
    insta::assert_snapshot!(
        fronts.map(|front| loaded(&project(format!("---\n{front}\n---\n")))).concat()
    );
}

#[test]
fn a_bad_skill_names_the_file_the_field_and_the_remedy() {
    let blank = b"---\nname: pricing\ndescription: ' '\n---\n";
    let not_yaml = b"---\nname: p\nname: p\ndescription: d\nx:\n\t- [\n---\n";
    let broken = [&blank[..], not_yaml, b"# Pricing", b"---\nname: pricing", b"\xff\xfe-\0"];
    insta::assert_snapshot!(broken.map(|text| refusal(&project(text))).concat());
}

#[test]
fn a_collection_loads_whole_from_its_categories() {
    let project = project(SKILL);
    let skill = |name, body| format!("---\nname: {name}\ndescription: d\n---\n{body}");
    project.write("skills/writing/style/tone/SKILL.md", skill("tone", "Be kind."));
    project.write("skills/music/tone/skill.md", skill("tone", "Play softly."));
    project.write("skills/mirror/.curated/plan/SKILL.md", skill("plan", "Think."));
    project.write("skills/other/plan/SKILL.md", skill("plan", "Think."));
    project.write("skills/.old/SKILL.md", skill("old", ""));
    project.write("skills/broken/SKILL.md", "# No front matter");
    project.write("skills/assets/logo.svg", "");
    symlink("..", project.path("skills/writing/loop")).unwrap();
    insta::assert_snapshot!(loaded(&project));
}

#[test]
fn a_skill_is_bounded_and_its_links_stay_inside() {
    let with = |add: &dyn Fn(&Project)| {
        let project = project(SKILL);
        add(&project);
        let read = ScriptedModel::new()
            .call("read_skill_file", json!({"file_path": "pricing/more"}))
            .text("done");
        let said = project.run(&read, &[]).exits(0).stderr;
        (said, results(&read).remove(0))
    };
    let linked =
        |target: &str| with(&|it| symlink(target, it.path("skills/pricing/more")).unwrap());
    assert!(linked("references/rates.md").1.contains("Ten an hour."));
    let (said, read) = linked("../../agent.toml");
    assert!(
        said.contains("more: this link leaves the skill") && !read.contains("sections"),
        "{said}"
    );
    assert!(linked(".").0.contains("makes a loop"));
    let (said, _) = with(&|it| it.write("skills/pricing/more", vec![0; (1 << 20) + 1]));
    assert!(said.contains("at most 1 MiB"), "{said}");

    let project = project(SKILL);
    (0..11).for_each(|n| project.write(&format!("skills/pricing/{n}"), vec![0; 1 << 20]));
    assert!(refusal(&project).contains("at most 10 MiB"));
    project.write("outside.md", SKILL);
    std::fs::remove_file(project.path("skills/pricing/SKILL.md")).unwrap();
    symlink("../../outside.md", project.path("skills/pricing/SKILL.md")).unwrap();
    assert!(refusal(&project).contains("this link leaves the skill"));
}

#[test]
fn a_skill_that_is_named_in_another_script_loads() {
    let project = project("---\ndescription: d\n---\n");
    project.write("skills/한글/SKILL.md", "---\nname: 한글\ndescription: d\n---\n");
    assert!(loaded(&project).contains("`name` is \"한글\", so the skill is called `skill-"));
}
