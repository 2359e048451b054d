//! `wink docs`: the manual and the specs, which are built in.

mod pages;

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::json;

use self::pages::{Page, Part, SPEC_PREFIX};
use crate::Result;
use crate::args::{DocsArgs, Global};
use crate::exit::Exit;
use crate::terminal::{self, columns, note, preview};

const MAX_HITS: usize = 12;

/// A section that has all the words of a search.
#[derive(Serialize)]
struct Hit {
    page: &'static str,
    section: &'static str,
    /// Its line with the most of them.
    line: &'static str,
    #[serde(skip)]
    score: usize,
}

pub(super) fn docs(args: &DocsArgs, global: &Global) -> Result<Exit> {
    let query = args.words.join(" ").trim().to_lowercase();
    let chosen: Vec<_> = Page::all().filter(|page| is_chosen(page.part, args)).collect();
    let pages = if chosen.is_empty() { Page::all().collect() } else { chosen.clone() };
    match find(&pages, &query, args.specs).filter(|_| !args.search) {
        _ if query.is_empty() && chosen.is_empty() => list(global),
        _ if query.is_empty() && global.json => terminal::json(&chosen),
        _ if query.is_empty() => terminal::result(joined(&chosen)),
        Some(page) if global.json => terminal::json(page),
        Some(page) => terminal::result(page.text),
        None => return report(&search(&pages, &query), &query, global),
    }?;
    Ok(Exit::Success)
}

/// Whether `args` has the flag for this part of the documentation.
fn is_chosen(part: Part, args: &DocsArgs) -> bool {
    match part {
        Part::Guides => args.guide,
        Part::Concepts | Part::Reference | Part::Project => args.reference,
        Part::Changelog => args.changelog,
        Part::Specs => args.specs,
    }
}

/// The page that `query` names, also as a link does. With `--specs`, the prefix is optional.
fn find(pages: &[&'static Page], query: &str, has_specs_flag: bool) -> Option<&'static Page> {
    let path = query.split_once('#').map_or(query, |(path, _anchor)| path);
    let start = path.rfind(SPEC_PREFIX).or_else(|| Some(path.rfind('/')? + 1));
    let path = &path[start.unwrap_or_default()..];
    let name = path.trim_end_matches(".md").replace([' ', '_'], "-");
    let named = |name: &str| pages.iter().copied().find(|it| it.name.eq_ignore_ascii_case(name));
    named(&name).or_else(|| named(&format!("{SPEC_PREFIX}{name}")).filter(|_| has_specs_flag))
}

/// The pages as one text. If there are several, a comment names each.
fn joined(pages: &[&Page]) -> String {
    if let [page] = pages {
        return page.text.to_owned();
    }
    let named = pages.iter().map(|page| format!("<!-- {} -->\n{}", page.name, page.text));
    named.collect::<Vec<_>>().join("\n")
}

fn list(global: &Global) -> Result<()> {
    let pages: Vec<_> = Page::all().collect();
    if global.json {
        let titled = pages.iter().map(|page| json!({"page": page.name, "title": page.title()}));
        return terminal::json(&titled.collect::<Vec<_>>());
    }
    let rows: Vec<_> = pages.iter().map(|it| [it.name.to_owned(), it.title().to_owned()]).collect();
    let mut rows = columns(&rows).into_iter();
    let mut lines = Vec::new();
    for part in pages.chunk_by(|a, b| a.part == b.part) {
        lines.push(format!("{:?}:", part[0].part));
        lines.extend(rows.by_ref().take(part.len()).map(|row| format!("  {row}")));
        lines.push(String::new());
    }
    let program = &global.program.name;
    let usage = [
        format!("Read one with `{program} docs PAGE`, or search with `{program} docs WORDS`."),
        "Print whole parts with --guide, --reference, --specs and --changelog.".to_owned(),
    ];
    terminal::report(lines.into_iter().chain(usage))
}

fn report(hits: &[Hit], query: &str, global: &Global) -> Result<Exit> {
    let shown = |hit: &Hit| format!("{}: {}\n  {}", hit.page, hit.section, preview(hit.line, 160));
    global.print(&hits, hits.iter().map(shown))?;
    if hits.is_empty() {
        let near = wink_internal::suggest::closest(query, Page::all().map(|page| page.name));
        let near = near.map(|page| format!("did you mean the page `{page}`? ")).unwrap_or_default();
        note(format_args!("nothing matches: {near}`{} docs` lists the pages", global.program.name));
        return Ok(Exit::Failed);
    }
    Ok(Exit::Success)
}

/// The best sections first: those with the words in a title, then those that have them most often.
/// The manual comes before the specs, whose long tables would otherwise outscore it.
fn search(pages: &[&Page], query: &str) -> Vec<Hit> {
    let words: Vec<_> = query.split_whitespace().collect();
    let matched = |text: &str| {
        let text = text.to_lowercase();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    let mut hits = Vec::new();
    for page in pages {
        for (section, lines) in page.sections() {
            let page = page.name;
            let title = format!("{page} {section}");
            if matched(&format!("{title} {}", lines.join(" "))) == words.len() {
                let score =
                    10 * matched(&title) + lines.iter().map(|it| matched(it).pow(2)).sum::<usize>();
                let line =
                    lines.iter().filter(|it| !it.is_empty()).min_by_key(|it| Reverse(matched(it)));
                hits.push(Hit { page, section, line: line.copied().unwrap_or_default(), score });
            }
        }
    }
    hits.sort_by_key(|hit| (hit.page.starts_with(SPEC_PREFIX), Reverse(hit.score)));
    hits.truncate(MAX_HITS);
    hits
}
