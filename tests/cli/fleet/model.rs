//! The scripted model of the fleet, which notes who asks it and can hold a reply back.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, Weak};
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use wink_agents::Reply;
use wink_testkit::{SeenRequest, calls_reply, text_reply};

use super::EFFECTS;

/// What the workers' model servers have seen.
#[derive(Default)]
pub(super) struct Watch {
    /// For each run, the processes that asked about it.
    pub(super) askers: HashMap<String, HashSet<usize>>,
    pub(super) replies: usize,
    /// How many more second steps pass, before one is caught.
    pub(super) trap: Option<(usize, Sender<Caught>)>,
    /// Whether a worker that takes the caught run over is held too.
    pub(super) holds_all: bool,
    caught: (String, Weak<()>),
}

/// A model request, whose reply calls `send` once this is dropped.
pub(super) struct Caught {
    pub(super) run: String,
    pub(super) process: usize,
    _hold: Arc<()>,
}

/// Its answer says what it was told of each effect.
pub(super) fn answer(seen: &SeenRequest, process: usize, watch: &Mutex<Watch>) -> Reply {
    let (run, results) =
        (seen.instructions.split_whitespace().last().unwrap(), seen.tool_results());
    let mut awaited = Weak::new();
    {
        let mut watch = watch.lock().unwrap();
        watch.replies += 1;
        watch.askers.entry(run.to_owned()).or_default().insert(process);
        if watch.holds_all && watch.caught.0 == run {
            awaited = watch.caught.1.clone();
        }
        match watch.trap.take_if(|_| results.len() == 1) {
            Some((0, trap)) => {
                let hold = Arc::new(());
                awaited = Arc::downgrade(&hold);
                watch.caught = (run.to_owned(), awaited.clone());
                trap.send(Caught { run: run.to_owned(), process, _hold: hold }).unwrap();
            }
            passed => {
                watch.trap = passed.map(|(left, trap)| (left - 1, trap)).or(watch.trap.take());
            }
        }
    }
    while awaited.strong_count() > 0 {
        sleep(Duration::from_millis(5));
    }
    sleep(Duration::from_millis(10));
    if results.len() < EFFECTS {
        return calls_reply([("send", json!({"n": results.len()}))]);
    }
    let told: Vec<_> = results.iter().map(|result| result.content.text()).collect();
    text_reply(json!({"run": run, "told": told}).to_string())
}
