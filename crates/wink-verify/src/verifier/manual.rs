//! One manual check.

use super::Person;
use super::finding::Finding;
use super::place::{Location, within};
use crate::FailureType::{ApprovalRequired, ManualFailed, NotRun};
use crate::{ManualCheck, words};

pub(super) async fn inspect(
    check: &ManualCheck,
    place: &Location,
    person: Option<&Person>,
) -> Finding {
    let method = words::plain(check.method.as_deref().unwrap_or("human-review"));
    // A target such as `docs:api#errors` is a handle to something outside.
    let is_path = |path: &String| {
        !path.is_empty() && (!path.contains(':') || place.is_folder(path).is_some())
    };
    let path = check.target.as_deref().and_then(within).filter(is_path);
    let text = check.contains.as_deref().filter(|text| !text.trim().is_empty());
    let why = match (method.as_str(), path, text) {
        ("file exists", Some(path), _) => return exists(&path, place),
        ("doc contains", Some(path), Some(text)) => return contains(&path, text, place),
        ("doc contains", Some(_), None) => "It has no `contains` to look for".to_owned(),
        ("file exists" | "doc contains", None, _) => {
            "Its target is no path in the workspace".to_owned()
        }
        ("human review", ..) => "It needs a person".to_owned(),
        _ => format!("No program can do {}", check.what()),
    };
    let name = &check.name;
    let answer = match person {
        Some(person) => {
            (person.0)(format!("Does the check {name:?} hold ({:?})?", check.what())).await
        }
        None => None,
    };
    match answer {
        Some(true) => Finding::holds("A person confirmed it."),
        Some(false) => {
            let remedy = format!("Meet `{name}`: {}.", check.what());
            Finding::fault(ManualFailed, "A person found that it does not hold.", remedy)
        }
        None => Finding::fault(
            if method == "human review" { ApprovalRequired } else { NotRun },
            format!("{why}, and nobody inspected it."),
            format!("Verify on a terminal, and inspect `{name}`."),
        ),
    }
}

fn exists(path: &str, place: &Location) -> Finding {
    match place.is_folder(path) {
        Some(_) => Finding::holds(format!("`{path}` exists.")),
        None => Finding::fault(
            ManualFailed,
            format!("There is no `{path}`."),
            format!("Create `{path}`."),
        ),
    }
}

fn contains(path: &str, wanted: &str, place: &Location) -> Finding {
    if place.is_folder(path).is_none() {
        return exists(path, place);
    }
    match place.read(path) {
        Ok(text) if text.contains(&wanted.replace("\r\n", "\n")) => {
            Finding::holds(format!("`{path}` contains {wanted:?}."))
        }
        Ok(_) => Finding::fault(
            ManualFailed,
            format!("`{path}` does not contain {wanted:?}."),
            format!("Add that to `{path}`."),
        ),
        Err(cause) => Finding::fault(
            crate::FailureType::MissingTarget,
            format!("`{path}` cannot be read: {cause}."),
            format!("Save `{path}` as a text file in UTF-8."),
        ),
    }
}
