//! Dividing a Markdown file of notes into entries. Every block ends up in one, or is set aside by line.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use regex::Regex;
use wink_internal::front_matter;

use crate::words::plain;

/// The words that a heading may have beside the kind of its file's entries, and still say nothing.
const TITLE_WORDS: [&str; 3] = ["entries", "learned", "learnt"];

/// One entry of a file.
pub(super) struct Note {
    /// Where it begins, from 1.
    pub(super) line: usize,
    /// The headings above it, and the sentence that introduces its list.
    pub(super) topics: Vec<String>,
    pub(super) text: String,
}

/// A file's entries, and the first and last line of each part that is none.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) entries: Vec<Note>,
    pub(super) set_aside: Vec<[usize; 2]>,
}

enum Kind {
    Heading(HeadingLevel, String),
    /// A list's items or a table's rows, each with where it begins.
    Items(Vec<(usize, String)>),
    Prose,
    Code,
    Comment,
    Rule,
}

struct Block {
    kind: Kind,
    span: Range<usize>,
}

/// Reads a file whose entries are of `kind`.
pub(super) fn read(text: &str, kind: &str) -> Notes {
    // Text that is pasted from a page has no-break spaces, even after a bullet.
    let text = text.replace('\r', "\n").replace('\u{a0}', " ");
    let text = &text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let has_head = |(fields, _): &(serde_json::Value, &str)| fields.is_object();
    let body = front_matter::parse(text.trim_start()).ok().filter(has_head).map(|(_, body)| body);
    let start = body.map_or(0, |body| text.len() - body.len());
    let body = &text[start..];
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at: usize| breaks.partition_point(|end| *end < at) + 1;
    let lines = |span: Range<usize>| {
        [line(span.start), line(span.start + text[span].trim_end().len().saturating_sub(1))]
    };

    let mut blocks = blocks(body);
    let mut set_aside = Vec::from_iter((start > 0).then(|| lines(0..start)));
    let template: Vec<_> = blocks.drain(template(body, &blocks)).map(|it| it.span).collect();
    let template = template.first().zip(template.last()).map(|(first, last)| first.start..last.end);
    let comments = blocks.extract_if(.., |it| matches!(it.kind, Kind::Comment)).map(|it| it.span);
    let spans = template.into_iter().chain(comments);
    set_aside.extend(spans.map(|span| lines(start + span.start..start + span.end)));
    set_aside.sort_unstable();
    Notes { entries: entries(body, &blocks, kind, |at| line(start + at)), set_aside }
}

/// The blocks at the top level of `text`.
fn blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::<Block>::new();
    let mut depth = 0_usize;
    let mut columns = Vec::new();
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter().peekable();
    while let Some((event, span)) = events.next() {
        let source = &text[span.clone()];
        match (&event, depth, blocks.last_mut().map(|it| &mut it.kind)) {
            (Event::Start(_) | Event::Rule, 0, _) => {
                add_unparsed(&mut blocks, text, span.start);
                blocks.push(Block { kind: kind(&event, source), span });
            }
            (Event::Start(Tag::Item), 1, Some(Kind::Items(items))) => {
                items.push((span.end - source.trim_start().len(), item(source)));
            }
            (Event::Start(tag @ (Tag::TableHead | Tag::TableRow)), 1, Some(Kind::Items(rows))) => {
                let mut cells = Vec::new();
                let is_inside = |(event, _): &(Event, _)| *event != Event::End(tag.to_end());
                while let Some((event, cell)) = events.next_if(is_inside) {
                    let is_cell = event == Event::Start(Tag::TableCell);
                    cells.extend(is_cell.then(|| text[cell].trim().replace("\\|", "|")));
                }
                if *tag == Tag::TableHead {
                    columns = cells;
                } else {
                    rows.push((span.start, row(&columns, &cells)));
                }
            }
            _ => {}
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    add_unparsed(&mut blocks, text, text.len());
    blocks
}

/// Adds the text before `end` that the parser passes over, as it does what looks like `[a]: link`.
fn add_unparsed(blocks: &mut Vec<Block>, text: &str, end: usize) {
    let start = blocks.last().map_or(0, |block| block.span.end);
    let rest = text.get(start..end).unwrap_or_default().trim_start();
    if !rest.is_empty() {
        blocks.push(Block { kind: Kind::Prose, span: end - rest.len()..end });
    }
}

fn kind(event: &Event, source: &str) -> Kind {
    let source = source.trim();
    let is_comment = source.starts_with("<!--")
        && source.split_once("-->").is_some_and(|(_, after)| after.is_empty());
    match event {
        Event::Start(Tag::Heading { level, .. }) => {
            let title = match source.rsplit_once('\n') {
                Some((title, _underline)) => title,
                None => source.trim_start_matches('#').trim_end_matches(" #"),
            };
            Kind::Heading(*level, title.trim().to_owned())
        }
        Event::Start(Tag::List(_) | Tag::Table(_)) => Kind::Items(Vec::new()),
        Event::Start(Tag::CodeBlock(_)) => Kind::Code,
        Event::Start(Tag::HtmlBlock) if is_comment => Kind::Comment,
        Event::Rule => Kind::Rule,
        // A title that is written without its mark.
        _ if super::import::KINDS.iter().any(|kind| is_title(source, kind)) => {
            Kind::Heading(HeadingLevel::H1, source.to_owned())
        }
        _ => Kind::Prose,
    }
}

/// An item without its marker, and with whatever is nested in it.
fn item(source: &str) -> String {
    static MARKER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^\s*([-*+]|\d+[.)])\s*(\[[ xX]\]\s+)?").ok());
    let marker = MARKER.iter().find_map(|it| it.find(source)).map_or(0, |found| found.end());
    let mut lines = source[marker..].trim_end().lines();
    let first = lines.next();
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = lines.clone().filter(|line| !line.is_empty()).map(indent).min().unwrap_or(0);
    let rest = lines.map(|line| line.get(common..).unwrap_or_default());
    first.into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}

fn row(columns: &[String], cells: &[String]) -> String {
    let filled = columns.iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
    let named = filled.map(|(column, cell)| {
        if columns.len() == 1 || column.is_empty() {
            cell.clone()
        } else {
            format!("{column}: {cell}")
        }
    });
    named.collect::<Vec<_>>().join("; ")
}

/// The blocks with which Tink begins such a file: what it is for, its rules, and the shape of an entry.
fn template(text: &str, blocks: &[Block]) -> Range<usize> {
    let source =
        |at: usize| blocks.get(at).map_or(String::new(), |it| plain(&text[it.span.clone()]));
    let kind = |at: usize| blocks.get(at).map(|block| &block.kind);
    let opens = |at: &usize| {
        source(*at).starts_with("record ")
            && source(at + 1) == "rules"
            && matches!(kind(at + 2), Some(Kind::Items(_)))
    };
    let Some(start) = (0..blocks.len()).find(opens) else { return 0..0 };
    if source(start + 3) == "entry shape" && matches!(kind(start + 4), Some(Kind::Code)) {
        start..start + 5
    } else if source(start + 3) == "entries" {
        start..start + 3
    } else {
        0..0
    }
}

fn entries(
    text: &str,
    blocks: &[Block],
    of_kind: &str,
    line: impl Fn(usize) -> usize,
) -> Vec<Note> {
    let mut notes = Vec::<Note>::new();
    let mut headings = Vec::<(HeadingLevel, &str)>::new();
    let mut introduction = None;
    // Whether the latest note is prose that the next block may continue.
    let mut is_open = false;
    for (at, Block { kind, span }) in blocks.iter().enumerate() {
        let next = blocks.get(at + 1).map(|block| &block.kind);
        let source = text[span.clone()].trim();
        let was_open = std::mem::take(&mut is_open);
        if let Kind::Heading(level, _) = kind {
            headings.retain(|(above, _)| above < level);
        }
        let topics = headings.iter().map(|(_, title)| *title).chain(introduction.take());
        let topics: Vec<_> = topics.map(str::to_owned).collect();
        let note =
            |at, text: &str| Note { line: line(at), topics: topics.clone(), text: text.into() };
        match kind {
            Kind::Heading(_, title) if is_title(title, of_kind) => {}
            Kind::Heading(level, title) => match next {
                Some(Kind::Heading(below, _)) if below > level => headings.push((*level, title)),
                // The title of a file that has no entries yet.
                None if at == 0 && plain(title).contains(of_kind) => {}
                // With nothing under it, it is the entry.
                None | Some(Kind::Heading(..) | Kind::Rule) => notes.push(note(span.start, title)),
                Some(_) => headings.push((*level, title)),
            },
            Kind::Items(items) => notes.extend(items.iter().map(|(at, text)| note(*at, text))),
            Kind::Prose if source.ends_with(':') && matches!(next, Some(Kind::Items(_))) => {
                introduction = Some(source);
            }
            Kind::Prose | Kind::Code => {
                let is_section = headings.iter().any(|(level, _)| *level > HeadingLevel::H1);
                let continues = was_open && (is_section || matches!(kind, Kind::Code));
                match notes.last_mut().filter(|_| continues) {
                    Some(open) => open.text.extend(["\n\n", source]),
                    None => notes.push(note(span.start, source)),
                }
                is_open = true;
            }
            Kind::Comment | Kind::Rule => {}
        }
    }
    notes.retain(|note| !note.text.is_empty());
    notes
}

/// Whether `heading` says no more than that the entries are of `kind`.
fn is_title(heading: &str, kind: &str) -> bool {
    let says_nothing =
        |word: &str| word.trim_end_matches('s') == kind || TITLE_WORDS.contains(&word);
    plain(heading).split(' ').all(says_nothing)
}
