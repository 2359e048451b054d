//! What a task's `.dockerignore` keeps out of its workspace.

use std::fs::File;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use walkdir::WalkDir;
use wink_internal::text::{read_text, with_line_feeds};

/// `copies` less what `.dockerignore` leaves out. It also notes what among them will not work as in an image.
pub(super) fn without_ignored(
    context: &Path,
    copies: Vec<(PathBuf, PathBuf)>,
    notes: &mut Vec<String>,
) -> Result<Vec<(PathBuf, PathBuf)>, String> {
    let fault = |cause: &dyn std::fmt::Display| format!("in environment/.dockerignore, {cause}");
    let file = ["Dockerfile.dockerignore", ".dockerignore"]
        .map(|it| context.join(it))
        .into_iter()
        .find(|it| it.exists());
    let text = file
        .map(|file| File::open(file).and_then(read_text).map(|it| with_line_feeds(&it)))
        .transpose()
        .map_err(|it| fault(&it))?;
    let mut rules = Vec::new();
    for line in text
        .iter()
        .flat_map(|text| text.lines())
        .map(str::trim)
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
    {
        // Unlike in git, each pattern starts at the top, and the last that matches any folder above a file wins.
        let pattern = line.trim_start_matches('!').trim_start_matches("./").trim_matches('/');
        let mut rule = GitignoreBuilder::new(context);
        rule.add_line(None, &format!("/{pattern}")).map_err(|it| fault(&it))?;
        rules.push((rule.build().map_err(|it| fault(&it))?, !line.starts_with('!')));
    }
    let is_ignored = |path: &Path| {
        let last = rules
            .iter()
            .rfind(|(rule, _)| rule.matched_path_or_any_parents(path, false).is_ignore());
        last.is_some_and(|(_, ignores)| *ignores)
    };

    let mut files = Vec::new();
    for (from, to) in &copies {
        let start = context.join(from);
        for entry in
            WalkDir::new(&start).follow_links(true).sort_by_file_name().into_iter().flatten()
        {
            let Ok(below) = entry.path().strip_prefix(&start) else { continue };
            let [from, to]: [PathBuf; 2] =
                [from, to].map(|it| it.iter().chain(below).filter(|it| *it != ".").collect());
            if entry.file_type().is_dir() || is_ignored(&from) {
                continue;
            }
            if from.iter().any(|name| name == ".git") {
                notes.push("a `.git` folder is not copied".to_owned());
                continue;
            }
            if to.ends_with(".gitignore") {
                notes.push(
                    "new files that its .gitignore matches do not reach the tests".to_owned(),
                );
            }
            files.push((from, to));
        }
    }
    Ok(if text.is_some() { files } else { copies })
}
