//! `read_file`. A file is streamed, so only the page that is shown is held in memory.

use std::io::{self, BufRead, Read};
use std::iter::once;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use wink_core::{Content, Part, Profile};
use wink_fs::Entry;
use wink_internal::text::BOM;
use wink_prompt::Context;

use super::counted;
use super::locate::file_to_read;
use super::text::{NotText, boundary, without_ending};
use crate::Result;
use crate::page::{PAGE_BYTES, Page};
use crate::schema::terse;

const MAX_LINES: usize = 2000;
const SHORT_FILE_LINES: usize = 100;
const LINE_BYTES: usize = 2000;

/// How much is shown of a line that is asked for alone. It leaves room for the line's number.
const LONE_LINE_BYTES: usize = PAGE_BYTES - 100;

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
pub(crate) struct ReadFile {
    pub(super) file_path: String,
    /// Lines to skip.
    #[serde(default, deserialize_with = "count_or_unset")]
    offset: usize,
    /// Lines to show.
    #[serde(default, deserialize_with = "count_or_unset")]
    limit: usize,
}

/// Small models write -1 for "no limit", and an error does not teach them otherwise.
fn count_or_unset<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let count = i128::deserialize(deserializer)?.max(0);
    Ok(count.try_into().unwrap_or(usize::MAX))
}

/// `read_file` as a model has it: for text, images, PDFs, and the saved output of commands.
pub(super) fn read_any(arguments: &ReadFile, context: &Context) -> Result<Content> {
    let ReadFile { file_path, offset, .. } = arguments;
    #[cfg(feature = "shell")]
    if let Some(name) = file_path.strip_prefix(crate::shell::output::FOLDER) {
        let site = context.resource::<crate::shell::Site>().ok();
        let text = site.and_then(|site| site.saved_output(name.trim_start_matches('/')));
        let text = text.ok_or("That output is no longer kept. Run the command again.")?;
        let lines = &mut Lines { reader: &mut text.as_bytes(), context };
        return Ok(Excerpt::read(lines, *offset, arguments.limit())?.finish(file_path)?.into());
    }
    let (entry, was_corrected) = file_to_read(file_path, context)?;
    let is_media = || {
        let mut start = Vec::new();
        let is_read = entry.scan().is_ok_and(|file| file.take(16).read_to_end(&mut start).is_ok());
        is_read && Part::media_type(&start).is_some()
    };
    if is_small(context) || *offset > 0 || !is_media() {
        return read_text(arguments, &entry, was_corrected, context).map(Into::into);
    }
    let mut bytes = Vec::new();
    entry.open()?.take(Part::MAX_MEDIA_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let media = Part::media(entry.name(), &bytes)
        .map_err(|why| format!("`{file_path}` cannot be shown: {why}."))?;
    Ok([Part::Text(format!("This is `{}`.", entry.path())), media].into_iter().collect())
}

impl ReadFile {
    fn limit(&self) -> usize {
        if self.limit == 0 { MAX_LINES } else { MAX_LINES.min(self.limit) }
    }
}

fn is_small(context: &Context) -> bool {
    context.prompt().is_some_and(|prompt| prompt.profile() == Profile::Small)
}

#[cfg(feature = "skills")]
pub(crate) fn read_file(arguments: &ReadFile, context: &Context) -> Result<String> {
    let (entry, was_corrected) = file_to_read(&arguments.file_path, context)?;
    read_text(arguments, &entry, was_corrected, context)
}

fn read_text(
    arguments: &ReadFile,
    entry: &Entry,
    was_corrected: bool,
    context: &Context,
) -> Result<String> {
    let ReadFile { file_path, offset, .. } = arguments;
    let path = entry.path();
    let mut excerpt = read(entry, *offset, arguments.limit(), context)?;
    // Small models invent offsets too.
    if *offset >= excerpt.total && (1..=SHORT_FILE_LINES).contains(&excerpt.total) {
        excerpt = read(entry, 0, MAX_LINES, context)?;
        excerpt.page.note("The offset is past the end, so this is the whole file.");
    }
    let page = excerpt.finish(path)?;
    if was_corrected {
        return Ok(format!(
            "[There is no `{file_path}`. This is `{path}`; use that path.]\n{page}"
        ));
    }
    Ok(page)
}

fn read(entry: &Entry, offset: usize, limit: usize, context: &Context) -> Result<Excerpt> {
    let excerpt = context.workspace().read_entry_and_pin(entry, |reader| {
        let start = reader.fill_buf()?;
        if let Some(not_text) = NotText::detect(start) {
            return Ok((Err(not_text.message(entry.path())), Vec::new()));
        }
        if start.starts_with(BOM.as_bytes()) {
            reader.consume(BOM.len());
        }
        let excerpt = Excerpt::read(&mut Lines { reader, context }, offset, limit)?;
        let unseen = excerpt.unseen();
        Ok((Ok(excerpt), unseen))
    });
    Ok(excerpt??)
}

struct Lines<'a> {
    reader: &'a mut dyn BufRead,
    context: &'a Context,
}

impl Lines<'_> {
    /// Passes over up to `most` lines, and says how many there were.
    fn skip(&mut self, most: usize) -> io::Result<usize> {
        let mut count = 0;
        let mut is_open = false;
        while count < most {
            if self.context.is_cancelled() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok(count + usize::from(is_open));
            }
            let mut used = 0;
            for at in memchr::memchr_iter(b'\n', buffer).take(most - count) {
                (count, used) = (count + 1, at + 1);
            }
            is_open = count < most && used < buffer.len();
            let used = if is_open { buffer.len() } else { used };
            self.reader.consume(used);
        }
        Ok(count)
    }

    /// The next line, of which little more than `width` bytes are kept.
    fn next(&mut self, width: usize) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        if self.reader.take(width as u64 + 2).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if !line.ends_with(b"\n") {
            self.skip(1)?;
        }
        line.truncate(without_ending(&line).len());
        Ok(Some(line))
    }
}

/// The lines that are shown, and what the reader must be told about them.
struct Excerpt {
    page: Page,
    offset: usize,
    limit: usize,
    total: usize,
    /// The indexes of the lines that were cut short.
    cut: Vec<usize>,
    is_lossy: bool,
}

impl Excerpt {
    fn read(lines: &mut Lines, offset: usize, limit: usize) -> io::Result<Self> {
        let width = if limit == 1 { LONE_LINE_BYTES } else { LINE_BYTES };
        let mut page = Page::new(limit);
        let mut cut = Vec::new();
        let mut is_lossy = false;
        // A tab takes a third of the tokens of a bar, but is harder to tell from indentation.
        let (digits, gap) = if is_small(lines.context) { (4, " | ") } else { (0, "\t") };
        let mut total = lines.skip(offset)?;
        while let Some(line) = lines.next(width)? {
            total += 1;
            let kept = &line[..boundary(&line, width)];
            let text = String::from_utf8_lossy(kept);
            // Each byte that is not UTF-8 grows to three.
            let shown = &text[..text.floor_char_boundary(width)];
            let is_cut = kept.len() < line.len() || shown.len() < text.len();
            let mark = if is_cut { " [cut]" } else { "" };
            if !page.push(&format!("{total:>digits$}{gap}{shown}{mark}")) {
                break;
            }
            cut.extend(is_cut.then_some(total - 1));
            is_lossy |= text.as_bytes() != kept;
        }
        total += lines.skip(usize::MAX)?;
        Ok(Self { page, offset, limit, total, cut, is_lossy })
    }

    fn unseen(&self) -> Vec<Range<u32>> {
        let start = self.offset.min(self.total);
        let cut = self.cut.iter().map(|&line| line..line + 1);
        let lines = once(0..start).chain(cut).chain(once(start + self.page.lines()..self.total));
        let index = |line| u32::try_from(line).unwrap_or(u32::MAX);
        lines.map(|lines| index(lines.start)..index(lines.end)).collect()
    }

    fn finish(self, path: &str) -> Result<String, String> {
        let Self { mut page, offset, limit, total, cut, is_lossy } = self;
        if total == 0 {
            page.note("The file is empty.");
        } else if offset >= total {
            let lines = counted(total, "line");
            return Err(format!("`{path}` has only {lines}. Use a smaller offset."));
        }
        if is_lossy {
            page.note("Bytes that are not UTF-8 are shown as \u{fffd}. Edit around them.");
        }
        match cut.first() {
            Some(_) if limit == 1 => {
                page.note("Line cut. grep shows the text around a match in it.");
            }
            Some(line) => page.note(&format!(
                "Long lines were cut. Read one alone for more, as with offset={line} and limit=1."
            )),
            None => {}
        }
        let end = offset.saturating_add(page.lines());
        if end < total {
            let first = offset + 1;
            page.note(&format!(
                "Output cut: lines {first}-{end} of {total} shown. Use offset={end} for more."
            ));
        }
        Ok(page.finish())
    }
}
