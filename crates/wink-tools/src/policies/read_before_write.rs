//! Read-before-write for an author's own tools.

use std::sync::LazyLock;

use rpds::RedBlackTreeSetSync;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use wink_fs::EntryKind;
use wink_prompt::{Denial, Policy, Proposal};
use wink_session::events::ToolInvoked;
use wink_session::{Reducers, Slice, Stored};

use crate::names::{owned, quoted};

/// Denies a write to an existing workspace file that the model has not read.
///
/// It goes by each call's `path` or `file_path` argument. The stock [file tools](crate::files())
/// need no such policy: they also notice a file that has changed since it was read.
#[derive(Clone, Debug)]
pub struct ReadBeforeWrite {
    readers: Vec<String>,
    writers: Vec<String>,
}

impl ReadBeforeWrite {
    /// The tools in `writers` may change only files that one of `readers` has read, or that they
    /// made themselves.
    pub fn new(
        readers: impl IntoIterator<Item = impl Into<String>>,
        writers: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { readers: owned(readers), writers: owned(writers) }
    }
}

impl Policy for ReadBeforeWrite {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        let touched = call.state.latest::<Touched>().cloned().unwrap_or_default();
        let is_known = |path: &String| {
            let mut tools = self.readers.iter().chain(&self.writers);
            tools.any(|tool| touched.0.contains(&(tool.clone(), path.clone())))
        };
        let is_file = |path: &str| {
            call.workspace.entry(path).is_ok_and(|entry| entry.kind() != EntryKind::Folder)
        };
        match paths(call.arguments).find(|path| !is_known(path) && is_file(path)) {
            Some(path) if self.applies_to(call.tool) => Err(Denial::new(
                format!("`{path}` exists and has not been read"),
                format!("Read it with {}, then try again.", quoted(&self.readers, " or ")),
            )),
            _ => Ok(()),
        }
    }

    fn applies_to(&self, tool: &str) -> bool {
        self.writers.iter().any(|writer| writer == tool)
    }

    fn reducers(&self) -> Reducers {
        TOUCHED.clone()
    }
}

/// The tool and path of each successful call. It is persistent, so adding one copies nothing.
#[derive(Clone, Default)]
struct Touched(RedBlackTreeSetSync<(String, String)>);

impl Stored for Touched {
    const NAME: &'static str = "wink.touched_paths";
}

impl Serialize for Touched {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.0)
    }
}

impl<'de> Deserialize<'de> for Touched {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Vec::deserialize(deserializer)?.into_iter().collect()))
    }
}

static TOUCHED: LazyLock<Reducers> = LazyLock::new(|| {
    Reducers::new().on(|slice: &mut Slice<Touched>, call: &ToolInvoked| {
        if call.ok {
            let mut touched = slice.latest().cloned().unwrap_or_default();
            for path in paths(&call.arguments.parse().unwrap_or_default()) {
                touched.0.insert_mut((call.name.clone(), path));
            }
            slice.set(touched);
        }
        Ok(())
    })
});

/// The paths that `arguments` name, each in one spelling. A reducer has no workspace to ask.
fn paths(arguments: &Value) -> impl Iterator<Item = String> {
    ["path", "file_path"].into_iter().filter_map(|key| arguments[key].as_str()).map(|path| {
        let mut names = Vec::new();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." && names.last().is_some_and(|last| *last != "..") {
                names.pop();
            } else {
                names.push(name);
            }
        }
        names.join("/")
    })
}
