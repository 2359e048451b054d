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
    Text(Vec<Edit>),
    Mode,
    File,
}

/// The bytes that are replaced, and those that take their place.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Edit {
    before: Range<usize>,
    after: Range<usize>,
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
        let Part::Text(edits) = &self.part else { return None };
        Some(edits.first()?.after.start..edits.last()?.after.end)
    }

    /// Its edits one by one, for [`FileChange::with_only`], each cut again at those `offsets` of the new
    /// file that lie within it. The offsets must be in order. The pieces have no lines to show.
    pub fn split(&self, offsets: &[usize]) -> Vec<Self> {
        let Part::Text(edits) = &self.part else { return vec![self.clone()] };
        let mut pieces = Vec::new();
        for Edit { before, after } in edits {
            let later = &offsets[offsets.partition_point(|at| *at <= after.start)..];
            let ends = later.iter().copied().take_while(|at| *at < after.end).chain([after.end]);
            let (mut replaced, mut start) = (before.clone(), after.start);
            for end in ends {
                let edit = Edit { before: replaced, after: start..end };
                pieces.push(Self::wordless(&self.header, Part::Text(vec![edit])));
                (replaced, start) = (before.end..before.end, end);
            }
        }
        pieces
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
                let whole = text_hunks(old, new).pop();
                vec![whole.unwrap_or_else(|| Hunk::wordless("empty file", Part::File))]
            }
        }
    }

    /// The file with only `kept` of its own [hunks](Self::hunks), which must be in order. `None` is a
    /// file that does not exist.
    pub fn with_only<'a>(&self, kept: impl IntoIterator<Item = &'a Hunk>) -> Option<Version> {
        let mut kept = kept.into_iter().peekable();
        if kept.peek().is_none() {
            return self.before().cloned();
        }
        let after = self.after()?;
        let old = self.before().map(Version::bytes).unwrap_or_default();
        let mut bytes = Vec::new();
        let mut copied = 0;
        let mut mode = self.before().unwrap_or(after).mode;
        for hunk in kept {
            match &hunk.part {
                Part::File => return Some(after.clone()),
                Part::Mode => mode = after.mode,
                Part::Text(edits) => {
                    for edit in edits {
                        bytes.extend(old.get(copied..edit.before.start).unwrap_or_default());
                        bytes.extend(after.bytes.get(edit.after.clone()).unwrap_or_default());
                        copied = edit.before.end;
                    }
                }
            }
        }
        bytes.extend(old.get(copied..).unwrap_or_default());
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
        let bytes = |starts: &[usize], lines: &Range<u32>| {
            starts[lines.start as usize]..starts[lines.end as usize]
        };
        let edits = edits.iter().map(|edit| Edit {
            before: bytes(&old_starts, &edit.before),
            after: bytes(&new_starts, &edit.after),
        });
        let part = Part::Text(edits.collect());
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
