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
    warnings: Vec<SkillError>,
}

/// A fault in a skill. It names the file and the remedy.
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

    fn left_out(self) -> Self {
        Self { message: format!("{}. It is left out", self.message), ..self }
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

    /// Adds what is at `path`: a folder with a `SKILL.md`, one `.md` file, or a collection of those.
    ///
    /// A cosmetic fault is a [warning](Self::warnings). So is a file that cannot be used, and in a
    /// collection a whole skill that cannot: those are left out.
    ///
    /// # Errors
    ///
    /// Fails if `path` gives no skill at all.
    pub fn load(mut self, path: impl AsRef<Path>) -> Result<Self, SkillError> {
        let mut path = path.as_ref();
        if path.ends_with(MANIFEST) {
            path = path.parent().filter(|up| *up != Path::new("")).unwrap_or(Path::new("."));
        }
        let is_collection = path.is_dir() && folder::manifest_of(path).is_none();
        let skills = if is_collection { folder::skills_in(path)? } else { vec![path.to_owned()] };
        let mut faults: Vec<_> = skills.iter().filter_map(|skill| self.add(skill).err()).collect();
        if faults.len() == skills.len() {
            return Err(faults.swap_remove(0));
        }
        self.warnings.extend(faults.into_iter().map(SkillError::left_out));
        Ok(self)
    }

    /// The faults that did not stop the loading. [`into_section`](Self::into_section) logs them.
    pub fn warnings(&self) -> &[SkillError] {
        &self.warnings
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
        self.warnings
            .iter()
            .for_each(|warning| tracing::warn!(event = "skill.warning", "{warning}"));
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

    /// Adds the skill that is the folder or the file `skill`.
    fn add(&mut self, skill: &Path) -> Result<(), SkillError> {
        let manifest = folder::manifest_of(skill);
        let root = manifest.as_ref().map(|_| folder::real(skill)).transpose()?;
        let path = manifest.unwrap_or_else(|| skill.to_owned());
        root.iter().try_for_each(|root| folder::within(root, &path).map(drop))?;
        let folder = root.as_ref().and_then(|root| skill.file_name().or(root.file_name()));
        let folder = folder.map(|name| name.to_string_lossy());
        let (mut manifest, mut faults) =
            Manifest::parse(&path, folder.as_deref(), &folder::read(&path)?)?;
        if self.manifests.contains_key(&manifest.name) {
            let taken = format!("another skill's `name` is `{}`", manifest.name);
            let none_free = || SkillError::new(&path, format!("{taken}: load only one"));
            manifest.name = self.free_name(skill, &manifest).ok_or_else(none_free)?;
            faults.push(format!("{taken}, so this one is called `{}`", manifest.name));
        }
        let mut warnings: Vec<_> =
            faults.iter().map(|fault| SkillError::new(&path, fault)).collect();
        let files = root.map(|_| folder::files_of(skill, &mut warnings)).transpose()?;
        for (file, bytes) in files.unwrap_or_default() {
            if let Err(cause) = self.files.write(&format!("{}/{file}", manifest.name), &bytes) {
                warnings.push(SkillError::new(&skill.join(file), cause).left_out());
            }
        }
        self.warnings.append(&mut warnings);
        self.manifests.insert(manifest.name.clone(), manifest);
        Ok(())
    }

    /// The name of `manifest` after that of a folder above `skill`, unless it only repeats the skill
    /// whose name it has.
    fn free_name(&self, skill: &Path, manifest: &Manifest) -> Option<String> {
        self.manifests.get(&manifest.name).filter(|other| other.body != manifest.body)?;
        let above = skill.ancestors().filter_map(|folder| folder.file_name()?.to_str());
        let above = above.filter(|folder| *folder != manifest.name && *folder != "skills");
        let mut names =
            above.filter_map(|folder| manifest::plain(&format!("{folder}-{}", manifest.name)));
        names.find(|name| !self.manifests.contains_key(name))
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
