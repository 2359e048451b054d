//! A host folder, and calls that commit as a run's would.

use std::fs;
use std::path::PathBuf;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use wink_fs::Workspace;
use wink_prompt::Context;
use wink_session::Session;
use wink_tools::{Plan, Strategy, files, planning};

pub(crate) struct Desk {
    folder: TempDir,
    pub(crate) workspace: Workspace,
    pub(crate) session: Session,
}

impl Desk {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(folder.path()).unwrap();
        let desk = Self { folder, workspace, session: Session::new(Plan::reducers()) };
        for (path, text) in files {
            desk.save(path, text);
        }
        desk
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// Writes a file on the host.
    pub(crate) fn save(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let (files, planning) = (files(), planning(Strategy::React));
        let tool = files.iter().chain(planning.iter()).find(|tool| tool.spec().name() == name);
        let context = Context::builder(&self.session, &self.workspace).build();
        let result = tool.unwrap().call(arguments, context.clone()).now_or_never().unwrap();
        let text = result.map_err(|error| error.to_string())?.content().text().into_owned();
        assert!(text.len() < 40 << 10, "{name} showed {} bytes", text.len());
        let (events, changes) = context.finish();
        self.session.commit(events).unwrap();
        self.workspace.merge(&changes);
        Ok(text)
    }

    #[track_caller]
    pub(crate) fn ok(&mut self, name: &str, arguments: Value) -> String {
        self.call(name, arguments).unwrap()
    }

    #[track_caller]
    pub(crate) fn err(&mut self, name: &str, arguments: Value) -> String {
        self.call(name, arguments).unwrap_err()
    }

    pub(crate) fn read(&mut self, path: &str) -> Result<String, String> {
        self.call("read_file", json!({"file_path": path}))
    }
}

pub(crate) fn last_line(text: &str) -> &str {
    text.lines().last().unwrap()
}
