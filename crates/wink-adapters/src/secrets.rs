//! Makes text from a server safe to show: no secrets, no control characters, no great length.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use url::Url;

/// Anything shorter is a placeholder, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 4;
const MAX_QUOTED_CHARS: usize = 600;

/// Everything in a request that a server might echo and nobody may see.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// The credentials and query values of `url`, and the tokens in each of `headers`.
    pub(crate) fn new<'a>(url: &'a Url, headers: impl Iterator<Item = &'a str>) -> Self {
        let query = url.query().unwrap_or_default().split('&');
        let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let tokens = headers.flat_map(|header| {
            let credentials = ["Bearer ", "Basic "].iter().find_map(|it| header.strip_prefix(it));
            credentials.unwrap_or(header).split([' ', ';', ','])
        });
        let mut secrets: Vec<String> = (values.chain([url.username()]))
            .chain(url.password())
            .chain(tokens)
            .flat_map(|raw| [raw.to_owned(), percent_decode_str(raw).decode_utf8_lossy().into()])
            .chain(url.query_pairs().map(|(_, value)| value.into_owned()))
            .filter(|secret| secret.len() >= MIN_SECRET_BYTES)
            .collect();
        // One secret may contain another, and would be left half visible if that went first.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, it| text.replace(it, "[redacted]"))
    }

    /// `text` as one short line. Secrets go first, so that the cut cannot leave a part of one.
    pub(crate) fn quote(&self, text: &str) -> String {
        let text = self.redact(text);
        let words = text.split(|c: char| c.is_control() || c.is_whitespace());
        let spaced = words.filter(|word| !word.is_empty()).flat_map(|word| [" ", word]);
        let mut chars = spaced.skip(1).flat_map(str::chars);
        let mut line: String = chars.by_ref().take(MAX_QUOTED_CHARS).collect();
        line.extend(chars.next().map(|_| '…'));
        line
    }
}

/// `url` without its credentials, query, fragment or final slash.
pub(crate) fn public_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}
