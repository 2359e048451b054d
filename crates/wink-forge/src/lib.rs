//! Clients and webhooks of GitHub, GitLab, Gitea and Forgejo.
