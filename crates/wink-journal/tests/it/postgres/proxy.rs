//! A way to a server that can lose an answer, break, be slow, or lead to another.

use std::io::{Read, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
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
    is_slow: AtomicBool,
    has_cut: Notify,
    port: AtomicU16,
    clients: Mutex<Vec<TcpStream>>,
}

impl Proxy {
    pub(super) fn to(server: &PostgresServer) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("postgres://wink@{}/wink", listener.local_addr().unwrap());
        let state = Arc::<State>::default();
        let shared = Arc::clone(&state);
        state.port.store(server.port(), SeqCst);
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.is_shut.load(SeqCst)) {
                let port = shared.port.load(SeqCst);
                shared.clients.lock().push(client.try_clone().unwrap());
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
                let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
                thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
                let state = Arc::clone(&shared);
                thread::spawn(move || answer(server, client, &state));
            }
        });
        Self { url, state }
    }

    /// Breaks the connections, and leads new ones to `server`.
    pub(super) fn reconnect_to(&self, server: &PostgresServer) {
        self.state.port.store(server.port(), SeqCst);
        self.state.clients.lock().drain(..).for_each(|client| _ = client.shutdown(Shutdown::Both));
    }

    /// From now on passes at most 64 KiB in 50 ms.
    pub(super) fn slow_down(&self) {
        self.state.is_slow.store(true, SeqCst);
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
        if state.is_slow.load(SeqCst) {
            thread::sleep(Duration::from_millis(50));
        }
        _ = client.write_all(&buffer[..count]);
    }
    _ = client.shutdown(Shutdown::Both);
}
