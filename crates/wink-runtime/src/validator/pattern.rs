//! The regular expressions of `pattern` and `patternProperties`.

#[cfg(feature = "lookaround")]
use fancy_regex::Regex;
#[cfg(not(feature = "lookaround"))]
use regex::Regex;

const REMEDY: &str = if cfg!(feature = "lookaround") {
    ""
} else {
    "\n(look-around and backreferences need the feature `lookaround`)"
};

#[derive(Debug)]
pub(super) struct Pattern(Regex);

impl Pattern {
    /// Compiles a pattern of ECMAScript, where `\d` and `\w` are ASCII and classes do not nest.
    pub(super) fn new(source: &str) -> Result<Self, String> {
        let (mut ours, mut chars, mut in_class) = (String::new(), source.chars(), false);
        while let Some(next) = chars.next() {
            match next {
                '\\' => match chars.next() {
                    Some('d') => ours.push_str("[0-9]"),
                    Some('D') => ours.push_str("[^0-9]"),
                    Some('w') => ours.push_str("[0-9A-Za-z_]"),
                    Some('W') => ours.push_str("[^0-9A-Za-z_]"),
                    Some(plain @ ('<' | '>')) => ours.push(plain),
                    Some('0') => ours.push('\0'),
                    Some('c') => {
                        ours.extend(chars.next().map(|letter| char::from(letter as u8 % 32)));
                    }
                    escaped => ours.extend(['\\'].into_iter().chain(escaped)),
                },
                '-' if in_class && !is_range(&ours, chars.as_str()) => ours.push_str(r"\-"),
                '[' | '&' | '~' if in_class => ours.extend(['\\', next]),
                _ => {
                    in_class = next == '[' || (in_class && next != ']');
                    ours.push(next);
                }
            }
        }
        Regex::new(&ours).map(Self).map_err(|error| format!("not a pattern: {error}{REMEDY}"))
    }

    /// A search that backtracks too long finds nothing.
    pub(super) fn is_in(&self, text: &str) -> bool {
        #[cfg(feature = "lookaround")]
        return self.0.is_match(text).unwrap_or(false);
        #[cfg(not(feature = "lookaround"))]
        self.0.is_match(text)
    }
}

/// Whether a hyphen in a class, between `before` as translated and `after`, joins two characters.
fn is_range(before: &str, after: &str) -> bool {
    let follows = |end: &str| before.strip_suffix(end).is_some_and(|rest| !rest.ends_with('\\'));
    !follows("]")
        && !follows("-")
        && ![r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", "]"].iter().any(|it| after.starts_with(it))
}
