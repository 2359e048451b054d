//! libpq's password file, which is read for each connection so that a password can be rotated.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use wink_internal::text::bytes_without_bom;

pub(super) struct Passfile {
    path: PathBuf,
    /// Whether the user named it, so that it has to exist.
    is_named: bool,
}

impl Passfile {
    pub(super) fn choose(named: Option<&str>, home: Option<&Path>) -> Option<Self> {
        let path = named.map(PathBuf::from).or_else(|| Some(home?.join(".pgpass")))?;
        Some(Self { path, is_named: named.is_some() })
    }

    /// The password on the first line that matches the host, the port, the database and the user.
    pub(super) fn find(&self, wanted: [&str; 4]) -> Result<Option<String>, String> {
        let path = self.path.display();
        let bytes = match fs::read(&self.path) {
            Ok(bytes) => bytes,
            Err(cause) => {
                let is_absent =
                    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied);
                if is_absent && !self.is_named {
                    return Ok(None);
                }
                return Err(format!("cannot read the password file {path}: {cause}"));
            }
        };
        let text = String::from_utf8_lossy(bytes_without_bom(&bytes));
        let mut lines = text.lines().filter(|line| !line.starts_with('#'));
        let password = lines.find_map(|line| password(line, wanted));
        if password.is_some() && is_shared(&self.path, 0o077) {
            return Err(format!("others can use the password file {path}: run `chmod 600` on it"));
        }
        Ok(password)
    }
}

/// Whether the file has any of the permission bits in `mask`.
#[cfg(unix)]
pub(super) fn is_shared(file: &Path, mask: u32) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(file).is_ok_and(|found| found.is_file() && found.permissions().mode() & mask != 0)
}

#[cfg(not(unix))]
pub(super) fn is_shared(_: &Path, _: u32) -> bool {
    false
}

fn password(mut line: &str, wanted: [&str; 4]) -> Option<String> {
    for wanted in wanted {
        let (value, rest) = field(line);
        if value != wanted && !line.starts_with("*:") {
            return None;
        }
        line = rest?;
    }
    Some(field(line).0)
}

/// The first field of `line` without its escapes, and what follows its colon.
fn field(line: &str) -> (String, Option<&str>) {
    let mut value = String::new();
    let mut rest = line.chars();
    while let Some(next) = rest.next() {
        match next {
            ':' => return (value, Some(rest.as_str())),
            '\\' => value.push(rest.next().unwrap_or('\\')),
            _ => value.push(next),
        }
    }
    (value, None)
}
