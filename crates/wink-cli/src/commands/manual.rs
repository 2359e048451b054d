//! `wink docs`: the manual and the specs, which are built in.
//!
//! Both are read through links in this crate's folder, which `cargo package` follows.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::json;

use crate::Result;
use crate::args::{DocsArgs, Global};
use crate::exit::Exit;
use crate::terminal::{self, columns, note, preview};

const MAX_HITS: usize = 12;

/// How the name of each spec begins, so that none hides a page of the manual.
const SPEC_PREFIX: &str = "specs/";

macro_rules! pages {
    ($prefix:literal, $folder:literal, $extension:literal: $($name:literal)*) => {
        &[$(Page {
            name: concat!($prefix, $name),
            text: include_str!(concat!("../../", $folder, "/", $name, $extension)),
        }),*]
    };
}

const MANUAL: &[Page] = pages!("", "manual", ".md":
    "agent-file" "approvals" "architecture" "attempts" "changelog" "cli" "commands" "compatibility"
    "contracts" "conversations" "deferred" "delegation" "delivery" "deployment" "development"
    "disclosure" "durability" "environment" "evals" "evaluate" "flows" "forges" "from-python"
    "guardrails" "harnesses" "http-api" "journal" "launching" "macros" "mailboxes" "mcp-client"
    "mcp-server" "memory" "models" "optimizers" "overrides" "performance" "planning" "playbooks"
    "postgres" "prompts" "proofs" "providers" "resources" "runs" "security" "serve" "shell" "skills" "spending" "state"
    "stores" "tasks" "telemetry" "tools" "tutorial" "viewer" "workers" "workspace"
);

const SPECS: &[Page] = pages!("specs/", "specs", ".md":
    "adapters" "cli" "delivery" "disclosure" "durability" "evals" "evaluate" "flow" "forges"
    "guardrails" "harness" "journal" "macros" "mailbox" "mcp-client" "mcp-server" "overrides"
    "people" "postgres" "prompt" "proofs" "redis" "release" "resources" "runtime" "serve" "session"
    "shell" "skills" "spending" "stores" "telemetry" "tools" "verify" "viewer" "worker" "workspace"
);

const TLA: &[Page] =
    pages!("specs/", "specs", "": "Mailbox.tla" "Mailbox.cfg" "Worker.tla" "Worker.cfg");

#[derive(Serialize)]
struct Page {
    #[serde(rename = "page")]
    name: &'static str,
    text: &'static str,
}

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

impl Page {
    fn all() -> impl Iterator<Item = &'static Self> {
        MANUAL.iter().chain(SPECS).chain(TLA)
    }

    /// Whether `args` has the flag for its part of the documentation.
    fn is_chosen(&self, args: &DocsArgs) -> bool {
        match self.name {
            "tutorial" => args.guide,
            "changelog" => args.changelog,
            name if name.starts_with(SPEC_PREFIX) => args.specs,
            _ => args.reference,
        }
    }

    /// Each heading with the lines under it. The first is the page's title.
    fn sections(&self) -> Vec<(&'static str, Vec<&'static str>)> {
        match self.name.rsplit_once('.') {
            Some((_, "tla")) => return vec![("A TLA+ model", self.text.lines().collect())],
            Some(_) => return vec![("Its constants and invariants", self.text.lines().collect())],
            None => {}
        }
        let mut sections = Vec::<(_, Vec<_>)>::new();
        let mut is_code = false;
        for line in self.text.lines() {
            is_code ^= line.starts_with("```");
            match sections.last_mut() {
                Some((_, lines)) if is_code || !line.starts_with('#') => lines.push(line),
                _ => sections.push((line.trim_start_matches(['#', ' ']), Vec::new())),
            }
        }
        sections
    }
}

pub(super) fn docs(args: &DocsArgs, global: &Global) -> Result<Exit> {
    let query = args.words.join(" ").trim().to_lowercase();
    let chosen: Vec<_> = Page::all().filter(|page| page.is_chosen(args)).collect();
    let pages = if chosen.is_empty() { Page::all().collect() } else { chosen.clone() };
    match find(&pages, &query, args.specs).filter(|_| !args.search) {
        _ if query.is_empty() && chosen.is_empty() => list(global),
        _ if query.is_empty() && global.json => terminal::json(&chosen),
        _ if query.is_empty() => terminal::result(joined(&chosen)),
        Some(page) if global.json => terminal::json(page),
        Some(page) => terminal::result(readable(page.text)),
        None => return report(&search(&pages, &query), &query, global),
    }?;
    Ok(Exit::Success)
}

/// The page that `query` names, also as a link does. With `--specs`, the prefix is optional.
fn find(pages: &[&'static Page], query: &str, has_specs_flag: bool) -> Option<&'static Page> {
    let path = query.split_once('#').map_or(query, |(path, _anchor)| path);
    let path = path.trim_start_matches("../").trim_start_matches("docs/");
    let name = path.trim_end_matches(".md").replace([' ', '_'], "-");
    let named = |name: &str| pages.iter().copied().find(|it| it.name.eq_ignore_ascii_case(name));
    named(&name).or_else(|| named(&format!("{SPEC_PREFIX}{name}")).filter(|_| has_specs_flag))
}

/// The pages as one text. If there are several, a comment names each.
fn joined(pages: &[&Page]) -> String {
    if let [page] = pages {
        return readable(page.text);
    }
    let named = pages.iter().map(|page| format!("<!-- {} -->\n{}", page.name, readable(page.text)));
    named.collect::<Vec<_>>().join("\n")
}

fn list(global: &Global) -> Result<()> {
    let titled = Page::all().map(|page| (page.name, page.sections()[0].0));
    if global.json {
        let pages: Vec<_> =
            titled.map(|(page, title)| json!({"page": page, "title": title})).collect();
        return terminal::json(&pages);
    }
    let rows: Vec<_> = titled.map(|(page, title)| [page.to_owned(), title.to_owned()]).collect();
    let program = &global.program.name;
    let usage = [
        String::new(),
        format!("Read one with `{program} docs PAGE`, or search with `{program} docs WORDS`."),
        "Print whole parts with --guide, --reference, --specs and --changelog.".to_owned(),
    ];
    terminal::report(columns(&rows).into_iter().chain(usage))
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

/// `page` without the lines that only make its Rust examples compile.
fn readable(page: &str) -> String {
    let mut is_rust = false;
    let shown = page.split_inclusive('\n').filter(|line| {
        is_rust = line.strip_prefix("```").map_or(is_rust, |language| language.starts_with("rust"));
        !(is_rust && (line.starts_with("# ") || line.trim_end() == "#"))
    });
    shown.collect()
}
