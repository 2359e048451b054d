//! Safe text, judged by a Markdown parser and by patterns like those that forges and bots use.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TextMergeStream};
use regex::Regex;
use wink_forge::text::{code, code_block, has_marker, inert, is_marked, marker, mentions};

#[rustfmt::skip]
const PIECES: [&str; 62] = [
    "\n", "\n", "\n\n", "\r", " ", "    ", "\t", "`", "``", "```", "````", "\n```\n", "\n  ```py\n",
    "~~~", "> ", ">>>", "- ", "1. ", "|", "\n|-|\n", "---", "$$", "\\", "*", "_", "@", "ada", "é",
    "/", "/close", "fixes ", "#", "!", "1", "GH-", "SHOP-", "http://h/a/b/issues/", "<", ">", "img",
    "<!--", "-->", "<details>", "<!-- wink:a -->", "&", "&#64;", "&commat;", "&num;", "&lt;", ";",
    "[", "]", "(", ")", ":", "![a](b)", "[a]: b", "[[", "\u{200b}", "\u{202e}", "\0", "[^a]",
];

fn hostile() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&PIECES[..]), 0..24).prop_map(|parts| parts.concat())
}

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(^|[^\w])@\w",
        r"(?m)^\s*/[a-z]+(\s|$)",
        r"[#!]\d",
        r"\bGH-\d",
        r"/issues/\d",
        r"fixes SHOP-\d",
    ];
    Regex::new(&patterns.join("|")).unwrap()
});

/// Fails unless `part`, between our own texts, does nothing and leaves our marker in force.
fn assert_harmless(before: &str, part: &str) {
    let document = format!("{before}{part}\n\n{}", marker("ours"));
    assert!(!COMMAND.is_match(part), "{part:?}");
    assert!(is_marked(&document) && !is_marked(part), "{part:?}");
    assert!(!has_marker(&document, "a") && has_marker(&document, "ours"), "{part:?}");
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_WIKILINKS;
    let mut html = String::new();
    for event in TextMergeStream::new(Parser::new_ext(&document, options)) {
        match event {
            Event::Html(text) | Event::InlineHtml(text) => html.push_str(&text),
            Event::Start(Tag::Image { .. }) => panic!("{part:?} has an image"),
            Event::Start(Tag::Link { link_type, .. }) => {
                assert!(matches!(link_type, LinkType::Autolink | LinkType::Email), "{part:?}");
            }
            // Forges look for mentions after they have decoded escapes and entities.
            Event::Text(text) => assert!(!text.contains(" @a") && !text.contains("#1"), "{part:?}"),
            _ => {}
        }
    }
    assert_eq!(html, marker("ours"), "{part:?}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(23),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn inert_text_does_nothing_wherever_it_is_put(text in hostile(), other in hostile()) {
        let safe = inert(&text);
        for before in ["", "Summary\n\n", "- Found: ", "## "] {
            assert_harmless(before, &safe);
        }
        assert_harmless("", &format!("{safe} {} {}", code(&other), inert(&other)));
    }

    #[test]
    fn code_stays_inside_its_marks(language in hostile(), text in hostile()) {
        assert_harmless("", &code_block(&language, &text));
        let inline = format!("a {}", code(&text));
        let events: Vec<_> = Parser::new(&inline).collect();
        prop_assert!(matches!(events[..], [_, _, Event::Code(_), _]), "{inline:?}");
    }

    #[test]
    fn inert_text_keeps_its_words(text in "[^`\\p{C}\u{2028}\u{2029}]*") {
        prop_assert_eq!(inert(&text).replace('\u{200b}', ""), text);
    }

    #[test]
    fn a_marker_is_one_comment_and_belongs_to_one_name(name in hostile(), other in hostile()) {
        let marker = marker(&name);
        prop_assert_eq!(marker.matches("--").count(), 2);
        prop_assert!(has_marker(&marker, &marker));
        prop_assume!(!other.starts_with("<!-- wink:"));
        prop_assert_eq!(has_marker(&marker, &other), name == other);
        let reply = format!("> {marker}");
        prop_assert!(!has_marker(&reply, &marker));
    }
}

#[test]
fn a_text_is_marked_unless_its_marker_is_quoted() {
    let marker = marker("a");
    let output = code_block("", ">>>\n");
    for ours in [format!("Done. {marker}"), format!("> Why?\n\n{output}\n\n{marker}\r\n")] {
        assert!(is_marked(&ours), "{ours}");
    }
    for reply in [format!("> Done.\n > {marker}\n\nNo."), format!(">>>\n{marker}\n>>>\nNo.")] {
        assert!(!is_marked(&reply), "{reply}");
    }
    assert!(!is_marked("<!-- a person's note -->"));
}

#[test]
fn ordinary_prose_is_left_alone() {
    let prose = "## Cause\n\n- `total()` **fixed**: 1 < 2 && a[0] != b\n- see https://h/a?b=1&c=2\n\n\
                 /usr/bin/make check\n\n```\nx = 1 # one\n```\n\nDone.";
    assert_eq!(inert(prose), prose);
    assert_eq!(inert("1. Run:\n   ```sh\n   make\n"), "1. Run:\n```\nmake\n\n```\n");
    let output = "@@ -1 +1 @@\n-Vec<String>\n+[a](b) ada@example.com";
    assert_eq!(code_block("diff", output), format!("```diff\n{output}\n```"));
}

#[test]
fn each_forges_own_syntax_is_broken() {
    for text in [
        "  /merge",
        "Closes acme/shop#1",
        "Closes [issue:1]",
        "Resolves: issues A-1",
        "[skip ci]",
        "[CI SKIP]",
        "skip-checks: true",
        "::include{file=a}",
        "[[a.png]]",
        "---\nhidden: 1\n---",
        ">>>",
    ] {
        assert!(inert(text).contains('\u{200b}'), "{text}");
    }
    assert_eq!(inert("```mermaid\na\n```"), "\n```\na\n```\n");
    assert_eq!(inert("a\u{e0041}\u{202e}\u{1b}b"), "ab");
}

#[test]
fn long_repetitive_text_takes_linear_time() {
    for piece in ["/", " ", "&a", "A-1", "`", "\\", "-1", " /", "\\/1"] {
        // With the last character, backticks are no fence.
        let text = piece.repeat(100_000) + "?";
        let start = Instant::now();
        assert!(inert(&text).len() >= text.len());
        assert!(start.elapsed() < Duration::from_secs(10), "{piece:?}");
    }
}

#[test]
fn a_mention_counts_only_as_a_whole_word_outside_quotes_and_code() {
    for body in ["@wink", "Hi @WINK.", "**@wink**, go", "> a\n\n(@wink)", ">>>\na\n>>>\n@wink"] {
        assert!(mentions(body, "wink") && mentions(body, "@Wink"), "{body}");
        assert!(!mentions(&inert(body), "wink"), "{body}");
    }
    for body in [
        "wink",
        "@winked @wink-bot @wink.bot @wink/team a@wink http://h/@wink",
        "`@wink`",
        "```\n@wink",
        "    @wink",
        "> a\n@wink",
        ">>>\n\n@wink\n>>>",
        "<!-- @wink -->",
    ] {
        assert!(!mentions(body, "wink"), "{body}");
    }
    assert!(!mentions("@ a", ""));
}
