//! When wink, or the vendor's program, dies or stalls.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::Verdict;
use super::lab::{KEY, Lab, Loop, lacks};
use super::script::{Step, call, page, say};
use crate::live::{Live, until};
use crate::mcp_peers::holds;

/// A run that has made two calls, and whose next request hangs.
fn stuck(lab: &Lab) -> Live {
    let write = call("write_file", json!({"file_path": "b.txt", "content": "beta\n"}));
    lab.script.set([write, page("once"), Step::Hang]);
    let live = Live::piped(lab.starting("run", &[]));
    until(|| lab.script.is_over());
    live
}

pub(super) fn killed(on: Loop) -> Verdict {
    let lab = Lab::new(on, "tools = [\"files\", \"notify\"]");
    let live = stuck(&lab);
    assert_eq!(lab.processes().is_empty(), on == Loop::Own);
    drop(live);
    until(|| lab.processes().is_empty());

    // A program that starts afresh may repeat itself, whatever it is told.
    let again = (on != Loop::Own).then(|| page("once"));
    lab.resume(again.into_iter().chain([page("more"), say("Done.")])).exits(0);
    assert_eq!(lab.sent(), ["once", "more"]);
    holds(&lab.heard(), &["b.txt", "paged"]);
    holds(&lab.diff(), &["+beta"]);
    Verdict::Holds
}

pub(super) fn trouble(on: Loop) -> Verdict {
    if on == Loop::Own {
        return Verdict::Moot;
    }
    let lab = Lab::new(on, "");
    let rejected = lab.run([Step::Reject]).exits(1).says("Check the key");
    assert_eq!(rejected.json()["error"]["kind"], "auth");
    lacks(&rejected.stderr, &[KEY]);
    lab.resume([say("Done.")]).exits(0);

    let lab = Lab::new(on, "tools = [\"files\", \"notify\"]");
    let mut live = stuck(&lab);
    for process in lab.processes() {
        _ = kill_process(Pid::from_raw(process).unwrap(), Signal::KILL);
    }
    holds(&live.exits(4), &[on.model(), "ended in the middle of its work", "SIGKILL"]);
    lab.resume([say("Done.")]).exits(0);
    assert_eq!(lab.sent(), ["once"]);

    let lab = Lab::new(on, "[harness]\nidle_seconds = 15");
    lab.run([Step::Hang]).exits(4).says("was silent for 15s");
    Verdict::Holds
}
