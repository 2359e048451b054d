//! Sends, receives and acknowledges on one Redis server, in turns with the Python original.
//! Its arguments are the command that runs `original.py`.

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use test_support::RedisServer;
use tokio::task::JoinSet;
use wink_mailbox::{Mailbox, RedisBroker};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const ROUNDS: usize = 5;
const TEXT_BYTES: usize = 200;
/// How many callers there are, and how many messages each handles.
const LOADS: [(u32, u32); 3] = [(1, 1000), (8, 250), (64, 64)];

#[derive(Serialize, Deserialize)]
struct Job {
    number: u32,
    text: String,
}

/// Gives the sum of the numbers that it received.
async fn caller(mailbox: Mailbox<Job>, each: u32) -> Outcome<u32> {
    let mut sum = 0;
    for number in 0..each {
        mailbox.send(&Job { number, text: "x".repeat(TEXT_BYTES) }).await?;
        let delivery = mailbox.receive(1, Duration::ZERO).await?.pop().ok_or("no message")?;
        sum += delivery.body().number;
        delivery.ack().await?;
    }
    Ok(sum)
}

/// The seconds that the load takes, after one message for each caller to warm up.
async fn wink(url: &str, (callers, each): (u32, u32)) -> Outcome<f64> {
    let mailbox =
        Mailbox::new(RedisBroker::open(&format!("{url}?durability=unchecked"))?, "bench")?;
    let mut seconds = 0.0;
    for each in [1, each] {
        let start = Instant::now();
        let tasks: JoinSet<_> = (0..callers).map(|_| caller(mailbox.clone(), each)).collect();
        let sum = tasks.join_all().await.into_iter().sum::<Outcome<u32>>()?;
        seconds = start.elapsed().as_secs_f64();
        if sum != callers * (0..each).sum::<u32>() {
            return Err("the messages received are not those sent".into());
        }
    }
    Ok(seconds)
}

fn original(url: &str, (callers, each): (u32, u32)) -> Outcome<f64> {
    let mut words = std::env::args_os().skip(1);
    let mut command = Command::new(words.next().ok_or("run `cargo xtask bench mailbox`")?);
    command.args(words).arg(url).args([callers, each].map(|number| number.to_string()));
    let output = command.arg(TEXT_BYTES.to_string()).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("the Python original failed".into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let server = RedisServer::start()?;
    println!("| `appendfsync` | Callers | wink, messages/s | Python, messages/s | Ratio |");
    println!("|---|--:|--:|--:|--:|");
    for sync in ["always", "everysec"] {
        server.command(&["CONFIG", "SET", "appendfsync", sync])?;
        for load @ (callers, each) in LOADS {
            let mut seconds = [Vec::new(), Vec::new()];
            for _ in 0..ROUNDS {
                seconds[0].push(wink(server.url(), load).await?);
                seconds[1].push(original(server.url(), load)?);
            }
            let [ours, theirs] = seconds.map(|mut seconds| {
                seconds.sort_by(f64::total_cmp);
                f64::from(callers * each) / seconds[ROUNDS / 2]
            });
            println!("| `{sync}` | {callers} | {ours:.0} | {theirs:.0} | {:.2}× |", ours / theirs);
        }
    }
    Ok(())
}
