//! The built-in manual, completions and schemas.

mod pages;

use std::collections::BTreeSet;

use serde_json::Value;
use test_support::require_program;

use crate::project::{Project, Ran, repository_root};

fn names(pages: &Value) -> Vec<&str> {
    pages.as_array().unwrap().iter().map(|it| it["page"].as_str().unwrap()).collect()
}

#[test]
fn the_manual_is_whole_and_searchable() {
    let project = Project::empty();
    let listed = project.wink(&["docs", "--json"]).exits(0).json();
    let listed = names(&listed).into_iter().filter(|name| !name.starts_with("specs/"));
    let files = pages::all().into_iter().map(|it| it.file_stem().unwrap().display().to_string());
    let files: BTreeSet<_> = files.chain(["changelog".to_owned()]).collect();
    assert_eq!(listed.map(str::to_owned).collect::<BTreeSet<_>>(), files);

    let page = project.wink(&["docs", "Contracts"]).exits(0).stdout;
    assert!(page.starts_with("# Contracts"));
    assert_eq!(project.wink(&["docs", "../concepts/contracts.md#checks"]).exits(0).stdout, page);
    let changelog = std::fs::read_to_string(repository_root().join("CHANGELOG.md")).unwrap();
    assert_eq!(project.wink(&["docs", "changelog"]).exits(0).stdout, changelog);
    let hits = project.wink(&["docs", "AGENT", "nightly", "--json"]).exits(0).json();
    assert_eq!(hits[0]["page"], "nightly-agent");
    assert!(project.wink(&["docs", "--search", "proofs"]).exits(0).stdout.starts_with("proofs: "));
    project.wink(&["docs", "contracst"]).exits(1).says("did you mean the page `contracts`?");
}

#[test]
fn every_spec_is_listed_and_printed_alone_and_with_the_rest() {
    let project = Project::empty();
    let listed = project.wink(&["docs", "--json"]).exits(0).json();
    let all = project.wink(&["docs", "--specs"]).exits(0).stdout;
    for entry in repository_root().join("specs").read_dir().unwrap().map(Result::unwrap) {
        let path = format!("specs/{}", entry.file_name().display());
        let name = path.trim_end_matches(".md");
        let text = std::fs::read_to_string(entry.path()).unwrap();
        assert!(names(&listed).contains(&name), "add {path} to commands/manual/pages.rs");
        assert_eq!(project.wink(&["docs", &path]).exits(0).stdout, text);
        assert!(all.contains(&format!("<!-- {name} -->\n{text}")), "{name}");
    }
}

#[test]
fn a_spec_hides_no_page_of_the_manual_and_is_searched_after_it() {
    let project = Project::empty();
    let page = |args: &[&str]| project.wink(args).exits(0).json()["page"].clone();
    assert_eq!(page(&["docs", "stores", "--json"]), "stores");
    assert_eq!(page(&["docs", "../specs/stores.md#top", "--json"]), "specs/stores");
    assert_eq!(page(&["docs", "--specs", "stores", "--json"]), "specs/stores");

    let hits = |args: &[&str]| project.wink(args).exits(0).json();
    assert_eq!(names(&hits(&["docs", "a_conflict_writes_nothing", "--json"])), ["specs/workspace"]);
    assert!(!names(&hits(&["docs", "-s", "runtime", "--json"]))[0].starts_with("specs/"));
    let in_specs = hits(&["docs", "--specs", "lease", "--json"]);
    assert!(names(&in_specs).iter().all(|name| name.starts_with("specs/")), "{in_specs}");
    project.wink(&["docs", "specs/runtiem"]).exits(1).says("the page `specs/runtime`?");
}

#[test]
fn the_parts_of_the_documentation_combine_and_together_are_all_of_it() {
    let project = Project::empty();
    let changelog = project.wink(&["docs", "changelog"]).exits(0).stdout;
    assert_eq!(project.wink(&["docs", "--changelog"]).exits(0).stdout, changelog);
    let guides = project.wink(&["docs", "--guide", "--json"]).exits(0).json();
    assert_eq!(names(&guides)[..2], ["tutorial", "fix-a-bug"]);
    let reference = project.wink(&["docs", "--reference", "--json"]).exits(0).json();
    assert!(names(&reference).contains(&"cli") && !names(&reference).contains(&"tutorial"));
    let flags = ["docs", "--guide", "--reference", "--specs", "--changelog", "--json"];
    let (all, listed) = (project.wink(&flags).json(), project.wink(&["docs", "--json"]).json());
    assert_eq!(names(&all), names(&listed));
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
    let serve = project.wink(&["schema", "serve"]).json();
    assert_eq!(serve["properties"]["jobs"]["additionalProperties"]["required"][0], "agent");
}

#[test]
fn the_manual_names_no_model_that_is_being_retired() {
    let pages = pages::all().into_iter().chain([repository_root().join("README.md")]);
    let text: String = pages.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c));
    let listed: Vec<_> = words
        .filter(|word| word.contains('-') && word.contains(char::is_numeric))
        .filter_map(|word| Some((word, wink_agents::adapters::catalogue::find(word)?.retires)))
        .collect();
    assert!(!listed.is_empty() && listed.iter().all(|(_, end)| end.is_none()), "{listed:?}");
}

#[test]
fn the_help_lists_the_commands_in_groups() {
    let help = Project::empty().wink(&["--help"]).exits(0).stdout;
    assert!(help.contains("\nGet started:\n  init ") && help.contains("--store"), "{help}");
}
