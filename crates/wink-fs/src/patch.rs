//! Change sets as patches in git's format.

use sha1::{Digest as _, Sha1};

use crate::host::Placement;
use crate::hunk::text_hunks;
use crate::{ChangeSet, Mode, Version};

/// Git takes this for a hunk without a file, and quotes it as it fails.
const SCATTERED: &str = "@@ -1 +1 @@ these files are not in one repository: use `wink apply`";

impl ChangeSet {
    /// The file changes as a patch that `git apply` takes.
    ///
    /// As in `git diff`, paths start at the top of the repository, if one holds all the files.
    /// Otherwise they start at the workspace's root. Git would then skip or misplace files in
    /// silence, so if only some are in a repository, the first line makes git refuse the patch.
    ///
    /// Text goes in byte for byte, so the patch is UTF-8 only if the files are.
    pub fn patch(&self) -> Vec<u8> {
        let mut patch = Patch::default();
        let in_repository = match Placement::of(self) {
            Placement::Within(paths) => Some(paths),
            Placement::Outside => None,
            Placement::Scattered => {
                patch.line(SCATTERED);
                None
            }
        };
        for (index, file) in self.files().enumerate() {
            let name = in_repository.as_ref().map_or(file.path(), |all| &all[index]);
            match (file.before(), file.after()) {
                // Git has no form for a change of type but a deletion and an addition.
                (Some(before), Some(after)) if before.is_link() != after.is_link() => {
                    patch.file(name, Some(before), None);
                    patch.file(name, None, Some(after));
                }
                (before, after) => patch.file(name, before, after),
            }
        }
        patch.0
    }
}

/// The hunks of a unified diff between two texts, without the lines that name the files.
///
/// ```
/// assert_eq!(wink_fs::diff_hunks("a\n", "b\n"), "@@ -1 +1 @@\n-a\n+b\n");
/// ```
pub fn diff_hunks(old: &str, new: &str) -> String {
    let mut patch = Patch::default();
    patch.hunks(old.as_bytes(), new.as_bytes());
    String::from_utf8_lossy(&patch.0).into_owned()
}

#[derive(Default)]
struct Patch(Vec<u8>);

impl Patch {
    fn line(&mut self, text: impl AsRef<[u8]>) {
        self.0.extend(text.as_ref());
        self.0.push(b'\n');
    }

    fn file(&mut self, path: &str, before: Option<&Version>, after: Option<&Version>) {
        let a = quote(&format!("a/{path}"));
        let b = quote(&format!("b/{path}"));
        self.line(format!("diff --git {a} {b}"));
        let same_mode = match (before.map(git_mode), after.map(git_mode)) {
            (Some(old), Some(new)) if old == new => format!(" {old}"),
            (old, new) => {
                let (was, is) = match (old, new) {
                    (Some(_), Some(_)) => ("old", "new"),
                    _ => ("deleted file", "new file"),
                };
                old.inspect(|mode| self.line(format!("{was} mode {mode}")));
                new.inspect(|mode| self.line(format!("{is} mode {mode}")));
                String::new()
            }
        };
        if before.map(Version::digest) != after.map(Version::digest) {
            self.line(format!("index {}..{}{same_mode}", object_id(before), object_id(after)));
        }
        let [old, new] = [before, after].map(|side| side.map(Version::bytes).unwrap_or_default());
        if old == new {
            return;
        }
        if old.contains(&0) || new.contains(&0) {
            self.line("GIT binary patch");
            self.literal(new);
            self.literal(old);
        } else {
            // A tab marks the end of a name with spaces.
            let end = if path.contains(' ') { "\t" } else { "" };
            self.line(before.map_or("--- /dev/null".into(), |_| format!("--- {a}{end}")));
            self.line(after.map_or("+++ /dev/null".into(), |_| format!("+++ {b}{end}")));
            self.hunks(old, new);
        }
    }

    fn hunks(&mut self, old: &[u8], new: &[u8]) {
        for hunk in text_hunks(old, new) {
            self.line(hunk.header());
            self.0.extend(hunk.lines());
        }
    }

    /// Whole contents: deflated, then in base 85, with a letter for the length of each line.
    fn literal(&mut self, bytes: &[u8]) {
        const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        const DIGITS: &[u8; 85] =
            b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
        self.line(format!("literal {}", bytes.len()));
        for line in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1).chunks(LENGTHS.len()) {
            self.0.push(LENGTHS[line.len() - 1]);
            for group in line.chunks(4) {
                let mut word = [0; 4];
                word[..group.len()].copy_from_slice(group);
                let word = u32::from_be_bytes(word);
                let digit = |place| DIGITS[(word / 85_u32.pow(place) % 85) as usize];
                self.0.extend((0..5).rev().map(digit));
            }
            self.line("");
        }
        self.line("");
    }
}

pub(crate) fn git_mode(version: &Version) -> &'static str {
    match version.mode {
        Mode::Regular => "100644",
        Mode::Executable => "100755",
        Mode::Symlink => "120000",
    }
}

/// Git applies a binary patch only when it names both blobs in full.
fn object_id(version: Option<&Version>) -> String {
    let Some(bytes) = version.map(Version::bytes) else { return "0".repeat(40) };
    let hash = Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes);
    format!("{:x}", hash.finalize())
}

/// `name` as a C string if it has any byte that git would quote.
fn quote(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let escaped: String = name.bytes().map(escape).collect();
    if escaped == name { escaped } else { format!("\"{escaped}\"") }
}
