//! Deciding which result of a setup a command needs, and running the setup if there is none yet.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::Digest;
use wink_fs::{ChangeSet, Entry, FileChange, WORKSPACE_ROOT, Workspace};

use super::inputs::{Inputs, Matcher, digests, with_changed};
use super::reads::Reads;
use super::store::{Prepared, Record, Store, has_files};
use super::{Setup, TIMEOUT};
use crate::Domains;
use crate::shell::layout::root_of;
use crate::shell::machine::{self, Registries, Toolchains};
use crate::shell::site::{Basis, Call, Workdir};
use crate::shell::{Ending, Invocation, Report, Result, ShellError};

/// How much of a failed setup's output follows a command that runs all the same.
const MAX_QUOTED_BYTES: usize = 2000;

/// What a command is to run with.
#[derive(Clone, Debug)]
pub(in crate::shell) enum Dependencies {
    /// What the host has.
    Installed,
    Prepared(Arc<Prepared>),
    Failed {
        report: Box<Report>,
        summary: String,
        /// The result for the trusted inputs, if only the changed ones failed.
        earlier: Option<Arc<Prepared>>,
    },
}

/// What a site remembers of its setups.
#[derive(Debug, Default)]
pub(in crate::shell) struct Preparer(HashMap<String, Project>);

#[derive(Debug)]
struct Project {
    store: Store,
    matcher: Matcher,
    trusted: Workspace,
    /// Whether those are other files than the run began with.
    has_base: bool,
    trusted_inputs: Inputs,
    /// Those that the run began with.
    first_inputs: Inputs,
    root: PathBuf,
    /// All but the inputs that a result depends on.
    conditions: Value,
    /// The hosts that it reached on the trusted files.
    known_hosts: Domains,
    /// The latest choice, and the inputs that it was for.
    latest: Option<(Inputs, Dependencies)>,
}

/// One run of the lines: its result or its failure, and the hosts that it reached.
type Attempt = (std::result::Result<Arc<Prepared>, (String, Report)>, BTreeSet<String>);

impl Preparer {
    /// The dependencies for `call`, whose workspace has `staged`. `succeeds` runs a line on what the host has installed.
    pub(in crate::shell) fn prepare(
        &mut self,
        call: &Call<'_>,
        staged: &ChangeSet,
        succeeds: impl FnOnce(&str) -> Result<bool>,
    ) -> Result<Dependencies> {
        let Some(setup) = &call.shell.setup else { return Ok(Dependencies::Installed) };
        let project = match self.0.entry(json!([setup.lines, setup.globs]).to_string()) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => {
                new.insert(Project::new(setup, call)?)
            }
        };

        let inputs = project.matcher.updated(project.first_inputs.clone(), staged);
        let chosen = match project.latest.take() {
            // A check tries again, in case the network was at fault.
            Some((known, chosen))
                if known == inputs
                    && !(call.invocation.is_check
                        && matches!(chosen, Dependencies::Failed { .. })) =>
            {
                chosen
            }
            _ => project.choose(setup, &inputs, call, succeeds)?,
        };
        project.latest = Some((inputs.clone(), chosen.clone()));

        // A check must hold for what installing the staged files would give, as in a fresh checkout.
        let mut others =
            staged.files().map(FileChange::path).filter(|path| !inputs.contains_key(*path));
        let needs_all = call.invocation.is_check
            && match &chosen {
                Dependencies::Installed => false,
                Dependencies::Prepared(it) => project.is_stale(it, &inputs, call.workspace),
                Dependencies::Failed { .. } => project.has_base || others.next().is_some(),
            };
        if !needs_all {
            return Ok(chosen);
        }
        // Hashing every file keeps what an agent wrote from any run that lacks it.
        let all = call.workspace.walk("").unwrap_or_default();
        let all = digests(call.workspace, all.iter().map(|it| it.path().to_owned()));
        let task = Task { files: call.workspace, inputs: &all, is_for_check: true };
        let (result, _) = project.obtain(setup, &task, &project.known_hosts, call)?;
        Ok(result.map_or_else(|(line, report)| failed(&line, report, None), Dependencies::Prepared))
    }
}

/// What the lines are to run on.
struct Task<'a> {
    files: &'a Workspace,
    inputs: &'a Inputs,
    is_for_check: bool,
}

impl Project {
    fn new(setup: &Setup, Call { shell, workspace, .. }: &Call<'_>) -> Result<Self> {
        let usual = || machine::folder("XDG_CACHE_HOME", ".cache").join("wink/setup");
        let store = Store::open(&setup.cache.clone().unwrap_or_else(usual))?;
        let matcher = Matcher::new(setup)?;
        let first_inputs = matcher.find(&workspace.pristine());
        let base = match &setup.base {
            Some(base) => Some(base.fork()),
            None => {
                workspace.trusted_base().map_err(|it| ShellError::NotStarted(it.to_string()))?
            }
        };
        let has_base = base.is_some();
        let trusted_inputs =
            base.as_ref().map_or_else(|| first_inputs.clone(), |base| matcher.find(base));
        let trusted = base.unwrap_or_else(|| workspace.pristine());

        // At `/workspace`, a result suits every checkout. A folder below that has no second name.
        let origin = workspace.origin();
        let root = Some(root_of(&origin))
            .filter(|it| it.starts_with(WORKSPACE_ROOT))
            .unwrap_or(WORKSPACE_ROOT.into());

        let shown = || {
            trusted
                .walk("")
                .unwrap_or_default()
                .iter()
                .map(Entry::path)
                .collect::<Vec<_>>()
                .join("\n")
        };
        let conditions = json!([
            setup.lines,
            format!("{:?} {:?} {root:?}", shell.sandbox, shell.env),
            shell.shows_toolchains().then(|| Toolchains::find(&origin).identity()),
            // Without inputs, only its place tells one project from another.
            trusted_inputs.is_empty().then(|| origin
                .mounts()
                .iter()
                .map(|it| it.host_path().to_string_lossy())
                .collect::<Vec<_>>()),
            // A build may copy the files that it sees to where those who may not see them would.
            trusted.is_filtered().then(|| Digest::of(shown())),
        ]);
        Ok(Self {
            store,
            matcher,
            trusted,
            has_base,
            trusted_inputs,
            first_inputs,
            root,
            conditions,
            known_hosts: Domains::default(),
            latest: None,
        })
    }

    fn choose(
        &mut self,
        setup: &Setup,
        inputs: &Inputs,
        call: &Call<'_>,
        succeeds: impl FnOnce(&str) -> Result<bool>,
    ) -> Result<Dependencies> {
        let is_trusted = *inputs == self.trusted_inputs;
        if let Some(line) = setup.unless.as_ref().filter(|_| is_trusted && setup.base.is_none())
            && succeeds(line)?
        {
            return Ok(Dependencies::Installed);
        }
        let changed = (!is_trusted)
            .then(|| with_changed((&self.trusted, &self.trusted_inputs), (call.workspace, inputs)))
            .transpose()?;
        let trusted =
            Task { files: &self.trusted, inputs: &self.trusted_inputs, is_for_check: false };
        let (mut result, reached) = self.obtain(setup, &trusted, &Domains::public(), call)?;
        let reached = reached.iter().filter_map(|host| Domains::new([host]).ok());
        self.known_hosts = reached.fold(Domains::default(), |all, it| all.and(&it));
        let mut earlier = None;
        if let Some(files) = &changed {
            let (now, _) = self.obtain(
                setup,
                &Task { files, inputs, is_for_check: false },
                &self.known_hosts,
                call,
            )?;
            earlier = std::mem::replace(&mut result, now).ok();
        }
        Ok(result
            .map_or_else(|(line, report)| failed(&line, report, earlier), Dependencies::Prepared))
    }

    /// Whether `prepared` might have come out otherwise on `files`: one that it read is different, or
    /// there is a new one of a kind that it read, which a pattern may match.
    fn is_stale(&self, prepared: &Prepared, inputs: &Inputs, files: &Workspace) -> bool {
        let read = &prepared.record.read;
        let sources = read.keys().filter(|path| !inputs.contains_key(*path));
        let kinds: HashSet<_> = sources.filter_map(|path| Path::new(path).extension()).collect();
        let is_like =
            |path: &&str| Path::new(path).extension().is_some_and(|it| kinds.contains(it));
        let all = if kinds.is_empty() { Vec::new() } else { files.walk("").unwrap_or_default() };
        digests(files, read.keys().cloned()) != *read
            || all.iter().map(Entry::path).filter(is_like).any(|path| !self.trusted.exists(path))
    }

    /// The stored result for `inputs`, or else the key to store it under.
    fn find(&self, inputs: &Inputs, files: &Workspace) -> std::result::Result<Prepared, Digest> {
        let mut key = Digest::of_json(json!([self.conditions, inputs]));
        loop {
            let prepared = self.store.get(key).ok_or(key)?;
            // Another commit may differ in a file that this result was made from, or track one that it would hide.
            let read = digests(files, prepared.record.read.keys().cloned());
            let hidden: Vec<_> =
                prepared.paths().iter().filter(|it| has_files(files, it)).collect();
            if hidden.is_empty() && read == prepared.record.read {
                return Ok(prepared);
            }
            key = Digest::of_json(json!([key, read, hidden]));
        }
    }

    fn obtain(
        &self,
        setup: &Setup,
        &Task { files, inputs, is_for_check }: &Task<'_>,
        hosts: &Domains,
        call: &Call<'_>,
    ) -> Result<Attempt> {
        let found = |prepared: Prepared| {
            let hosts = prepared.record.hosts.clone();
            (Ok(prepared.into()), hosts)
        };
        // Another process may store a result while this one waits for the lock.
        let mut held = None;
        let key = loop {
            match self.find(inputs, files) {
                Ok(prepared) => return Ok(found(prepared)),
                Err(key) if held.as_ref().is_some_and(|(locked, _)| *locked == key) => break key,
                Err(key) => held = Some((key, self.store.lock(key, call.is_unwanted)?)),
            }
        };
        let shell = call.shell;
        let domains = hosts
            .clone()
            .and(&Registries::find().mirrors)
            .and(&shell.reachable().unwrap_or_default());
        let domains = Some(domains).filter(|_| !shell.has_host_network());
        let call = Call { workspace: files, domains, ..*call };
        let mut workdir = Workdir::for_setup(self.store.path(), self.root.clone(), &call)?;
        let folders = workdir.folders();
        let reads = Reads::watch(&folders[0], files)?;
        let mut reached = BTreeSet::new();
        for line in &setup.lines {
            let invocation = &Invocation::new(["/bin/sh", "-c", line])
                .with_timeout(TIMEOUT)
                .with_env("CI", "true");
            let (report, traffic) = workdir.run(
                &Basis::default(),
                &Call { invocation, domains: call.domains.clone(), ..call },
            )?;
            reached.extend(traffic.reached);
            if (call.is_unwanted)() {
                return Err(ShellError::NotStarted("it was cancelled".to_owned()));
            }
            if report.ending != Ending::Exited(0) || !workdir.is_vacant() {
                return Ok((Err((line.clone(), report)), reached));
            }
        }
        let root = if shell.sandbox.confines() { &self.root } else { &folders[0] }.clone();
        let record = Record {
            root,
            paths: Vec::new(),
            hosts: reached,
            read: digests(files, reads.finish()),
            is_for_check,
        };
        Ok(found(self.store.put(key, folders, files, record)?))
    }
}

fn failed(line: &str, mut report: Report, earlier: Option<Arc<Prepared>>) -> Dependencies {
    let whole = report.to_string();
    let tail = &whole[whole.ceil_char_boundary(whole.len().saturating_sub(MAX_QUOTED_BYTES))..];
    let summary = format!(
        "The setup `{line}` failed, so dependencies may be missing or old. It ended:\n{tail}"
    );
    report.notes.insert(
        0,
        format!("That is from the setup `{line}`, which failed. The command itself did not run."),
    );
    report.failed_setup = Some(line.to_owned());
    Dependencies::Failed { report: Box::new(report), summary, earlier }
}
