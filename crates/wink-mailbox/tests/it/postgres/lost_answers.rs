//! Operations that the server did, but whose answers never arrived.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use test_support::PostgresServer;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};

use super::{HOUR, mailbox, server};

/// A URL of `server`, and a switch. While that is on, the next answer with a row is not given, and
/// its connection is closed.
async fn flaky(server: &PostgresServer) -> (String, Arc<AtomicBool>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://wink@{}/wink", listener.local_addr().unwrap());
    let port = server.port();
    let loses = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&loses);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            tokio::spawn(relay(client, server, Arc::clone(&loses)));
        }
    });
    (url, switch)
}

async fn relay(mut client: TcpStream, mut server: TcpStream, loses: Arc<AtomicBool>) {
    let (mut asked, mut answer) = client.split();
    let (mut answered, mut ask) = server.split();
    let back = async {
        let mut bytes = vec![0; 1 << 16];
        while let Ok(length @ 1..) = answered.read(&mut bytes).await {
            let bytes = &bytes[..length];
            // BindComplete, then a row.
            let is_lost = bytes.starts_with(b"2\0\0\0\x04D") && loses.swap(false, SeqCst);
            if is_lost || answer.write_all(bytes).await.is_err() {
                break;
            }
        }
    };
    tokio::select! { () = back => {}, _ = copy(&mut asked, &mut ask) => {} }
}

/// Does `operation`, and loses its first answer.
async fn losing<T, E: std::fmt::Debug>(
    switch: &AtomicBool,
    operation: impl IntoFuture<Output = Result<T, E>>,
) -> T {
    switch.store(true, SeqCst);
    let answer = operation.await.unwrap();
    assert!(!switch.load(SeqCst), "no answer was lost");
    answer
}

#[tokio::test]
async fn a_queue_operation_whose_answer_is_lost_is_done_once_and_answered_rightly() {
    let Some(server) = server() else { return };
    let (url, switch) = flaky(&server).await;
    let mailbox = mailbox(&url);
    mailbox.counts().await.unwrap();
    for body in 0..5 {
        assert!(losing(&switch, mailbox.send(&body).id(body.to_string())).await.is_new);
    }
    let next = async || losing(&switch, mailbox.receive(1, Duration::ZERO)).await.remove(0);
    let [first, second, third] = [next().await, next().await, next().await];
    assert_eq!([*first.body(), *second.body(), *third.body()], [0, 1, 2]);
    assert_eq!(third.envelope().deliveries, 1);
    losing(&switch, first.ack()).await;
    losing(&switch, second.release(HOUR)).await;
    losing(&switch, third.bury("no")).await;
    assert!(losing(&switch, mailbox.redrive("2")).await);
    assert!(losing(&switch, mailbox.remove("3")).await);
    let counts = mailbox.counts().await.unwrap();
    assert_eq!([counts.pending, counts.in_flight, counts.delayed, counts.dead], [2, 0, 1, 0]);
    assert_eq!(losing(&switch, mailbox.purge()).await, 3);
}
