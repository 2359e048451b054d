//! `SKILL.md`. A fault that leaves a skill usable is only a warning, as the Agent Skills guide for clients asks.

use std::path::Path;

use serde_json::Value;
use wink_internal::front_matter;
use wink_internal::text::without_bom;

use super::SkillError;

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
/// Every description is in every request, so one is cut here.
const CUT_DESCRIPTION: usize = 4096;

#[derive(Debug)]
pub(super) struct Manifest {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) body: String,
}

impl Manifest {
    /// The skill in the file at `path`, and its cosmetic faults. `folder` is the name of its folder, if it has one.
    pub(super) fn parse(
        path: &Path,
        folder: Option<&str>,
        bytes: &[u8],
    ) -> Result<(Self, Vec<String>), SkillError> {
        let text = str::from_utf8(bytes)
            .map_err(|_| SkillError::new(path, "it is not UTF-8: save it as UTF-8"))?;
        let text = without_bom(text).trim_start().replace("\r\n", "\n").replace('\r', "\n");
        let mut warnings = Vec::new();
        let quoted = with_quoted_values(&text);
        let mut readable = &text;
        let (fields, body) = front_matter::parse_with_repeats(&text).or_else(|fault| {
            warnings.push(
                "its front matter is not valid YAML: put quotes around each value that holds `: `"
                    .to_owned(),
            );
            readable = &quoted;
            front_matter::parse_with_repeats(&quoted).map_err(|_| SkillError::new(path, fault))
        })?;
        // Only a repeated key can fail it now.
        warnings.extend(front_matter::parse(readable).err());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = name(&fields, folder, &stem, &mut warnings);
        let missing = "`description` is missing: add `description: …` to the front matter";
        let description =
            text_of(&fields["description"]).ok_or_else(|| SkillError::new(path, missing))?;
        let length = description.chars().count();
        if length > MAX_DESCRIPTION {
            warnings.push(format!(
                "`description` has {length} characters: give it at most {MAX_DESCRIPTION}"
            ));
        }
        let description = description.chars().take(CUT_DESCRIPTION).collect();
        Ok((Self { name, description, body: body.trim_end().to_owned() }, warnings))
    }
}

/// The skill's own name or else its folder's, in the form that the specification allows.
fn name(fields: &Value, folder: Option<&str>, stem: &str, warnings: &mut Vec<String>) -> String {
    let given = text_of(&fields["name"]);
    let place = folder.unwrap_or(stem);
    // A section's key is ASCII, which a name in another script has none of.
    let coded = || {
        format!("skill-{:x}", place.chars().fold(0_u32, |sum, c| sum.rotate_left(5) ^ u32::from(c)))
    };
    let name = given.as_deref().and_then(plain).or_else(|| plain(place)).unwrap_or_else(coded);
    match (given, folder) {
        (None, _) => warnings.push(format!("`name` is missing, so the skill is called `{name}`")),
        (Some(given), _) if given != name => {
            warnings.push(format!("`name` is {given:?}, so the skill is called `{name}`"));
        }
        (_, Some(folder)) if folder != name => {
            warnings.push(format!("`name` is `{name}`, but the folder is `{folder}`: rename one"));
        }
        _ => {}
    }
    name
}

/// `name` as lower-case letters and digits that are joined by single hyphens.
pub(super) fn plain(name: &str) -> Option<String> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(MAX_NAME);
    Some(name.trim_end_matches('-').to_owned()).filter(|name| !name.is_empty())
}

fn text_of(value: &Value) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    Some(text).filter(|text| !text.is_empty())
}

/// `text` with quotes around each top-level value of its front matter that has none.
fn with_quoted_values(text: &str) -> String {
    let mut fences = 0;
    let mut lines = text.split_inclusive('\n').peekable();
    let mut quoted = String::new();
    while let Some(line) = lines.next() {
        fences += usize::from(line.trim_end() == "---");
        let field = line.split_once(": ").filter(|(key, value)| {
            let is_plain =
                !value.trim().is_empty() && !value.trim_start().starts_with(['|', '>', '"', '\'']);
            fences == 1 && !key.starts_with([' ', '\t', '#', '-']) && is_plain
        });
        let Some((key, value)) = field else {
            quoted.push_str(line);
            continue;
        };
        let mut value = value.trim().to_owned();
        while let Some(more) = lines.next_if(|next| next.starts_with([' ', '\t'])) {
            value = format!("{value} {}", more.trim());
        }
        // A JSON string is a YAML string too.
        quoted.extend([key, ": ", &Value::from(value).to_string(), "\n"]);
    }
    quoted
}
