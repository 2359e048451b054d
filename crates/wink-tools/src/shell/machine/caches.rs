//! The folders in which package managers keep what all of a user's projects depend on.

use std::path::PathBuf;

use super::{folder, home};

/// One package manager's downloads. Its logins are kept beside these, and never among them.
#[derive(Debug)]
pub(in crate::shell) struct PackageCache {
    /// The variable that points its programs there, and the value.
    pub(in crate::shell) variable: Option<(&'static str, PathBuf)>,
    pub(in crate::shell) folders: Vec<PathBuf>,
    /// Where it would be in a new home folder.
    pub(in crate::shell) in_home: &'static str,
}

impl PackageCache {
    /// Those that this user has.
    pub(in crate::shell) fn find() -> Vec<Self> {
        let whole = |variable, path: PathBuf, in_home| Self {
            variable: Some((variable, path.clone())),
            folders: vec![path],
            in_home,
        };
        let or = |variable, usual: PathBuf| folder(variable, &usual.to_string_lossy());
        let cargo = folder("CARGO_HOME", ".cargo");
        let mut all = vec![
            Self {
                folders: ["registry", "git/checkouts", "git/db"]
                    .map(|name| cargo.join(name))
                    .into(),
                variable: Some(("CARGO_HOME", cargo)),
                in_home: ".cargo/registry",
            },
            whole(
                "GOMODCACHE",
                or("GOMODCACHE", folder("GOPATH", "go").join("pkg/mod")),
                "go/pkg/mod",
            ),
            whole(
                "COREPACK_HOME",
                or("COREPACK_HOME", folder("XDG_CACHE_HOME", ".cache").join("node/corepack")),
                ".cache/node/corepack",
            ),
            // Java finds the home folder by the user's entry in `/etc/passwd`.
            Self {
                variable: None,
                folders: vec![home().join(".m2/repository")],
                in_home: ".m2/repository",
            },
        ];
        all.retain_mut(|cache| {
            cache.folders.retain(|folder| folder.is_dir() && !has_login(folder));
            !cache.folders.is_empty()
        });
        all
    }
}

/// Whether a git repository in `folder` was fetched from a URL with a password, and remembers that.
fn has_login(folder: &std::path::Path) -> bool {
    let parents = [folder.join("cache/vcs"), folder.with_file_name("db")];
    let repositories = parents.iter().flat_map(|it| it.read_dir()).flatten().flatten();
    let mut records =
        repositories.flat_map(|it| ["config", "FETCH_HEAD"].map(|name| it.path().join(name)));
    !folder.ends_with("registry")
        && records.any(|file| {
            std::fs::read_to_string(file)
                .is_ok_and(|text| super::registries::without_logins(&text) != text)
        })
}
