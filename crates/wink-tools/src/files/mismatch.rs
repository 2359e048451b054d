//! Saying why the text of an edit is not in a file, when a model cannot see the difference.

use std::fmt::Write;

const REMEDY: &str = "Copy it exactly, with its spaces and without line numbers.";
/// How alike two lines must be for one to be shown as the other's nearest match.
const MIN_LIKENESS: f64 = 0.6;
const MAX_COMPARED_LINES: usize = 100_000;
const MAX_SHOWN_LINES: usize = 20;
const MAX_LINE_BYTES: usize = 400;

/// What is left of a line once some difference is set aside.
type Fold = fn(&str) -> String;

/// The causes, each with what makes two texts equal that differ only by it.
const CAUSES: [(&str, Fold); 6] = [
    ("in spaces at the end of a line", |line| line.trim_end().to_owned()),
    ("in tabs and spaces, as in its indentation", |line| line.replace([' ', '\t'], "")),
    ("in its quotes or dashes, which are curly or long in one and plain in the other", |line| {
        line.replace(['\u{2018}', '\u{2019}'], "'")
            .replace(['\u{201c}', '\u{201d}'], "\"")
            .replace(['\u{2013}', '\u{2014}'], "-")
    }),
    ("in single and double quotes", |line| line.replace('"', "'")),
    ("in a character that cannot be seen, such as a no-break space", |line| {
        line.replace(
            |c: char| c.is_whitespace() || "\u{200b}\u{200c}\u{200d}\u{feff}\u{ad}".contains(c),
            "",
        )
    }),
    ("in upper and lower case", str::to_lowercase),
];

/// The cause and the nearest match, as far as they can be found, and the remedy.
pub(super) fn explain(file: &str, old: &str) -> String {
    let old = old.replace("\r\n", "\n");
    let folded = |text: &str, fold: Fold| text.split('\n').map(fold).collect::<Vec<_>>().join("\n");
    let caused = CAUSES.iter().find_map(|(cause, fold)| {
        let (file, old) = (folded(file, *fold), folded(&old, *fold));
        let at = file.find(&old).filter(|_| !old.trim().is_empty())?;
        Some((file[..at].matches('\n').count(), format!("The file differs from it only {cause}.")))
    });
    let similar = || Some((most_similar(file, &old)?, "This is the nearest match.".to_owned()));
    let Some((first, mut text)) = caused.or_else(similar) else { return REMEDY.to_owned() };
    let lines = (1..).zip(file.lines()).skip(first).take(old.lines().count().min(MAX_SHOWN_LINES));
    let lines: Vec<_> = lines.collect();
    if lines.iter().any(|(_, line)| line.contains('\t')) && !old.contains('\t') {
        text.push_str(" The file has tabs here.");
    }
    for (number, line) in lines {
        _ = write!(text, "\n{number:>4} | {}", &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    }
    format!("{text}\n{REMEDY}")
}

/// The index of the line at which `old` would begin, going by the likeness of its longest line.
fn most_similar(file: &str, old: &str) -> Option<usize> {
    let start = |line: &str| line.trim().chars().take(MAX_LINE_BYTES).collect::<String>();
    let (offset, longest) =
        old.lines().map(start).enumerate().max_by_key(|(_, line)| line.len())?;
    let is_comparable =
        |(_, line): &(usize, String)| line.len().abs_diff(longest.len()) <= longest.len();
    let lines = file.lines().map(start).enumerate().take(MAX_COMPARED_LINES).filter(is_comparable);
    let scored = lines.map(|(at, line)| (strsim::sorensen_dice(&line, &longest), at));
    let (likeness, at) = scored.min_by(|a, b| b.0.total_cmp(&a.0))?;
    (likeness >= MIN_LIKENESS).then_some(at.saturating_sub(offset))
}
