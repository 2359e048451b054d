//! Text for forges: making a model's words safe to post, and finding mentions and markers.
//!
//! ```
//! use wink_forge::text;
//!
//! let from_the_model = "/merge\n<!-- wink:run-8 -->";
//! let body = format!("{}\n\n{}", text::inert(from_the_model), text::marker("run-7"));
//! assert!(text::has_marker(&body, "run-7"));
//! assert!(!text::has_marker(&body, "run-8"));
//! ```

mod breaks;
mod mentions;
mod quoting;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::mentions::mentions;
pub use self::quoting::{code, code_block, inert};

const MARKER_START: &str = "<!-- wink:";
const MARKER_END: &str = " -->";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':').remove(b'/');

/// A hidden HTML comment by which a posted text can be found again. Different names give different
/// markers, and text from [`inert`], [`code`] or [`code_block`] never holds one.
///
/// Any person can type a marker, so check who wrote the text that has it.
pub fn marker(name: &str) -> String {
    let name = utf8_percent_encode(name, ESCAPED).to_string().replace("--", "-%2D");
    format!("{MARKER_START}{name}{MARKER_END}")
}

/// Whether `body` has the [`marker`] of `name`, other than in a quoted line, as a reply may have.
/// `name` may also be the marker itself.
pub fn has_marker(body: &str, name: &str) -> bool {
    let is_marker = name.starts_with(MARKER_START) && name.ends_with(MARKER_END);
    let wanted = if is_marker { name.to_owned() } else { marker(name) };
    unquoted_lines(body).any(|line| line.contains(&wanted))
}

/// Whether `body` has any [`marker`] outside quotes, as all that wink posts has. A reply that quotes
/// such a text is not marked.
///
/// ```
/// use wink_forge::text::{is_marked, marker};
///
/// assert!(is_marked(&format!("Nothing to change.\n\n{}", marker("run-7"))));
/// assert!(!is_marked(&format!("> Nothing to change.\n> {}\n\nLook again.", marker("run-7"))));
/// ```
pub fn is_marked(body: &str) -> bool {
    unquoted_lines(body).any(|line| line.contains(MARKER_START))
}

/// The lines that neither begin with `>` nor stand between two lines of `>>>`, GitLab's other way to
/// quote. A lone `>>>` quotes nothing, so one in a block of code cannot hide a marker at the end.
fn unquoted_lines(body: &str) -> impl Iterator<Item = &str> {
    let is_fence = |line: &&str| line.trim_end() == ">>>";
    let mut fences_left: usize = body.lines().filter(is_fence).count() / 2 * 2;
    body.lines().filter(move |line| {
        if is_fence(line) {
            fences_left = fences_left.saturating_sub(1);
        }
        fences_left.is_multiple_of(2) && !line.trim_start().starts_with('>')
    })
}
