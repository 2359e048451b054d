//! What programs do to the folder, kept and undone.

use std::fs;
use std::process::Command;

use test_support::require_program;
use wink_fs::{FsErrorKind, MirrorError, Mode, Mount, Version, Workspace};

use super::{Run, tree_of};
use crate::fixture::{Host, tree_at};

const SCRIPTS: [(&str, &str); 13] = [
    ("echo more >> a; mkdir -p x/y; echo new > x/y/z", "~a +x/y/z"),
    ("rm a; rm -r d/e", "-a -d/e/c"),
    ("mv a d/a", "-a +d/a"),
    ("mv d m; echo more >> m/b", "-d/b -d/e/c +m/b +m/e/c"),
    ("mv d t; mv k d; mv t k", "~d/b -d/e/c ~k/b +k/e/c"),
    ("chmod +x a", "~a"),
    ("ln -s d/b l; ln -s /nowhere m; rm a; ln -s k a", "~a +l +m"),
    ("rm a; mkdir a; echo x > a/x", "-a +a/x"),
    ("rm -r d; echo x > d", "+d -d/b -d/e/c"),
    ("ln a h; echo more >> h", "~a +h"),
    ("echo x > d/b; chmod 000 d/b d .", "~d/b"),
    ("touch a d; echo x > t; rm t; mkdir -p empty", ""),
    ("rm a; mkfifo a; rm a", "-a"),
];

fn project() -> Host {
    Host::with(&[("a", "1"), ("d/b", "2"), ("d/e/c", "3"), ("k/b", "4")])
}

#[test]
fn every_kind_of_change_is_collected_and_the_host_is_untouched() {
    let host = project();
    let before = host.tree();
    for (script, expected) in SCRIPTS {
        let mut run = Run::on(host.open());
        assert_eq!(run.commit(script), expected, "{script}");
        run.agrees();
        assert_eq!(run.commit("true"), "");
    }
    assert_eq!(host.tree(), before);
}

#[test]
fn a_scan_finds_the_same_changes() {
    let host = project();
    for (script, _) in SCRIPTS {
        let (mut noticed, mut scanned) = (Run::on(host.open()), Run::on(host.open()));
        noticed.commit(script);
        scanned.sh(script);
        scanned.mirror.rescan();
        scanned.mirror.collect(&scanned.workspace).unwrap();
        assert_eq!(scanned.workspace.staged(), noticed.workspace.staged(), "{script}");
    }
}

#[test]
fn a_scan_finds_a_write_through_an_ignored_hard_link() {
    let host = project();
    let mut run = Run::on(host.open());
    run.mirror.ignore("cache");
    run.workspace.write("staged", "1").unwrap();
    run.commit("mkdir cache; ln staged cache/link");
    run.sh("echo 2 >> cache/link");
    run.mirror.rescan();
    run.mirror.collect(&run.workspace).unwrap();
    assert_eq!(run.workspace.read_text("staged").unwrap(), "12\n");
}

/// Each writes to `a` by a name that its folder does not report, or that is gone.
const THROUGH_LINKS: [&str; 4] = [
    "ln a h; echo 2 >> h; rm h",
    "ln a cache/new; echo 2 >> cache/new; rm cache/new",
    "echo 2 >> cache/old",
    "chmod +x cache/old",
];

fn linked(host: &Host) -> Run {
    let mut run = Run::on(host.open());
    run.mirror.ignore("cache");
    assert_eq!(run.commit("mkdir cache; ln a cache/old"), "");
    run
}

#[test]
fn a_rollback_undoes_a_write_through_any_hard_link() {
    let host = project();
    for script in THROUGH_LINKS {
        let mut run = linked(&host);
        run.sh(script);
        run.mirror.roll_back();
        assert_eq!(run.extras(), ["cache/old"], "{script}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_through_any_hard_link_is_collected_without_a_scan() {
    let host = project();
    for script in THROUGH_LINKS {
        assert_eq!(linked(&host).commit(script), "~a", "{script}");
    }
    let mut run = linked(&host);
    assert_eq!(run.commit("ln a h"), "+h");
    assert_eq!(run.commit("echo 2 >> h; rm h"), "~a -h");
}

#[test]
fn an_update_undoes_what_was_not_committed() {
    let host = project();
    let mut run = Run::on(host.open());
    run.workspace.write("k/staged", "5").unwrap();
    for (script, _) in SCRIPTS {
        run.attempt(script).unwrap();
        run.agrees();
        run.sh(script);
        run.agrees();
    }
    assert_eq!(run.commit("echo more >> d/e/c; echo more >> k/b"), "~d/e/c ~k/b");
}

#[test]
fn staged_changes_reach_the_folder() {
    let host = project();
    let mut run = Run::on(host.open());
    run.workspace.remove("d").unwrap();
    run.workspace.put("d", Version::new(*b"k", Mode::Symlink)).unwrap();
    run.workspace.remove("a").unwrap();
    run.workspace.put("a/run", Version::new(*b"true", Mode::Executable)).unwrap();
    run.agrees();
    run.workspace.remove("a/run").unwrap();
    run.agrees();
    assert!(!run.path("a").exists());
}

#[test]
fn a_link_in_place_of_a_folder_is_never_followed() {
    let host = project();
    host.write("../canary/b", "canary");
    host.write("../canary/e/other", "canary");
    let canary = host.path("../canary");
    let (before, swap) = (tree_at(&canary), format!("rm -r d; ln -s '{}' d", canary.display()));
    for (collects, scans) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut run = Run::on(host.open());
        run.sh(&swap);
        if scans {
            run.mirror.rescan();
        }
        if collects {
            let call = run.workspace.fork();
            run.mirror.collect(&call).unwrap();
            assert_eq!(tree_of(&call).into_keys().collect::<Vec<_>>(), ["a", "d", "k/b"]);
        }
        run.workspace.write("d/e/new", "x").unwrap();
        run.workspace.remove("d/b").unwrap();
        run.agrees();
        run.sh(&swap);
    }
    assert_eq!(tree_at(&canary), before);
}

#[test]
fn each_mount_is_mirrored_at_its_place() {
    let host = project();
    let mounts = [("d", "deep/one"), ("k", "deep/one/inner"), ("a", "notes")];
    let builder = mounts.into_iter().fold(Workspace::builder(), |builder, (path, at)| {
        builder.mount(Mount::new(host.path(path)).at(at))
    });
    let mut run = Run::on(builder.build().unwrap());
    run.agrees();
    for text in ["edited", "edited again"] {
        host.write("a", text);
        host.write("k/b", text);
        run.agrees();
    }
    let changed = run.commit("echo x > deep/one/inner/n; rm notes; echo x > unmounted");
    assert_eq!(changed, "+deep/one/inner/n -notes");
    assert_eq!(run.commit("echo x > notes"), "+notes");

    let refusal = run.attempt("echo x > notes2; rm -r deep/one").unwrap_err();
    assert!(matches!(refusal, MirrorError::Workspace(e) if e.kind() == FsErrorKind::Root));
    assert_eq!(run.extras(), ["notes2", "unmounted"]);
}

#[test]
fn changes_past_the_queue_of_notices_are_not_lost() {
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events");
    let queue: usize = queue.map_or(0, |text| text.trim().parse().unwrap());
    let host = project();
    let mut run = Run::on(host.open());
    // Two files in turn, as a notice that repeats the last is dropped.
    let files = ["a", "k/b"].map(|path| fs::File::open(run.path(path)).unwrap());
    for file in files.iter().cycle().take(queue + 2) {
        file.set_permissions(file.metadata().unwrap().permissions()).unwrap();
    }
    run.sh("rm -r d; mkdir -p d/e; echo late > d/late");
    run.mirror.collect(&run.workspace).unwrap();
    assert_eq!(tree_of(&run.workspace).into_keys().collect::<Vec<_>>(), ["a", "d/late", "k/b"]);
    assert_eq!(run.commit("echo x > d/e/later"), "+d/e/later");
}

#[test]
fn too_much_at_once_is_refused_and_undone() {
    let host = project();
    let mut run = Run::on(host.open());
    run.sh("echo more >> a; mv d m");
    fs::File::create(run.path("m/large")).unwrap().set_len(wink_fs::MAX_FILE_BYTES + 1).unwrap();
    let refusal = run.mirror.collect(&run.workspace.fork()).unwrap_err().to_string();
    assert!(refusal.contains("m/large"), "{refusal}");
    run.agrees();
}

#[test]
fn deletions_and_writes_count_against_one_limit() {
    let mut run = Run::on(Workspace::new());
    let mebibyte = Version::new(vec![0; 1 << 20], Mode::Regular);
    for number in 0..256 {
        run.workspace.put(&format!("d/{number}"), mebibyte.clone()).unwrap();
    }
    let refusal = run.attempt("rm d/*; echo x > d/last").unwrap_err().to_string();
    assert!(refusal.starts_with("over 256 MiB changed at once, up to `d/last`"), "{refusal}");
}

#[test]
fn a_file_too_large_to_stage_can_be_read_and_opened_for_writing() {
    let host = Host::with(&[("large", "")]);
    let large = fs::File::options().write(true).open(host.path("large")).unwrap();
    large.set_len(wink_fs::MAX_FILE_BYTES + 1).unwrap();
    let mut run = Run::on(host.open());
    assert_eq!(run.commit("test -s large; true >> large"), "");
    assert!(run.attempt("echo more >> large").unwrap_err().to_string().contains("large"));
}

#[test]
fn folders_nested_past_any_path_are_refused_and_undone() {
    let host = project();
    let mut run = Run::on(host.open());
    let (top, levels) = (run.path("top"), ["n"; 200].join("/"));
    fs::create_dir(&top).unwrap();
    for _ in 0..15 {
        fs::create_dir_all(run.path(&levels)).unwrap();
        fs::rename(&top, run.path(&levels).join("n")).unwrap();
        fs::rename(run.path("n"), &top).unwrap();
    }
    let refusal = run.mirror.collect(&run.workspace.fork()).unwrap_err().to_string();
    assert!(refusal.starts_with("over 128 levels of folders"), "{refusal}");
    run.agrees();
    assert!(!top.exists());
}

#[test]
fn the_hosts_empty_folders_come_back_with_the_rest() {
    let host = project();
    fs::create_dir(host.path("d/empty")).unwrap();
    let mut run = Run::on(host.open());
    run.attempt("rm -r d").unwrap();
    run.agrees();
    assert!(run.path("d/empty").is_dir());
    run.commit("rm -r d");
    run.agrees();
    assert!(!run.path("d").exists());
}

/// Starts itself in a user namespace of its own, whose limit it lowers.
#[test]
fn changes_past_the_limit_on_watches_are_not_lost() {
    const INSIDE: &str = "WINK_TEST_FEW_WATCHES";
    if std::env::var_os(INSIDE).is_some() {
        every_kind_of_change_is_collected_and_the_host_is_untouched();
        an_update_undoes_what_was_not_committed();
        a_rollback_undoes_a_write_through_any_hard_link();
        return;
    }
    if !require_program("unshare") {
        return;
    }
    let script = "echo $1 > /proc/sys/user/max_inotify_watches && exec \"$0\" the_limit_on_watches";
    // The folders of the project and its copy need eight, so only new ones meet the higher limit.
    for limit in ["0", "8"] {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "sh", "-c", script]).env(INSIDE, "1");
        let ran = command.arg(std::env::current_exe().unwrap()).arg(limit).output().unwrap();
        assert!(String::from_utf8_lossy(&ran.stdout).contains("ok. 1 passed"), "{ran:?}");
    }
}
