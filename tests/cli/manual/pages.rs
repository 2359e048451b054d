//! The form of the manual's pages, and the references to them.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

use crate::project::repository_root;

/// The files under `folder` that have one of the extensions.
fn files(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = WalkDir::new(repository_root().join(folder)).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| extensions.iter().any(|it| path.extension() == Some(it.as_ref()))).collect()
}

/// The file of each page of the manual.
pub(super) fn all() -> Vec<PathBuf> {
    files("docs", &["md"])
}

/// The targets of the file's links and images, other than web addresses.
fn links(path: &Path) -> Vec<String> {
    let text = read_to_string(path).unwrap();
    let targets = Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    targets.filter(|target| !target.contains("://")).map(|target| target.to_string()).collect()
}

/// The anchors that a forge gives to the file's headings.
fn anchors(path: &Path) -> Vec<String> {
    let text = read_to_string(path).unwrap();
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let mut sources = ["docs", "specs", "examples"].map(|it| files(it, &["md"])).concat();
    sources.extend(["README.md", "CHANGELOG.md"].map(|name| repository_root().join(name)));
    let mut broken = Vec::new();
    for source in sources {
        for link in links(&source) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { source.clone() } else { source.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !anchors(&target).contains(&anchor.into())
            {
                broken.push(format!("{}: {link}", source.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let links = links(&repository_root().join("README.md"));
    let mut unlinked = all();
    unlinked.retain(|page| !links.iter().any(|link| page.ends_with(link)));
    assert!(unlinked.is_empty(), "{unlinked:#?}");
}

#[test]
fn each_page_opens_with_a_title_a_paragraph_and_an_example_and_hides_no_line() {
    for page in all() {
        let text = read_to_string(&page).unwrap();
        let blocks: Vec<_> = text.split("\n\n").collect();
        let opening: String = text.split("\n## ").take(2).collect();
        let has_purpose = blocks[0].starts_with("# ") && blocks[1].ends_with(['.', ':']);
        assert!(has_purpose && opening.contains("\n```"), "{}", page.display());
        for example in text.split("```rust").skip(1) {
            let mut lines = example.lines().take_while(|line| *line != "```");
            assert!(!lines.any(|line| line.starts_with("# ")), "{}", page.display());
        }
    }
}

#[test]
fn every_rust_example_is_compiled() {
    let compiled = read_to_string(repository_root().join("examples/manual.rs")).unwrap();
    for page in all().into_iter().filter(|it| read_to_string(it).unwrap().contains("```rust")) {
        let name = page.strip_prefix(repository_root()).unwrap().to_str().unwrap();
        assert!(compiled.contains(name), "add {name} to examples/manual.rs");
    }
}

#[test]
fn messages_and_readmes_name_only_pages_that_exist() {
    let pages = all();
    let mut unknown = Vec::new();
    for source in files("crates", &["rs", "md", "toml"]) {
        for mention in read_to_string(&source).unwrap().split("`wink docs ").skip(1) {
            let name = mention.split('`').next().unwrap();
            let is_name = name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            let exists = pages.iter().any(|page| page.ends_with(format!("{name}.md")));
            if is_name && !name.starts_with('-') && !exists {
                unknown.push(format!("{}: {name}", source.display()));
            }
        }
    }
    assert!(unknown.is_empty(), "{unknown:#?}");
}
