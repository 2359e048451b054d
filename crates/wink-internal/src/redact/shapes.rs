//! Finding secrets in text: those of this process's environment, and those of well-known shapes.

use std::env;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{MASK, Redactor};
use std::ffi::OsString;

/// The words that mark a variable as holding one.
const VARIABLES: [&str; 9] = [
    "KEY",
    "APIKEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PGPASSWORD",
    "PASSWD",
    "CREDENTIALS",
    "HEADERS",
];

/// A match is secret as a whole, or else after its `lead`. One with a `guess` may be plain code.
const SHAPES: [&str; 7] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"(?-u:\b)(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|npm_)(?<guess>[0-9A-Za-z_-]{16,})",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}|eyJ[0-9A-Za-z_-]{8,}\.eyJ[0-9A-Za-z_-]{8,}\.[0-9A-Za-z_-]*",
    r"(?<lead>://[^\s/:@]*:)[^\s/@$]+(?<tail>@)",
    r#"(?<lead>(?i-u:passw(?:or)?d)(?:=["']?|\\?["']: ?\\?["']))[^\s"'\\,;$=(){}<>\[\]]+"#,
    r"(?i-u)(?<lead>\b(?:bearer|basic) +)(?<guess>[0-9a-z._~+/=-]{16,})",
    r#"(?<lead>(?i-u:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)\\?["']?(?: *[=:] *| is )\\?["']?)(?<guess>[^\s"'\\,;$(){}<>\[\]]{6,})"#,
];

/// So many of the first [`SHAPES`] are those of keys themselves.
const KEY_SHAPES: usize = 4;

/// A value that is written out, as against one that code works out.
const LITERALS: [&str; 3] = [
    r"://[^\s/:@]*:(?<guess>[^\s/@$]+)@",
    r#"(?i-u:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)["']? *[=:] *["'](?<guess>[^\s"'\\,;$(){}<>\[\]]{6,})["']"#,
    r"(?imR-u)^[\w -]*(?:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)(?:=|: )(?<guess>[0-9a-z+/=-]{6,})$",
];

/// `text` with [`MASK`] in place of each secret.
pub fn redact(text: &str) -> String {
    redact_shapes(text, SHAPES.len())
}

/// Whether `text` holds a key, a token or a login of a known form. Unlike [`has_secret`], it does not
/// go by the name that a value is assigned to, so it suits program code.
pub fn has_key(text: &str) -> bool {
    redact_shapes(text, KEY_SHAPES) != text
}

/// Whether `text` holds a key of a known form, or a password or token that is written out and looks
/// random. Code that only handles secrets does not, and nor does `postgres://user:pass@localhost`.
pub fn has_literal_secret(text: &str) -> bool {
    static COMPILED: LazyLock<Vec<Regex>> =
        LazyLock::new(|| LITERALS.iter().flat_map(|it| Regex::new(it)).collect());
    let mut literals = COMPILED.iter().flat_map(|shape| shape.captures_iter(text));
    // All but the last, which is any login in a URL.
    redact_shapes(text, KEY_SHAPES - 1) != text || literals.any(|found| cover(&found) != found[0])
}

fn redact_shapes(text: &str, count: usize) -> String {
    static COMPILED: LazyLock<Vec<Regex>> =
        LazyLock::new(|| SHAPES.iter().flat_map(|shape| Regex::new(shape)).collect());
    COMPILED.iter().take(count).fold(of_environment().redact(text.to_owned()), |text, shape| {
        shape.replace_all(&text, cover).into_owned()
    })
}

/// `value` without the secrets in its strings.
pub fn redact_json(value: Value) -> Value {
    match value {
        Value::String(text) => redact(&text).into(),
        Value::Array(items) => items.into_iter().map(redact_json).collect(),
        Value::Object(fields) => {
            let hidden = fields.into_iter().map(|(key, it)| match redact_json(it) {
                Value::String(text)
                    if has_secret(&format!("{key:?}: {text:?}"))
                        && !has_secret(&format!("{text:?}")) =>
                {
                    (key, MASK.into())
                }
                other => (key, other),
            });
            hidden.collect()
        }
        other => other,
    }
}

/// Whether [`redact`] would change `text`.
pub fn has_secret(text: &str) -> bool {
    redact(text) != text
}

fn cover(found: &Captures<'_>) -> String {
    let part = |name| found.name(name).map(|part| part.as_str());
    // Names and numbers in code seldom mix letters with digits, or cases, as keys do.
    let is_random = |guess: &str| {
        let has = |class: fn(&u8) -> bool| guess.as_bytes().iter().any(class);
        let pairs = guess.as_bytes().windows(2);
        let changes =
            pairs.filter(|pair| pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase());
        has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
            || guess.len() >= 16 && changes.count() > 2
    };
    match part("guess") {
        Some(guess) if !is_random(guess) => found[0].to_owned(),
        _ => [part("lead"), Some(MASK), part("tail")].into_iter().flatten().collect(),
    }
}

fn of_environment() -> Redactor {
    of_variables(env::vars_os())
}

/// The values of those `variables` whose names mark them as secret.
pub fn of_variables(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Redactor {
    let mut secrets = Redactor::default();
    for (name, value) in variables {
        let name = name.to_string_lossy().to_uppercase();
        let value = value.to_string_lossy();
        if name.split('_').any(|word| VARIABLES.contains(&word)) && !value.starts_with('/') {
            secrets.add(&value);
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_is_hidden() {
        let key = "a1B2c3D4e5F6g7H8i9";
        for (text, hidden) in [
            ("a\n-----BEGIN RSA PRIVATE KEY-----\nMII".to_owned(), "a\n[secret]"),
            (format!("use sk-{key}."), "use [secret]."),
            (format!("id AKIA{}", "ABCD1234".repeat(2)), "id [secret]"),
            ("redis://me:pw@host/0".to_owned(), "redis://me:[secret]@host/0"),
            (format!("Authorization: Bearer {key}"), "Authorization: Bearer [secret]"),
            ("DB_PASSWORD=horse make".to_owned(), "DB_PASSWORD=[secret] make"),
            (format!(r#"{{"api_key": "{key}"}}"#), r#"{"api_key": "[secret]"}"#),
        ] {
            assert_eq!(redact(&text), hidden);
        }
    }

    #[test]
    fn a_value_is_hidden_for_its_key() {
        let hidden = redact_json(serde_json::json!({"password": "horse", "name": "horse"}));
        assert_eq!([&hidden["password"], &hidden["name"]], [MASK, "horse"]);
    }

    #[test]
    fn code_and_prose_are_left_alone() {
        for text in [
            "expected token: Token::Identifier",
            "TOKEN=$GITHUB_TOKEN make; max_token = 100000000",
            "a task-runner-configuration with basic authentication",
            "http://localhost:8080/a@b",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
