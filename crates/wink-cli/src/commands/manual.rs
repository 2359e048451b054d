//! `wink docs`: the manual, which is built in.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::json;

use crate::Result;
use crate::args::{DocsArgs, Global};
use crate::exit::Exit;
use crate::terminal::{self, columns, note, preview};

const MAX_HITS: usize = 12;

macro_rules! pages {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../manual/", $name, ".md")))),*]
    };
}

const PAGES: &[(&str, &str)] = &pages!(
    "agent-file" "approvals" "architecture" "attempts" "changelog" "cli" "commands" "compatibility"
    "contracts" "conversations" "deferred" "delegation" "delivery" "deployment" "development"
    "disclosure" "durability" "environment" "evals" "evaluate" "flows" "forges" "from-python"
    "guardrails" "harnesses" "http-api" "journal" "launching" "macros" "mailboxes" "mcp-client"
    "mcp-server" "memory" "models" "optimizers" "overrides" "performance" "planning" "playbooks"
    "postgres" "prompts" "proofs" "providers" "resources" "runs" "security" "serve" "shell" "skills" "spending" "state"
    "stores" "tasks" "telemetry" "tools" "tutorial" "viewer" "workers" "workspace"
);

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
    let page = query.split_once('#').map_or(query.as_str(), |(page, _anchor)| page);
    let name = page.trim_start_matches("docs/").trim_end_matches(".md").replace([' ', '_'], "-");
    match PAGES.iter().find(|(page, _)| *page == name).filter(|_| !args.search) {
        _ if query.is_empty() => list(global),
        Some((page, text)) if global.json => terminal::json(&json!({"page": page, "text": text})),
        Some((_, text)) => terminal::result(readable(text)),
        None => return report(&search(&query), &query, global),
    }?;
    Ok(Exit::Success)
}

fn list(global: &Global) -> Result<()> {
    let titled = PAGES.iter().map(|(page, text)| (page, sections(text)[0].0));
    if global.json {
        let pages: Vec<_> =
            titled.map(|(page, title)| json!({"page": page, "title": title})).collect();
        return terminal::json(&pages);
    }
    let rows: Vec<_> = titled.map(|(page, title)| [(*page).to_owned(), title.to_owned()]).collect();
    let program = &global.program.name;
    let usage =
        format!("\nRead one with `{program} docs PAGE`, or search with `{program} docs WORDS`.");
    terminal::report(columns(&rows).into_iter().chain([usage]))
}

fn report(hits: &[Hit], query: &str, global: &Global) -> Result<Exit> {
    let shown = |hit: &Hit| format!("{}: {}\n  {}", hit.page, hit.section, preview(hit.line, 160));
    global.print(&hits, hits.iter().map(shown))?;
    if hits.is_empty() {
        let near = wink_internal::suggest::closest(query, PAGES.iter().map(|(page, _)| *page));
        let near = near.map(|page| format!("did you mean the page `{page}`? ")).unwrap_or_default();
        note(format_args!("nothing matches: {near}`{} docs` lists the pages", global.program.name));
        return Ok(Exit::Failed);
    }
    Ok(Exit::Success)
}

/// The best sections first: those with the words in a title, then those that have them most often.
fn search(query: &str) -> Vec<Hit> {
    let words: Vec<_> = query.split_whitespace().collect();
    let matched = |text: &str| {
        let text = text.to_lowercase();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    let mut hits = Vec::new();
    for (page, text) in PAGES {
        for (section, lines) in sections(text) {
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
    hits.sort_by_key(|hit| Reverse(hit.score));
    hits.truncate(MAX_HITS);
    hits
}

/// Each heading with the lines under it.
fn sections(page: &'static str) -> Vec<(&'static str, Vec<&'static str>)> {
    let mut sections = Vec::<(_, Vec<_>)>::new();
    let mut is_code = false;
    for line in page.lines() {
        is_code ^= line.starts_with("```");
        match sections.last_mut() {
            Some((_, lines)) if is_code || !line.starts_with('#') => lines.push(line),
            _ => sections.push((line.trim_start_matches(['#', ' ']), Vec::new())),
        }
    }
    sections
}

/// `page` without the lines that only make its Rust examples compile.
fn readable(page: &str) -> String {
    let mut is_rust = false;
    let shown = page.split_inclusive('\n').filter(|line| {
        is_rust = line.strip_prefix("```").map_or(is_rust, |language| language.starts_with("rust"));
        !(is_rust && (line.starts_with("# ") || line.trim_end() == "#"))
    });
    shown.collect()
}
