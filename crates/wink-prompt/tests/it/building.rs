use insta::assert_snapshot;
use proptest::prelude::*;
use wink_prompt::{Prompt, PromptBuilder, Section, tool};

use crate::{noop, seeded, with};

fn refusal(builder: PromptBuilder) -> String {
    builder.build().unwrap_err().to_string()
}

fn empty(key: &str) -> Section {
    Section::new(key, "Title", "")
}

#[test]
fn bad_keys_fail_the_build() {
    assert_snapshot!(refusal(with(empty("two words"))), @r#"section `two words`: "two words" is not a valid key: use 1 to 64 lower-case letters, digits, `.`, `_` or `-`, starting with a letter or digit"#);
    for key in ["", "-a", "é", &"a".repeat(65)] {
        assert_eq!(with(empty(key)).build().unwrap_err().field(), "key");
    }
    assert_eq!(Prompt::builder("a/../b", "key").build().unwrap_err().field(), "ns");
    assert_eq!(Prompt::builder("ns", "a/b").build().unwrap_err().field(), "key");
    assert_eq!(with(empty("a")).param("a-b").build().unwrap_err().field(), "params");
}

#[test]
fn duplicate_siblings_fail_the_build() {
    let twins = empty("top").child(empty("a")).child(empty("b")).child(empty(" A "));
    let error = with(twins).build().unwrap_err();
    assert_eq!(error.position(), [0, 2]);
    assert_snapshot!(error, @"section `top.a`: another section has this path: give one of them another key");
    // A dotted key must not be mistaken for a child either.
    assert!(with(empty("a").child(empty("b"))).section(empty("a.b")).build().is_err());
}

#[test]
fn duplicate_or_malformed_tools_fail_the_build() {
    let builder =
        with(empty("a").tool(noop("go"))).section(empty("b").enabled(false).tool(noop("go")));
    assert_snapshot!(refusal(builder), @"section `b`: the tool `go` is already in section `a`: list it only once");
    assert!(refusal(with(empty("a").tool(noop("go now")))).contains("not a valid tool name"));
    let bare = tool("go", "Takes a bare string.", async |_: String, _| Ok(()));
    assert!(refusal(with(empty("a").tool(bare))).contains("must be an object"));
}

#[test]
fn bad_placeholders_fail_the_build() {
    let body =
        |template| refusal(with(Section::new("a", "A", template).enabled(false)).param("focus"));
    assert_snapshot!(body("On ${focsu}."), @"section `a`: `${focsu}` names no param (did you mean `focus`?): declare it, or write `$$` for a dollar sign");
    assert_snapshot!(body("It costs $5 now."), @"section `a`: `$5` is not a placeholder: write `${name}` for a param, or `$$` for a dollar sign");
    for template in ["$", "${focus", "${}", "${ focus }", "$é"] {
        assert!(body(template).contains("is not a placeholder"), "{template}");
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let nested = |depth| (1..depth).fold(empty("a"), |child, _| empty("a").child(child));
    assert!(with(nested(64)).build().is_ok());
    assert!(refusal(with(nested(65))).contains("more than 64 deep"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_survives_as_a_value_or_with_its_dollars_doubled(text in "[a$é{}\\\\ \t\r\n]{0,24}") {
        let text = format!("<{text}>");
        let prompt = with(Section::new("a", "A", "$value")).param("value").build().unwrap();
        let rendered = prompt.render(serde_json::json!({"value": text})).unwrap();
        prop_assert_eq!(rendered.text(), format!("## 1. A (a)\n\n{text}"));

        let escaped = with(Section::new("a", "A", text.replace('$', "$$"))).build().unwrap();
        let visible = |text: &str| text.replace([' ', '\t'], "");
        prop_assert_eq!(visible(escaped.render(()).unwrap().text()), visible(rendered.text()));
    }
}

#[test]
fn a_summary_and_a_chapter_are_checked_like_the_rest() {
    use wink_prompt::{Chapter, Visibility};
    assert_snapshot!(refusal(with(empty("a").visibility(Visibility::Summary))), @"section `a`: it can be summarised but has no summary: give it one");
    assert_eq!(with(empty("a").summarised("$typo")).build().unwrap_err().field(), "summary");
    assert!(
        refusal(with(empty("a").summarised("S").tool(noop("read_section"))))
            .contains("rename your tool")
    );
    let chapter = |section| Chapter::new("c", "C", "").section(empty(section));
    assert_eq!(with(empty("a")).chapter(chapter("a")).build().unwrap_err().position(), [1]);
    assert_eq!(
        with(empty("a")).chapter(chapter("b")).chapter(chapter("d")).build().unwrap_err().field(),
        "chapters"
    );
}
