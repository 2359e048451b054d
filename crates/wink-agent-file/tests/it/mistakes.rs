use crate::{HEAD, load};

#[test]
fn a_mistake_names_the_file_the_line_and_the_remedy() {
    let command = "[tools.go]\ndescription = \"\"\n";
    let tails = [
        "tempalte = \"x\"",
        "[limit]",
        "[limits]\nmax_steps = \"ten\"",
        "[limits]\ndeadline_seconds = -1",
        "template = \"unclosed",
        "[[sections]]\nkey = \"b\"",
        "[[sections.children]]\ntitle = \"\"\nkey = \"Bad Key\"",
        "[[sections]]\ntitle = \"\"\nkey = \"task\"",
        "template = \"\"\"\nfine $$book\nthen $book\n\"\"\"",
        "template = \"\"\"\n$$5\n$5\n\"\"\"",
        "template_file = \"body.md\"",
        "template_file = \"absent.md\"",
        "template = \"\"\ntemplate_file = \"body.md\"",
        "tools = [\n\"files\",\n\"plannign\"]",
        "tools = [\n\"files\",\n\"rm\"]",
        "[params]\nfocus = \"bugs\"",
        "[params.a-b]",
        "[output]\nschema = \"broken.json\"",
        "[output]\nschema = { type = \"text\" }",
        "[planning]\nstrategy = \"reakt\"",
        "[[mounts]]\npath = \"absent\"",
        &format!("{command}command = []"),
        &format!("{command}command = [\"x\"]\neffect = \"transactional\""),
        &format!("tools = [\"go\"]\n{command}command = [\"x\"]\nschema = {{ required = 1 }}"),
        "tools = [\"files\"]\n[[policies.approval]]\ntool = \"rn\"",
        "tools = [\"files\"]\n[[policies.approval]]\ntool = \"rm\"\nmatches = \"a\"",
        "tools = [\"rm\"]\n[[policies.approval]]\ntool = \"rm\"\nargument = \"path\"\nunless = \"a)|(b\"",
        "tools = [\"rm\"]\n[policies]\napproval = [\"rm\"]",
    ];
    let messages = tails.map(|tail| {
        let agent = format!("{HEAD}{tail}");
        let files = [
            ("agent.toml", agent.as_str()),
            ("body.md", "One\n${two}"),
            ("broken.json", "{\n\"a\": }"),
        ];
        let (folder, file) = load(&files);
        let error = file.and_then(|file| file.workspace(None)).unwrap_err().to_string();
        error.replace(&format!("{}/", folder.path().display()), "")
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_top_level_key_below_a_table_is_to_be_moved_up() {
    for (tail, is_top_level) in [
        ("model = \"chat:m\"", true),
        ("[limits]\r\nfallback_models = [\r\n\"chat:m\",\r\n]\r\n", true),
        ("[limits]\ntools = [\"files\"]", false),
        ("modle = \"chat:m\"", false),
    ] {
        let error = load(&[("agent.toml", format!("{HEAD}{tail}"))]).1.unwrap_err().to_string();
        assert!(error.contains("unknown key"), "{error}");
        assert_eq!(error.contains("move it above the first table"), is_top_level, "{error}");
    }
}

#[test]
fn a_file_that_is_not_utf8_or_nests_too_deep_is_refused() {
    let utf16: Vec<_> = "\u{feff}ns = \"a\"".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(load(&[("agent.toml", utf16)]).1.unwrap_err().to_string().contains("saved as UTF-8"));
    let deep = format!("{HEAD}[output]\nschema = {}", "[".repeat(100_000));
    assert_eq!(load(&[("agent.toml", deep)]).1.unwrap_err().line(), Some(7));
}
