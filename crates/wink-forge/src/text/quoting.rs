//! Making untrusted text safe to post: as prose, as inline code, or as a block of code.

use super::breaks::{self, BREAK, in_command, in_command_or_markup};

/// Makes a model's prose safe to post in a description, a comment, a title or a commit message.
///
/// The result mentions nobody, runs no quick action or slash command, and neither closes nor refers
/// to an issue. It has no HTML, image, disguised link or [`marker`](super::marker), and leaves no
/// block of code open. It looks the same, since what is added is zero-width spaces. Lists, emphasis,
/// code and bare URLs still work. Control characters and invisible ones are removed.
///
/// If the text has to be shortened, do that first.
///
/// ```
/// let safe = wink_forge::text::inert("Fixes #1, @ada");
/// assert_eq!(safe, "Fixes #\u{200b}1, @\u{200b}ada");
/// ```
pub fn inert(text: &str) -> String {
    let text = breaks::visible(text);
    let mut lines: Vec<String> = Vec::new();
    // The length of the open block's fence, and its indentation.
    let mut open: Option<(usize, usize)> = None;
    for line in text.split('\n') {
        // Every block is written anew with a fence at the margin, which all parsers read alike. Its
        // language is dropped, since some are drawn as diagrams that can load images.
        match (open, fence(line)) {
            (None, Some((length, indent, _))) => {
                open = Some((length, indent));
                // The caller may have begun the line.
                lines.push(if lines.is_empty() { "\n```" } else { "```" }.to_owned());
            }
            (Some((opening, _)), Some((length, _, ""))) if length >= opening => {
                open = None;
                lines.push("```".to_owned());
            }
            (Some((_, indent)), _) => lines.push(inert_line(outdent(line, indent))),
            (None, None) => lines.push(inert_line(line)),
        }
    }
    if open.is_some() {
        lines.push("```".to_owned());
    }
    if lines.last().is_some_and(|line| line == "```") {
        lines.push(String::new());
    }
    let mut safe = lines.join("\n");
    // These would begin front matter.
    let start = safe.len() - safe.trim_start().len();
    if ["---", "+++", ";;;"].iter().any(|mark| safe[start..].starts_with(mark)) {
        safe.insert(start, BREAK);
    }
    safe
}

/// The length, the indentation and the language of the fence of backticks that `line` is.
fn fence(line: &str) -> Option<(usize, usize, &str)> {
    let marks = line.trim_start_matches(' ');
    let language = marks.trim_start_matches('`');
    let length = marks.len() - language.len();
    let is_language = language.trim().chars().all(|c| c.is_alphanumeric() || "+#-_,.".contains(c));
    (length >= 3 && is_language).then(|| (length, line.len() - marks.len(), language.trim()))
}

fn outdent(line: &str, indent: usize) -> &str {
    &line[indent.min(line.len() - line.trim_start_matches(' ').len())..]
}

fn inert_line(line: &str) -> String {
    breaks::insert(line, |before, after| {
        let in_fence = |mark, rest| before.ends_with(mark) && after.starts_with(rest);
        in_fence('`', "``") || in_fence('~', "~~") || in_command_or_markup(before, after)
    })
}

/// `text` as inline code, on one line. It is as safe as [`inert`] text, so a stray backtick before
/// it does no harm.
///
/// ```
/// assert_eq!(wink_forge::text::code("src/lib.rs"), "`src/lib.rs`");
/// assert_eq!(wink_forge::text::code("a `b`"), "`` a `b` ``");
/// ```
pub fn code(text: &str) -> String {
    let text = inert_line(&breaks::visible(text).replace('\n', " "));
    if text.trim().is_empty() {
        return "` `".to_owned();
    }
    let marks = "`".repeat(longest_run(&text) + 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{marks}{padding}{text}{padding}{marks}")
}

/// `text` as a block of code that it cannot end. Put it after a blank line, and end its last line.
///
/// Mentions, slash commands, references to issues and markers get a zero-width space, since GitLab
/// and many bots act on them even in code.
///
/// ```
/// assert_eq!(wink_forge::text::code_block("sh", "make\n"), "```sh\nmake\n```");
/// ```
pub fn code_block(language: &str, text: &str) -> String {
    let text = breaks::visible(text);
    let lines = text.strip_suffix('\n').unwrap_or(&text).split('\n');
    let text = lines.map(|line| breaks::insert(line, in_command)).collect::<Vec<_>>().join("\n");
    let marks = "`".repeat((longest_run(&text) + 1).max(3));
    let language: String =
        language.chars().take_while(|c| c.is_ascii_alphanumeric() || "+-_".contains(*c)).collect();
    let language = breaks::insert(&language, in_command);
    format!("{marks}{language}\n{text}\n{marks}")
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
