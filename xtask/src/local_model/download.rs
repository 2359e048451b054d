//! Fetching the weights with Hugging Face's own client.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::LocalModel;
use crate::process::Tethered;

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const REPORT_EVERY_MB: u64 = 200;
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Downloads into `folder` with the `hf` program at `client`.
///
/// Progress is read off the disk, since the client shows bytes only to a terminal.
pub(super) fn weights(model: &LocalModel, client: &Path, folder: &Path) -> Result<()> {
    let mut command = Tethered::command(client);
    command
        .args(["download", model.repository])
        .args(FILES)
        .args(model.shards)
        .arg("--local-dir")
        .arg(folder)
        .env("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        .env("HF_HUB_DISABLE_TELEMETRY", "1")
        .env("HF_HUB_DISABLE_UPDATE_CHECK", "1")
        .stdout(Stdio::null());
    let mut download = Tethered::spawn(&mut command)?;
    let mut reported = 0;
    while !download.has_ended()? {
        let megabytes = bytes_on_disk(folder) / 1_000_000;
        if megabytes >= reported + REPORT_EVERY_MB {
            eprintln!("{megabytes:>8} of {} MB", model.megabytes);
            reported = megabytes;
        }
        thread::sleep(POLL_INTERVAL);
    }
    download.finish(&command)
}

/// Counts blocks, as a file may be written out of order. Files that vanish meanwhile count nothing.
fn bytes_on_disk(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => bytes_on_disk(&entry.path()),
            Ok(metadata) => metadata.blocks() * 512,
            Err(_) => 0,
        })
        .sum()
}
