//! What is derived from a repository's URL. No request is made.

use wink_forge::ForgeKind::{GitHub, GitLab, Gitea};
use wink_forge::{Forge, ForgeKind, Subject};

use crate::support::{TOKEN, offline};

#[test]
fn the_api_and_the_name_follow_from_the_url() {
    for (kind, url, api, name) in [
        (GitHub, "https://github.com/acme/shop.git", "https://api.github.com", "acme/shop"),
        (GitHub, "https://acme.ghe.com/acme/shop", "https://api.acme.ghe.com", "acme/shop"),
        (GitHub, "http://git.test:8/acme/shop/", "http://git.test:8/api/v3", "acme/shop"),
        (GitLab, "http://git.test/acme/web/shop", "http://git.test/api/v4", "acme/web/shop"),
        (Gitea, "http://git.test/acme/shop", "http://git.test/api/v1", "acme/shop"),
        (Gitea, "http://git.test/a/b/acme/shop", "http://git.test/a/b/api/v1", "acme/shop"),
    ] {
        let forge = Forge::new(kind, url, TOKEN).unwrap();
        assert_eq!((forge.api_url(), forge.name()), (api, name));
        assert!(forge.git_url().ends_with("/shop.git"), "{}", forge.git_url());
    }
    let under_a_path = Forge::new(GitLab, "http://git.test/lab/acme/shop", TOKEN).unwrap();
    assert_eq!(
        under_a_path.with_api_url("http://git.test/lab/api/v4/").unwrap().name(),
        "acme/shop"
    );
}

#[test]
fn a_bad_url_or_token_is_refused_without_being_quoted() {
    for (kind, url, token, remedy) in [
        (GitHub, "git@git.test:acme/hunter2.git", TOKEN, "begin it with https://"),
        (GitHub, "http://me:hunter2@git.test/acme/shop", TOKEN, "give the token separately"),
        (GitHub, "http://git.test/acme/shop?token=hunter2", TOKEN, "remove it"),
        (GitHub, "http://git.test/acme/shop/pull/1", TOKEN, "https://host/owner/name"),
        (GitLab, "http://git.test/acme/shop/-/issues", TOKEN, "https://host/owner/name"),
        (Gitea, "http://git.test/acme", TOKEN, "https://host/owner/name"),
        (Gitea, "http://git.test/acme/shop", " ", "copy it again"),
        (Gitea, "http://git.test/acme/shop", "hunter2\nX: y", "copy it again"),
    ] {
        let error = Forge::new(kind, url, token).unwrap_err();
        assert!(error.to_string().contains(remedy), "{url}: {error}");
        assert!(!format!("{error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn kinds_and_references_are_written_as_each_forge_does() {
    for (name, kind) in [("github", GitHub), ("gitlab", GitLab), ("forgejo", Gitea)] {
        assert_eq!(name.parse::<ForgeKind>().unwrap(), kind);
        assert_eq!(serde_json::from_value::<ForgeKind>(name.into()).unwrap(), kind);
        assert_eq!(serde_json::to_value(kind).unwrap(), kind.to_string());
        assert_eq!(offline(kind).reference(Subject::Issue(3)), "#3");
    }
    assert_eq!(offline(GitLab).reference(Subject::PullRequest(3)), "!3");
    assert_eq!(offline(Gitea).reference(Subject::PullRequest(3)), "#3");
    assert!("svn".parse::<ForgeKind>().unwrap_err().to_string().contains("write github"));
}
