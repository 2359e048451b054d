//! A git folder for programs to read: a mount's history, and nothing else of its repository.
//!
//! The repository's own configuration, remotes, hooks and logs may hold credentials, so the
//! folder is written anew, and only the objects are shared.

mod filtered;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wink_internal::git::STORE_SUFFIXES;
use wink_internal::text::bytes_without_bom;

use super::installed::{Installed, MAX_READ_BYTES, holds_secret};
use crate::artifacts::TOOL_CACHES;
use crate::host::git::{self, Repository, Settings};
use crate::{Workspace, path};

/// The settings that decide whether a file counts as changed.
const KEPT_SETTINGS: &str = r"^core\.(autocrlf|eol|filemode|ignorecase|symlinks|sparsecheckout)$";

/// How many masked files are looked for among the objects.
const MAX_MASKED: usize = 1000;

/// The history of one mounted folder.
#[derive(Debug)]
pub struct GitHistory {
    at: String,
    folder: PathBuf,
    top: PathBuf,
    repository: Repository,
}

impl GitHistory {
    /// That of each folder of `workspace` that is in a repository, and of each submodule there.
    pub fn of(workspace: &Workspace) -> Vec<Self> {
        let mounts = workspace.origin().mounts.into_iter().filter(|mount| !mount.file);
        let mut pending: Vec<_> = mounts.map(|mount| (mount.at, mount.host_path, false)).collect();
        let mut found = Vec::new();
        while let Some((at, folder, is_submodule)) = pending.pop() {
            let around =
                Repository::around(&folder).filter(|(top, _)| !is_submodule || *top == folder);
            let Some((top, repository)) = around.map(|(top, it)| (top.to_owned(), it)) else {
                continue;
            };
            let history = Self { at, folder, top, repository };
            pending.extend(history.submodules(workspace).map(|(at, folder)| (at, folder, true)));
            found.push(history);
        }
        found
    }

    fn submodules(&self, workspace: &Workspace) -> impl Iterator<Item = (String, PathBuf)> {
        let query =
            ["config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let has_any = self.top.join(".gitmodules").is_file();
        let declared =
            has_any.then(|| git::ask(&self.top, None, &query)).flatten().unwrap_or_default();
        let paths = declared.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1));
        let shown = paths.filter_map(|name| {
            let folder = self.top.join(name);
            let at = path::join(&self.at, folder.strip_prefix(&self.folder).ok()?.to_str()?);
            workspace
                .entry(&at)
                .is_ok_and(|it| it.path() == at && at != self.at)
                .then_some((at, folder))
        });
        shown.collect::<Vec<_>>().into_iter()
    }

    /// The folder's path in the workspace.
    pub fn at(&self) -> &str {
        &self.at
    }

    /// Whether the repository may have files that the workspace does not show. If so, the latest commits
    /// are rewritten without them.
    fn is_filtered(&self, workspace: &Workspace, installed: &Installed) -> bool {
        let has_stash = self.repository.common.join("logs/refs/stash").exists();
        let stashes_untracked =
            || !self.ask(&["log", "-g", "--min-parents=3", "--format=%h", "refs/stash"]).is_empty();
        workspace.is_filtered()
            || self.top != self.folder
            || has_stash && stashes_untracked()
            || self.has_private_file(installed)
            || self.has_hidden_file(workspace)
    }

    /// Whether any commit has a file or a folder that was [hidden](Workspace::hide).
    fn has_hidden_file(&self, workspace: &Workspace) -> bool {
        let origin = workspace.origin();
        // A store is hidden from every run, which must not cost each of them a walk of the history.
        let own = self.folder.join(".wink");
        let is_inside = |path: &&PathBuf| path.starts_with(&self.folder) && !path.starts_with(&own);
        let hidden = origin.hidden().iter().filter(is_inside).filter_map(|path| path.to_str());
        let hidden: Vec<_> =
            hidden.filter(|path| !is_store(path) || crate::is_tracked(path.as_ref())).collect();
        let walk = [
            &["--literal-pathspecs", "rev-list", "-1", "--all", "--full-history", "--"],
            &hidden[..],
        ]
        .concat();
        !hidden.is_empty() && !self.ask(&walk).is_empty()
    }

    /// Whether git has a copy of a private file, which was once added or stashed. One that it tracks now,
    /// such as an example, does not count.
    fn has_private_file(&self, installed: &Installed) -> bool {
        let doubtful: HashSet<_> = installed.withheld().map(Path::new).collect();
        let files = installed.masked().iter().take(MAX_MASKED).filter_map(|path| {
            let file = self.folder.join(path.strip_prefix(&self.at).ok()?);
            let about = file
                .symlink_metadata()
                .ok()
                .filter(|it| it.is_file() && (1..MAX_READ_BYTES).contains(&it.len()))?;
            (!doubtful.contains(&**path) || holds_secret(&file, &about)).then_some(file)
        });
        let names =
            files.flat_map(|it| [it.into_os_string().into_encoded_bytes(), vec![b'\n']]).flatten();
        let ask = |args: &[&str], input: Vec<u8>| {
            if input.is_empty() {
                return input;
            }
            git::run(git::command(&self.top, &self.repository.own).args(args), &input)
                .unwrap_or_default()
        };
        let ids = ask(&["hash-object", "--no-filters", "--stdin-paths"], names.collect());
        let answers = ask(&["cat-file", "--batch-check"], ids);
        let answers = String::from_utf8_lossy(&answers);
        let tracked = LazyCell::new(|| self.ask(&["ls-files", "--stage"]));
        answers
            .lines()
            .filter_map(|line| line.split_once(" blob "))
            .any(|(id, _)| !tracked.contains(id))
    }

    /// The rules of the folders above its own that hold at any depth.
    fn inherited_rules(&self) -> impl Iterator<Item = String> {
        let above = self.folder.ancestors().skip(1).take_while(|it| it.starts_with(&self.top));
        above.flat_map(|folder| read_rules(folder.join(".gitignore"))).map(|rules| {
            let general = rules.lines().filter(|rule| {
                !rule.trim_start_matches("**/").trim_end().trim_end_matches('/').contains('/')
            });
            general.collect::<Vec<_>>().join("\n")
        })
    }

    /// Writes the git folder at `to`. It gives the host's folders of objects that this needs, each
    /// with the name in `to` at which the caller must show it. They have nothing that `installed` masks as private.
    ///
    /// # Errors
    ///
    /// Fails if git is missing, or the folder cannot be written.
    pub fn write(
        &self,
        workspace: &Workspace,
        installed: &Installed,
        to: &Path,
    ) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(to.join(folder))?;
        }
        let format = self.ask(&["rev-parse", "--show-object-format"]).trim().to_owned();
        let mut config = format!("[extensions]\nobjectformat = {format}\n");
        config.push_str("[core]\nrepositoryformatversion = 1\n");
        for (key, value) in self
            .ask(&["config", "--get-regexp", KEPT_SETTINGS])
            .lines()
            .filter_map(|it| it.split_once(' '))
        {
            if value.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                _ = writeln!(config, "{} = {value}", key.trim_start_matches("core."));
            }
        }
        fs::write(to.join("config"), config)?;
        fs::write(to.join("HEAD"), "ref: refs/heads/main\n")?;
        let users = Settings::of(&self.top, Some(&self.repository)).ignore_file;
        let rules = users.into_iter().chain([self.repository.exclude_file()]);
        let rules = rules
            .flat_map(read_rules)
            .chain(self.inherited_rules())
            .chain([TOOL_CACHES.to_owned()]);
        fs::write(to.join("info/exclude"), rules.collect::<Vec<_>>().join("\n"))?;

        let objects = self.object_folders();
        if self.is_filtered(workspace, installed) {
            return filtered::write(self, workspace, &objects, to).map(|()| Vec::new());
        }
        self.write_references(to)?;
        self.write_index(to)?;
        let names: Vec<_> = (0..objects.len()).map(|index| format!("objects-{index}")).collect();
        let alternates = names.iter().flat_map(|name| ["../", name, "\n"]);
        fs::write(to.join("objects/info/alternates"), alternates.collect::<String>())?;
        Ok(objects.into_iter().zip(names.into_iter().map(PathBuf::from)).collect())
    }

    fn ask(&self, args: &[&str]) -> String {
        git::ask(&self.top, Some(&self.repository), args).unwrap_or_default()
    }

    /// Its own, and those that it borrows from. A repository may name any folder, so each is checked.
    fn object_folders(&self) -> Vec<PathBuf> {
        let own = self.repository.common.join("objects");
        let borrowed = fs::read_to_string(own.join("info/alternates")).unwrap_or_default();
        let folders = [own.clone()].into_iter().chain(borrowed.lines().map(|it| own.join(it)));
        let is_objects =
            |it: &PathBuf| it.ends_with("objects") && it.with_file_name("HEAD").is_file();
        folders.flat_map(|folder| folder.canonicalize()).filter(is_objects).collect()
    }

    fn write_references(&self, to: &Path) -> io::Result<()> {
        let format = "--format=%(HEAD)%(objectname) %(refname)";
        let listed = self.ask(&["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"]);
        let references =
            listed.lines().flat_map(|line| [line.trim_start_matches([' ', '*']), "\n"]);
        fs::write(to.join("packed-refs"), references.collect::<String>())?;
        let current = listed.lines().find_map(|line| line.strip_prefix('*')?.split_once(' '));
        let head =
            current.map(|(_, name)| format!("ref: {name}")).or_else(|| self.repository.head());
        head.map(|head| fs::write(to.join("HEAD"), head + "\n")).transpose()?;
        _ = fs::copy(self.repository.common.join("shallow"), to.join("shallow"));
        Ok(())
    }

    fn write_index(&self, to: &Path) -> io::Result<()> {
        self.repository.copy_index(&to.join("index"))?;
        for entry in self.repository.own.read_dir()?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b"sharedindex.") {
                fs::copy(entry.path(), to.join(entry.file_name()))?;
            }
        }
        // A workspace never shows `.wink`, which must not count as deleted.
        let own = self.ask(&["ls-files", "-z", "--", ":(glob)**/.wink/**"]);
        if !own.is_empty() {
            let mut git = git::command(&self.top, &self.repository.own);
            git.env("GIT_INDEX_FILE", to.join("index"));
            git::run(
                git.args(["update-index", "--skip-worktree", "-z", "--stdin"]),
                own.as_bytes(),
            )?;
        }
        Ok(())
    }
}

/// Whether `path` is a store that is in use, or a file beside one. Whatever its name, such a store has a
/// folder for its live writers. Its own file is not opened, since closing that would drop SQLite's locks.
fn is_store(path: &str) -> bool {
    let stores = STORE_SUFFIXES.iter().filter_map(|suffix| path.strip_suffix(suffix));
    stores
        .chain([path])
        .any(|it| Path::new(it).is_file() && Path::new(&format!("{it}-live")).is_dir())
}

/// Git takes an ignore file's bytes as they are, so one that is not UTF-8 spoils only its own rule.
fn read_rules(file: PathBuf) -> io::Result<String> {
    Ok(String::from_utf8_lossy(bytes_without_bom(&fs::read(file)?)).into_owned())
}
