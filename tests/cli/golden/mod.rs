//! What earlier releases stored, in `tests/golden/`, still opens and goes on.
//!
//! A release that changes a format adds a folder there, by setting `WINK_GOLDEN` to its name for
//! one run of these tests. No folder is ever changed or removed.

mod postgres;
mod read;
mod write;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use test_support::{PostgresServer, RedisServer, require_postgres, require_program};
use wink_agents::Message;
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use crate::project::{Project, Ran, repository_root, serve};

const POSTGRES_DUMP: &str = "postgres.sql";
/// A line for each key: its name, and its `DUMP` in hexadecimal. Later servers take an earlier one's.
const DUMP: &str = "
    local keys, hex = redis.call('KEYS', '*'), function(c) return ('%02x'):format(c:byte()) end
    table.sort(keys)
    for at, key in ipairs(keys) do keys[at] = key .. ' ' .. redis.call('DUMP', key):gsub('.', hex) end
    return table.concat(keys, '\\n')";
pub(crate) const RESTORE: &str = "
    local bytes = ARGV[1]:gsub('..', function(hex) return string.char(tonumber(hex, 16)) end)
    return redis.call('RESTORE', KEYS[1], 0, bytes)";

enum Storage {
    Sqlite,
    Redis(RedisServer),
    Postgres(PostgresServer),
}

/// A project, a scripted model, and the store that its commands use.
struct Stage {
    project: Project,
    server: wink_testkit::ScriptedServer,
    storage: Storage,
}

impl Stage {
    fn new(storage: Storage) -> Self {
        // It plans, writes a file, proposes a lesson, asks for leave to notify, and answers.
        let model = ScriptedModel::from_fn(|request| {
            let replies = request.messages.iter().filter(|it| matches!(it, Message::Assistant(_)));
            let plan = json!({"objective": "Greet", "initial_steps": ["Write"]});
            Ok(match replies.count() {
                _ if request.tools.is_empty() => text_reply("short"),
                0 => calls_reply([
                    ("planning_setup_plan", plan),
                    ("remember", json!({"text": "Greet first."})),
                ]),
                1 => {
                    calls_reply([("write_file", json!({"file_path": "out", "content": "héllo\n"}))])
                }
                2 => calls_reply([("notify", json!({}))]),
                _ => text_reply("done"),
            })
        });
        Self { project: Project::empty(), server: serve(&model), storage }
    }

    fn command(&self, words: &str) -> Command {
        let mut command = self.project.wink_command(&words.split(' ').collect::<Vec<_>>());
        let url = match &self.storage {
            Storage::Sqlite => None,
            Storage::Redis(server) => Some(server.url()),
            Storage::Postgres(server) => Some(server.url()),
        };
        command.envs(url.map(|url| ("WINK_STORE", url)));
        command
    }

    fn wink(&self, words: &str) -> Ran {
        Ran::from(&mut self.command(words))
    }

    /// A command that asks the model.
    fn drive(&self, words: &str) -> Ran {
        Ran::from(self.command(words).args(["--model", "chat:m", "--base-url", self.server.url()]))
    }

    /// Puts its files in `folder`. A folder called `.wink` would be ignored by git.
    fn keep(&self, folder: &Path) {
        if let Storage::Postgres(server) = &self.storage {
            let dump = postgres::dump(server, &[]);
            return std::fs::write(folder.join(POSTGRES_DUMP), dump).unwrap();
        }
        if let Storage::Redis(redis) = &self.storage {
            let dump = redis.command(&["EVAL", DUMP, "0"]).unwrap().remove(0);
            return std::fs::write(folder.join("redis.txt"), dump).unwrap();
        }
        let script = "rm -rf .wink/.gitignore .wink/evidence .wink/runs.db-live; mv .wink wink; cp -R . \"$0\"";
        Ran::from(self.project.command("sh").args(["-ec", script]).arg(folder)).exits(0);
    }

    fn from(folder: &Path, storage: Storage) -> Self {
        let stage = Self::new(storage);
        let mut copy = stage.project.command("sh");
        Ran::from(copy.args(["-ec", "cp -R \"$0\"/. .; mv wink .wink"]).arg(folder)).exits(0);
        if let Storage::Postgres(server) = &stage.storage {
            server.sql(&stage.project.read(POSTGRES_DUMP)).unwrap();
        }
        let Storage::Redis(redis) = &stage.storage else { return stage };
        for line in stage.project.read("redis.txt").lines() {
            let (key, dump) = line.rsplit_once(' ').unwrap();
            redis.command(&["EVAL", RESTORE, "1", key, dump]).unwrap();
        }
        stage
    }
}

fn redis() -> Option<Storage> {
    require_program("redis-server").then(|| Storage::Redis(RedisServer::start().unwrap()))
}

fn postgres() -> Option<Storage> {
    require_postgres().then(|| Storage::Postgres(PostgresServer::start().unwrap()))
}

fn read_all(folder: &Path) {
    println!("reading {}", folder.display());
    read::files(&Stage::from(folder, Storage::Sqlite));
    read::store(&Stage::from(folder, Storage::Sqlite));
    if let Some(redis) = redis() {
        read::store(&Stage::from(folder, redis));
    }
    // The first release had no PostgreSQL store.
    if !folder.ends_with("golden/1")
        && let Some(postgres) = postgres()
    {
        let stage = Stage::from(folder, postgres);
        let Storage::Postgres(server) = &stage.storage else { unreachable!() };
        postgres::read(&stage, server);
        read::store(&stage);
    }
}

#[test]
fn what_every_release_stored_opens_and_resumes() {
    let folders = repository_root().join("tests/golden").read_dir().unwrap();
    let folders: Vec<PathBuf> = folders.map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        read_all(&folder);
    }
}

#[test]
fn what_this_release_stores_does_too() {
    let scratch = Project::empty();
    let named =
        std::env::var("WINK_GOLDEN").map(|name| repository_root().join("tests/golden").join(name));
    let folder = named.unwrap_or_else(|_| scratch.path("golden"));
    std::fs::create_dir(&folder).unwrap();
    for storage in [Storage::Sqlite].into_iter().chain(redis()).chain(postgres()) {
        let stage = Stage::new(storage);
        write::all(&stage);
        stage.keep(&folder);
    }
    read_all(&folder);
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_alone() {
    let stage = Stage::from(&repository_root().join("tests/golden/1"), Storage::Sqlite);
    let project = &stage.project;
    for (path, version, command) in [
        ("export.jsonl", "\"version\":1", "import export.jsonl --id new"),
        (".wink/overrides/golden/greeter/latest.json", "\"version\": 2", "render agent.toml"),
        (".wink/memory/approved/0c89cfb534.md", "version: 1", "memory list"),
        ("contract.json", "\"version\":1", "verify contract.json"),
    ] {
        let text =
            project.read(path).replacen(version, &format!("{}9", &version[..version.len() - 1]), 1);
        project.write(path, &text);
        let said = stage.wink(command).exits(2).says(path.rsplit('/').next().unwrap()).stderr;
        assert!(
            said.contains('9') && (said.contains("newer") || said.contains("upgrade")),
            "{said}"
        );
        assert_eq!(project.read(path), text);
    }
    let mut store = std::fs::read(project.path(".wink/runs.db")).unwrap();
    // The last byte of SQLite's `user_version`.
    store[63] = 9;
    project.write(".wink/runs.db", &store);
    stage.wink("runs").exits(2).says("runs.db").says("format version 9");
    assert_eq!(std::fs::read(project.path(".wink/runs.db")).unwrap(), store);

    let snapshot = json!({"version": 9, "slices": "later"});
    let error =
        wink_agents::session::Snapshot::from_json(&snapshot, &read::reducers()).unwrap_err();
    assert!(error.to_string().contains("format version 9"));
}
