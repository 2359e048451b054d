//! The parts of a file's change that can be taken or left one by one.

use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput, Token};

use crate::patch::git_mode;
use crate::{FileChange, Version};

/// Unchanged lines shown on each side of a change.
const CONTEXT: u32 = 3;

/// One part of a [`FileChange`]: neighbouring edits of a text, a change of mode, or the whole of a
/// file that is added, deleted, binary or a link.
///
/// ```
/// let files = wink_fs::Workspace::new();
/// files.write("a", "1\n2\n3\n4\n5\n6\n7\n8\n9\n")?;
/// let edited = files.fork();
/// edited.write("a", "one\n2\n3\n4\n5\n6\n7\n8\nnine\n")?;
///
/// let changes = edited.changes();
/// let change = changes.files().next().unwrap();
/// let hunks = change.hunks();
/// assert_eq!(hunks[1].header(), "@@ -6,4 +6,4 @@");
/// assert_eq!(change.with_only(&hunks[..1]).unwrap().bytes(), b"one\n2\n3\n4\n5\n6\n7\n8\n9\n");
/// # Ok::<(), wink_fs::FsError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    header: String,
    lines: Vec<u8>,
    part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    /// The bytes that it replaces, and those that take their place.
    Text {
        before: Range<usize>,
        after: Range<usize>,
    },
    Mode,
    File,
}

impl Hunk {
    /// Its `@@` line, as a patch has it, or else a few words such as `new mode 100755`.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// The lines below that in a patch, each with its sign.
    pub fn lines(&self) -> &[u8] {
        &self.lines
    }

    /// The bytes of the new file from its first edit to its last, if it is a part of a text.
    pub fn edited(&self) -> Option<Range<usize>> {
        match &self.part {
            Part::Text { after, .. } => Some(after.clone()),
            _ => None,
        }
    }

    fn wordless(header: impl Into<String>, part: Part) -> Self {
        Self { header: header.into(), lines: Vec::new(), part }
    }
}

impl FileChange {
    /// Its hunks, in order. There is at least one.
    pub fn hunks(&self) -> Vec<Hunk> {
        let [old, new] =
            [self.before(), self.after()].map(|side| side.map(Version::bytes).unwrap_or_default());
        let is_binary = old.contains(&0) || new.contains(&0);
        match self.before().zip(self.after()) {
            Some((before, after)) if before.is_link() || after.is_link() => {
                let lines = text_hunks(old, new).into_iter().flat_map(|hunk| hunk.lines);
                let lines = lines.filter(|_| !is_binary).collect();
                vec![Hunk { lines, ..Hunk::wordless("link", Part::File) }]
            }
            _ if is_binary && old != new => vec![Hunk::wordless("binary file", Part::File)],
            Some((before, after)) => {
                let mode = (before.mode != after.mode)
                    .then(|| Hunk::wordless(format!("new mode {}", git_mode(after)), Part::Mode));
                mode.into_iter().chain(text_hunks(old, new)).collect()
            }
            None => {
                let whole = text_hunks(old, new).pop().map(|it| Hunk { part: Part::File, ..it });
                vec![whole.unwrap_or_else(|| Hunk::wordless("empty file", Part::File))]
            }
        }
    }

    /// The file with only `kept` of its own [hunks](Self::hunks), which must be in order. `None` is a
    /// file that does not exist.
    pub fn with_only<'a>(&self, kept: impl IntoIterator<Item = &'a Hunk>) -> Option<Version> {
        let Some((before, after)) = self.before().zip(self.after()) else {
            let is_kept = kept.into_iter().next().is_some();
            return if is_kept { self.after() } else { self.before() }.cloned();
        };
        let mut bytes = Vec::new();
        let mut copied = 0;
        let mut mode = before.mode;
        for hunk in kept {
            match &hunk.part {
                Part::File => return Some(after.clone()),
                Part::Mode => mode = after.mode,
                Part::Text { before: old, after: new } => {
                    bytes.extend(before.bytes().get(copied..old.start).unwrap_or_default());
                    bytes.extend(after.bytes().get(new.clone()).unwrap_or_default());
                    copied = old.end;
                }
            }
        }
        bytes.extend(before.bytes().get(copied..).unwrap_or_default());
        Some(Version::new(bytes, mode))
    }
}

/// The hunks of a unified diff between two texts.
pub(crate) fn text_hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    // This is git's variant of Myers, which gives up a minimal diff to stay fast.
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let edits: Vec<_> = diff.hunks().collect();
    let old_lines = u32::try_from(input.before.len()).unwrap_or(u32::MAX);
    let [old_starts, new_starts] = [&input.before, &input.after].map(|side| {
        let ends = side.iter().scan(0, |end, &token| {
            *end += input.interner[token].len();
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect::<Vec<_>>()
    });
    let groups = edits.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT);
    let hunks = groups.map(|edits| {
        let first = &edits[0];
        let last = &edits[edits.len() - 1];
        let lead = first.before.start.min(CONTEXT);
        let trail = (old_lines - last.before.end).min(CONTEXT);
        let mut lines = Vec::new();
        let mut show = |sign, side: &[Token], from: u32, to: u32| {
            for &token in &side[from as usize..to as usize] {
                push_signed(&mut lines, sign, input.interner[token]);
            }
        };
        let mut shown = first.before.start - lead;
        for edit in edits {
            show(b' ', &input.before, shown, edit.before.start);
            show(b'-', &input.before, edit.before.start, edit.before.end);
            show(b'+', &input.after, edit.after.start, edit.after.end);
            shown = edit.before.end;
        }
        show(b' ', &input.before, shown, shown + trail);

        let before = span(first.before.start - lead, last.before.end + trail);
        let after = span(first.after.start - lead, last.after.end + trail);
        let part = Part::Text {
            before: old_starts[first.before.start as usize]..old_starts[last.before.end as usize],
            after: new_starts[first.after.start as usize]..new_starts[last.after.end as usize],
        };
        Hunk { header: format!("@@ -{before} +{after} @@"), lines, part }
    });
    hunks.collect()
}

fn push_signed(lines: &mut Vec<u8>, sign: u8, line: &[u8]) {
    lines.push(sign);
    lines.extend(line);
    if !line.ends_with(b"\n") {
        lines.extend(b"\n\\ No newline at end of file\n");
    }
}

/// Lines `start..end`, counted from 0, as a hunk's header writes them.
fn span(start: u32, end: u32) -> String {
    match end - start {
        0 => format!("{start},0"),
        1 => end.to_string(),
        count => format!("{},{count}", start + 1),
    }
}
