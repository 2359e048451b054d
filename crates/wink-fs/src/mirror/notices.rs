//! The system's notices of changes. Only Linux gives them in time to rely on.
//!
//! A folder's notices name the entry through which a change was made. A file's own come whichever
//! of its hard links was used, but each file takes one of the user's watches.

#[cfg(target_os = "linux")]
pub(super) use self::linux::Notices;

#[cfg(not(target_os = "linux"))]
#[derive(Debug)]
pub(super) enum Notices {}

#[cfg(not(target_os = "linux"))]
impl Notices {
    pub(super) fn of_folders() -> Option<Self> {
        None
    }

    pub(super) fn of_files() -> Option<Self> {
        None
    }

    pub(super) fn watch(&mut self, _: &std::path::Path, _: &str) -> bool {
        match *self {}
    }

    pub(super) fn take(&mut self) -> Option<std::collections::BTreeSet<String>> {
        match *self {}
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{BTreeSet, HashMap};
    use std::fs;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::path;

    /// The system's, and that of a container.
    const WATCH_LIMITS: [&str; 2] =
        ["/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches"];

    /// How many watches this process holds.
    static HELD: AtomicUsize = AtomicUsize::new(0);

    #[derive(Debug)]
    pub(in super::super) struct Notices {
        queue: OwnedFd,
        subject: Subject,
        /// A folder has the name under which it was last watched, and a file has all of them.
        names: HashMap<i32, Vec<String>>,
    }

    #[derive(Debug, PartialEq)]
    enum Subject {
        Folders,
        Files { max_held: usize },
    }

    impl Notices {
        /// `None` if the user has too many already.
        pub(in super::super) fn of_folders() -> Option<Self> {
            Self::new(Subject::Folders)
        }

        /// These leave half of the user's watches to folders, and to other programs.
        pub(in super::super) fn of_files() -> Option<Self> {
            let read = |file| fs::read_to_string(file).ok()?.trim().parse::<usize>().ok();
            let limit = WATCH_LIMITS.into_iter().filter_map(read).min()?;
            Self::new(Subject::Files { max_held: limit / 2 })
        }

        fn new(subject: Subject) -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, subject, names: HashMap::new() })
        }

        /// Gives whether changes to `place`, or directly in it, will be reported under `name`.
        pub(in super::super) fn watch(&mut self, place: &Path, name: &str) -> bool {
            // Writing through a memory map shows only as the closing of the file.
            let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let flags = match self.subject {
                Subject::Folders => {
                    writes | WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE
                }
                Subject::Files { max_held } if HELD.load(Ordering::Relaxed) < max_held => writes,
                Subject::Files { .. } => return false,
            };
            let Ok(watch) = inotify::add_watch(&self.queue, place, flags | WatchFlags::DONT_FOLLOW)
            else {
                return false;
            };
            let names = self.names.entry(watch).or_insert_with(|| {
                HELD.fetch_add(1, Ordering::Relaxed);
                Vec::with_capacity(1)
            });
            names.retain(|known| self.subject != Subject::Folders && known != name);
            names.push(name.to_owned());
            true
        }

        /// What was touched since the last time, unless notices have been lost.
        pub(in super::super) fn take(&mut self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); 8 << 10];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let mut touched = BTreeSet::new();
            let mut is_whole = true;
            loop {
                let event = match reader.next() {
                    Ok(event) => event,
                    Err(error) => return (is_whole && error == Errno::AGAIN).then_some(touched),
                };
                is_whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
                let names = self.names.get(&event.wd()).into_iter().flatten();
                if self.subject != Subject::Folders {
                    touched.extend(names.cloned());
                } else if let Some(entry) = event.file_name().and_then(|name| name.to_str().ok()) {
                    touched.extend(names.map(|folder| path::join(folder, entry)));
                }
                if event.events().contains(ReadFlags::IGNORED)
                    && self.names.remove(&event.wd()).is_some()
                {
                    HELD.fetch_sub(1, Ordering::Relaxed);
                }
            }
        }
    }

    impl Drop for Notices {
        fn drop(&mut self) {
            HELD.fetch_sub(self.names.len(), Ordering::Relaxed);
        }
    }
}
