//! Tests of `wink-verify`. Those that need a sandbox or a terminal are the command line's.
#![cfg(test)]

mod attempts;
mod baseline;
mod contracts;
#[path = "../../../wink-flow/tests/it/crash_point.rs"]
mod crash_point;
mod crashes;
mod drafts;
#[path = "../../../wink-runtime/tests/it/faulty.rs"]
mod faulty;
mod hints;
mod imports;
mod memory;
mod proofs;
mod reviews;
mod selection;
mod verifier;
mod waiting;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;
use wink_verify::Contract;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }
}

/// The contract with `keys`, which needs no `verification` here.
fn contract(mut keys: Value) -> Contract {
    if keys["verification"].is_null() {
        keys["verification"] = serde_json::json!({});
    }
    Contract::parse(&keys.to_string()).unwrap()
}

/// The contract whose one check is `command`.
fn checking(command: &str) -> Contract {
    let check = serde_json::json!({"name": "unit", "command": command});
    contract(serde_json::json!({"verification": {"commands": [check]}}))
}
