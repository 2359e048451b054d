use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use wink_core::{ModelError, ModelErrorKind};
use wink_mailbox::worker::Service;
use wink_testkit::{ScriptedModel, text_reply};

use super::{Shop, id};

async fn get(address: SocketAddr, path: &str) -> String {
    let (mut stream, mut text) = (TcpStream::connect(address).await.unwrap(), String::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
    stream.read_to_string(&mut text).await.unwrap();
    text
}

#[tokio::test]
async fn loops_share_health_and_metrics_on_loopback() {
    let (quick, slow) = (Shop::new(0), Shop::new(60));
    quick.submit("a").await;
    slow.submit("b").await;
    let service = Service::new().worker(quick.worker()).worker(slow.worker()).health(0).unwrap();
    let (address, (stop, stopped)) = (service.health_address().unwrap(), oneshot::channel());
    assert!(address.ip().is_loopback());
    let probe = async {
        quick.client.wait(&id("a")).await.unwrap();
        assert!(get(address, "/health/ready").await.contains(" 200 "));
        let metrics = get(address, "/metrics").await;
        // These have a date among their labels, and the tests of `wink worker` hold them.
        let lines = metrics.split_once("\r\n\r\n").unwrap().1.lines();
        let undated: Vec<_> = lines.filter(|line| !line.contains("day=")).collect();
        insta::assert_snapshot!(undated.join("\n"));
        stop.send(()).unwrap();
        while !get(address, "/health/ready").await.contains(" 503 ") {}
        assert!(get(address, "/health/live").await.ends_with(r#"{"status":"healthy"}"#));
    };
    tokio::select! {
        ended = service.run(async { stopped.await.unwrap() }) => panic!("{ended:?}"),
        () = probe => {}
    }
}

#[tokio::test]
async fn a_failed_run_is_counted_whether_it_is_answered_retried_or_buried() {
    use ModelErrorKind::{Auth, ContextOverflow};
    let failing = |kind| ScriptedModel::new().fail(ModelError::new(kind, "no")).text("up");
    let silent = ScriptedModel::from_fn(|_| Ok(text_reply("")));
    for (model, outcome) in
        [(silent, "failed"), (failing(Auth), "retried"), (failing(ContextOverflow), "dead")]
    {
        let shop = Shop::with(model, 0);
        let service = Service::new().worker(shop.worker()).health(0).unwrap();
        let address = service.health_address().unwrap();
        let failed = |count| format!("\nwink_runs_failed_total{{queue=\"ns/key\"}} {count}\n");
        let probe = async {
            assert!(get(address, "/metrics").await.contains(&failed(0)));
            shop.submit("r").await;
            let response = shop.client.wait(&id("r")).await.unwrap();
            let metrics = get(address, "/metrics").await;
            let settled = format!("outcome=\"{outcome}\"}} 1\n");
            assert!(metrics.contains(&settled), "{response:?} {metrics}");
            assert!(metrics.contains(&failed(1)), "{response:?} {metrics}");
        };
        service.run(probe).await.unwrap();
    }
}

#[tokio::test]
async fn the_watchdog_notices_a_loop_whose_thread_is_blocked() {
    let (shop, (alarm, alarms)) = (Shop::new(0), mpsc::channel());
    let alarm = move |queue: &str| alarm.send(queue.to_owned()).unwrap();
    let service = Service::new().worker(shop.worker()).watchdog(Duration::from_millis(40), alarm);
    let block = async { assert_eq!(alarms.recv().unwrap(), "ns/key") };
    service.run(block).await.unwrap();
}
