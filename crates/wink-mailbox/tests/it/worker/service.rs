use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use wink_mailbox::worker::Service;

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
        insta::assert_snapshot!(metrics.split_once("\r\n\r\n").unwrap().1);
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
async fn the_watchdog_notices_a_loop_whose_thread_is_blocked() {
    let (shop, (alarm, alarms)) = (Shop::new(0), mpsc::channel());
    let alarm = move |queue: &str| alarm.send(queue.to_owned()).unwrap();
    let service = Service::new().worker(shop.worker()).watchdog(Duration::from_millis(40), alarm);
    let block = async { assert_eq!(alarms.recv().unwrap(), "ns/key") };
    service.run(block).await.unwrap();
}
