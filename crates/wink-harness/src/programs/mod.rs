//! What is particular to each program: where its key comes from, and how it is started in isolation.

mod acp;
mod claude;
mod codex;
mod copilot;
mod gemini;
pub(crate) mod home;
mod launch;
mod opencode;
mod settings;

use std::path::{Path, PathBuf};
use std::{env, io};

pub(crate) use self::launch::Launch;
pub(crate) use self::settings::{Commands, Settings};
use crate::protocol::{Protocol, SERVER};
use crate::{Capability, VendorErrorKind};

/// Longer than any call, and short enough for a timer in JavaScript.
const CALL_MILLIS: u64 = 2_000_000_000;

/// More than the gateway lets a result be, so that no program cuts one again.
const RESULT_BYTES: u64 = 1 << 20;

pub(crate) struct Program {
    /// Its usual name on `PATH`, or nothing for one that is not known.
    pub(crate) command: &'static str,
    pub(crate) install: &'static str,
    pub(crate) capabilities: &'static [Capability],
    /// For a model's name.
    pub(crate) provider: fn(&str) -> Provider,
    pub(crate) login: Login,
    /// Where it looks for skills, from its home.
    pub(crate) skills: Option<&'static str>,
    /// What it puts before the names of the agent's tools, if they reach it over MCP. If they do not,
    /// the endpoint serves its hooks.
    pub(crate) tool_prefix: Option<&'static str>,
    /// The end of that prefix, which the endpoint adds itself.
    pub(crate) alias: &'static str,
    /// Names that it keeps for its own tools.
    pub(crate) reserved: &'static [&'static str],
    pub(crate) prepare: fn(&mut Launch<'_>) -> io::Result<Box<dyn Protocol>>,
}

/// The variables that may give a model's key and server, best first.
#[derive(Default)]
pub(crate) struct Provider {
    pub(crate) keys: &'static [&'static str],
    pub(crate) urls: &'static [&'static str],
    /// Whether a key is of no use without a URL.
    pub(crate) needs_url: bool,
    /// Whether, without a URL, the program finds the provider and its key by itself.
    pub(crate) is_only_with_url: bool,
}

impl Provider {
    const ANTHROPIC: Self = Self::new(&["ANTHROPIC_API_KEY"], &["ANTHROPIC_BASE_URL"]);
    const OPENAI: Self = Self::new(&["OPENAI_API_KEY"], &["OPENAI_BASE_URL"]);

    const fn new(keys: &'static [&'static str], urls: &'static [&'static str]) -> Self {
        Self { keys, urls, needs_url: false, is_only_with_url: false }
    }

    /// The variable that someone who has given nothing should set, if one is known.
    pub(crate) fn required_variable(&self) -> Option<&'static str> {
        if self.needs_url { self.urls } else { self.keys }.first().copied()
    }
}

pub(crate) struct Login {
    /// Any variable that names the folder, the folder's usual place in the home, and the file in it.
    file: Option<[&'static str; 3]>,
    pub(crate) variables: &'static [&'static str],
    pub(crate) remedy: &'static str,
}

impl Login {
    /// Where the user has the file.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        let [variable, folder, file] = self.file?;
        let named = env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        std::path::absolute(named.or_else(|| Some(env::home_dir()?.join(folder)))?.join(file)).ok()
    }

    /// Where the program looks for it under `home`.
    pub(crate) fn place(&self, home: &Path) -> Option<PathBuf> {
        self.file.map(|[_, folder, file]| home.join(folder).join(file))
    }
}

pub(crate) fn split(name: &str) -> Option<(&'static Program, &str)> {
    let (prefix, rest) = name.split_once(':')?;
    let program = match prefix {
        "claude-code" => &claude::PROGRAM,
        "codex" => &codex::PROGRAM,
        "opencode" => &opencode::PROGRAM,
        "copilot" => &copilot::PROGRAM,
        "acp" => &acp::PROGRAM,
        _ => return None,
    };
    Some((program, rest.trim()))
}

/// The program that `name` means, its model, and its command if the name gives one.
pub(crate) fn choose(
    name: &str,
) -> Result<(&'static Program, String, Vec<String>), VendorErrorKind> {
    let (program, rest) =
        split(name).filter(|(_, rest)| !rest.is_empty()).ok_or(VendorErrorKind::Name)?;
    if !program.command.is_empty() {
        return Ok((program, rest.to_owned(), Vec::new()));
    }
    let words = shlex::split(rest).ok_or(VendorErrorKind::OpenQuote)?;
    let is_gemini = words.first().is_some_and(|first| Path::new(first).ends_with("gemini"));
    Ok((if is_gemini { &gemini::PROGRAM } else { program }, String::new(), words))
}
