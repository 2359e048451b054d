//! The toolchains on the user's `PATH`, and the folders that they need.
//!
//! A folder is never shown just for being on `PATH`: `~/bin` holds people's own scripts, and `~/.cargo`
//! a token. Only the parts of a known program's installation are.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io, iter};

use wink_fs::Origin;
use wink_internal::redact::shapes::{has_key, has_secret};

use super::{folder, home, text_in};
use crate::shell::layout::{Layout, OWN, is_free};
use crate::shell::sandbox::bubblewrap::{PATH, PROGRAMS};

const KNOWN: &str = "python python3 pip pip3 uv uvx poetry pdm hatch pipenv pytest tox nox ruff mypy \
    node npm npx pnpm yarn corepack bun deno cargo rustc rustup go gofmt java javac mvn gradle kotlinc \
    ruby bundle php composer elixir mix erl zig swift cc gcc clang make cmake ninja just git rg";

/// What is shown of an installation, such as `~/.nvm/versions/node/v22.1.0`.
const OF_PREFIX: &str = "bin boot include lib lib64 libexec share conf/logging pyvenv.cfg";
/// The same, of those that have the first of these: Go, a JDK, and a conda environment.
const OF_KIND: [&str; 3] =
    ["pkg/tool pkg src api misc go.env VERSION", "release conf jmods", "ssl/cacert.pem"];
/// What is shown of a version manager, such as pyenv, asdf, mise or Volta.
const OF_MANAGER: &str =
    "shims bin libexec lib versions version installs plugins pyenv.d rbenv.d tools";

/// Where people keep logins and variables inside an installation or an environment.
const PRIVATE: &str = "pip.conf etc/npmrc etc/conda conda-meta/state bin/postactivate bin/preactivate \
    bin/activate bin/activate.fish bin/activate.csh";

/// The variables that choose a version, or say where it is.
const VARIABLES: &str =
    "JAVA_HOME GOROOT GOTOOLCHAIN PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN VIRTUAL_ENV";

#[derive(Clone, Debug, Default)]
pub(in crate::shell) struct Toolchains {
    paths: BTreeSet<PathBuf>,
    /// What is covered within those.
    private: BTreeSet<PathBuf>,
    search_path: Vec<PathBuf>,
    /// The programs that are links in a folder which is not shown, with where they lead.
    links: BTreeMap<OsString, PathBuf>,
    env: BTreeMap<String, OsString>,
    /// The workspace's folders on the host.
    mounts: Vec<PathBuf>,
}

impl Toolchains {
    pub(in crate::shell) fn find(origin: &Origin) -> Self {
        let mounts = origin.mounts().iter().map(|it| it.host_path().to_owned()).collect();
        let mut found = Self { mounts, ..Self::default() };
        let mut seen = HashSet::new();
        let pythons = folder("XDG_DATA_HOME", ".local/share").join("uv/python");
        let pythons = folder("UV_PYTHON_INSTALL_DIR", &pythons.to_string_lossy());
        let users = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&users).chain(env::split_paths(PATH));
        for folder in folders.chain(entries(&pythons).map(|it| it.join("bin"))) {
            if folder.is_absolute() && !found.search_path.contains(&folder) {
                found.add_folder(normal(&folder), &mut seen);
            }
        }
        for (name, value) in VARIABLES.split(' ').filter_map(|it| Some((it, env::var_os(it)?))) {
            for program in ["bin/java", "bin/go"] {
                found.add_program(&Path::new(&value).join(program));
            }
            found.env.insert(name.to_owned(), value);
        }
        let rustup = folder("RUSTUP_HOME", ".rustup");
        if found.add(&rustup, "toolchains settings.toml update-hashes") {
            found.env.insert("RUSTUP_AUTO_INSTALL".into(), "0".into());
            found.env.insert("RUSTUP_HOME".into(), rustup.into());
        }
        let named =
            |folder: &Path, start| entries(folder).filter(move |it| name(it).starts_with(start));
        let users_packages: Vec<_> = named(&home().join(".local/lib"), "python").collect();
        if !users_packages.is_empty() {
            found.env.insert("PYTHONUSERBASE".into(), home().join(".local").into());
        }
        found.paths.extend(users_packages.into_iter().chain(named(Path::new("/etc"), "java")));
        found.add(Path::new("/etc/maven"), "m2.conf logging");
        found
    }

    /// Also searches the folders of the user's `PATH` that the author's `shown` paths put in view.
    pub(in crate::shell) fn searching(mut self, shown: &[PathBuf]) -> Self {
        let users = env::var_os("PATH").unwrap_or_default();
        for folder in env::split_paths(&users).map(|folder| normal(&folder)) {
            let is_shown =
                |path: &PathBuf| folder.starts_with(path) || path.parent() == Some(&folder);
            if shown.iter().any(is_shown) && !self.search_path.contains(&folder) {
                self.search_path.push(folder);
            }
        }
        self
    }

    /// Adds the programs of a folder on `PATH`, but for those that were `seen` in an earlier one.
    fn add_folder(&mut self, folder: PathBuf, seen: &mut HashSet<&'static str>) {
        let is_staged = self.mounts.iter().any(|mount| folder.starts_with(mount));
        let present: Vec<_> =
            KNOWN.split_whitespace().filter(|it| folder.join(it).is_file()).collect();
        let is_whole = is_staged
            || is_system(&folder)
            || !present.is_empty() && self.add_installation(&folder);
        for program in
            present.iter().filter(|it| !is_staged && seen.insert(it)).map(|it| folder.join(it))
        {
            self.add_program(&program);
            if let (false, true, Ok(real)) =
                (is_whole, program.is_symlink(), program.canonicalize())
            {
                self.links.insert(name(&program).into(), real);
            }
        }
        self.search_path.extend((is_whole || !present.is_empty()).then_some(folder));
    }

    /// Adds what `program` needs to run, at each of the links that lead from it.
    pub(in crate::shell) fn add_program(&mut self, program: &Path) {
        let Ok(real) = program.canonicalize() else { return };
        let next = |link: &PathBuf| Some(normal(&link.parent()?.join(link.read_link().ok()?)));
        for file in iter::successors(Some(program.to_owned()), next).take(16).chain([real]) {
            let Some(folder) = file.parent().filter(|it| !is_system(it)) else { continue };
            let is_in_workspace = self.mounts.iter().any(|mount| file.starts_with(mount));
            if !is_in_workspace
                && !self.add_installation(folder)
                && !file.is_symlink()
                && !holds_key(&file)
            {
                self.add(folder, ".tools");
                self.paths.insert(file);
            }
        }
    }

    /// Adds the installation of which `folder` has the programs, and says whether it is one.
    fn add_installation(&mut self, folder: &Path) -> bool {
        let Some(prefix) = folder.parent() else { return false };
        if let Some(packages) = folder.ancestors().filter(|it| it.ends_with("node_modules")).last()
        {
            self.paths.insert(packages.to_owned());
            return true;
        }
        if home().join(".local").starts_with(prefix)
            || !folder.ends_with("bin") && !folder.ends_with("shims")
        {
            return false;
        }
        if ["versions", "installs", "tools/image"].iter().any(|it| prefix.join(it).is_dir()) {
            let manager = name(prefix).trim_start_matches('.').to_uppercase();
            let variable = match &*manager {
                "ASDF" | "MISE" => "DATA_DIR",
                "VOLTA" => "HOME",
                _ => "ROOT",
            };
            self.env.insert(format!("{manager}_{variable}"), prefix.into());
            let below = |folder: PathBuf| entries(&folder).filter(|it| !it.is_symlink());
            let tools =
                ["installs", "tools/image"].into_iter().flat_map(|it| below(prefix.join(it)));
            for version in tools.chain([prefix.join("versions")]).flat_map(below) {
                below(version.join("envs")).chain([version]).for_each(|it| self.cover_private(&it));
            }
            return self.add(prefix, OF_MANAGER);
        }
        let has_libraries =
            ["lib", "pkg/tool", "libexec"].iter().any(|it| prefix.join(it).is_dir());
        if !folder.ends_with("bin") || !has_libraries && !folder.join("rustup").exists() {
            return false;
        }
        let is_new = !self.paths.contains(folder);
        for names in OF_KIND {
            if prefix.join(names.split(' ').next().unwrap_or_default()).exists() {
                self.add(prefix, names);
            }
        }
        self.add(prefix, OF_PREFIX);
        self.cover_private(prefix);
        if is_new && prefix.join("pyvenv.cfg").exists() {
            self.add_program(&folder.join("python"));
        }
        true
    }

    fn cover_private(&mut self, prefix: &Path) {
        let checkouts = entries(&prefix.join("src")).map(|it| it.join(".git"));
        let files = PRIVATE.split_whitespace().map(|name| prefix.join(name)).chain(checkouts);
        // The usual script that activates an environment is needed, and has no secret.
        let is_usual = |it: &Path| name(it).starts_with("activate") && !has_secret(&text_in(it));
        self.private.extend(files.filter(|it| it.exists() && !it.is_symlink() && !is_usual(it)));
    }

    /// Adds a project's dependencies that lie outside its workspace, such as those of a monorepo's root.
    pub(in crate::shell) fn add_dependencies(&mut self, folder: &Path) {
        let Ok(folder) = folder.canonicalize() else { return };
        if folder.ends_with("node_modules") {
            self.search_path.push(folder.join(".bin"));
            let holds_secret =
                |text: &str| has_key(text) || text.len() < 1 << 16 && has_secret(text);
            let is_private = |file: &PathBuf| !file.is_symlink() && holds_secret(&text_in(file));
            self.private.extend(entries(&folder).filter(is_private));
            self.paths.insert(folder);
        } else if folder.join("pyvenv.cfg").exists() {
            self.add_program(&folder.join("bin/python"));
            self.search_path.insert(0, folder.join("bin"));
            self.env.insert("VIRTUAL_ENV".into(), folder.into());
        }
    }

    /// Adds those of `names` that are in `folder`, and says whether there are any.
    fn add(&mut self, folder: &Path, names: &str) -> bool {
        let found: Vec<_> =
            names.split(' ').map(|name| folder.join(name)).filter(|it| it.exists()).collect();
        self.paths.extend(found.iter().cloned());
        !found.is_empty()
    }

    /// What tells this set of toolchains from another.
    pub(in crate::shell) fn identity(&self) -> String {
        format!("{:?} {:?}", self.paths, self.env)
    }

    /// Tells a command where they are, and if it is `confined`, shows them.
    pub(in crate::shell) fn lay_out(
        &self,
        layout: &mut Layout,
        is_confined: bool,
    ) -> io::Result<()> {
        layout.env.extend(self.env.iter().map(|(name, value)| (name.into(), value.clone())));
        if !is_confined {
            return Ok(());
        }
        let first = layout.paths.len();
        for path in self.paths.iter().filter(|it| !is_system(it) && is_free(it) && it.exists()) {
            let is_staged = self.mounts.iter().any(|mount| path.starts_with(mount));
            if !is_staged
                && layout.paths[first..].last().is_none_or(|outer| !path.starts_with(outer))
            {
                layout.paths.push(path.clone());
            }
        }
        let [no_file, no_folder] = ["no-file", "no-folder"].map(|name| layout.scratch.join(name));
        for path in &self.private {
            if layout.paths[first..].iter().any(|shown| path.starts_with(shown)) {
                fs::create_dir_all(&no_folder).and_then(|()| fs::write(&no_file, ""))?;
                layout.show(if path.is_dir() { &no_folder } else { &no_file }.clone(), path);
            }
        }
        let links = layout.scratch.join("bin");
        if !self.links.is_empty() && fs::create_dir(&links).is_ok() {
            self.links.iter().try_for_each(|(name, real)| symlink(real, links.join(name)))?;
        }
        let own = (!self.links.is_empty()).then(|| {
            layout.show_own(links, "bin");
            Path::new(OWN).join("bin")
        });
        layout.set(
            "PATH",
            env::join_paths(own.iter().chain(&self.search_path)).map_err(io::Error::other)?,
        );
        Ok(())
    }
}

fn is_system(path: &Path) -> bool {
    PROGRAMS.iter().chain(&["/etc/alternatives"]).any(|system| path.starts_with(system))
}

/// A program of a known name may be somebody's own script, which sets a token and calls the real one.
fn holds_key(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.len() < 64 << 10) && has_key(&text_in(file))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter()
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `path` without `.` and `..`.
fn normal(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normal, part| {
        match part {
            Component::ParentDir => _ = normal.pop(),
            part => normal.push(part),
        }
        normal
    })
}
