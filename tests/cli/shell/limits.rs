//! Limits, and the end of a command's processes.

use std::time::Duration;

use serde_json::json;

use super::lab::{Backend, Lab, Sleeper, sh};

#[test]
fn long_output_keeps_its_head_and_tail() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell().with_max_output_bytes(100), &[]);
        let said = lab.sh("seq 100000; seq 50000 >&2; printf '\\377' >&2").unwrap();
        assert!(said.starts_with("Exit code 0.\nstdout:\n1\n2\n") && said.len() < 600, "{said}");
        assert!(said.contains("\n100000\nstderr:\n1\n") && said.ends_with("50000\n\u{fffd}"));
        assert_eq!(said.matches("[Output cut: ").count(), 2);
    }
}

#[test]
fn a_model_cannot_raise_the_time_limit() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell().with_timeout(Duration::from_millis(50)), &[]);
        for seconds in [100.0, 1e300] {
            let said = lab.call(json!({"command": ["sleep", "100"], "timeout_seconds": seconds}));
            assert!(said.unwrap_err().starts_with("The command timed out after 50ms."));
        }
    }
}

#[test]
fn the_memory_limit_kills_and_rolls_back() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell().with_max_memory_bytes(64 << 20), &[]);
        let hold = |size, then| format!("touch {size}; x=$(yes | head -c {size}); {then}; echo ok");
        assert_eq!(lab.out(&hold(1_000_000, "sleep 0.1")), "ok");
        let said = lab.sh(&hold(200_000_000, "sleep 30")).unwrap_err();
        assert!(said.starts_with("Killed") && said.contains("memory"), "{said}");
        assert_eq!(lab.staged(), ["1000000"]);
        assert!(!std::path::Path::new("oom").exists(), "the engine wrote to our folder");

        let filled = lab.sh("head -c 200000000 /dev/zero > /tmp/big").unwrap_or_else(|said| said);
        assert!(filled.contains("No space left") || filled.starts_with("Killed"), "{filled}");
    }
}

#[test]
fn the_process_limit_holds_even_for_root() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell().with_max_processes(20), &[]);
        let start = |count, seconds| {
            format!("for i in $(seq {count}); do sleep {seconds} & done; wait; echo ok")
        };
        assert_eq!(lab.out(&start(10, 0.1)), "ok");
        let said = lab.sh(&start(100, 30.0)).unwrap_or_else(|said| said);
        let expected = if backend == Backend::Podman { "can't fork" } else { "over 20 processes" };
        assert!(said.contains(expected) && !said.contains("\nok"), "{said}");
    }
}

#[test]
fn no_process_outlives_its_call() {
    for backend in Backend::both() {
        let (lab, sleeper) = (Lab::new(backend.shell(), &[]), Sleeper::new());
        let daemon = format!("(setsid {} >/dev/null 2>&1 &)", sleeper.command());
        assert_eq!(lab.out(&format!("{daemon}; sleep 0.1; echo left")), "left");
        assert!(!sleeper.is_alive());

        // A dropped call's writer must be dead before the next command's copy is put right.
        let script = format!("trap '' TERM; {daemon}; while :; do echo x > litter; done");
        let tools = lab.shell.tools();
        lab.runtime.block_on(async {
            let started = async {
                while !sleeper.is_alive() {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
            };
            tokio::select! {
                result = lab.calling(&tools, sh(&script)) => panic!("it ended: {result:?}"),
                () = started => {}
            }
        });
        assert_eq!(lab.out("ls"), "");
        assert!(!sleeper.is_alive() && lab.staged().is_empty());
    }
}

#[test]
fn calls_at_once_take_turns() {
    for backend in Backend::all() {
        let lab = Lab::new(backend.shell(), &[]);
        let tools = lab.shell.tools();
        let calls = ["a", "b", "c"].map(|name| sh(&format!("touch {name}; sleep 0.05; ls")));
        let calls = calls.map(|arguments| lab.calling(&tools, arguments));
        let said = lab.runtime.block_on(futures_util::future::try_join_all(calls)).unwrap();
        assert_eq!(said, ["a", "b", "c"].map(|name| format!("Exit code 0.\nstdout:\n{name}")));
    }
}
