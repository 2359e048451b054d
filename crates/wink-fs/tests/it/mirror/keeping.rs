//! The folder over time: times of files, the host's edits, and its end.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use wink_fs::{FsErrorKind, Mirror, MirrorError, Workspace};

use super::Run;
use crate::fixture::Host;

#[test]
fn files_that_did_not_change_keep_their_times() {
    let host = Host::with(&[("d/kept", "1"), ("d/edited", "2")]);
    let mut run = Run::on(host.open());
    run.workspace.write("d/staged", "3").unwrap();
    run.commit("echo 4 > d/made");
    let times = |run: &Run| {
        let time = |name| run.path("d").join(name).metadata().unwrap().modified().unwrap();
        ["kept", "staged", "made"].map(time)
    };
    let before = times(&run);
    run.attempt("echo x > d/edited").unwrap();
    run.update();
    run.sh("chmod 500 d");
    host.write(".gitignore", "other");
    run.mirror.rescan();
    run.agrees();
    assert_eq!(times(&run), before);
}

#[test]
fn an_edit_that_keeps_the_size_moves_to_another_second() {
    let host = Host::with(&[("a.py", "1")]);
    let mut run = Run::on(host.open());
    let before = run.path("a.py").metadata().unwrap().mtime();
    run.workspace.write("a.py", "2").unwrap();
    run.agrees();
    assert!(run.path("a.py").metadata().unwrap().mtime() > before);
}

#[test]
fn edits_on_the_host_reach_the_next_command() {
    let host = Host::with(&[("a", "1"), ("d/b", "2"), ("e/b", "3"), ("staged", "4")]);
    let mut run = Run::on(host.open());
    run.workspace.write("staged", "ours").unwrap();
    let scripts = [
        "echo x >> a; echo theirs > staged; mkdir -p n/m; echo x > n/m/f",
        "echo x >> n/m/f; chmod +x a; ln -s a l",
        "mv d t; mv e d; mv t e",
        "echo x >> d/b; rm -r e a; mkdir a; echo x > a/f; echo x > e",
    ];
    for script in scripts {
        let mut sh = Command::new("sh");
        assert!(sh.args(["-ec", script]).current_dir(host.path("")).status().unwrap().success());
        run.agrees();
        assert_eq!(run.commit("true"), "");
    }
}

#[test]
fn an_edit_on_the_host_during_a_command_is_never_undone() {
    let host = Host::with(&[("d/a", "1")]);
    let mut run = Run::on(host.open());
    host.write("d/new", "theirs");
    run.sh("touch d");
    run.mirror.collect(&run.workspace).unwrap();
    assert!(run.workspace.staged().is_empty());

    host.write("d/a", "theirs");
    run.sh("echo ours >> d/a");
    let refusal = run.mirror.collect(&run.workspace.fork()).unwrap_err();
    assert!(matches!(refusal, MirrorError::Workspace(e) if e.kind() == FsErrorKind::Stale));
    assert_eq!(run.commit("echo ours >> d/a"), "~d/a");
    assert_eq!(run.workspace.read_text("d/a").unwrap(), "theirsours\n");
}

#[test]
fn the_folder_is_private_and_goes_with_its_mirror() {
    let mut run = Run::on(Workspace::new());
    run.commit("mkdir -p .git/locked; touch .git/locked/x; chmod 000 .git/locked");
    let home = run.mirror.path().parent().unwrap().to_owned();
    assert_eq!(home.metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(fs::read_dir(run.mirror.scratch()).unwrap().count(), 0);
    drop(run);
    assert!(!home.exists());
}

/// Starts itself as the process that holds a mirror.
#[test]
fn the_folder_of_a_killed_process_is_swept_and_a_live_one_is_not() {
    const HOLD: &str = "WINK_TEST_HOLD_MIRROR";
    if std::env::var_os(HOLD).is_some() {
        let mirror = Mirror::new().unwrap();
        eprintln!("{}", mirror.path().display());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let hold = || {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "the_folder_of_a_killed_process"]);
        command.env(HOLD, "1").env("TMPDIR", temporary.path());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let path = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        (child, path)
    };
    let ((mut killed, orphan), (mut live, kept)) = (hold(), hold());
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(Path::new(&orphan).exists());
    let (mut next, _) = hold();
    assert!(!Path::new(&orphan).exists() && Path::new(&kept).exists());
    assert!(live.wait().unwrap().success() && next.wait().unwrap().success());
}

#[test]
fn a_workspace_that_holds_the_folder_is_not_copied_without_end() {
    const HOST: &str = "WINK_TEST_MIRROR_INSIDE";
    if let Some(host) = std::env::var_os(HOST) {
        let mut run = Run::on(Workspace::open(host).unwrap());
        assert_eq!(run.commit("echo x >> tmp/a; test $(ls tmp) = a"), "~tmp/a");
        assert_eq!(run.commit("test $(ls tmp) = a"), "");
        return;
    }
    let host = Host::with(&[("tmp/a", "1")]);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("a_workspace_that_holds_the_folder");
    let ran = command.env(HOST, host.path("")).env("TMPDIR", host.path("tmp")).output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stdout).contains("ok. 1 passed"), "{ran:?}");
}
