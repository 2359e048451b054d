//! A hash of what an agent file's tools do.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;
use toml::{Table, Value};
use wink_core::Digest;
use wink_fs::{Mount, Workspace};

use crate::{AgentFile, StageFile};

/// A variable with one of these in its name changes when it is renewed, and its tool does not.
const SECRET: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

const SCRIPTS: &str =
    "sh bash zsh fish py js mjs cjs ts mts rb pl php lua r jl go java kts awk jq sed mk ps1 jar";
const MAX_HASHED_BYTES: u64 = 1 << 20;

impl AgentFile {
    /// A hash of what its results depend on, and its prompt's fingerprint does not show: the
    /// settings that shape replies, the variables that its commands get, and the programs, scripts,
    /// skills and contract that it names. For a flow it covers the stages too.
    pub fn dependencies(&self) -> Digest {
        let of_stage = |StageFile { file, model, .. }: &StageFile| {
            let agent = file.agent();
            let fingerprint = agent.prompt().fingerprint();
            json!([
                model,
                file.model(),
                fingerprint,
                agent.limits().clone().per_run(),
                file.dependencies()
            ])
        };
        let flow = (!self.stages.is_empty()).then_some(&self.source.text);
        let stages = self.stages.iter().map(of_stage).collect::<Vec<_>>();
        let digest = Digest::of_json(json!([self.own_dependencies(), flow, stages]));
        let with_attempts = |count| Digest::of_json(json!([digest, count, self.attempt_models()]));
        self.attempts().map_or(digest, with_attempts)
    }

    fn own_dependencies(&self) -> Digest {
        let file: Table = self.source.text.parse().unwrap_or_default();
        let programs = ["tools", "mcp"].into_iter().filter_map(|key| file.get(key)?.as_table());
        let programs: Vec<_> =
            programs.flat_map(Table::values).chain(file.get("sandbox")).collect();
        let passed = programs.iter().flat_map(|it| texts(it.get("pass_env")));
        let passed =
            passed.filter(|name| !SECRET.iter().any(|it| name.to_uppercase().contains(it)));
        let files = programs.iter().flat_map(|table| {
            // Any other command may write to the data that it names.
            let only_reads = table.get("effect").and_then(Value::as_str) == Some("read_only");
            let named =
                texts(table.get("command")).flat_map(words).filter_map(|it| self.named_file(it));
            named.filter(move |file| only_reads || is_program(file))
        });
        let contract = file.get("verify").and_then(|it| it.get("contract")?.as_str());
        let skills = texts(file.get("skills")).filter_map(|path| {
            let folder = Mount::new(self.source.resolve(Path::new(path)));
            Workspace::builder().mount(folder).build().ok()
        });
        Digest::of_json(json!([
            self.document.settings.digest(),
            passed.map(|name| env::var(name).ok()).collect::<Vec<_>>(),
            files
                .chain(contract.and_then(|it| self.named_file(it)))
                .map(|it| digest(&it))
                .collect::<Vec<_>>(),
            skills.map(|files| files.digest()).collect::<Vec<_>>(),
        ]))
    }

    /// A hash of the scripts that it keeps beside it, if its commands name any. Other machines have
    /// those too, though their programs and variables may differ.
    pub fn programs_digest(&self) -> Option<Digest> {
        let words =
            self.document.tools.values().flat_map(|it| it.argv.get_ref()).flat_map(|it| words(it));
        let files = words
            .filter(|it| Path::new(it).is_relative())
            .filter_map(|it| self.beside(it).find(|it| it.is_file()));
        let digests: Vec<_> =
            files.filter(|it| is_program(it)).filter_map(|it| digest(&it)).collect();
        (!digests.is_empty()).then(|| Digest::of_json(json!(digests)))
    }

    /// The host's files that decide what its deferred calls run there: itself, its stages, and the
    /// scripts that their deferred commands and MCP servers name. Some may not exist.
    pub fn deferred_sources(&self) -> Vec<PathBuf> {
        let file: Table = self.source.text.parse().unwrap_or_default();
        let tables =
            |key| file.get(key).and_then(Value::as_table).into_iter().flat_map(Table::values);
        let is_deferred_on_host = |tool: &&Value| {
            tool.get("effect").and_then(Value::as_str) == Some("deferred")
                && tool.get("sandbox").and_then(Value::as_bool) != Some(true)
        };
        let programs = tables("tools").filter(is_deferred_on_host).chain(tables("mcp"));
        let scripts = programs.flat_map(|table| {
            let named = texts(table.get("command")).flat_map(words).flat_map(|it| self.beside(it));
            let program = texts(table.get("command")).take(1).filter(|it| it.contains('/'));
            named
                .filter(|it| is_program(it))
                .chain(program.map(|it| self.source.resolve(Path::new(it))))
        });
        let of_stages = self.stages.iter().flat_map(|stage| stage.file.deferred_sources());
        [self.path().to_owned()].into_iter().chain(scripts).chain(of_stages).collect()
    }

    /// The file or the Python module beside it that `word` may name.
    fn beside(&self, word: &str) -> impl Iterator<Item = PathBuf> {
        let module = word.replace('.', "/");
        let names = [word.to_owned(), format!("{module}.py"), format!("{module}/__main__.py")];
        names.into_iter().map(|it| self.source.resolve(Path::new(&it)))
    }

    /// The file or the program that `word` may name.
    fn named_file(&self, word: &str) -> Option<PathBuf> {
        let on_path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&on_path).map(|folder| folder.join(word));
        self.beside(word).chain(on_path).find(|it| it.is_file())
    }
}

fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// An argument, and its words, since it may be a shell line. What that writes to is left out.
fn words(argument: &str) -> impl Iterator<Item = &str> {
    let ends_word = |c: char| c.is_whitespace() || ";&|<()=\"'".contains(c);
    let parts = argument.split('>').enumerate();
    let words =
        parts.flat_map(move |(at, part)| part.trim_start().split(ends_word).skip(at.min(1)));
    words.chain([argument])
}

fn is_program(file: &Path) -> bool {
    #[cfg(unix)]
    if file.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o100 != 0) {
        return true;
    }
    let mut start = [0; 2];
    _ = fs::File::open(file).and_then(|mut it| std::io::Read::read_exact(&mut it, &mut start));
    let ending = file.extension().unwrap_or_default();
    start == *b"#!" || SCRIPTS.split(' ').any(|it| ending.eq_ignore_ascii_case(it))
}

/// A large file goes by its size and time, so that it is not read.
fn digest(file: &Path) -> Option<Digest> {
    let about = file.metadata().ok()?;
    if about.len() > MAX_HASHED_BYTES {
        return Some(Digest::of_json(json!([about.len(), about.modified().ok()])));
    }
    fs::read(file).ok().map(Digest::of)
}
