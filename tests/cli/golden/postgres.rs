//! The golden data of PostgreSQL: a plain SQL dump, with a few things that the other stores lack.

use std::time::Duration;

use serde_json::json;
use test_support::PostgresServer;
use wink_agents::mailbox::{Action, Broker, Letter, PostgresBroker, Receive, Settle, State};

use super::Stage;

const QUEUE: &str = "states";
const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);
/// Its id names each message's state, and this is its body.
const BODY: &str = "\0 héllo";
const STATES: [(&str, State); 5] = [
    ("dead", State::Dead),
    ("parked", State::Parked),
    ("in_flight", State::InFlight),
    ("delayed", State::Delayed),
    ("pending", State::Pending),
];
/// A reply costs a dollar.
const PRICED: &str = r#"ns = "golden"
key = "priced"

[[sections]]
key = "task"
title = "Task"
template = "Answer."

[prices.'chat:m']
input = 0
output = 200_000
"#;

/// The database as SQL, without what only some versions of `psql` or builds of the server know.
pub(super) fn dump(server: &PostgresServer, options: &[&str]) -> String {
    let dump = server.dump(&[options, &["--no-toast-compression"]].concat()).unwrap();
    let is_sql = |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
    dump.lines().filter(is_sql).flat_map(|line| [line, "\n"]).collect()
}

fn with_broker(server: &PostgresServer, work: impl AsyncFnOnce(PostgresBroker)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(work(PostgresBroker::open(server.url()).unwrap()));
}

pub(super) fn write(stage: &Stage, server: &PostgresServer) {
    stage.project.write("priced.toml", PRICED);
    stage.drive("run priced.toml --id priced").exits(0);
    with_broker(server, async |broker| {
        for (id, state) in STATES {
            broker.send(Letter::new(QUEUE, id, BODY)).await.unwrap();
            let action = match state {
                State::Dead => Action::Bury("buried".into()),
                State::Parked => Action::Park(CENTURY),
                State::InFlight => Action::Extend { lease: CENTURY, has_progressed: false },
                State::Delayed => Action::Nack { delay: CENTURY, error: None },
                _ => break,
            };
            let leased = broker.receive(Receive::new(QUEUE, CENTURY)).await.unwrap().remove(0);
            broker.settle(Settle::new(QUEUE, &leased, action)).await.unwrap();
        }
    });
}

pub(super) fn read(stage: &Stage, server: &PostgresServer) {
    let doubted = &stage.wink("show killed --json").json()["in_doubt"];
    assert_eq!(doubted, &json!({"name": "notify", "arguments": {}}));
    let spend = stage.wink("spend --agent golden/priced --since 2020-01-01 --json").exits(0).json();
    let total = &spend["total"];
    assert_eq!([&total["cost"]["usd"], &total["completed"]], [&json!(1.0), &json!(1)], "{spend}");

    with_broker(server, async |broker| {
        let counts = json!(broker.counts(QUEUE).await.unwrap());
        for (id, state) in STATES {
            let found = broker.find(QUEUE, id).await.unwrap().unwrap();
            assert_eq!((found.state, found.body.as_str(), &counts[id]), (state, BODY, &json!(1)));
        }
        assert!(broker.redrive(QUEUE, "dead").await.unwrap());
        for id in ["pending", "dead"] {
            assert_eq!(broker.receive(Receive::new(QUEUE, CENTURY)).await.unwrap()[0].id, id);
        }
    });

    // A step of the schema that was edited after its release would show here.
    let new = PostgresServer::start().unwrap();
    with_broker(&new, async |broker| drop(broker.queues().await.unwrap()));
    let [restored, new] = [server, &new].map(|server| dump(server, &["--schema-only"]));
    let difference = restored.lines().zip(new.lines()).find(|(restored, new)| restored != new);
    assert!(restored == new, "the migrated schema is not that of a new store: {difference:?}");
}
