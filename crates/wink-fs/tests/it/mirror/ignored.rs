//! What stays out of the folder, and what stays out of the workspace.

use wink_fs::{Mount, Workspace};

use super::Run;
use crate::fixture::Host;

#[test]
fn what_the_workspace_withholds_is_neither_copied_nor_collected() {
    let names = [".env", ".git/config", ".wink/runs.db", "store.db", "store.db-wal", "x.key"];
    let host = Host::with(&names.map(|name| (name, "secret")));
    host.write(".gitignore", ".env\n");
    let mount = Mount::new(host.path("")).at("/").exclude("*.key");
    let workspace = Workspace::builder().mount(mount).build().unwrap();
    workspace.hide(&host.path("store.db"));
    let mut run = Run::on(workspace);
    for name in names {
        host.write(name, "another secret");
    }
    run.agrees();
    assert_eq!(run.path("").read_dir().unwrap().count(), 1);
    let script = format!("mkdir .git .wink; touch new.key {}", names.join(" "));
    assert_eq!(run.commit(&script), "");
}

#[test]
fn ignored_output_persists_and_stays_out() {
    let host = Host::with(&[(".gitignore", "/target/\n*.o\n"), ("src/a.c", "")]);
    let mut run = Run::on(host.open());
    run.mirror.ignore("./src/deps/");
    let build = "mkdir target cache out src/deps
        touch target/x src/a.o cache/CACHEDIR.TAG cache/x out/x src/deps/x";
    assert_eq!(
        run.commit(&format!("{build}; echo out/ > src/.gitignore")),
        "+out/x +src/.gitignore"
    );
    assert_eq!(run.commit("mkdir src/out; touch src/out/x target/y"), "");

    run.attempt("touch target/z dropped").unwrap();
    run.sh("touch src/b.o killed");
    run.mirror.rescan();
    let kept = "cache/CACHEDIR.TAG cache/x src/a.o src/b.o src/deps/x src/out/x";
    assert_eq!(run.extras().join(" "), format!("{kept} target/x target/y target/z"));
}

#[test]
fn an_ignored_folder_covers_new_files_even_if_it_holds_a_staged_one() {
    let host = Host::with(&[(".gitignore", "/target/\n")]);
    let mut run = Run::on(host.open());
    run.workspace.write("target/note", "").unwrap();
    assert_eq!(run.commit("mkdir cache; touch target/x; echo x > target/note"), "~target/note");
    assert_eq!(run.commit("touch cache/CACHEDIR.TAG cache/x"), "");
}

#[test]
fn new_rules_count_until_they_are_undone() {
    let mut run = Run::on(Workspace::new());
    let script = "mkdir d; touch a.log d/b.log d/keep.log
        echo '*.log' > .gitignore; echo '!keep.log' > d/.gitignore";
    run.attempt(script).unwrap();
    run.agrees();
    assert_eq!(run.commit(script), "+.gitignore +d/.gitignore +d/keep.log");
    assert_eq!(run.extras(), ["a.log", "d/b.log"]);
    assert_eq!(run.commit("rm .gitignore"), "-.gitignore +a.log +d/b.log");
}

#[test]
fn a_change_to_the_hosts_rules_shows_and_withdraws_files() {
    let host = Host::with(&[(".gitignore", "a\n"), ("d/a", "1"), ("d/b", "2"), ("e/c", "3")]);
    let mut run = Run::on(host.open());
    host.write(".gitignore", "b\ne/\n");
    run.agrees();
    assert!(run.path("d/a").exists() && !run.path("d/b").exists());
}

#[test]
fn a_command_sees_a_file_that_is_past_the_cap() {
    let host = Host::with(&[("d/large", "0123456789"), ("d/small", "0")]);
    let mount = Mount::new(host.path("")).at("/").max_bytes(5);
    let mut run = Run::on(Workspace::builder().mount(mount).build().unwrap());
    assert_eq!(run.commit("grep -q 9 d/large; touch d; rm d/small"), "-d/small");
}

#[test]
fn a_new_folder_that_ignores_itself_stays_out() {
    let mut run = Run::on(Workspace::new());
    let script = r"mkdir -p env/bin; printf '# venv\n*\n' > env/.gitignore; touch env/bin/python";
    assert_eq!(run.commit(script), "");
    assert_eq!(run.extras(), ["env/.gitignore", "env/bin/python"]);
}

#[test]
fn pipes_and_names_that_are_not_text_stay_out() {
    let host = Host::with(&[("a", "1")]);
    let mut run = Run::on(host.open());
    let script = r#"mkdir d; mkfifo d/pipe d/.gitignore; rm a; mkfifo a
        echo x > "$(printf 'd/\377')"; ln -s "$(printf '\377')" d/link"#;
    assert_eq!(run.commit(script), "-a +d/link");
    run.workspace.write("a", "2").unwrap();
    run.workspace.write("d/pipe", "3").unwrap();
    assert_eq!(run.commit("test -f a; test -f d/pipe; rm -r d"), "-d/link -d/pipe");
    run.agrees();
}
