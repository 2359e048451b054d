//! The helper that opens the proxy's ports inside a sandbox, hands them to wink and exits.
//!
//! Only a process in the sandbox can listen on its loopback. The helper is this very program, started
//! again, and it brings the host's libraries along, since an image may have others.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, process};

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::io::Interest;
use wink_internal::folders::remove_all;
use wink_internal::process::find_program;

use crate::shell::layout::{Layout, OWN};

const FLAG: &str = "--wink-listener";
const SOCKET: &str = "proxy.sock";
pub(super) const MAX_PORTS: usize = 64;
const SPACE: usize = rustix::cmsg_space!(ScmRights(MAX_PORTS));

/// This program's path, if it can be the helper. It is noted at the start, because the system no longer
/// gives it once an upgrade has replaced the file.
static OWN_PATH: OnceLock<PathBuf> = OnceLock::new();

/// Acts as the helper and exits, if this process was started as that.
pub(in crate::shell) fn init() {
    if env::args_os().nth(1).is_none_or(|first| first != FLAG) {
        _ = env::current_exe().map(|path| OWN_PATH.set(path));
        return;
    }
    let handed = hand_over(env::args().skip(2));
    #[expect(clippy::print_stderr, reason = "the helper has no other way to say why")]
    process::exit(
        handed
            .inspect_err(|cause| eprintln!("cannot reach wink's proxy: {cause}"))
            .map_or(1, |()| 0),
    );
}

fn hand_over(addresses: impl Iterator<Item = String>) -> io::Result<()> {
    let ports = addresses.map(TcpListener::bind).collect::<io::Result<Vec<_>>>()?;
    let ports: Vec<_> = ports.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&ports));
    let wink = UnixStream::connect(Path::new(OWN).join(SOCKET))?;
    sendmsg(wink, &[IoSlice::new(b"+")], &mut control, SendFlags::empty())?;
    Ok(())
}

/// The program that can be the helper.
pub(in crate::shell) fn program() -> io::Result<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Err(io::Error::other(
            "`domains` and `setup` need Linux: elsewhere, set `network = true`",
        ));
    }
    if let Some(path) = OWN_PATH.get() {
        return Ok(path.clone());
    }
    let remedy = "call `Shell::init()` first thing in `main`, or put `wink` in PATH";
    find_program(Path::new("wink")).map_err(|_| {
        io::Error::other(format!("`domains` and `setup` need a helper program: {remedy}"))
    })
}

/// Has the helper open `addresses` before the command, and gives the socket on which they will come.
pub(super) fn install(
    addresses: impl Iterator<Item = SocketAddr>,
    layout: &mut Layout,
) -> io::Result<UnixListener> {
    let place = layout.scratch.join(SOCKET);
    remove_all(&place)?;
    // A socket's path may have only about a hundred bytes.
    let scratch = File::open(&layout.scratch)?;
    let socket = UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET}", scratch.as_raw_fd()))?;
    socket.set_nonblocking(true)?;
    layout.show_own(place, SOCKET);
    layout.show_own(program()?, "listener");

    let maps = fs::read_to_string("/proc/self/maps")?;
    let mapped = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let libraries: Vec<_> = mapped.filter(|it| name(it).contains(".so") && it.exists()).collect();
    let mut line = Vec::new();
    if let Some(loader) = libraries.iter().find(|it| name(it).starts_with("ld-")) {
        let folders: BTreeSet<_> = libraries.iter().filter_map(|it| it.parent()).collect();
        let shown =
            (0..).zip(folders).map(|(n, it)| layout.show_own(it.to_owned(), &format!("lib-{n}")));
        let search_path = shown.collect::<Vec<_>>().join(":");
        line = vec![layout.show_own(loader.into(), "loader"), "--library-path".into(), search_path];
    }
    line.extend([format!("{OWN}/listener"), FLAG.to_owned()]);
    line.extend(addresses.map(|address| address.to_string()));
    layout.preamble.push(format!("{} || exit", line.join(" ")));
    Ok(socket)
}

/// The ports that the first client of `socket` sends. That is the helper, as nothing else runs yet.
pub(super) async fn receive(
    socket: tokio::net::UnixListener,
) -> io::Result<Vec<tokio::net::TcpListener>> {
    let (helper, _) = socket.accept().await?;
    let read = || {
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        #[cfg(target_os = "linux")]
        let flags = RecvFlags::CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = RecvFlags::empty();
        recvmsg(&helper, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
        Ok(match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(ports)) => ports.collect(),
            _ => Vec::new(),
        })
    };
    let listen = |port: OwnedFd| {
        let port = TcpListener::from(port);
        port.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(port))
    };
    helper.async_io(Interest::READABLE, read).await?.into_iter().map(listen).collect()
}
