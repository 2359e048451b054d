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
    body.lines().any(|line| line.contains(&wanted) && !line.trim_start().starts_with('>'))
}
