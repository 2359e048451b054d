//! Pins: the hash of each file as a model last saw it.
//!
//! Mounts are lazy, so the host can change under a run. A pin is how an edit knows that it is
//! made to the text that the model read.

use std::io::{self, BufRead, BufReader, Read};

use sha2::{Digest as _, Sha256};

use crate::base::Access;
use crate::resolve::LastLink;
use crate::{FileReader, FsError, FsErrorKind, Version, Workspace};

/// Reading and writing on behalf of a model.
impl Workspace {
    /// Streams a file of any size to `read`, and pins all of it, however much `read` takes.
    ///
    /// `read` can stop the work early by failing, which pins nothing.
    ///
    /// # Errors
    ///
    /// When the file cannot be opened or read, or `read` fails.
    pub fn read_and_pin<T>(
        &self,
        path: &str,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T, FsError> {
        let entry = self.entry(path)?;
        let file = entry.reader(Access::Load).map_err(|kind| kind.at(path))?;
        let mut reader = BufReader::with_capacity(64 << 10, Hashing { file, hash: Sha256::new() });
        let output = read(&mut reader)
            .and_then(|output| io::copy(&mut reader, &mut io::sink()).map(|_| output))
            .map_err(|error| FsErrorKind::from(error).at(path))?;
        let digest: [u8; 32] = reader.into_inner().hash.finalize().into();
        self.state().pin(entry.path.into(), digest.into());
        Ok(output)
    }

    /// Writes what `change` makes of a file's bytes, provided that they match the file's pin, and
    /// pins the result. `change` gets `None` for a new file, which needs no pin.
    ///
    /// # Errors
    ///
    /// [`Unread`](FsErrorKind::Unread) without a pin, [`Stale`](FsErrorKind::Stale) when the file
    /// has changed since, the errors of [`write`](Self::write), and that of `change`.
    pub fn update_pinned<E: From<FsError>>(
        &self,
        path: &str,
        change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        let target = self.target(path, LastLink::Follow).map_err(|kind| kind.at(path))?;
        if let Some(current) = &target.current {
            match self.state().pins.get(&target.path) {
                None => return Err(FsErrorKind::Unread.at(path).into()),
                Some(pin) if *pin != current.digest => {
                    return Err(FsErrorKind::Stale.at(path).into());
                }
                Some(_) => {}
            }
        }
        let after = target.version(&change(target.current.as_ref().map(Version::bytes))?);
        let digest = after.digest;
        let change = target.change_to(after).map_err(|kind| kind.at(path))?;
        let mut state = self.state();
        state.record(&change);
        state.pin(change.path, digest);
        Ok(())
    }
}

struct Hashing {
    file: FileReader,
    hash: Sha256,
}

impl Read for Hashing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hash.update(&buffer[..count]);
        Ok(count)
    }
}
