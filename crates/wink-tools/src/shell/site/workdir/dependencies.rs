//! Which of the host's dependencies, and of a setup's, a working directory has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_fs::{ChangeSet, Installed, Origin, Wanted};
use wink_internal::git::repository_top;

use super::{MAX_NOTES, Purpose, Workdir};
use crate::shell::layout::root_of;
use crate::shell::manifests::contradiction;
use crate::shell::setup::Prepared;
use crate::shell::site::Call;
use crate::shell::site::copying::{cache_name, copy_in, relocate};
use crate::shell::site::files::Files;
use crate::shell::{Report, Result, Shell, ShellError};

/// Which dependencies a command is to have.
#[derive(Debug, Default)]
pub(in crate::shell) struct Basis {
    pub(in crate::shell) prepared: Option<Arc<Prepared>>,
    /// The changes whose manifests the host's dependencies must not contradict.
    pub(in crate::shell) manifests: ChangeSet,
}

impl Workdir {
    /// Leaves out those of the host's that `basis` replaces or contradicts, and hides all else of its.
    pub(super) fn choose_dependencies(&mut self, basis: &Basis, call: &Call<'_>) -> Result<()> {
        let origin = call.workspace.origin();
        let outside =
            if self.wanted.discovers { outside(&origin, &self.installed) } else { BTreeMap::new() };
        let all = self.installed.dependencies().chain(outside.keys().map(String::as_str));
        self.dependencies = all.map(|it| (it.to_owned(), is_unfit(it, basis))).collect();
        for (path, is_left_out) in &self.dependencies {
            match (&mut self.surroundings.toolchains, outside.get(path), origin.locate(path)) {
                _ if *is_left_out => self.installed.leave_out(path),
                (Some(toolchains), Some(folder), _) => toolchains.add_dependencies(folder),
                (Some(toolchains), _, Some((_, folder))) => {
                    toolchains.add_program(&folder.join("bin/python"));
                }
                _ => {}
            }
        }
        let prepared = self.prepared.iter().flat_map(|it| it.paths()).map(String::as_str);
        for path in prepared.clone() {
            self.installed.leave_out(path);
        }
        let own = self.dependencies.keys().chain(&self.wanted.named).map(String::as_str);
        own.chain(prepared)
            .chain(self.installed.build_caches())
            .for_each(|path| self.files.ignore(path));
        if let Files::Overlay(overlay) = &mut self.files {
            overlay.mask(&self.installed)?;
        }
        Ok(())
    }

    /// Whether it leaves out just the dependencies that `basis` would.
    pub(in crate::shell) fn suits(&self, basis: &Basis) -> bool {
        self.dependencies.iter().all(|(path, is_left_out)| *is_left_out == is_unfit(path, basis))
    }

    /// Brings the files and the dependencies up to date.
    pub(super) fn update(&mut self, basis: &Basis, call: &Call<'_>) -> Result<()> {
        let named = wanted(call.shell, &call.workspace.origin())?
            .named
            .into_iter()
            .filter(|it| !self.wanted.named.contains(it));
        let named: Vec<_> = named.collect();
        // An overlay shows the host's folder as it is now, with whatever has been put there since.
        let has_changed = self.files.is_overlay()
            && self.purpose == Purpose::Commands
            && self.installed.is_outdated();
        if has_changed || !named.is_empty() {
            self.wanted.named.extend(named);
            self.installed = Installed::find(call.workspace, &self.wanted);
            self.choose_dependencies(basis, call)?;
        }
        self.files.update(call.workspace)?;
        let Files::Copy(mirror) = &self.files else { return Ok(()) };

        let origin = call.workspace.origin();
        let installed = self.installed.dependencies().chain(self.installed.generated());
        let installed = installed.filter_map(|path| {
            let (mount, source) = origin.locate(path)?;
            Some((path, source, (mount.host_path(), mirror.path().join(mount.at()))))
        });
        let prepared = self.prepared.iter().flat_map(|prepared| {
            prepared.paths().iter().map(|it| {
                (&**it, prepared.files().join(it), (prepared.root(), mirror.path().to_owned()))
            })
        });
        for (path, source, (from, to)) in
            prepared.chain(installed).filter(|it| self.given.insert(it.0.to_owned()))
        {
            let masked = self.installed.masked().iter().filter(|_| source.starts_with(from));
            let mut copied = copy_in(
                &source,
                path,
                masked.filter(|it| *it != Path::new(path)),
                mirror,
                call.is_unwanted,
            );
            if !call.shell.sandbox.confines() {
                copied = copied.and_then(|()| {
                    relocate(&mirror.path().join(path), from, to.components().as_path())
                });
            }
            copied.map_err(|cause| {
                self.is_vacant = false;
                ShellError::NotStarted(format!("cannot copy `{path}`: {cause}"))
            })?;
        }
        Ok(())
    }

    /// What a command that failed may have missed, and the setting that would give it.
    pub(super) fn hints(&self, report: &Report, basis: &Basis) -> Vec<String> {
        let stale = self.dependencies.keys().filter(|it| !basis.replaces(it)).filter_map(|path| {
                let file = contradiction(path, &basis.manifests)?;
                Some(format!("`{path}` was left out, since `{file}` has changed. `setup` under `[sandbox]` would install it anew."))
            });
        let says = |text: &str| report.stdout.contains(text) || report.stderr.contains(text);
        // Python and Node name a module that they cannot find, and not its file.
        let module = |path: &str| {
            Some(format!(
                "{}'",
                Path::new(path).extension().and(Path::new(path).file_stem())?.display()
            ))
        };
        let is_named = |path: &&str| says(path) || module(path).is_some_and(|it| says(&it));
        let withheld = self.installed.withheld().filter(|it| it.contains(['.', '/'])).filter(is_named).take(MAX_NOTES).map(|path| {
                format!("git ignores `{path}`, so commands do not see it. `caches` under `[sandbox]` would show it.")
            });
        stale.chain(withheld).collect()
    }
}

impl Basis {
    fn replaces(&self, dependency: &str) -> bool {
        self.prepared
            .iter()
            .flat_map(|it| it.paths())
            .any(|path| Path::new(dependency.trim_start_matches("../")).starts_with(path))
    }
}

fn is_unfit(dependency: &str, basis: &Basis) -> bool {
    basis.replaces(dependency) || contradiction(dependency, &basis.manifests).is_some()
}

/// The author's `caches`, and those of the `paths` that lie in the workspace.
pub(in crate::shell) fn wanted(shell: &Shell, origin: &Origin) -> Result<Wanted> {
    let mut wanted = Wanted::default();
    wanted.discovers = shell.discovers;
    for cache in &shell.caches {
        let name = cache_name(cache)?;
        let source = origin.locate(&name).map(|(_, source)| source);
        if source.is_some_and(|source| source.canonicalize().is_ok_and(|real| real != source)) {
            let remedy = "take it out of `caches`, and list where it leads in `paths`";
            return Err(ShellError::Invalid(format!(
                "the cache `{name}` is reached through a link: {remedy}"
            )));
        }
        wanted.named.push(name);
    }
    let root = root_of(origin);
    let inside = shell.paths.iter().filter_map(|path| path.strip_prefix(&root).ok()?.to_str());
    wanted.named.extend(inside.filter(|it| !it.is_empty()).map(str::to_owned));
    Ok(wanted)
}

/// The dependencies that lie outside the root's folder: behind an ignored link, or above it in its
/// repository. Each has its path from the root, and that on the host.
pub(in crate::shell) fn outside(
    origin: &Origin,
    installed: &Installed,
) -> BTreeMap<String, PathBuf> {
    const NAMES: [&str; 3] = ["node_modules", ".venv", "venv"];
    let Some((_, root)) = origin.locate("") else { return BTreeMap::new() };
    let linked = installed
        .generated()
        .filter(|path| NAMES.contains(path))
        .map(|it| (it.to_owned(), root.join(it)));
    let top = repository_top(&root).unwrap_or(&root);
    let above =
        root.ancestors().enumerate().skip(1).take_while(|(_, folder)| folder.starts_with(top));
    let hoisted = above.flat_map(|(depth, folder)| {
        NAMES.map(|name| ("../".repeat(depth) + name, folder.join(name)))
    });
    linked.chain(hoisted).filter(|(_, folder)| folder.is_dir()).collect()
}
