//! Gitea is tested for real. GitHub and GitLab are mocks, held against their API descriptions
//! where those are installed.
#![cfg(test)]

mod addresses;
#[cfg(unix)]
mod gitea;
mod github;
mod github_described;
mod gitlab;
mod gitlab_described;
mod recent;
mod support;
mod text;
mod transport;
mod webhooks;
