//! Which of a review's comments can be shown on their lines. Forges refuse, or hide, a comment on a
//! line that is not in the diff.

use std::collections::HashMap;
use std::fmt::Write;

use crate::{ForgeError, LineComment, NewReview, text};

/// The lines that a file's hunks show: each one's new number, with its old one if it is unchanged.
pub(crate) fn shown_lines(hunks: &str) -> HashMap<u64, Option<u64>> {
    let mut shown = HashMap::new();
    let mut next = None;
    for line in hunks.lines() {
        match (line.bytes().next(), next) {
            (Some(b'@'), _) => next = hunk_start(line),
            (Some(b'-'), Some((old, new))) => next = Some((old + 1, new)),
            (Some(b'+'), Some((old, new))) => {
                shown.insert(new, None);
                next = Some((old, new + 1));
            }
            (Some(b' '), Some((old, new))) => {
                shown.insert(new, Some(old));
                next = Some((old + 1, new + 1));
            }
            _ => {}
        }
    }
    shown
}

/// The old and the new line number in a header such as `@@ -3,2 +4,5 @@`.
fn hunk_start(header: &str) -> Option<(u64, u64)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse::<u32>().ok().map(u64::from);
    start(old).zip(start(new))
}

/// `review` with only those line comments that the diff shows. `diff` is awaited only if needed.
pub(crate) async fn fit_to_diff(
    review: &NewReview,
    diff: impl Future<Output = Result<String, ForgeError>>,
) -> Result<NewReview, ForgeError> {
    if review.comments.is_empty() {
        return Ok(review.clone());
    }
    let diff = match diff.await {
        Ok(diff) => diff,
        Err(error) if error.is_transient() => return Err(error),
        // A diff can be too large to be had, and the review is still worth having.
        Err(_) => String::new(),
    };
    let files: HashMap<&str, _> = diff
        .split("\ndiff --git ")
        .filter_map(|file| {
            let (path, hunks) = file.split_once("\n+++ b/")?.1.split_once('\n')?;
            Some((path.trim_end_matches('\t'), shown_lines(hunks)))
        })
        .collect();
    Ok(keep(review, |comment| {
        files.get(comment.path.as_str()).is_some_and(|lines| lines.contains_key(&comment.line))
    }))
}

/// `review` with the line comments that are not `is_placed` moved to the end of its body.
pub(crate) fn keep(review: &NewReview, is_placed: impl Fn(&LineComment) -> bool) -> NewReview {
    let (comments, others): (Vec<_>, _) = review.comments.iter().cloned().partition(is_placed);
    let mut body = review.body.clone();
    for other in &others {
        append(&mut body, other);
    }
    NewReview { commit: review.commit.clone(), body, comments }
}

pub(crate) fn append(review_body: &mut String, comment: &LineComment) {
    let place = text::code(&format!("{}:{}", comment.path, comment.line));
    _ = write!(review_body, "\n\n{place}\n\n{}", comment.body);
}
