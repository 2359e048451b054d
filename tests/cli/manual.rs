//! The built-in manual, completions and schemas.

use std::collections::BTreeSet;

use test_support::require_program;

use crate::project::{Project, Ran, repository_root};

#[test]
fn the_manual_is_whole_and_searchable() {
    let project = Project::empty();
    let listed = project.wink(&["docs", "--json"]).exits(0).json();
    let listed =
        listed.as_array().unwrap().iter().map(|it| format!("{}.md", it["page"].as_str().unwrap()));
    let files = repository_root().join("docs").read_dir().unwrap().map(|it| it.unwrap().path());
    let files = files.filter(|path| path.extension().unwrap() == "md");
    let files = files.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned());
    assert_eq!(listed.collect::<BTreeSet<_>>(), files.collect());

    let page = project.wink(&["docs", "Contracts"]).exits(0).stdout;
    assert!(
        page.starts_with("# Contracts\n")
            && page.contains("enforce(")
            && !page.contains("# Ok(())")
    );
    let changelog = std::fs::read_to_string(repository_root().join("CHANGELOG.md")).unwrap();
    assert_eq!(project.wink(&["docs", "changelog"]).exits(0).stdout, changelog);
    let hits = project.wink(&["docs", "redis", "FAILOVER", "--json"]).exits(0).json();
    assert_eq!(hits[0]["page"], "deployment");
    assert!(project.wink(&["docs", "--search", "memory"]).exits(0).stdout.starts_with("memory: "));
    project.wink(&["docs", "contracst"]).exits(1).says("did you mean the page `contracts`?");
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::empty();
    project.write("wink.bash", project.wink(&["completions", "bash"]).exits(0).stdout);
    if !require_program("bash") {
        return;
    }
    let script = ". ./wink.bash; COMP_WORDS=(wink run --work); COMP_CWORD=2; _wink wink --work run; echo $COMPREPLY";
    assert_eq!(Ran::from(project.command("bash").args(["-c", script])).stdout, "--workspace\n");
}

#[test]
fn the_starter_names_a_schema_that_init_writes() {
    let project = Project::empty();
    project.wink(&["init"]).exits(0);
    let starter = project.read("agent.toml");
    let path = starter.lines().next().unwrap().strip_prefix("#:schema ").unwrap();
    assert_eq!(project.read(path), project.wink(&["schema"]).exits(0).stdout);
    assert_eq!(project.wink(&["schema", "flow"]).json()["required"][0], "stages");
}

#[test]
fn the_manual_names_no_model_that_is_being_retired() {
    let pages = repository_root().join("docs").read_dir().unwrap().map(|it| it.unwrap().path());
    let pages = pages.chain([repository_root().join("README.md")]);
    let text: String = pages.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c));
    let listed: Vec<_> = words
        .filter(|word| word.contains('-') && word.contains(char::is_numeric))
        .filter_map(|word| Some((word, wink_agents::adapters::catalogue::find(word)?.retires)))
        .collect();
    assert!(!listed.is_empty() && listed.iter().all(|(_, end)| end.is_none()), "{listed:?}");
}
