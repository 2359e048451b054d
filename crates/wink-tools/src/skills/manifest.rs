//! `SKILL.md`, checked against the Agent Skills specification.

use std::path::Path;

use serde_json::Value;
use wink_internal::front_matter;
use wink_internal::text::without_bom;

use super::SkillError;

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

#[derive(Debug)]
pub(super) struct Manifest {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) body: String,
}

impl Manifest {
    pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, SkillError> {
        let text =
            str::from_utf8(bytes).map_err(|_| "it is not UTF-8: save it as UTF-8".to_owned());
        text.and_then(|text| Self::of(&without_bom(text).replace("\r\n", "\n").replace('\r', "\n")))
            .map_err(|message| SkillError::new(path, message))
    }

    fn of(text: &str) -> Result<Self, String> {
        let (fields, body) = front_matter::parse(text)?;
        let required = |field, max| {
            let missing = || format!("`{field}` is missing: add `{field}: …` to the front matter");
            bounded(&fields, field, max)?.map(str::to_owned).ok_or_else(missing)
        };
        let name = required("name", MAX_NAME)?;
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        if name.split('-').any(|word| word.is_empty() || !word.chars().all(is_plain)) {
            return Err(format!(
                "`name` is {name:?}: use lower-case letters and digits, joined by single hyphens"
            ));
        }
        let description = required("description", MAX_DESCRIPTION)?;
        bounded(&fields, "compatibility", MAX_COMPATIBILITY)?;
        string(&fields, "license")?;
        string(&fields, "allowed-tools")?;
        let is_scalar = |value: &Value| !value.is_array() && !value.is_object();
        let metadata = &fields["metadata"];
        if !metadata.as_object().map_or(metadata.is_null(), |map| map.values().all(is_scalar)) {
            return Err("`metadata` must map keys to text: write it as `key: value` lines".into());
        }
        Ok(Self { name, description, body: body.trim_end().to_owned() })
    }
}

fn string<'a>(fields: &'a Value, field: &str) -> Result<Option<&'a str>, String> {
    match &fields[field] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim())),
        _ => Err(format!("`{field}` must be text: write it as one value, in quotes")),
    }
}

fn bounded<'a>(fields: &'a Value, field: &str, max: usize) -> Result<Option<&'a str>, String> {
    let text = string(fields, field)?;
    match text.map(|text| text.chars().count()) {
        Some(length) if length == 0 || length > max => {
            Err(format!("`{field}` has {length} characters: give it 1 to {max}"))
        }
        _ => Ok(text),
    }
}
