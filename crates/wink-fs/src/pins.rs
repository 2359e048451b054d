//! Pins: the hash of each file as a model last saw it.
//!
//! Mounts are lazy, so the host can change under a run. A pin is how an edit knows that it is
//! made to the text that the model read.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use sha2::{Digest as _, Sha256};
use wink_core::Digest;

use crate::base::Access;
use crate::resolve::LastLink;
use crate::{Entry, FileReader, FsError, FsErrorKind, Result, Version, Workspace};

/// Every line that a file could have.
const ALL_LINES: Range<u32> = 0..u32::MAX;

/// What a model knows of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    pub(crate) digest: Digest,
    /// The lines that it has not been shown, in order, counted from 0.
    pub(crate) unseen: Vec<Range<u32>>,
}

impl Pin {
    /// Adds what was seen earlier, if that was of the same contents.
    pub(crate) fn after(self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier.filter(|it| it.digest == self.digest) else { return self };
        let pairs = self.unseen.iter().flat_map(|a| earlier.unseen.iter().map(move |b| (a, b)));
        let both = pairs.map(|(a, b)| a.start.max(b.start)..a.end.min(b.end));
        Self { unseen: both.filter(|lines| !lines.is_empty()).collect(), ..self }
    }
}

/// Reading and writing on behalf of a model.
impl Workspace {
    /// Streams a file of any size to `read`, and pins all of it, however much `read` takes.
    /// Beside its output, `read` gives the lines that the model will not be shown, counted from 0.
    ///
    /// `read` can stop the work early by failing, which pins nothing.
    ///
    /// # Errors
    ///
    /// When the file cannot be opened or read, or `read` fails.
    pub fn read_and_pin<T>(
        &self,
        path: &str,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<(T, Vec<Range<u32>>)>,
    ) -> Result<T> {
        self.read_entry_and_pin(&self.entry(path)?, read)
    }

    /// As [`read_and_pin`](Self::read_and_pin), for an entry of this workspace that has just been looked up.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn read_entry_and_pin<T>(
        &self,
        entry: &Entry,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<(T, Vec<Range<u32>>)>,
    ) -> Result<T> {
        let path = entry.path();
        let file = entry.reader(Access::Load).map_err(|kind| kind.at(path))?;
        let capacity = usize::try_from(file.size()).unwrap_or(usize::MAX).clamp(1, 64 << 10);
        let mut reader = BufReader::with_capacity(capacity, Hashing { file, hash: Sha256::new() });
        let (output, mut unseen) = read(&mut reader)
            .and_then(|output| io::copy(&mut reader, &mut io::sink()).map(|_| output))
            .map_err(|error| FsErrorKind::from(error).at(path))?;
        let digest: [u8; 32] = reader.into_inner().hash.finalize().into();
        unseen.retain(|lines| !lines.is_empty());
        self.state().pin(path.into(), Pin { digest: digest.into(), unseen });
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
        self.change_pinned(path, false, change)
    }

    /// As [`update_pinned`](Self::update_pinned), for a `change` that keeps nothing of the file.
    ///
    /// # Errors
    ///
    /// Also [`PartlyRead`](FsErrorKind::PartlyRead), when the model has not seen all of it.
    pub fn replace_pinned<E: From<FsError>>(
        &self,
        path: &str,
        change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        self.change_pinned(path, true, change)
    }

    /// Notes that the model has replied. It wrote its calls without the results of their reads.
    pub fn mark_reply(&self) {
        self.state().in_flight = Some(rpds::RedBlackTreeSet::new_sync());
    }

    /// Notes that results were cut before the model saw them, so that it knows only part of each file
    /// that it has read since its last reply.
    pub fn mark_cut(&self) {
        let mut state = self.state();
        for path in state.in_flight.clone().iter().flatten() {
            if let Some(&Pin { digest, .. }) = state.pins.get(path) {
                state.pins.insert_mut(Arc::clone(path), Pin { digest, unseen: vec![ALL_LINES] });
            }
        }
    }

    /// The mounted files that were read and left as they were, and that have changed since, with
    /// what they now hold.
    pub fn changed_since_read(&self) -> Vec<(String, Option<Digest>)> {
        let pins = self.state().pins.clone();
        let host = self.pristine();
        let staged = self.state().staged.clone();
        let read = pins.iter().filter(|(path, _)| !staged.contains_key(*path));
        let changed = read.filter_map(|(path, pin)| {
            let now = host.entry(path).ok().and_then(|entry| {
                let mut file = Hashing { file: entry.open_uncapped().ok()?, hash: Sha256::new() };
                io::copy(&mut file, &mut io::sink()).ok()?;
                Some(Digest::from(<[u8; 32]>::from(file.hash.finalize())))
            });
            (now != Some(pin.digest)).then(|| (path.to_string(), now))
        });
        changed.collect()
    }

    fn change_pinned<E: From<FsError>>(
        &self,
        path: &str,
        replaces: bool,
        change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        let target = self.target(path, LastLink::Follow).map_err(|kind| kind.at(path))?;
        let mut unseen = Vec::new();
        if let Some(current) = &target.current {
            let state = self.state();
            match state.pins.get(&target.path) {
                None => return Err(FsErrorKind::Unread.at(path).into()),
                Some(pin) if pin.digest != current.digest => {
                    return Err(FsErrorKind::Stale.at(path).into());
                }
                Some(_)
                    if replaces
                        && state.in_flight.iter().any(|paths| paths.contains(&target.path)) =>
                {
                    return Err(FsErrorKind::ReadInFlight.at(path).into());
                }
                Some(pin) if pin.unseen.is_empty() => {}
                Some(_) if replaces => return Err(FsErrorKind::PartlyRead.at(path).into()),
                // An edit moves the lines.
                Some(_) => unseen.push(ALL_LINES),
            }
        }
        let after = target.version(&change(target.current.as_ref().map(Version::bytes))?);
        let digest = after.digest;
        let change = target.change_to(after).map_err(|kind| kind.at(path))?;
        let mut state = self.state();
        state.record(&change);
        state.pin(change.path, Pin { digest, unseen });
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
