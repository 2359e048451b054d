//! A hash of all that a workspace shows.

use std::io;

use sha2::{Digest as _, Sha256};
use wink_core::Digest;

use crate::Workspace;

impl Workspace {
    /// A hash of the path, mode and contents of every file that it shows. It reads them all.
    pub fn digest(&self) -> Digest {
        let mut hash = Sha256::new();
        for entry in self.walk("").unwrap_or_default() {
            let file = entry.open_uncapped().ok();
            let about = file.as_ref().map(|it| (it.mode(), it.size()));
            hash.update(format!("{:?}", (entry.path(), about)));
            // What cannot be read is the same to a run, whatever it holds.
            _ = file.map(|mut file| io::copy(&mut file, &mut hash));
        }
        <[u8; 32]>::from(hash.finalize()).into()
    }
}
