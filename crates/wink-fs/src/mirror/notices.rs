//! The system's notices of changes in folders. Only Linux gives them in time to rely on.

#[cfg(target_os = "linux")]
pub(super) use self::linux::Notices;

#[cfg(not(target_os = "linux"))]
#[derive(Debug)]
pub(super) enum Notices {}

#[cfg(not(target_os = "linux"))]
impl Notices {
    pub(super) fn new() -> Option<Self> {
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
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::path;

    #[derive(Debug)]
    pub(in super::super) struct Notices {
        queue: OwnedFd,
        /// The name under which each folder was last watched.
        folders: HashMap<i32, String>,
    }

    impl Notices {
        /// `None` if the user has too many already.
        pub(in super::super) fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: HashMap::new() })
        }

        /// Gives whether changes directly in `folder` will be reported, below `name`.
        pub(in super::super) fn watch(&mut self, folder: &Path, name: &str) -> bool {
            // Writing through a memory map shows only as the closing of the file.
            let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let watch =
                inotify::add_watch(&self.queue, folder, writes | names | WatchFlags::DONT_FOLLOW);
            watch.map(|watch| self.folders.insert(watch, name.to_owned())).is_ok()
        }

        /// What was touched since the last time, unless notices have been lost.
        pub(in super::super) fn take(&mut self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); 8 << 10];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let (mut touched, mut is_whole) = (BTreeSet::new(), true);
            loop {
                let event = match reader.next() {
                    Ok(event) => event,
                    Err(error) => return (is_whole && error == Errno::AGAIN).then_some(touched),
                };
                is_whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
                if event.events().contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
                let name = event.file_name().and_then(|name| name.to_str().ok());
                let place = self.folders.get(&event.wd()).zip(name);
                touched.extend(place.map(|(folder, name)| path::join(folder, name)));
            }
        }
    }
}
