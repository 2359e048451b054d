//! Linux namespaces, by way of `bwrap`.
//!
//! The job is process 1 of its namespace. The kernel reports that process's death only after those
//! of all the others, so once `bwrap` has exited, nothing is left.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use wink_fs::WORKSPACE_ROOT;
use wink_internal::process;
use wink_internal::process::find_program;

use super::{Sandbox, Supervisor};
use crate::shell::layout::HOME;
use crate::shell::{Ending, Job};

pub(in crate::shell) const PATH: &str =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Most systems make the last five links into the first.
pub(in crate::shell) const PROGRAMS: [&str; 6] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/// Not all of `/etc`, which holds secrets that root could read.
const SETTINGS: [&str; 4] = ["/etc/alternatives", "/etc/group", "/etc/ld.so.cache", "/etc/passwd"];

const CERTIFICATES: [&str; 5] = [
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
];

const NAME_SERVICE: [&str; 3] = ["/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf"];

/// The sandbox for Linux: the host's own programs, read-only, in namespaces of their own. It needs
/// bubblewrap 0.8 or later, and no privilege.
#[derive(Clone, Debug)]
#[must_use]
pub struct Bubblewrap {
    program: PathBuf,
}

impl Bubblewrap {
    /// Uses the `bwrap` in `PATH`.
    pub fn new() -> Self {
        Self { program: "bwrap".into() }
    }

    /// Uses another `bwrap`. A bare name is looked up in `PATH`.
    pub fn with_engine(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = program.into();
        self
    }
}

impl Default for Bubblewrap {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox for Bubblewrap {
    fn command(&self, job: &Job<'_>) -> io::Result<Command> {
        let mut command = super::prelude::command(&find_program(&self.program)?, job)?;
        // Not as arguments, which every user of the machine can read.
        command.env_clear().env("PATH", PATH).env("HOME", HOME).envs(job.env());
        command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
        command.args(["--die-with-parent", "--new-session", "--as-pid-1"]);
        // Root needs no capability to write the kernel's settings in `/proc/sys`.
        command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]);
        for folder in ["/dev/shm", "/tmp"] {
            command.args(["--size", &job.max_memory_bytes().to_string(), "--tmpfs", folder]);
        }

        let mut system = SETTINGS.map(Path::new).to_vec();
        for folder in PROGRAMS {
            match fs::read_link(folder) {
                Ok(target) => _ = command.arg("--symlink").arg(target).arg(folder),
                Err(_) => system.push(Path::new(folder)),
            }
        }
        let hosts = job.scratch().join("hosts");
        if job.has_network() {
            command.arg("--share-net");
            system.extend(NAME_SERVICE.map(Path::new));
        } else {
            // Tests often serve themselves on `localhost`.
            if !hosts.exists() {
                fs::write(&hosts, "127.0.0.1 localhost wink\n::1 localhost\n")?;
            }
            command.args(["--hostname", "wink", "--ro-bind"]).arg(hosts).arg("/etc/hosts");
        }
        system.extend(CERTIFICATES.into_iter().filter(|_| job.is_online()).map(Path::new));
        system.retain(|path| path.exists());
        for bind in job.binds(&system)? {
            // As a link, so that programs take both paths for one file.
            if bind.target == Path::new(WORKSPACE_ROOT) && bind.target != job.root() {
                command.arg("--symlink").arg(job.root()).arg(bind.target);
                continue;
            }
            command.arg(if bind.is_writable { "--bind" } else { "--ro-bind" });
            command.args([bind.source, bind.target]);
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]);
        command.arg(job.root()).arg("--").args(job.argv());
        Ok(command)
    }

    fn supervise(&self, job: &Job<'_>, pid: u32) -> io::Result<Box<dyn Supervisor>> {
        let (max_memory_bytes, max_processes) = (job.max_memory_bytes(), job.max_processes());
        let bwrap = process::pid(pid);
        Ok(Box::new(Namespace { bwrap, first: None, max_memory_bytes, max_processes }))
    }

    fn mounts_overlays(&self) -> bool {
        super::prelude::mounting_programs().is_ok()
    }

    fn runs_host_programs(&self) -> bool {
        true
    }

    fn remedy(&self) -> String {
        "on Linux install bubblewrap 0.8 or later (`apt install bubblewrap`) and allow it user \
         namespaces; elsewhere install Podman, and set `backend = \"podman\"` and `image` under \
         `[sandbox]`"
            .to_owned()
    }

    fn remedy_for(&self, failure: &str) -> String {
        if ["Can't mount proc", "Can't set hostname"].iter().any(|words| failure.contains(words)) {
            return "a container denies bubblewrap that: give it the options in `wink docs deployment`".to_owned();
        }
        let denials = ["RTM_NEWADDR", "uid map", "new namespace"];
        if !denials.iter().any(|words| failure.contains(words)) {
            return self.remedy();
        }
        "this system denies bubblewrap its user namespaces. On Ubuntu 24.04 and later AppArmor does: run \
         `sudo apt install apparmor-profiles`, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict \
         to /etc/apparmor.d, and load the copy with `sudo apparmor_parser -r`. In a container, allow it \
         user namespaces"
            .to_owned()
    }
}

/// Holds a command to its limits by looking. Resource limits count each process alone or pass over
/// root, and most users have no cgroup to divide.
struct Namespace {
    bwrap: Option<Pid>,
    /// Its process 1, as the host numbers it. A quick command is over before this is looked for.
    first: Option<Pid>,
    max_memory_bytes: u64,
    max_processes: u32,
}

impl Namespace {
    fn first(&mut self) -> Option<Pid> {
        self.first = self.first.or_else(|| process::descendants(self.bwrap?).first().copied());
        self.first
    }
}

impl Supervisor for Namespace {
    fn stop(&mut self) {
        if let Some(first) = self.first() {
            _ = kill_process(first, Signal::KILL);
            // Once is enough, and its number may soon be another's.
            (self.bwrap, self.first) = (None, None);
        }
    }

    fn excess(&mut self) -> Option<Ending> {
        let own = format!("/proc/{}/root/proc", self.first()?.as_raw_nonzero());
        // Until the sandbox has its own root, that is the host's.
        if fs::metadata(&own).ok()?.dev() == fs::metadata("/proc").ok()?.dev() {
            return None;
        }
        let (mut threads, mut bytes) = (0, 0);
        for entry in fs::read_dir(own).ok()?.flatten() {
            let id = entry.file_name().to_str().and_then(|id| id.parse::<u32>().ok());
            if id.is_none_or(|id| id == 1) {
                continue;
            }
            let Ok(status) = fs::read(entry.path().join("status")) else { continue };
            let status = String::from_utf8_lossy(&status);
            threads += number(&status, "Threads:");
            let sizes = ["RssAnon:", "RssShmem:", "VmSwap:"].map(|key| number(&status, key) << 10);
            bytes += sizes.iter().sum::<u64>();
            if threads > self.max_processes.into() {
                return Some(Ending::OverProcesses(self.max_processes));
            }
            if bytes > self.max_memory_bytes {
                return Some(Ending::OverMemory(self.max_memory_bytes));
            }
        }
        None
    }
}

fn number(status: &str, key: &str) -> u64 {
    let value = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    value.and_then(|value| value.parse().ok()).unwrap_or(0)
}
