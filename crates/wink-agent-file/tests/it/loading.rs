use std::time::Duration;

use wink_core::Effect;
use wink_fs::Workspace;

use crate::{HEAD, load};

fn paths(workspace: &Workspace) -> Vec<String> {
    workspace.walk("/").unwrap().iter().map(|entry| entry.path().to_owned()).collect()
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let agent = format!(
        "{HEAD}template = \"\"\"\n  One\n\n    two\n\"\"\"\n[[sections]]\nkey = \"b\"\ntitle = \"B\"\n\
         template_file = \"b.md\"\n[output]\nschema = \"out.json\"\n"
    );
    let files = [
        ("agent.toml", agent.as_str()),
        ("b.md", "  Three\n\n  four\n"),
        ("out.json", "{\n\"type\": \"array\"}\n"),
    ];
    let saved = files.map(|(name, text)| (name, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    for file in [load(&files).1.unwrap(), load(&saved).1.unwrap()] {
        let prompt = file.agent().prompt();
        assert_eq!(
            prompt.render(()).unwrap().text(),
            "## 1. Task (task)\n\nOne\n\n  two\n\n## 2. B (b)\n\nThree\n\nfour"
        );
        assert_eq!(prompt.output().schema().unwrap()["type"], "array");
    }
}

#[test]
fn settings_reach_the_agent() {
    let agent = format!(
        r#"message = "Use $n."
        {HEAD}template = "$n $when"
        tools = ["ping", "planning"]
        [params]
        n = {{ default = 3, description = "A count." }}
        when.default = 2026-01-31
        [limits]
        max_steps = 7
        deadline_seconds = 1.5
        [planning]
        strategy = "plan_act_reflect"
        [tools.ping]
        description = "Pings."
        command = ["true"]
        effect = "read_only"
        timeout_seconds = 2"#
    );
    let file = load(&[("agent.toml", agent)]).1.unwrap();
    let (agent, rendered) = (file.agent(), file.agent().prompt().render(()).unwrap());
    assert_eq!(rendered.message(), "Use 3.");
    assert!(
        rendered.text().contains("3 2026-01-31") && rendered.text().contains("revise the steps"),
        "{}",
        rendered.text()
    );
    assert_eq!(
        (agent.limits().max_steps, agent.limits().deadline),
        (Some(7), Some(Duration::from_millis(1500)))
    );
    let ping = agent.prompt().tools()[0].tool();
    assert_eq!((ping.effect(), ping.timeout()), (Effect::ReadOnly, Some(Duration::from_secs(3))));
}

#[test]
fn mounts_are_relative_to_the_file_and_a_given_root_replaces_its_own() {
    let agent = format!(
        "{HEAD}[[mounts]]\npath = \".\"\nexclude = [\"*.pem\"]\n[[mounts]]\npath = \"../book\"\ninclude = [\"*.md\"]\n\
         [[mounts]]\npath = \"../other/x.txt\"\nat = \"in/y.txt\""
    );
    let (folder, file) = load(&[
        ("app/agent.toml", agent.as_str()),
        ("book/a.md", ""),
        ("book/a.pdf", ""),
        ("other/x.txt", ""),
        ("other/k.pem", ""),
    ]);
    let file = file.unwrap();
    assert_eq!(paths(&file.workspace(None).unwrap()), ["agent.toml", "book/a.md", "in/y.txt"]);
    let root = folder.path().join("other");
    assert_eq!(paths(&file.workspace(Some(&root)).unwrap()), ["book/a.md", "in/y.txt", "x.txt"]);
}

#[test]
fn allowed_roots_confine_every_mount() {
    let agent = format!("allowed_roots = [\"inside\"]\n{HEAD}[[mounts]]\npath = \"inside\"");
    let (folder, file) = load(&[("agent.toml", agent.as_str()), ("inside/a", "")]);
    assert!(file.as_ref().unwrap().workspace(None).is_ok());
    assert!(file.unwrap().workspace(Some(folder.path())).is_err());
}

#[test]
fn parsing_starts_no_server_and_building_does() {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("{}tools = ['a']\n[mcp.a]\ncommand = ['touch', 'started']", crate::HEAD);
    let parsed = wink_agent_file::AgentFile::parse(&text, folder.path().join("a.toml")).unwrap();
    assert!(parsed.name() == "a/b" && !folder.path().join("started").exists());
    parsed.build(&wink_agent_file::Suites::default()).unwrap_err();
    assert!(folder.path().join("started").exists());
}
