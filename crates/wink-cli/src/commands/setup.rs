//! Proposing a project's `[sandbox] setup`, for `init` and `cast`.

use toml_edit::{Array, DocumentMut, table, value};
use wink_agents::verify::ProjectCommands;

/// The agent file `text` with the setup that `project` calls for, unless it has one. Also gives the lines
/// of whichever it has then.
pub(super) fn propose(text: &str, project: &ProjectCommands) -> (String, Vec<String>) {
    let Ok(mut file) = text.parse::<DocumentMut>() else { return (text.to_owned(), Vec::new()) };
    if let Some(own) = file.get("sandbox").and_then(|it| it.get("setup")?.as_array()) {
        return (
            text.to_owned(),
            own.iter().filter_map(|line| Some(line.as_str()?.to_owned())).collect(),
        );
    }
    // Elsewhere there is no proxy through which it could download.
    if project.setup.is_empty() || !cfg!(target_os = "linux") {
        return (text.to_owned(), Vec::new());
    }
    let sandbox = file.entry("sandbox").or_insert_with(table);
    sandbox["setup"] = value(project.setup.iter().collect::<Array>());
    sandbox["setup_unless"] = value(&project.setup_unless);
    (file.to_string(), project.setup.clone())
}
