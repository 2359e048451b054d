//! Tests of agent files.
#![cfg(test)]

mod loading;
mod mistakes;
mod outline;
mod revision;
mod schemas;

use std::fs;

use tempfile::TempDir;
use wink_agent_file::{AgentFile, FileError};

/// Five lines that end inside a section.
const HEAD: &str = "ns = \"a\"\nkey = \"b\"\n[[sections]]\nkey = \"task\"\ntitle = \"Task\"\n";

/// Writes `files` to a new folder, and loads the first.
fn load(files: &[(&str, impl AsRef<[u8]>)]) -> (TempDir, Result<AgentFile, FileError>) {
    let folder = TempDir::new().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    let loaded = AgentFile::load(folder.path().join(files[0].0));
    (folder, loaded)
}
