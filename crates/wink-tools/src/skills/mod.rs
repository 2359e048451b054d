//! Agent Skills: folders of instructions that a model reads when it needs them.

mod folder;
mod manifest;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::future::ready;
use std::path::{Path, PathBuf};

use wink_core::Effect;
use wink_fs::{Entry, Workspace};
use wink_prompt::{Context, Section, Tool, Toolset, tool};
use wink_session::{Reducers, Session};

use self::manifest::Manifest;
use crate::files::read::{ReadFile, read_file};

const MANIFEST: &str = "SKILL.md";
const READ: &str = "read_skill_file";
const LISTED_FILES: usize = 100;

/// [Agent Skills](https://agentskills.io/specification), checked and held in memory.
///
/// ```no_run
/// use wink_prompt::Prompt;
/// use wink_tools::Skills;
///
/// let skills = Skills::new().load("skills")?.load("notes/release.md")?;
/// let prompt = Prompt::builder("harbor", "release").section(skills.into_section());
/// # Ok::<(), wink_tools::SkillError>(())
/// ```
#[derive(Debug, Default)]
pub struct Skills {
    manifests: BTreeMap<String, Manifest>,
    /// The other files of each skill, in a folder of its name. No run's workspace holds them.
    files: Workspace,
}

/// A skill that cannot be loaded. It names the file and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", path.display())]
pub struct SkillError {
    path: PathBuf,
    message: String,
}

impl SkillError {
    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn new(path: &Path, message: impl Display) -> Self {
        Self { path: path.to_owned(), message: message.to_string() }
    }

    fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::new(path, format!("cannot read it: {cause}; check the path"))
    }
}

impl Skills {
    /// No skills.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds what is at `path`: a folder with a `SKILL.md`, a folder of such folders, or one `.md`
    /// file.
    ///
    /// # Errors
    ///
    /// Fails if there is no skill, or one breaks the specification, is too large, has a link that
    /// leaves its folder, or has the name of another.
    pub fn load(mut self, path: impl AsRef<Path>) -> Result<Self, SkillError> {
        let mut path = path.as_ref();
        if path.ends_with(MANIFEST) {
            path = path.parent().filter(|up| *up != Path::new("")).unwrap_or(Path::new("."));
        }
        for skill in if path.is_dir() { folder::skills_in(path)? } else { vec![path.to_owned()] } {
            if skill.is_dir() {
                self.add_folder(&skill)?;
            } else {
                self.add(&skill, Manifest::parse(&skill, &folder::read(&skill)?)?)?;
            }
        }
        Ok(self)
    }

    /// The names of the skills, sorted.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.manifests.keys().map(String::as_str)
    }

    /// The name of the tool that reads the skills' other files, if they have any.
    pub fn tool_name(&self) -> Option<&'static str> {
        self.files.staged().changes_files().then_some(READ)
    }

    /// Writes each skill into a folder of its name in `folder`, for another program to load. Only
    /// the name and the description are kept of its front matter.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written.
    pub fn write_to(&self, folder: &Path) -> std::io::Result<()> {
        let write = |path: &str, bytes: &[u8]| {
            let path = folder.join(path);
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, bytes)
        };
        for Manifest { name, description, body } in self.manifests.values() {
            // A JSON string is a YAML string too.
            let description = serde_json::Value::from(description.as_str());
            let text = format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n");
            write(&format!("{name}/{MANIFEST}"), text.as_bytes())?;
            for file in self.files.walk(name).unwrap_or_default() {
                write(file.path(), &self.files.read(file.path()).map_err(std::io::Error::other)?)?;
            }
        }
        Ok(())
    }

    /// The section `skills`, with that tool and a summarised child for each skill.
    pub fn into_section(self) -> Section {
        let intro = "When a skill below fits the task, read its section first and follow it.";
        let mut section = Section::new("skills", "Skills", intro).enabled(self.names().len() > 0);
        let literal = |text: &str| text.replace('$', "$$");
        for Manifest { name, description, body } in self.manifests.values() {
            let body = format!("{body}{}", listing(&self.files.walk(name).unwrap_or_default()));
            let skill = Section::new(name, name, literal(&body)).summarised(literal(description));
            section = section.child(skill);
        }
        if self.tool_name().is_some() {
            section =
                section.tools(Toolset::new().tool(reader(self.files)).accepts_overrides(false));
        }
        section
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), SkillError> {
        let mut files = folder::files_of(folder)?;
        let path = folder.join(MANIFEST);
        let manifest = Manifest::parse(&path, &files.remove(MANIFEST).unwrap_or_default())?;
        let name = manifest.name.clone();
        let real = folder.canonicalize().map_err(SkillError::unreadable(folder))?;
        let expected = folder.file_name().or(real.file_name()).unwrap_or_default();
        if expected != name.as_str() {
            let expected = expected.display();
            let message = format!("`name` is `{name}`, but the folder is `{expected}`: rename one");
            return Err(SkillError::new(&path, message));
        }
        self.add(&path, manifest)?;
        files.iter().try_for_each(|(file, bytes)| {
            let written = self.files.write(&format!("{name}/{file}"), bytes);
            written.map_err(|cause| SkillError::new(&folder.join(file), cause))
        })
    }

    fn add(&mut self, path: &Path, manifest: Manifest) -> Result<(), SkillError> {
        let Some(Manifest { name, .. }) = self.manifests.insert(manifest.name.clone(), manifest)
        else {
            return Ok(());
        };
        Err(SkillError::new(path, format!("another skill's `name` is `{name}`: load only one")))
    }
}

fn listing(files: &[Entry]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let mut paths: Vec<_> = files.iter().take(LISTED_FILES).map(Entry::path).collect();
    paths.extend((files.len() > LISTED_FILES).then_some("…"));
    format!("\n\nThis skill's files, which `{READ}` reads:\n- {}", paths.join("\n- "))
}

/// `read_file`, on `files` instead of the run's workspace.
fn reader(files: Workspace) -> impl Tool {
    let about = "Read a file of a skill. Its path starts with the skill's name.";
    let files = std::sync::Arc::new(files);
    tool(READ, about, move |arguments: ReadFile, _| {
        let context = Context::builder(&Session::new(Reducers::new()), &files).build();
        ready(read_file(&arguments, &context))
    })
    .with_effect(Effect::ReadOnly)
}
