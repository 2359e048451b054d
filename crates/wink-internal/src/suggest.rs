//! "Did you mean", for every message that rejects a name.

/// The candidate that `given` most likely meant, if any is near enough to be worth naming.
///
/// ```
/// assert_eq!(wink_internal::suggest::closest("tempalte", ["title", "template"]), Some("template"));
/// assert_eq!(wink_internal::suggest::closest("colour", ["title", "template"]), None);
/// ```
pub fn closest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_SIMILARITY: f64 = 0.6;
    let given = given.to_lowercase();
    candidates
        .into_iter()
        // Comparing is quadratic, and lengths this far apart can never be similar enough.
        .filter(|candidate| given.len() <= 2 * candidate.len())
        .map(|name| (strsim::normalized_damerau_levenshtein(&given, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, name)| name)
}
