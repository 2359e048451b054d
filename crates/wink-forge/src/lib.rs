//! Clients and webhooks of GitHub, GitLab, Gitea and Forgejo.
//!
//! A [`Forge`] is one repository and a token for it. It reads issues and pull requests, opens
//! drafts, comments and reviews, and checks and reads the repository's webhooks. GitLab's merge
//! requests are called pull requests here.
//!
//! ```no_run
//! use wink_forge::{Forge, ForgeKind, Subject, text};
//!
//! # async fn answer(token: String, from_the_model: &str) -> Result<(), wink_forge::ForgeError> {
//! let forge = Forge::new(ForgeKind::GitHub, "https://github.com/acme/shop", token)?;
//! let issue = forge.issue(12).await?;
//! if forge.can_write(&issue.author).await? {
//!     forge.comment(Subject::Issue(12), &text::inert(from_the_model)).await?;
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Text is sent as it is given. Pass whatever a model wrote through [`text::inert`] first.
//!
//! The Gitea client is tested against a real Gitea. The GitHub and GitLab clients have met no real
//! server: they are tested on mocks. GitHub's mocks are held against its published API descriptions,
//! and GitLab's only where a copy of its description has been installed by hand.

mod address;
mod api;
mod data;
mod error;
mod forge;
mod gitea;
mod github;
mod gitlab;
mod kind;
mod placement;
mod recent;
pub mod text;
mod webhook;

pub use data::{
    Comment, Issue, Labelling, LineComment, NewPullRequest, NewReview, PullRequest, Subject, User,
};
pub use error::ForgeError;
pub use forge::Forge;
pub use kind::ForgeKind;
pub use webhook::{Event, WebhookError};
