//! What a task's Dockerfile copies into its working folder. Nothing of it is built or run.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use parse_dockerfile::{Flag, Instruction, Source, Stage};
use walkdir::WalkDir;

use super::dockerignore::without_ignored;

/// Where Harbor's own template puts a task's files.
const USUAL_WORKDIR: &str = "/app";
/// The folders that a sandbox or a check needs to be what they are.
const RESERVED: &str = "bin dev etc lib lib64 logs proc run sbin solution sys tests usr";

/// The working folder of a task's image.
pub(super) struct Image {
    pub(super) workdir: PathBuf,
    /// From a path in the `environment` folder to one in the working folder.
    pub(super) copies: Vec<(PathBuf, PathBuf)>,
}

/// A Dockerfile, as far as it has been read.
struct Build<'a> {
    context: &'a Path,
    workdir: PathBuf,
    /// Each to an absolute path of the image.
    copies: Vec<(PathBuf, PathBuf)>,
    notes: &'a mut Vec<String>,
}

impl Image {
    /// `context` is the `environment` folder. Without a `dockerfile` all of it is copied.
    pub(super) fn read(
        dockerfile: Option<&str>,
        context: &Path,
        workdir: Option<&str>,
        notes: &mut Vec<String>,
    ) -> Result<Self, String> {
        let mut build = Build { context, workdir: "/".into(), copies: Vec::new(), notes };
        dockerfile.map(|text| build.read(text)).transpose()?;
        let Build { workdir: last, mut copies, notes, .. } = build;
        let mut workdir = workdir.map_or(last, |it| resolve(Path::new("/"), it));
        if workdir.parent().is_none() {
            workdir = USUAL_WORKDIR.into();
        }
        if dockerfile.is_none() && context.is_dir() {
            copies.push((".".into(), workdir.clone()));
        }
        let mut inside = Vec::new();
        for (from, to) in copies {
            match (to.strip_prefix(&workdir), workdir.strip_prefix(&to)) {
                (Ok(to), _) => inside.push((from, to.to_owned())),
                (_, below) => {
                    let part =
                        below.ok().map(|it| from.join(it)).filter(|it| context.join(it).is_dir());
                    inside.extend(part.map(|part| (part, PathBuf::new())));
                    notes.push(
                        "what the Dockerfile copies outside its WORKDIR is missing".to_owned(),
                    );
                }
            }
        }
        let top = workdir.iter().nth(1).unwrap_or_default();
        if RESERVED.split(' ').any(|it| top == it)
            || ["/home", "/tmp"].map(Path::new).contains(&&*workdir)
        {
            notes.push(format!("the files are at /workspace, and not at {}", workdir.display()));
            workdir = wink_fs::WORKSPACE_ROOT.into();
        }
        Ok(Self { workdir, copies: without_ignored(context, inside, notes)? })
    }
}

impl Build<'_> {
    fn read(&mut self, text: &str) -> Result<(), String> {
        let parsed = parse_dockerfile::parse(text);
        let parsed = parsed.map_err(|cause| format!("in environment/Dockerfile, {cause}"))?;
        // The last stage makes the image, and may continue an earlier one.
        let mut stages: Vec<_> = parsed.stages().collect();
        let mut chain = Vec::from_iter(stages.pop());
        while let Some(image) = chain.last().map(|stage| &stage.from.image.value) {
            let is_base = |it: &Stage<'_, '_>| {
                it.from.as_.as_ref().is_some_and(|(_, name)| name.value.eq_ignore_ascii_case(image))
            };
            let Some(at) = stages.iter().rposition(is_base) else {
                self.notes.push(format!(
                    "the image {image} is not used: commands run in the agent's sandbox"
                ));
                break;
            };
            chain.extend(stages.drain(at..).next());
        }
        for instruction in chain.iter().rev().flat_map(|stage| stage.instructions) {
            match instruction {
                Instruction::Workdir(it) => {
                    self.workdir = resolve(&self.workdir, &it.arguments.value);
                }
                Instruction::Copy(it) => self.copy(&it.options, &it.src, &it.dest.value, false)?,
                Instruction::Add(it) => self.copy(&it.options, &it.src, &it.dest.value, true)?,
                Instruction::Run(_) => self.skip("RUN"),
                Instruction::Env(_) => self.skip("ENV"),
                Instruction::User(_) => self.skip("USER"),
                Instruction::Entrypoint(_) => self.skip("ENTRYPOINT"),
                _ => {}
            }
        }
        Ok(())
    }

    fn skip(&mut self, what: &str) {
        self.notes.push(format!("{what} in the Dockerfile has no effect"));
    }

    fn copy(
        &mut self,
        options: &[Flag<'_>],
        sources: &[Source<'_>],
        destination: &str,
        unpacks: bool,
    ) -> Result<(), String> {
        let is_harmless = |flag: &&Flag<'_>| matches!(&*flag.name.value, "chown" | "link");
        for flag in options.iter().filter(|flag| !is_harmless(flag)) {
            self.skip(&format!("COPY --{}", flag.name.value));
            if flag.name.value == "from" {
                return Ok(());
            }
        }
        let to = resolve(&self.workdir, destination);
        let is_folder = destination.ends_with(['/', '.'])
            || sources.len() > 1
            || self.workdir.starts_with(&to)
            || self.copies.iter().any(|(from, earlier)| {
                earlier.strip_prefix(&to).is_ok_and(|below| {
                    below.file_name().is_some() || self.context.join(from).is_dir()
                })
            });
        for source in sources {
            let Source::Path(pattern) = source else {
                self.skip("COPY of a here-document");
                continue;
            };
            let pattern = &*pattern.value;
            let is_fetched = unpacks && [":", ".tar", ".tgz"].iter().any(|it| pattern.contains(it));
            if is_fetched || pattern.contains('$') || destination.contains('$') {
                self.skip(if is_fetched {
                    "ADD of a URL or an archive"
                } else {
                    "COPY with a variable"
                });
                continue;
            }
            for from in self.find(pattern)? {
                let name =
                    from.file_name().filter(|_| is_folder && self.context.join(&from).is_file());
                let to = name.map_or_else(|| to.clone(), |name| to.join(name));
                self.copies.push((from, to));
            }
        }
        Ok(())
    }

    /// The paths of the context that `pattern` names.
    fn find(&self, pattern: &str) -> Result<Vec<PathBuf>, String> {
        let path: PathBuf = resolve(Path::new("/"), pattern).iter().skip(1).collect();
        let fault =
            |why: &dyn std::fmt::Display| format!("its Dockerfile copies {pattern:?}: {why}");
        if self.context.join(&path).exists() {
            return Ok(vec![path]);
        }
        if !pattern.contains(['*', '?', '[']) {
            return Err(fault(&"add that to `environment`"));
        }
        let glob = GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build();
        let glob = glob.map_err(|cause| fault(&cause))?.compile_matcher();
        let all = WalkDir::new(self.context).min_depth(1).sort_by_file_name().into_iter().flatten();
        let all = all.filter_map(|it| Some(it.path().strip_prefix(self.context).ok()?.to_owned()));
        Ok(all.filter(|path| glob.is_match(path)).collect())
    }
}

/// `path` from the absolute `folder`, with no `.` or `..`.
fn resolve(folder: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in folder.join(path.trim().trim_matches('"')).components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            Component::CurDir => {}
            other => resolved.push(other),
        }
    }
    resolved
}
