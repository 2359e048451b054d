//! A way to a server on which an answer can be lost.

use std::io::{Read, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use test_support::PostgresServer;
use tokio::sync::Notify;

pub(super) struct Proxy {
    pub(super) url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_armed: AtomicBool,
    is_shut: AtomicBool,
    has_cut: Notify,
}

impl Proxy {
    pub(super) fn to(server: &PostgresServer) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("postgres://wink@{}/wink", listener.local_addr().unwrap());
        let state = Arc::<State>::default();
        let shared = Arc::clone(&state);
        let port = server.port();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.is_shut.load(SeqCst)) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
                let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
                thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
                let state = Arc::clone(&shared);
                thread::spawn(move || answer(server, client, &state));
            }
        });
        Self { url, state }
    }

    /// Does `operation`, whose first answer with a row is lost. No client gets through again until
    /// `meanwhile` is done.
    pub(super) async fn lose<T>(
        &self,
        operation: impl Future<Output = T>,
        meanwhile: impl Future<Output = ()>,
    ) -> T {
        self.state.is_armed.store(true, SeqCst);
        let interfere = async {
            self.state.has_cut.notified().await;
            meanwhile.await;
            self.state.is_shut.store(false, SeqCst);
        };
        tokio::join!(operation, interfere).0
    }
}

fn answer(mut server: TcpStream, mut client: TcpStream, state: &State) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = server.read(&mut buffer) {
        let has_row = buffer[..count].windows(9).any(|bytes| bytes == b"SELECT 1\0");
        if has_row && state.is_armed.swap(false, SeqCst) {
            state.is_shut.store(true, SeqCst);
            state.has_cut.notify_one();
            break;
        }
        _ = client.write_all(&buffer[..count]);
    }
    _ = client.shutdown(Shutdown::Both);
}
