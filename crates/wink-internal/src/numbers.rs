//! The numbers in JSON text, as they were written.
//!
//! A parsed number is a 64-bit integer or float, so parsing drops the zero of `3.10` and rounds a
//! long id. `serde_json` can keep all digits, but only by a feature that changes how every crate in
//! a build reads numbers. So text from outside is checked here instead.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Number;

/// The significant digits that a float always keeps.
const FLOAT_DIGITS: usize = 15;
/// From here on, a float cannot tell neighbouring integers apart.
const WHOLE_FLOATS_END: f64 = 9_007_199_254_740_992.0;
const MAX_SHOWN_BYTES: usize = 60;

/// A number that parsing would round.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the number {0} has more digits than can be kept: write it as a string, or round it to \
     {FLOAT_DIGITS} digits"
)]
pub struct InexactNumber(String);

/// Checks that every number in `json` has the same value once it is parsed.
///
/// ```
/// assert!(wink_internal::numbers::check_numbers(r#"{"price": 19.90, "id": 18446744073709551615}"#).is_ok());
/// assert!(wink_internal::numbers::check_numbers(r#"{"id": 123456789012345678901234567890}"#).is_err());
/// ```
///
/// # Errors
///
/// Names the first number that would be rounded.
pub fn check_numbers(json: &str) -> Result<(), InexactNumber> {
    match numbers(json).map(|at| &json[at]).find(|written| !is_exact(written)) {
        Some(long) if long.len() > MAX_SHOWN_BYTES => {
            Err(InexactNumber(format!("{}…", &long[..MAX_SHOWN_BYTES])))
        }
        Some(written) => Err(InexactNumber(written.to_owned())),
        None => Ok(()),
    }
}

/// Puts quotes around each number in `json` that would be written differently once it is parsed.
///
/// ```
/// assert_eq!(wink_internal::numbers::quote_altered_numbers("[3.9, 3.10]"), r#"[3.9, "3.10"]"#);
/// ```
pub fn quote_altered_numbers(json: &str) -> Cow<'_, str> {
    let is_altered =
        |written: &str| written.parse().is_ok_and(|n: Number| n.to_string() != written);
    quote_numbers(json, is_altered)
}

/// `json` with quotes around each number that parsing would round.
pub fn quote_inexact_numbers(json: &str) -> Cow<'_, str> {
    quote_numbers(json, |written| !is_exact(written))
}

/// Whether two numbers, as they are written in JSON, have exactly the same value.
///
/// ```
/// use wink_internal::numbers::is_same_number;
///
/// assert!(is_same_number("602200000000000000000000.0", "6.022e23"));
/// assert!(!is_same_number("602200000000000000000001", "6.022e23"));
/// ```
pub fn is_same_number(one: &str, other: &str) -> bool {
    // Equal digits and equal floats leave no room for another sign or power of ten.
    let float = |written: &str| written.parse::<Number>().ok()?.as_f64();
    float(one).is_some()
        && float(one) == float(other)
        && significant_digits(one) == significant_digits(other)
}

fn quote_numbers(json: &str, is_quoted: impl Fn(&str) -> bool) -> Cow<'_, str> {
    let mut quoted = String::new();
    let mut copied = 0;
    for at in numbers(json).filter(|at| is_quoted(&json[at.clone()])) {
        quoted.extend([&json[copied..at.start], "\"", &json[at.clone()], "\""]);
        copied = at.end;
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

/// Where the numbers are, outside strings.
fn numbers(json: &str) -> impl Iterator<Item = Range<usize>> {
    let mut bytes = json.bytes().enumerate().peekable();
    std::iter::from_fn(move || {
        let mut is_in_string = false;
        loop {
            match bytes.next()? {
                (_, b'"') => is_in_string = !is_in_string,
                (_, b'\\') => _ = bytes.next(),
                (start, b'-' | b'0'..=b'9') if !is_in_string => {
                    let mut end = start + 1;
                    while bytes.next_if(|(_, byte)| b"0123456789+-.eE".contains(byte)).is_some() {
                        end += 1;
                    }
                    return Some(start..end);
                }
                _ => {}
            }
        }
    })
}

/// What is no number at all is left for the parser to refuse.
fn is_exact(written: &str) -> bool {
    let float = written.parse::<Number>().ok().filter(Number::is_f64).and_then(|n| n.as_f64());
    let Some(float) = float else { return true };
    let digits = significant_digits(written);
    // An integer this large would be passed on with an exponent. A long float this large is what
    // another parser has made of such an integer.
    let is_long_integer = float.abs() >= WHOLE_FLOATS_END
        && (digits.len() > FLOAT_DIGITS || !written.contains(['.', 'e', 'E']));
    !is_long_integer && digits == significant_digits(&format!("{float:e}"))
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_refused_only_if_parsing_would_round_it() {
        let kept = "0 -0 -0.0 3.10 1e3 6.022e23 0.30000000000000004 9007199254740993 \
                    -9223372036854775808 18446744073709551615";
        for number in kept.split(' ') {
            assert_eq!(check_numbers(&format!("[{number}]")), Ok(()));
        }
        let rounded = "18446744073709551616 -9223372036854775809 100000000000000000000 1e-400 \
                       9007199254740993.0 0.12345678901234567890 1.2345678901234568e29";
        for number in rounded.split(' ') {
            assert_eq!(check_numbers(&format!("[{number}]")), Err(InexactNumber(number.into())));
        }
    }

    #[test]
    fn digits_within_strings_are_no_numbers() {
        let json = r#"{"1.50": "a \" 18446744073709551616 \\", "b": [1.50, true, -1E3]}"#;
        assert_eq!(check_numbers(json), Ok(()));
        let quoted = json.replace("[1.50, true, -1E3]", r#"["1.50", true, "-1E3"]"#);
        assert_eq!(quote_altered_numbers(json), quoted);
    }
}
