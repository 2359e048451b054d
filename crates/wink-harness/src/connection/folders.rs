//! A program's private home and working folder.

use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use wink_core::BoxError;
use wink_fs::{Mirror, MirrorError, Workspace};
use wink_tools::Skills;

use crate::programs::Settings;

/// They are deleted when this is dropped, or by a later run if the process is killed.
pub(crate) struct Folders {
    mirror: Arc<Mutex<Mirror>>,
    files: PathBuf,
    home: PathBuf,
    skills: Option<PathBuf>,
    /// The link to the user's login, and where it leads.
    login: Option<(PathBuf, PathBuf)>,
}

impl Folders {
    pub(super) fn new(vendor: &Settings, skills: Option<&Skills>) -> io::Result<Self> {
        let mirror = Mirror::new().map_err(io::Error::other)?;
        let files = mirror.path().canonicalize()?;
        let home = mirror.scratch().canonicalize()?;
        fs::create_dir(home.join("tmp"))?;
        let skills = skills.zip(vendor.program.skills.map(|folder| home.join(folder)));
        let skills = skills.map(|(skills, folder)| skills.write_to(&folder).map(|()| folder));
        // A copy would not do: when the program renews a login, the old one stops working.
        let login = vendor.program.login.place(&home).zip(vendor.login_file.clone());
        if let Some((link, original)) = &login {
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            symlink(original, link)?;
        }
        let mirror = Arc::new(Mutex::new(mirror));
        let skills = skills.transpose()?;
        Ok(Self { mirror, files, home, skills, login })
    }

    pub(crate) fn files(&self) -> &Path {
        &self.files
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    /// Gives the user a renewed login that the program saved in place of the link.
    pub(super) fn return_login(&self) {
        if let Some((link, original)) = &self.login
            && link.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0)
            && let Err(cause) = fs::read(link).and_then(|login| fs::write(original, login))
        {
            tracing::warn!(event = "harness.login_not_saved", %cause, "a renewed login could not be saved");
        }
    }

    /// Makes the working folder show `workspace`.
    pub(crate) async fn show(&self, workspace: &Workspace) -> Result<(), BoxError> {
        let workspace = workspace.fork();
        let shown = tokio::task::spawn_blocking(self.job(move |mirror| mirror.update(&workspace)));
        Ok(shown.await??)
    }

    /// Blocking work on the working folder.
    pub(crate) fn job<F: FnOnce(&mut Mirror) -> Result<(), MirrorError>>(
        &self,
        work: F,
    ) -> impl FnOnce() -> Result<(), MirrorError> + use<F> {
        let mirror = Arc::clone(&self.mirror);
        move || {
            let mut mirror = mirror.lock();
            work(&mut mirror)
        }
    }

    /// Whether `path` leads, after all links, into the working folder or, for reading, to a skill.
    pub(crate) fn holds(&self, path: &str, is_read: bool) -> bool {
        let whole = self.files.join(path);
        let Some(found) = whole.ancestors().find(|up| up.symlink_metadata().is_ok()) else {
            return false;
        };
        let mut rest = whole.strip_prefix(found).into_iter().flat_map(Path::components);
        let roots = self.skills.iter().filter(|_| is_read).chain([&self.files]);
        !path.starts_with('~')
            && rest.all(|part| matches!(part, Component::Normal(_)))
            && found.canonicalize().is_ok_and(|real| roots.into_iter().any(|r| real.starts_with(r)))
    }
}
