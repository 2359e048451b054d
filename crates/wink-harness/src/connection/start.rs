//! Starting a program, with nothing of the user's but what was asked for.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, Command};
use tokio::sync::mpsc::{self, UnboundedSender};
use wink_core::{Digest, Effect, ToolSpec};
use wink_internal::process::Process;
use wink_mcp::Endpoint;

use super::{Connection, Folders, Order, RawMessages};
use crate::kind::ToolKind;
use crate::programs::{Launch, Settings};
use crate::protocol::Outbox;
use crate::{Result, errors, wording};

/// A shorter secret may be a placeholder or a word, and hiding that would rewrite the model's work.
const KEY_BYTES: usize = 20;

/// What a program is told once, as it starts.
pub(crate) struct StartOptions {
    pub(crate) instructions: String,
    pub(crate) tools: Vec<(ToolSpec, Effect)>,
    pub(crate) own: Vec<ToolKind>,
    pub(crate) context_tokens: Option<u64>,
    pub(crate) origin: wink_fs::Origin,
}

impl Connection {
    /// Its working folder is empty until it is ready, so it finds no settings there.
    pub(crate) async fn start(vendor: &Arc<Settings>, options: StartOptions) -> Result<Self> {
        let mut link = Self::spawn(vendor, options).await.map_err(|cause| {
            errors::unavailable(format!("`{}`: cannot start the program: {cause}", vendor.name))
        })?;
        link.await_ready().await?;
        Ok(link)
    }

    async fn spawn(vendor: &Arc<Settings>, options: StartOptions) -> io::Result<Self> {
        let StartOptions { mut instructions, tools, own, context_tokens, origin } = options;
        let mounts = origin.mounts().iter().map(|mount| mount.host_path().to_owned());
        let originals: Vec<_> = mounts.chain(origin.hidden().iter().cloned()).collect();
        let skills = vendor.skills.as_ref().filter(|_| !own.is_empty());
        let folders = Folders::new(vendor, skills)?;
        let token = token()?;
        let mut secrets = vendor.secrets.clone();
        secrets.add(&token);
        let specs: Vec<_> = tools.iter().map(|(spec, _)| spec.clone()).collect();
        let mut endpoint = None;
        if let Some(prefix) = vendor.program.tool_prefix.filter(|_| !tools.is_empty()) {
            let aliased = tools.into_iter().map(|(spec, effect)| {
                let name = format!("{}{}", vendor.program.alias, spec.name());
                (ToolSpec::new(&name, spec.description(), spec.parameters().clone()), effect)
            });
            endpoint.insert(Endpoint::http(0, Some(&token)).await?).offer("", aliased);
            if !prefix.is_empty() {
                instructions = format!("{instructions}\n\n{}", wording::prefix(prefix));
            }
        } else if vendor.program.tool_prefix.is_none() && !own.is_empty() {
            endpoint.insert(Endpoint::http(0, Some(&token)).await?).offer("", []);
        }

        let mut command = Command::new(&vendor.executable);
        command.args(&vendor.args).current_dir(folders.files()).env_clear();
        command.env("HOME", folders.home()).env("TMPDIR", folders.home().join("tmp"));
        command.envs(crate::programs::home::rustup_home().map(|folder| ("RUSTUP_HOME", folder)));
        let mut launch = Launch {
            vendor,
            instructions: &instructions,
            tools: &specs,
            own: &own,
            has_skills: skills.is_some(),
            context_tokens,
            home: folders.home(),
            cwd: folders.files(),
            originals: &originals,
            endpoint: endpoint.as_ref().and_then(Endpoint::url),
            token: &token,
            command,
        };
        let protocol = (vendor.program.prepare)(&mut launch)?;
        let mut command = launch.command;
        command.envs(&vendor.env).envs(unproxied(vendor));
        let (process, (output, input)) = Process::start(command)?;
        let mut order = Order::default();
        order.announces_late = protocol.announces_late();
        Ok(Self {
            vendor: Arc::clone(vendor),
            protocol,
            process: Some(process),
            input: writer(input),
            output: BufReader::new(output),
            line: Vec::new(),
            endpoint,
            hooks: HashMap::new(),
            out: Outbox::default(),
            order,
            keys: secrets.of_at_least(KEY_BYTES),
            secrets,
            raw: RawMessages::default(),
            deferred: VecDeque::new(),
            declared: specs.iter().map(|spec| spec.name().to_owned()).collect(),
            folders,
        })
    }
}

fn token() -> io::Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(Digest::of(random).to_string())
}

/// A proxy could not reach the endpoint, and must not see its token.
fn unproxied(vendor: &Settings) -> impl Iterator<Item = (&str, OsString)> {
    let names = ["NO_PROXY", "no_proxy"];
    let mut hosts = OsString::from("127.0.0.1");
    if let Some(more) = names.iter().find_map(|name| vendor.env.get(*name)) {
        hosts.extend([",".as_ref(), more.as_os_str()]);
    }
    names.into_iter().map(move |name| (name, hosts.clone()))
}

/// Writes from a task, as a program may not read until it has been read. Dropping the sender
/// closes `input`.
fn writer(mut input: ChildStdin) -> UnboundedSender<String> {
    let (sender, mut lines) = mpsc::unbounded_channel::<String>();
    tokio::spawn(async move {
        while let Some(line) = lines.recv().await
            && input.write_all(line.as_bytes()).await.is_ok()
        {}
    });
    sender
}
