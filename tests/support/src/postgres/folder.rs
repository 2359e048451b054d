//! The temporary folder of one PostgreSQL server, and the programs that run in it.

use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fs};

use crate::require_program;
use crate::server::output;

/// Waits until its input closes, which happens however the test's process ends. Then it stops the
/// server, if there is one, and removes the folder.
const CLEAN_UP: &str = r#"read -r _; "$1" stop --pgdata data --mode immediate; rm -rf "$2""#;
const SETTINGS: &str = "listen_addresses = '127.0.0.1'\nshared_buffers = 32MB\n\
    dynamic_shared_memory_type = mmap\nlc_messages = 'C'\n";
const FIRST_STATEMENTS: &str = "CREATE ROLE wink LOGIN\nALTER DATABASE postgres RENAME TO wink\nALTER DATABASE wink OWNER TO wink\n";

/// A folder whose `data` is a server's. It is removed, and its server stopped, when it is dropped or
/// this process dies.
#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    /// PostgreSQL refuses to run as root, so root's folders belong to `nobody`.
    is_root: bool,
    janitor: Option<Child>,
}

impl Folder {
    pub(super) fn empty() -> Result<Self> {
        let path = tempfile::Builder::new().prefix("wink-postgres-").tempdir()?.keep();
        let mut folder = Self { is_root: user::is_root(&path)?, path, janitor: None };
        folder.give_to_server(&folder.path)?;
        let mut janitor = folder.command("sh");
        janitor.args(["-c", CLEAN_UP, "sh"]).arg(program("pg_ctl")).arg(&folder.path);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        folder.janitor = Some(janitor.spawn()?);
        Ok(folder)
    }

    /// A folder with the data of a new server. `initdb` is slow, so its first result is copied.
    pub(super) fn initialized() -> Result<Self> {
        static TEMPLATE: Mutex<Option<Folder>> = Mutex::new(None);
        let template = {
            let mut template = TEMPLATE.lock().unwrap_or_else(PoisonError::into_inner);
            let made = template.take().map_or_else(Self::template, Ok)?;
            template.insert(made).path.join("data")
        };
        let folder = Self::empty()?;
        output(folder.command("cp").arg("-Rp").arg(template).arg("data"), &folder.path)?;
        Ok(folder)
    }

    fn template() -> Result<Self> {
        let folder = Self::empty()?;
        let init =
            "--pgdata data --username postgres --auth trust --encoding UTF8 --locale C --no-sync";
        output(folder.command(program("initdb")).args(init.split(' ')), &folder.path)?;
        folder.configure(SETTINGS)?;
        let statements = folder.path.join("first.sql");
        fs::write(&statements, FIRST_STATEMENTS)?;
        let mut single = folder.command(program("postgres"));
        single.args("--single -F -D data -c exit_on_error=on template1".split(' '));
        output(single.stdin(fs::File::open(statements)?), &folder.path)?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Adds `lines` to `postgresql.conf`, where the last value of a setting counts.
    pub(super) fn configure(&self, lines: &str) -> Result<()> {
        let file = self.path.join("data/postgresql.conf");
        fs::write(&file, format!("{}\n{lines}\n", fs::read_to_string(&file)?))
    }

    /// Runs `program` here as the server's user, with none of this process's `PG*` variables.
    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.path).stdin(Stdio::null()).env_clear().env("HOME", &self.path);
        command.env("PATH", env::var_os("PATH").unwrap_or_default()).env("LC_ALL", "C");
        user::detach(&mut command, self.is_root);
        command
    }

    pub(super) fn give_to_server(&self, path: &Path) -> Result<()> {
        if self.is_root { user::give_to_nobody(path) } else { Ok(()) }
    }

    pub(super) fn log(&self) -> String {
        fs::read_to_string(self.path.join("log")).unwrap_or_default()
    }

    pub(super) fn failure(&self, what: &str) -> Error {
        Error::other(format!("{what}: {}", self.log()))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Waiting closes its input.
        _ = self.janitor.as_mut().map(Child::wait);
    }
}

/// Whether a server can be started. If not, the skip is noted as [`require_program`] does.
pub(super) fn is_installed() -> bool {
    programs().is_some() || require_program("initdb")
}

pub(super) fn program(name: &str) -> PathBuf {
    programs().map_or_else(|| name.into(), |folder| folder.join(name))
}

/// The folder of the `initdb` on `PATH`, or else of Debian's newest.
fn programs() -> Option<&'static PathBuf> {
    static FOUND: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || {
        let installed = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let mut versions: Vec<u32> =
            installed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        versions.sort_unstable();
        let debian = versions.iter().rev().map(|v| format!("/usr/lib/postgresql/{v}/bin").into());
        let path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&path).chain(debian).find_map(|folder| {
            let folder = folder.join("initdb").canonicalize().ok()?.parent()?.to_owned();
            folder.join("postgres").is_file().then_some(folder)
        })
    };
    FOUND.get_or_init(find).as_ref()
}

#[cfg(unix)]
mod user {
    use std::io::Result;
    use std::os::unix::fs::{MetadataExt, chown};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::Command;

    const NOBODY: u32 = 65534;

    pub(super) fn is_root(own_file: &Path) -> Result<bool> {
        Ok(own_file.metadata()?.uid() == 0)
    }

    pub(super) fn give_to_nobody(path: &Path) -> Result<()> {
        chown(path, Some(NOBODY), Some(NOBODY))
    }

    /// A signal to the test's process group must not end the janitor before its work.
    pub(super) fn detach(command: &mut Command, is_root: bool) {
        command.process_group(0);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
    }
}

#[cfg(not(unix))]
mod user {
    use std::io::{ErrorKind, Result};
    use std::path::Path;
    use std::process::Command;

    pub(super) fn is_root(_: &Path) -> Result<bool> {
        Err(ErrorKind::Unsupported.into())
    }

    pub(super) fn give_to_nobody(_: &Path) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub(super) fn detach(_: &mut Command, _: bool) {}
}
