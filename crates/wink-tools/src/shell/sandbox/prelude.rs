//! What runs before `bwrap`: it mounts the overlays, and opens the seccomp filter.
//!
//! `bwrap` can mount overlays itself only from version 0.11, and then the kernel flushes the whole disk
//! when each command ends. So they are mounted as `volatile`, in a namespace around it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use rustix::process::{getegid, geteuid};
use wink_internal::folders::remove_all;
use wink_internal::process::find_program;

use crate::shell::Job;

/// `$0` is `mount`. Then come the options and the place of each overlay, `--`, and the program.
const SCRIPT: &str = r#"while [ "$1" != -- ]; do "$0" -n -t overlay -o "$1" overlay "$2" || exit; shift 2; done
shift; exec 9<filter && cd / && exec "$@""#;

const OPTIONS: &str = "userxattr,volatile,xino=off,index=off";

/// `unshare` and `mount`.
pub(super) fn mounting_programs() -> io::Result<[PathBuf; 2]> {
    Ok([find_program(Path::new("unshare"))?, find_program(Path::new("mount"))?])
}

/// A command that ends in starting `bwrap`, and to which that program's arguments can be added.
pub(super) fn command(bwrap: &Path, job: &Job<'_>) -> io::Result<Command> {
    // The kernel marks a volatile overlay's work folder as used, so this is made anew each time.
    let folder = job.scratch().join("prelude");
    remove_all(&folder)?;
    fs::create_dir(&folder)?;
    let filter = super::seccomp::filter()?;
    fs::write(folder.join("filter"), &filter)?;

    let mut command = Command::new("/bin/sh");
    let mut mount = PathBuf::from("sh");
    if !job.overlays().is_empty() {
        let unshare;
        [unshare, mount] = mounting_programs()?;
        command = Command::new(unshare);
        command.args(["--user", "--map-root-user", "--mount", "/bin/sh"]);
    }
    command.current_dir(&folder).args(["-c", SCRIPT]).arg(mount);
    for (n, layers) in job.overlays().iter().enumerate() {
        // Layers go by links, since a path may have a character that separates options.
        let link = |layer: &Path, name: String| symlink(layer, folder.join(&name)).map(|()| name);
        let lower = (0..).zip(&layers.lower).map(|(at, layer)| link(layer, format!("{n}-{at}")));
        let lower = lower.collect::<io::Result<Vec<_>>>()?.join(":");
        let upper = link(&layers.upper, format!("{n}-upper"))?;
        fs::create_dir(folder.join(format!("{n}-work")))?;
        command
            .arg(format!("lowerdir={lower},upperdir={upper},workdir={n}-work,{OPTIONS}"))
            .arg(&layers.target);
    }
    command.arg("--").arg(bwrap);
    command.args([
        "--uid",
        &geteuid().as_raw().to_string(),
        "--gid",
        &getegid().as_raw().to_string(),
    ]);
    if !filter.is_empty() {
        command.args(["--seccomp", "9"]);
    }
    Ok(command)
}
