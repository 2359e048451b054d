//! A container for each command. Only options that Podman and Docker share are used.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use rustix::process::{Resource, getegid, geteuid, getrlimit};
use wink_core::Digest;
use wink_internal::process::find_program;

use super::reaper::Reaper;
use super::{Sandbox, Supervisor};
use crate::shell::Job;
use crate::shell::layout::HOME;

/// How the variables begin that an engine needs. It would pass on some others, such as proxies.
const ENGINE_VARIABLES: [&str; 9] =
    ["CONTAINER", "DBUS_", "DOCKER_", "HOME", "PATH", "PODMAN_", "TMPDIR", "USER", "XDG_"];

/// A sandbox in a container, for Podman or an engine with the same command line.
#[derive(Clone, Debug)]
#[must_use]
pub struct Podman {
    engine: PathBuf,
    image: String,
}

impl Podman {
    /// Runs commands in `image`, which has `/bin/sh`. It is never pulled.
    pub fn new(image: impl Into<String>) -> Self {
        Self { engine: "podman".into(), image: image.into() }
    }

    /// Uses another engine, such as `docker`. A bare name is looked up in `PATH`.
    pub fn with_engine(self, engine: impl Into<PathBuf>) -> Self {
        Self { engine: engine.into(), ..self }
    }
}

impl Sandbox for Podman {
    fn command(&self, job: &Job<'_>) -> io::Result<Command> {
        let mut command = Command::new(find_program(&self.engine)?);
        // When memory runs out, Podman leaves a file named `oom` in its working folder.
        command.current_dir(job.scratch()).env_clear();
        if !geteuid().is_root() {
            // So that the container's user owns the workspace. As an option, Docker would refuse it.
            command.env("PODMAN_USERNS", "keep-id");
        }
        command.envs(engine_variables());
        command.args(["run", "--rm", "--interactive", "--pull=never", "--stop-timeout=0"]);
        command.args(["--log-driver=none", "--read-only", "--cap-drop=ALL"]);
        command.args(["--security-opt=no-new-privileges", "--security-opt=label=disable"]);
        let memory = job.max_memory_bytes();
        let user = geteuid();
        let group = getegid();
        command.args([
            format!("--name={}", name(job)),
            format!("--user={}:{}", user.as_raw(), group.as_raw()),
            format!("--network={}", if job.has_network() { "host" } else { "none" }),
            format!("--memory={memory}"),
            format!("--memory-swap={memory}"),
            // One more, for the process that starts the command.
            format!("--pids-limit={}", job.max_processes().saturating_add(1)),
            format!("--tmpfs=/tmp:exec,mode=1777,size={memory}"),
            format!("--workdir={}", job.root().display()),
        ]);
        // An engine's own defaults can be more than it is allowed to grant. Podman lowers its own
        // limit on processes to the kernel's `pid_max`, which is often 32,768.
        for (name, resource) in [("nofile", Resource::Nofile), ("nproc", Resource::Nproc)] {
            let most = getrlimit(resource).maximum.unwrap_or(u64::MAX).min(1 << 15);
            command.arg(format!("--ulimit={name}={most}:{most}"));
        }
        for bind in job.binds(&[])? {
            let source = bind.source.display();
            let target = bind.target.display();
            if format!("{source}{target}").contains([',', '"']) {
                return Err(io::Error::other(format!("`{source}` has a comma or a quote")));
            }
            let mode = if bind.is_writable { "" } else { ",readonly" };
            command.arg(format!("--mount=type=bind,source={source},target={target}{mode}"));
        }
        command.arg("--env-file").arg(write_variables(job)?);
        let (program, args) = job.argv().split_at(1);
        command.arg("--entrypoint").args(program).args(["--", &self.image]).args(args);
        Ok(command)
    }

    fn supervise(&self, job: &Job<'_>, pid: u32) -> io::Result<Box<dyn Supervisor>> {
        let engine = find_program(&self.engine)?;
        let name = name(job);
        let removal = [engine.as_os_str(), "rm".as_ref(), "--force".as_ref(), name.as_ref()];
        Ok(Box::new(Reaper::start(pid, removal, engine_variables())?))
    }

    fn remedy(&self) -> String {
        let engine = self.engine.display();
        let image = &self.image;
        format!("install `{engine}`, and fetch the image with `{engine} pull {image}`")
    }
}

fn engine_variables() -> impl Iterator<Item = (OsString, OsString)> {
    env::vars_os().filter(|(name, _)| {
        ENGINE_VARIABLES.iter().any(|start| name.as_bytes().starts_with(start.as_bytes()))
    })
}

/// A site's folder is like no other's, and has one command at a time.
fn name(job: &Job<'_>) -> String {
    format!("wink-{}", Digest::of(job.workspace().as_os_str().as_bytes()))
}

/// In a file, since every user of the machine can read arguments.
fn write_variables(job: &Job<'_>) -> io::Result<PathBuf> {
    let mut lines = format!("HOME={HOME}\n").into_bytes();
    for (name, value) in job.env() {
        let line = [name.as_bytes(), b"=", value.as_bytes()].concat();
        if line.contains(&b'\n') {
            let name = name.display();
            return Err(io::Error::other(format!("`{name}` has more than one line")));
        }
        lines.extend(line.into_iter().chain([b'\n']));
    }
    let path = job.scratch().join("variables");
    fs::write(&path, lines).map(|()| path)
}
