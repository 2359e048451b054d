//! The fields that make a sample a task on files: `workspace`, `hidden`, `check` and `solution`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use wink_mailbox::Source;

use super::Sample;

pub(super) const FIELDS: [&str; 4] = ["workspace", "hidden", "check", "solution"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Commit {
    git: String,
    commit: String,
}

/// Sets the field `name`, which is one of [`FIELDS`]. Paths start at `folder`.
pub(super) fn set(
    sample: &mut Sample,
    name: &str,
    value: Value,
    folder: &Path,
) -> Result<(), String> {
    let path = |text: &str| {
        std::path::absolute(folder.join(text.trim())).map_err(|cause| format!("`{name}`: {cause}"))
    };
    match (name, value) {
        (_, Value::Null) => {}
        (_, Value::String(text)) if text.trim().is_empty() => {}
        ("workspace", Value::String(text)) => {
            sample.workspace = Some(Source::folder(path(&text)?).map_err(|it| it.to_string())?);
        }
        ("workspace", other) => {
            let remedy = r#"`workspace` must be a folder, or {"git": URL, "commit": HASH}"#;
            let Commit { git, commit } = Commit::deserialize(other).map_err(|_| remedy)?;
            // A repository on this machine gets its absolute path, as a worker has another current folder.
            let local = folder.join(&git).canonicalize().ok();
            let url = local.as_deref().and_then(Path::to_str).unwrap_or(&git);
            sample.workspace = Some(Source::git(url, &commit).map_err(|it| it.to_string())?);
        }
        ("hidden", Value::String(text)) => sample.hidden = Some(path(&text)?),
        ("solution", Value::String(text)) => sample.solution = Some(path(&text)?),
        ("check", Value::String(line)) => sample.check = Some(line),
        ("check", _) => return Err("`check` must be text: a line for /bin/sh".to_owned()),
        _ => return Err(format!("`{name}` must be text: the path of a folder")),
    }
    Ok(())
}

/// Moves those cells of a row that are among the [`FIELDS`], and not among the params of `schema`.
pub(super) fn take_columns(
    sample: &mut Sample,
    schema: &Value,
    folder: &Path,
) -> Result<(), String> {
    let params = schema["properties"].as_object();
    let is_param =
        |name: &str| params.into_iter().flatten().any(|it| it.0.eq_ignore_ascii_case(name));
    for name in FIELDS.into_iter().filter(|name| !is_param(name)) {
        let Some(cells) = sample.input.as_object_mut() else { break };
        let column = cells.keys().find(|column| column.eq_ignore_ascii_case(name)).cloned();
        if let Some(cell) = column.and_then(|column| cells.shift_remove(&column)) {
            let object =
                cell.as_str().filter(|_| name == "workspace").and_then(|it| it.parse().ok());
            set(sample, name, object.filter(Value::is_object).unwrap_or(cell), folder)?;
        }
    }
    Ok(())
}

/// Those of the [`FIELDS`] that `sample` has, as a file in `folder` holds them.
pub(super) fn written(sample: &Sample, folder: &Path) -> Result<Map<String, Value>, String> {
    let folder = folder.join(".").canonicalize().unwrap_or_else(|_| folder.to_owned());
    let relative = |path: &PathBuf| {
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        let shared = folder.iter().zip(&real).take_while(|(a, b)| a == b).count();
        // Paths that share only the root would not move together.
        if shared < 2 {
            return json!(real);
        }
        let up = folder.iter().skip(shared).map(|_| "..".as_ref());
        let path: PathBuf = up.chain(real.iter().skip(shared)).collect();
        json!(if path.as_os_str().is_empty() { Path::new(".") } else { &path })
    };
    let workspace = match &sample.workspace {
        None => None,
        Some(Source::Folder { path, .. }) => Some(relative(path)),
        Some(Source::Git { url, commit, .. }) => {
            let is_local = Path::new(url).is_absolute();
            Some(
                json!({"git": if is_local { relative(&url.into()) } else { json!(url) }, "commit": commit}),
            )
        }
        Some(_) => {
            return Err("a file can name only a folder or a commit as a workspace".to_owned());
        }
    };
    let values = [
        workspace,
        sample.hidden.as_ref().map(relative),
        sample.check.as_deref().map(Value::from),
        sample.solution.as_ref().map(relative),
    ];
    let named = FIELDS.into_iter().zip(values);
    Ok(named.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
}
