//! Operations that the server did, but whose answers never arrived.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use serde_json::value::to_raw_value;
use test_support::RedisServer;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};
use wink_core::{RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Read, Record, RedisStore, Store};

use super::{HOUR, mailbox, server};

/// A URL of `server` that hangs up instead of giving every other answer that is an array, as those
/// of the scripts are. It counts those answers.
async fn flaky(server: &RedisServer) -> (String, Arc<AtomicU32>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("redis://{}", listener.local_addr().unwrap());
    let (target, answers) = (server.url().replace("redis://", ""), Arc::new(AtomicU32::new(0)));
    let counted = Arc::clone(&answers);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server = TcpStream::connect(&target).await.unwrap();
            tokio::spawn(relay(client, server, Arc::clone(&counted)));
        }
    });
    (url, answers)
}

async fn relay(mut client: TcpStream, mut server: TcpStream, answers: Arc<AtomicU32>) {
    let ((mut asked, mut answer), (mut answered, mut ask)) = (client.split(), server.split());
    let back = async {
        let mut bytes = vec![0; 1 << 16];
        while let Ok(length @ 1..) = answered.read(&mut bytes).await {
            let is_lost = bytes[0] == b'*' && answers.fetch_add(1, Relaxed).is_multiple_of(2);
            if is_lost || answer.write_all(&bytes[..length]).await.is_err() {
                break;
            }
        }
    };
    tokio::select! { () = back => {}, _ = copy(&mut asked, &mut ask) => {} }
}

#[tokio::test]
async fn a_store_operation_whose_answer_is_lost_is_done_once() {
    let Some(server) = server(RedisServer::start) else { return };
    let (url, answers) = flaky(&server).await;
    let store = RedisStore::open(&url).unwrap();
    let [run, fork] = ["a", "b"].map(|id| id.parse::<RunId>().unwrap());
    let append = |run: &RunId, epoch, seq: u32| {
        let note = Record::new("note", Timestamp::from_millis(7), to_raw_value(&seq).unwrap());
        let mut append = Append::new(run.clone(), epoch, seq, vec![note]);
        append.release = true;
        append
    };
    store.append(append(&run, Epoch::FIRST, 0)).await.unwrap();
    assert_eq!(store.claim(Claim::new(run.clone())).await, Ok(Epoch(2)));
    store.append(append(&run, Epoch(2), 1)).await.unwrap();
    let mut forking = append(&fork, Epoch::FIRST, 2);
    forking.parent = Some(run.clone());
    store.append(forking).await.unwrap();
    store.delete(&run).await.unwrap();

    let records = store.read(Read::new(fork.clone())).await.unwrap();
    assert_eq!(records.iter().map(|it| it.body.get()).collect::<Vec<_>>(), ["0", "1", "2"]);
    store.delete(&fork).await.unwrap();
    let keys = server.command(&["KEYS", "*"]).unwrap().concat();
    let kept = ["wink:format", "wink:{spend}:state"];
    assert!(keys.lines().all(|key| kept.contains(&key)), "{keys}");
    assert!(answers.load(Relaxed) >= 2 * 7);
}

#[tokio::test]
async fn a_send_or_a_settlement_whose_answer_is_lost_is_done_once() {
    let Some(server) = server(RedisServer::start) else { return };
    let (url, answers) = flaky(&server).await;
    let mailbox = mailbox(&url);
    for body in 0..4 {
        assert!(mailbox.send(&body).await.unwrap().is_new);
    }
    // A lost receive leaves its message leased.
    let next = async || mailbox.receive(1, Duration::ZERO).await.unwrap().remove(0);
    let (first, second) = (next().await, next().await);
    assert_eq!([*first.body(), *second.body()], [1, 3]);
    first.ack().await.unwrap();
    second.nack(HOUR).await.unwrap();
    let counts = mailbox.counts().await.unwrap();
    assert_eq!([counts.pending, counts.in_flight, counts.delayed], [0, 2, 1]);
    assert_eq!(answers.load(Relaxed), 2 * 9);
}
