//! The parts of a request that a server might echo, and that nobody may see.

use url::Url;
use wink_internal::redact::Redactor;

/// Hides the credentials and query values of `url`, and the tokens in each of `headers`.
pub(crate) fn redactor<'a>(url: &'a Url, headers: impl Iterator<Item = &'a str>) -> Redactor {
    let query = url.query().unwrap_or_default().split('&');
    let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let tokens = headers.flat_map(|header| {
        let credentials = ["Bearer ", "Basic "].iter().find_map(|it| header.strip_prefix(it));
        credentials.unwrap_or(header).split([' ', ';', ','])
    });
    let mut redactor = Redactor::default();
    for secret in values.chain([url.username()]).chain(url.password()).chain(tokens) {
        redactor.add(secret);
    }
    url.query_pairs().for_each(|(_, value)| redactor.add(&value));
    redactor
}

/// `url` without its credentials, query, fragment or final slash.
pub(crate) fn public_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}
