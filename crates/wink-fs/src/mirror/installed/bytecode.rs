//! The bytecode that Python keeps beside a workspace's modules. Without it, every check would
//! compile the project and its tests again.
//!
//! A file of it is shown only while it stands for a source that is shown, as that is now. So it tells
//! nothing that the source does not, and Python passes it over once the source is edited.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub(super) const FOLDER: &str = "__pycache__";

/// The flags of the two kinds that Python checks against their source. It would run any other as it is.
const BY_TIME: u8 = 0;
const BY_CHECKED_HASH: u8 = 3;

/// The name of the source that the file `name` was compiled from.
pub(super) fn source_of(name: &str) -> Option<String> {
    let (module, _) = name.strip_suffix(".pyc")?.split_once('.')?;
    Some(format!("{module}.py"))
}

/// Whether `compiled` was made from `source` as that is now, going by its header as in PEP 552.
pub(super) fn is_current(compiled: &Path, source: &Path) -> bool {
    let Some(about) = source.symlink_metadata().ok().filter(|it| it.is_file()) else {
        return false;
    };
    let mut header = [0; 16];
    if File::open(compiled).and_then(|mut file| file.read_exact(&mut header)).is_err() {
        return false;
    }
    match header[4] {
        BY_TIME => {
            header[8..12] == about.mtime().to_le_bytes()[..4]
                && header[12..] == about.len().to_le_bytes()[..4]
        }
        BY_CHECKED_HASH => compiled
            .metadata()
            .is_ok_and(|it| (it.mtime(), it.mtime_nsec()) > (about.ctime(), about.ctime_nsec())),
        _ => false,
    }
}
