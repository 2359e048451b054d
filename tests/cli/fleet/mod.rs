//! Four workers under kills, freezes, restarts and failovers: every request gets its result, and
//! no effect happens twice. `WINK_FLEET_REQUESTS` sets the size.
//!
//! Requests come in waves. In each, the model holds one reply back, and the fault strikes while
//! that run, at the least, is in flight.

mod model;
mod storage;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use test_support::{RedisServer, require_postgres, require_program};
use wink_testkit::{ScriptedModel, ScriptedServer};

use self::model::{Watch, answer};
use self::storage::Storage;
use crate::live::{Live, until};
use crate::project::{Project, serve};

const WORKERS: usize = 4;
const CONCURRENCY: usize = 8;
const EFFECTS: usize = 2;
const DEFAULT_REQUESTS: usize = 48;
const MAX_WAVE: usize = 64;

/// The command lingers after its effect, where a fault does the most harm.
const TOOLS: &str = r#"tools = ["send"]
[params.job]
[tools.send]
description = "Sends."
command = ["sh", "-c", "read -r n && echo \"$WINK_RUN_ID $n\" >> sent; sleep 0.02; echo sent"]
schema = { properties = { n = {} } }
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill,
    Freeze,
    Restart,
    /// The primary crashes, and its synchronous replica takes its place.
    Promote,
}

struct Member {
    process: usize,
    live: Live,
    _server: ScriptedServer,
}

struct Fleet {
    members: Vec<Member>,
    started: usize,
    watch: Arc<Mutex<Watch>>,
    store: String,
    storage: Storage,
    project: Project,
}

#[derive(Debug, Default)]
struct Tally {
    kills: usize,
    freezes: usize,
    restarts: usize,
    promotions: usize,
    /// The times that a frozen worker had to be woken before another could take over.
    twitches: usize,
    moved_by_kills: usize,
    moved_by_freezes: usize,
    in_flight_at_restarts: u64,
    in_flight_at_promotions: u64,
}

impl Fleet {
    fn start(storage: Storage) -> Self {
        let project = Project::with_agent(TOOLS);
        project.edit("Work.", "Work on ${job}");
        let store = storage.location();
        let mut fleet = Self {
            members: Vec::new(),
            started: 0,
            watch: Arc::default(),
            store,
            storage,
            project,
        };
        (0..WORKERS).for_each(|_| fleet.add_worker());
        fleet
    }

    fn add_worker(&mut self) {
        let (process, watch) = (self.started, Arc::clone(&self.watch));
        let server = serve(&ScriptedModel::from_fn(move |seen| Ok(answer(seen, process, &watch))));
        let slots = CONCURRENCY.to_string();
        let flags = ["--store", &self.store, "--lease-seconds", "1", "--concurrency", &slots];
        let mut live = self.project.worker(&server, &flags);
        live.shows("serving");
        self.members.push(Member { process, live, _server: server });
        self.started += 1;
    }

    fn json(&self, args: &[&str]) -> Value {
        self.project.wink(&[args, &["--json", "--store", &self.store]].concat()).exits(0).json()
    }

    fn queue(&self) -> Value {
        self.json(&["queue", "agent.toml"])["queues"][0].take()
    }

    /// The runs that `process` has shared with another.
    fn shared_by(&self, process: usize) -> HashSet<String> {
        let watch = self.watch.lock().unwrap();
        let shared = watch.askers.iter().filter(|(_, all)| all.len() > 1 && all.contains(&process));
        shared.map(|(run, _)| run.clone()).collect()
    }

    /// Submits `ids`, lets `skipped` of them pass their second step, strikes, and waits for the end.
    fn wave(&mut self, ids: &[String], skipped: usize, fault: Fault, tally: &mut Tally) {
        let (trap, sprung) = mpsc::channel();
        let is_servers = matches!(fault, Fault::Restart | Fault::Promote);
        self.watch.lock().unwrap().holds_all = is_servers;
        self.watch.lock().unwrap().trap = Some((skipped, trap));
        let lines = ids.iter().map(|id| json!({"id": id, "params": {"job": id}}).to_string());
        let submit = ["submit", "agent.toml", "--batch", "-", "--store", &self.store];
        self.project.pipe(lines.collect::<Vec<_>>().join("\n"), &submit).exits(0);

        let caught = sprung.recv_timeout(Duration::from_mins(1)).unwrap();
        let (run, process) = (caught.run.clone(), caught.process);
        let mut caught = Some(caught);
        let at = self.members.iter().position(|member| member.process == process).unwrap();
        let before = self.shared_by(process).len();
        match fault {
            Fault::Kill => {
                self.members.remove(at);
                self.add_worker();
            }
            Fault::Freeze => {
                self.members[at].live.signal(Signal::STOP);
                let started = Instant::now();
                while !within(4, || self.shared_by(process).contains(&run)) {
                    assert!(started.elapsed().as_secs() < 60, "nobody took {run} over");
                    // On a server, a frozen worker holds up nobody.
                    if matches!(self.storage, Storage::Sqlite) {
                        twitch(&mut self.members[at].live);
                        tally.twitches += 1;
                    }
                }
                self.members[at].live.signal(Signal::CONT);
            }
            Fault::Restart | Fault::Promote => {
                let in_flight = self.queue()["in_flight"].as_u64().unwrap();
                assert!(in_flight > 0, "{fault:?} would hit nothing");
                if fault == Fault::Promote {
                    // The caught run's intent now reaches the primary alone, so it must not act.
                    self.storage.cut_replica_off();
                    caught = None;
                    sleep(Duration::from_millis(500));
                }
                self.storage.crash();
                let effect = format!("{run} {}", json!({"n": 1}));
                assert!(!self.project.read("sent").contains(&effect), "{run} has acted too soon");
                if fault == Fault::Restart {
                    tally.in_flight_at_restarts += in_flight;
                } else {
                    tally.in_flight_at_promotions += in_flight;
                }
            }
        }
        // If the server is down, the caught run now has an intent to journal and nowhere to put it.
        drop(caught);
        match fault {
            Fault::Restart => self.storage.restart(),
            Fault::Promote => self.storage.promote(),
            Fault::Kill | Fault::Freeze => {}
        }
        until(|| {
            sleep(Duration::from_millis(100));
            let queue = self.queue();
            assert_eq!(queue["dead"], 0, "{queue}");
            ["pending", "delayed", "in_flight", "parked"].iter().all(|state| queue[state] == 0)
        });
        let shared = self.shared_by(process);
        assert!(is_servers || shared.contains(&run), "{fault:?} did not move {run}");
        let (count, moved) = match fault {
            Fault::Kill => (&mut tally.kills, &mut tally.moved_by_kills),
            Fault::Freeze => (&mut tally.freezes, &mut tally.moved_by_freezes),
            Fault::Restart => (&mut tally.restarts, &mut 0),
            Fault::Promote => (&mut tally.promotions, &mut 0),
        };
        *count += 1;
        *moved += shared.len() - before;
        if fault == Fault::Promote {
            self.storage.replace_replica();
        }
    }

    /// Holds each result against the effects that really happened. Gives how many were in doubt.
    fn check(&self, ids: &[String]) -> usize {
        let sent = self.project.read("sent");
        let effects: HashSet<_> = sent.lines().collect();
        assert_eq!(effects.len(), sent.lines().count(), "an effect happened twice:\n{sent}");
        let runs = self.json(&["runs"]);
        let runs: HashMap<_, _> =
            runs.as_array().unwrap().iter().map(|run| (run["id"].as_str().unwrap(), run)).collect();
        assert_eq!(runs.len(), ids.len());
        let mut doubts = 0;
        for id in ids {
            let run = runs[id.as_str()];
            assert_eq!(
                (&run["status"], &run["steps"]),
                (&json!("completed"), &json!(EFFECTS + 1)),
                "{run}"
            );
            let output: Value = run["output"].as_str().unwrap().parse().unwrap();
            assert_eq!(output["run"], *id);
            for n in 0..EFFECTS {
                let told = output["told"][n].as_str().unwrap();
                let has_happened = effects.contains(format!("{id} {}", json!({"n": n})).as_str());
                assert!(
                    told == "sent" && has_happened || told.contains("in doubt"),
                    "{id}: {told}"
                );
                doubts += usize::from(told != "sent");
            }
        }
        doubts
    }
}

fn prove(storage: Storage, faults: &[Fault]) {
    let requests =
        std::env::var("WINK_FLEET_REQUESTS").map_or(DEFAULT_REQUESTS, |n| n.parse().unwrap());
    let ids: Vec<_> = (0..requests).map(|n| format!("job-{n}")).collect();
    let (mut fleet, mut tally, mut random) =
        (Fleet::start(storage), Tally::default(), fastrand::Rng::with_seed(6));
    for (wave, fault) in
        ids.chunks((requests / faults.len()).min(MAX_WAVE)).zip(faults.iter().cycle())
    {
        fleet.wave(wave, random.usize(..=wave.len() / 2), *fault, &mut tally);
    }
    let (doubts, replies) = (fleet.check(&ids), fleet.watch.lock().unwrap().replies);
    for member in &mut fleet.members {
        member.live.signal(Signal::TERM);
    }
    fleet.members.iter_mut().for_each(|member| drop(member.live.exits(0)));
    let (effects, repeated) =
        (fleet.project.read("sent").lines().count(), replies - requests * (EFFECTS + 1));
    println!(
        "{}: {requests} results; {effects} effects, none twice; {doubts} calls in doubt; \
         {repeated} model requests sent again; {tally:?}",
        fleet.storage.name(),
    );
    // A fault leaves at most one call in doubt for each run that it can have struck.
    let struck = tally.kills + tally.freezes + WORKERS * (tally.restarts + tally.promotions);
    assert!(doubts <= (struck * CONCURRENCY).min(requests * EFFECTS / 2), "{doubts}: {tally:?}");
    assert!(tally.moved_by_kills > 0 && tally.moved_by_freezes > 0, "{tally:?}");
    assert_eq!(tally.restarts > 0, faults.contains(&Fault::Restart));
    assert_eq!(tally.promotions > 0, faults.contains(&Fault::Promote));
}

#[test]
fn a_fleet_on_sqlite_loses_and_repeats_nothing() {
    prove(Storage::Sqlite, &[Fault::Kill, Fault::Freeze]);
}

#[test]
fn a_fleet_on_redis_loses_and_repeats_nothing() {
    if require_program("redis-server") {
        let redis = Storage::Redis(RedisServer::start().unwrap());
        prove(redis, &[Fault::Kill, Fault::Freeze, Fault::Restart]);
    }
}

#[test]
fn a_fleet_on_postgres_loses_and_repeats_nothing() {
    if require_postgres() {
        prove(Storage::postgres(), &[Fault::Kill, Fault::Restart, Fault::Promote, Fault::Freeze]);
    }
}

/// Whether `condition` comes about within `seconds`.
pub(crate) fn within(seconds: u64, mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    until(|| condition() || started.elapsed().as_secs() >= seconds);
    condition()
}

/// Wakes a frozen worker for a moment. One that froze inside a SQLite write blocks all others.
pub(crate) fn twitch(frozen: &mut Live) {
    frozen.signal(Signal::CONT);
    sleep(Duration::from_millis(5));
    frozen.signal(Signal::STOP);
}
