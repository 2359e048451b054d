//! The diff of a merge request, and comments on its lines.

use std::fmt::Write;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Result, about, comment, review_comments, user, wire};
use crate::api::Api;
use crate::{LineComment, NewReview, Subject, placement};

#[derive(Deserialize)]
struct File {
    old_path: String,
    new_path: String,
    a_mode: Option<String>,
    b_mode: Option<String>,
    #[serde(rename = "new_file")]
    is_new: bool,
    #[serde(rename = "deleted_file")]
    is_deleted: bool,
    /// The hunks, without the headers of the file.
    diff: String,
    too_large: Option<bool>,
    collapsed: Option<bool>,
}

async fn files(api: &Api, number: u64) -> Result<Vec<File>> {
    about(api, Subject::PullRequest(number)).path("diffs").list().await
}

pub(crate) async fn diff(api: &Api, number: u64) -> Result<String> {
    let mut text = String::new();
    for file in files(api, number).await? {
        _ = file.write(&mut text);
    }
    Ok(text)
}

impl File {
    /// Writes it as git would.
    fn write(&self, text: &mut String) -> std::fmt::Result {
        let Self { old_path, new_path, diff, .. } = self;
        let old_mode = self.a_mode.as_deref().unwrap_or("100644");
        let new_mode = self.b_mode.as_deref().unwrap_or("100644");
        writeln!(text, "diff --git a/{old_path} b/{new_path}")?;
        if self.is_new {
            writeln!(text, "new file mode {new_mode}")?;
        } else if self.is_deleted {
            writeln!(text, "deleted file mode {old_mode}")?;
        } else if old_mode != new_mode {
            writeln!(text, "old mode {old_mode}\nnew mode {new_mode}")?;
        }
        if old_path != new_path {
            writeln!(text, "rename from {old_path}\nrename to {new_path}")?;
        }
        if diff.starts_with("@@") {
            let old = if self.is_new { "/dev/null".to_owned() } else { format!("a/{old_path}") };
            let new =
                if self.is_deleted { "/dev/null".to_owned() } else { format!("b/{new_path}") };
            writeln!(text, "--- {old}\n+++ {new}")?;
        }
        if !diff.is_empty() {
            writeln!(text, "{}", diff.strip_suffix('\n').unwrap_or(diff))?;
        } else if [self.too_large, self.collapsed].contains(&Some(true)) {
            writeln!(text, "GitLab left out the changes of this file, which are too large.")?;
        }
        Ok(())
    }
}

/// GitLab has no request for a whole review, so this starts a thread for each line and then comments.
pub(crate) async fn review(api: &Api, number: u64, review: &NewReview) -> Result<()> {
    let subject = Subject::PullRequest(number);
    let mut body = review.body.clone();
    if !review.comments.is_empty() {
        let merge: wire::MergeRequest = about(api, subject).get().await?;
        // After another push the lines have other numbers.
        let refs = merge.diff_refs.filter(|refs| refs.head.as_ref() == Some(&review.commit));
        let files = files(api, number).await?;
        let own = user(api).await?;
        let mut posted = review_comments(api, number).await?;
        posted.retain(|old| old.author.id == own.id);
        for line in &review.comments {
            if posted.iter().any(|old| line.is_posted_as(old)) {
                continue;
            }
            let is_placed = match refs.as_ref().and_then(|refs| position(refs, &files, line)) {
                Some(position) => start_thread(api, subject, &line.body, position).await?,
                None => false,
            };
            if !is_placed {
                placement::append(&mut body, line);
            }
        }
    }
    if !body.trim().is_empty() {
        comment(api, subject, &body).await?;
    }
    Ok(())
}

/// Whether GitLab took the position.
async fn start_thread(api: &Api, subject: Subject, body: &str, position: Value) -> Result<bool> {
    let thread = json!({ "body": body, "position": position });
    match about(api, subject).path("discussions").write::<IgnoredAny>(Method::POST, &thread).await {
        Err(error) if error.status() == Some(400) => Ok(false),
        other => other.map(|_| true),
    }
}

fn position(refs: &wire::DiffRefs, files: &[File], comment: &LineComment) -> Option<Value> {
    let file = files.iter().find(|file| file.new_path == comment.path)?;
    let old_line = placement::shown_lines(&file.diff).remove(&comment.line)?;
    let mut position = json!({
        "position_type": "text",
        "base_sha": refs.base.as_ref()?,
        "start_sha": refs.start.as_ref()?,
        "head_sha": refs.head.as_ref()?,
        "old_path": file.old_path,
        "new_path": file.new_path,
        "new_line": comment.line,
    });
    // An unchanged line needs both of its numbers.
    if let Some(old_line) = old_line {
        position["old_line"] = old_line.into();
    }
    Some(position)
}
