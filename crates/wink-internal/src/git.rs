//! Finding a git repository, keeping wink's files out of it, and logging in to one. No git program is run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// What a SQLite store adds to its own name for the files that it keeps beside it.
pub const STORE_SUFFIXES: [&str; 4] = ["-wal", "-shm", "-journal", "-live"];

/// The top of the nearest git work tree that holds `path`.
pub fn repository_top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|top| top.join(".git").exists())
}

/// Whether `path` names an `AGENTS.md`, in any letter case, since some systems match that.
pub fn is_instructions(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case("AGENTS.md"))
}

/// The file in which a checkout of a branch under review names the checkout of its base, which lies beside it.
/// No commit can hold this path.
pub const TRUSTED_BASE_FILE: &str = ".git/wink-trusted-base";

/// The folder that the work tree at `top` [names](TRUSTED_BASE_FILE) as its base.
pub fn trusted_base(top: &Path) -> Option<PathBuf> {
    let name = fs::read_to_string(top.join(TRUSTED_BASE_FILE)).ok()?;
    Some(top.with_file_name(Path::new(&name).file_name()?))
}

/// Has git ignore the absolute `path`, and the files that a store keeps beside it. In a
/// `.wink` folder that takes a `.gitignore`. Elsewhere it takes a line in the repository's own
/// `info/exclude`, so that none of the user's files changes.
pub fn keep_out_of_git(path: &Path) {
    let Some((folder, name)) = path.parent().zip(path.file_name()) else { return };
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    if folder.ends_with(".wink") {
        let name = escaped(&name.to_string_lossy());
        let rules = folder.join(".gitignore");
        let own = if rules.exists() { "" } else { "/.gitignore\n" };
        _ = add_rule(&rules, &format!("/{name}*"), own);
    } else if let Some(top) = repository_top(&folder) {
        let pointer = |file: &Path| fs::read_to_string(file).unwrap_or_default();
        let mut git = top.join(".git");
        if let Some(linked) = pointer(&git).strip_prefix("gitdir:") {
            git = top.join(linked.trim());
        }
        let info = git.join(pointer(&git.join("commondir")).trim()).join("info");
        let path = folder.strip_prefix(top).unwrap_or(&folder).join(name);
        let rule = format!("/{}", escaped(&path.to_string_lossy()));
        _ = fs::create_dir(&info);
        let lines = STORE_SUFFIXES.map(|end| format!("{rule}{end}\n")).concat();
        _ = add_rule(&info.join("exclude"), &rule, &lines);
    }
}

/// Has `git` log in to the repository at the HTTP `url`, and to no other. The password is only in its
/// environment, so that no list of processes and no file shows it.
#[cfg(feature = "git-login")]
pub fn log_in(git: &mut std::process::Command, url: &str, user: &str, password: &str) {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let login = BASE64_STANDARD.encode(format!("{user}:{password}"));
    let settings = [
        // An empty value drops the headers of other settings, such as those that a CI job's checkout leaves.
        (format!("http.{url}.extraHeader"), String::new()),
        (format!("http.{url}.extraHeader"), format!("Authorization: Basic {login}")),
        (format!("http.{url}.followRedirects"), "false".to_owned()),
        ("credential.helper".to_owned(), String::new()),
    ];
    let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
    let first: usize = inherited.unwrap_or(0);
    git.env("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
    for (at, (key, value)) in (first..).zip(settings) {
        git.env(format!("GIT_CONFIG_KEY_{at}"), key).env(format!("GIT_CONFIG_VALUE_{at}"), value);
    }
}

fn add_rule(file: &Path, rule: &str, more: &str) -> io::Result<()> {
    let old = fs::read(file).unwrap_or_default();
    if String::from_utf8_lossy(&old).lines().any(|line| line == rule) || file.is_symlink() {
        return Ok(());
    }
    let gap = if old.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
    let mut file = File::options().create(true).append(true).open(file)?;
    file.write_all(format!("{gap}{rule}\n{more}").as_bytes())
}

fn escaped(name: &str) -> String {
    let escape = |c| match c {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{c}"),
        '\n' => "?".to_owned(),
        _ => c.to_string(),
    };
    name.chars().map(escape).collect()
}
