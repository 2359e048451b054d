//! Reading and replacing the text files that people edit, and giving values as text.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

const MAX_BYTES: u64 = 16 << 20;

/// The byte order mark, which some editors put at the start of UTF-8.
pub const BOM: &str = "\u{feff}";

/// `text` without any byte order mark at its start.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// `text` with a line feed for each CRLF and each lone CR.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `count` of `noun`, which takes an `s` in the plural.
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A string as it is, and any other value as JSON.
#[cfg(feature = "json")]
pub fn text_of(value: &serde_json::Value) -> std::borrow::Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Into::into)
}

/// As [`without_bom`], for bytes that may not be UTF-8.
pub fn bytes_without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes)
}

/// Reads text as wink reads an author's files: UTF-8 of at most 16 MiB, which gives the same
/// result with or without a byte order mark or CRLF line endings.
///
/// # Errors
///
/// Fails if the reader does, or the text is too long or not UTF-8.
pub fn read_text(reader: impl Read) -> io::Result<String> {
    let mut limited = reader.take(MAX_BYTES + 1);
    let text = io::read_to_string(&mut limited);
    if limited.limit() == 0 {
        return Err(too_large());
    }
    Ok(without_bom(&text?).replace("\r\n", "\n"))
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20))
}

/// Makes and locks the folder of `path`. The file itself cannot hold the lock, since each write
/// replaces it.
///
/// # Errors
///
/// Fails if the folder cannot be made or opened.
pub fn lock_folder(path: &Path) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    let lock = File::open(folder)?;
    // A folder cannot be locked there.
    #[cfg(not(unix))]
    let lock = File::options().create(true).append(true).read(true).open(folder.join(".lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// Gives `path` its new `text` whole or not at all, while its folder is [locked](lock_folder).
///
/// # Errors
///
/// Fails if it cannot be written, or could not be read again.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    if text.len() as u64 > MAX_BYTES {
        return Err(too_large());
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut draft = builder.suffix(".tmp").tempfile_in(path.parent().unwrap_or(path))?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
