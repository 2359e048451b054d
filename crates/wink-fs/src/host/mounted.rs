//! A mount in use: its compiled globs, and how much of its byte cap is spent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use parking_lot::Mutex;

use super::{MountError, disk, secrets};
use crate::base::Access;
use crate::{FileReader, FsErrorKind, MountOrigin, path, with_literal_brackets};

#[derive(Debug)]
pub(super) struct Mounted {
    pub(super) origin: MountOrigin,
    include: GlobSet,
    exclude: GlobSet,
    /// The include globs that ask for secrets.
    secrets: GlobSet,
    loaded: Mutex<Loaded>,
}

#[derive(Debug, Default)]
struct Loaded {
    sizes: HashMap<PathBuf, u64>,
    total: u64,
    /// The workspace paths of those that no journal has yet.
    unrecorded: Vec<String>,
}

impl Mounted {
    pub(super) fn new(origin: MountOrigin) -> Result<Self, MountError> {
        let include = compile(&origin.include)?;
        let exclude = compile(&origin.exclude)?;
        let secrets = compile(origin.include.iter().filter(|glob| secrets::is_named_by(glob)))?;
        Ok(Self { origin, include, exclude, secrets, loaded: Mutex::default() })
    }

    pub(super) fn includes(&self, host_path: &Path) -> bool {
        self.include.is_empty() || self.matches(&self.include, host_path)
    }

    pub(super) fn excludes(&self, host_path: &Path) -> bool {
        !self.exclude.is_empty() && self.matches(&self.exclude, host_path)
    }

    pub(super) fn has_globs(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }

    pub(super) fn asks_for(&self, host_path: &Path, is_folder: bool) -> bool {
        !self.include.is_empty() && !is_folder && self.matches(&self.include, host_path)
    }

    /// Whether its globs let through something below it, judged with all the folders between.
    pub(super) fn selects(&self, host_path: &Path, is_folder: bool) -> bool {
        (is_folder || self.include.is_empty() || self.covers(&self.include, host_path))
            && !self.covers(&self.exclude, host_path)
    }

    /// Whether a file has the name of a secret, and no include glob asks for it.
    pub(super) fn is_secret(&self, file: &Path) -> bool {
        // The folder of `.aws/config` counts even when it is the mount.
        let above = self.origin.host_path.parent().unwrap_or(&self.origin.host_path);
        file.strip_prefix(above).is_ok_and(secrets::is_secret)
            && !self.covers(&self.secrets, file)
            && !self.singles_out(file)
    }

    /// Whether an include glob matches `file`, and no ordinary file that could lie in its place.
    fn singles_out(&self, file: &Path) -> bool {
        let matching = |path: &Path| {
            let forms =
                [path.file_name().map(Path::new), path.strip_prefix(&self.origin.host_path).ok()];
            let globs = forms.into_iter().flatten().flat_map(|form| self.include.matches(form));
            globs.collect::<Vec<_>>()
        };
        let twin = Path::new("x").with_extension(file.extension().unwrap_or_default());
        let ordinary = [Path::new("x"), Path::new(".x"), &twin]
            .into_iter()
            .filter(|it| !secrets::is_secret(it));
        let broad: Vec<_> =
            ordinary.flat_map(|name| matching(&file.with_file_name(name))).collect();
        matching(file).iter().any(|glob| !broad.contains(glob))
    }

    fn covers(&self, globs: &GlobSet, host_path: &Path) -> bool {
        let mut inside = host_path.ancestors().take_while(|path| *path != self.origin.host_path);
        inside.any(|path| self.matches(globs, path))
    }

    fn matches(&self, globs: &GlobSet, host_path: &Path) -> bool {
        host_path.file_name().is_some_and(|name| globs.is_match(name))
            || host_path.strip_prefix(&self.origin.host_path).is_ok_and(|rest| globs.is_match(rest))
    }

    /// The workspace path of a host path in this mount.
    pub(super) fn locate(&self, host_path: &str) -> Option<String> {
        let rest = Path::new(host_path).strip_prefix(&self.origin.host_path).ok()?;
        Some(path::join(&self.origin.at, rest.to_str()?))
    }

    pub(super) fn open(&self, file: PathBuf, access: Access) -> Result<FileReader, FsErrorKind> {
        let reader = disk::open(&file)?;
        if let Some(cap) = self.origin.max_bytes.filter(|_| access != Access::Free) {
            let mut loaded = self.loaded.lock();
            let others = loaded.total - loaded.sizes.get(&file).unwrap_or(&0);
            let total = others.saturating_add(reader.size());
            if total > cap && access != Access::Recount {
                return Err(FsErrorKind::OverCap { cap });
            }
            if access == Access::Load && !loaded.sizes.contains_key(&file) {
                loaded.unrecorded.extend(file.to_str().and_then(|file| self.locate(file)));
            }
            if access != Access::Scan {
                loaded.total = total;
                loaded.sizes.insert(file, reader.size());
            }
        }
        Ok(reader)
    }

    pub(super) fn take_loaded(&self) -> Vec<String> {
        std::mem::take(&mut self.loaded.lock().unrecorded)
    }
}

fn compile<'a>(globs: impl IntoIterator<Item = &'a String>) -> Result<GlobSet, MountError> {
    let globs = globs.into_iter().flat_map(|glob| {
        let glob = glob.trim_start_matches("./").trim_matches('/');
        let literal = with_literal_brackets(glob).and_then(|it| Glob::new(&it).ok());
        let plain = Some(Glob::new(glob)).filter(|plain| plain.is_ok() || literal.is_none());
        plain.into_iter().chain(literal.map(Ok))
    });
    let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
    set.map_err(|error| MountError::BadGlob { reason: error.to_string() })
}
