//! No sandbox at all.

use std::process::Command;
use std::{env, io};

use rustix::process::{Pid, Signal, kill_process};
use wink_internal::process;

use super::reaper::Reaper;
use super::{Sandbox, Supervisor};
use crate::shell::Job;

/// Runs commands on the host with all of this user's rights, for a machine that is itself a
/// sandbox. They start in the copy of the workspace, and their changes to it are transactional, but
/// they can reach anything else, and no limit on memory or processes holds.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Unconfined;

impl Unconfined {
    /// Chooses to do without a sandbox.
    pub fn new() -> Self {
        Self
    }
}

impl Sandbox for Unconfined {
    fn command(&self, job: &Job<'_>) -> io::Result<Command> {
        let mut command = Command::new(&job.argv()[0]);
        command.args(&job.argv()[1..]).current_dir(job.workspace()).env_clear();
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", job.home()).envs(job.env());
        Ok(command)
    }

    fn supervise(&self, _: &Job<'_>, pid: u32) -> io::Result<Box<dyn Supervisor>> {
        let reaper = Reaper::start(pid, ["kill", "-s", "KILL", "--", &format!("-{pid}")], [])?;
        Ok(Box::new(Group { leader: process::pid(pid), reaper }))
    }

    fn remedy(&self) -> String {
        "check that `/bin/sh` runs".to_owned()
    }

    fn confines(&self) -> bool {
        false
    }

    fn runs_host_programs(&self) -> bool {
        true
    }
}

struct Group {
    leader: Option<Pid>,
    reaper: Reaper,
}

impl Supervisor for Group {
    /// The leader is first left to exit by itself, which lets the site keep its build output.
    fn stop(&mut self) {
        match self.leader.take() {
            Some(leader) => {
                for process in process::descendants(leader) {
                    _ = kill_process(process, Signal::KILL);
                }
            }
            None => self.reaper.stop(),
        }
    }
}
