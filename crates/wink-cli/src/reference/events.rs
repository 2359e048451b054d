//! The page of log events, from the log calls in the source of all the crates.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

const INTRODUCTION: &str = r#"# Log events

Each line of a JSON log has an `event` name, so that a program can count or route it without reading the
message. The names stay the same from release to release. A line from a library that wink uses has the name `other`.

```sh
wink run agent.toml --log-format json 2>&1 >/dev/null | jq 'select(.event == "tool.finished")'
```

These are all the names, by level. [Telemetry](telemetry.md) explains the rest of a line.

"#;

const LEVELS: [&str; 5] = ["error", "warn", "info", "debug", "trace"];

pub(super) fn page() -> String {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    let crates = fs::read_dir(super::crate_folder().join("..")).unwrap();
    for path in crates.flat_map(|entry| sources(&entry.unwrap().path().join("src"))) {
        let source = fs::read_to_string(&path).unwrap();
        for level in LEVELS {
            for call in source.split(&format!("tracing::{level}!(")).skip(1) {
                let name = call.trim_start().strip_prefix("event = \"");
                let (name, _) = name.and_then(|rest| rest.split_once('"')).unwrap_or_else(|| {
                    panic!("begin each log call with `event = \"NAME\"` in {}", path.display())
                });
                names.entry(level).or_default().insert(format!("`{name}`"));
            }
        }
    }
    let mut page = INTRODUCTION.to_owned();
    for level in LEVELS {
        let names: Vec<_> = names.remove(level).into_iter().flatten().collect();
        writeln!(page, "- **{level}**: {}", names.join(", ")).unwrap();
    }
    page
}

fn sources(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|it| sources(&it.unwrap().path())).collect();
    }
    Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then(|| path.to_owned()))
}
