//! Where the forge's token does not go.
//!
//! git takes its tracing and its temporary folder from the environment, so the test starts itself
//! again in a process that has those set.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use test_support::require_program;

use crate::agents::{mending, writing};
use crate::project::Project;
use crate::proxy::Proxy;
use crate::{id, pushed, target};

/// Set in the second process, to the folder in which it leaves what is to be searched.
const FOLDER: &str = "WINK_TOKEN_TEST_FOLDER";

#[tokio::test]
async fn the_token_reaches_no_journal_command_line_log_or_file() {
    if let Some(folder) = env::var_os(FOLDER) {
        return deliver_twice(Path::new(&folder)).await;
    }
    if !require_program("git") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    // Gitea keeps its data there too, and may run as another user.
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .envs([(FOLDER, folder.path()), ("TMPDIR", folder.path())])
        .envs([("GIT_TRACE2", path("commands")), ("GIT_TRACE_CURL", path("requests"))])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{printed}");
    if printed.contains("skipped ") {
        return;
    }

    let read = |name: &str| String::from_utf8_lossy(&fs::read(path(name)).unwrap()).into_owned();
    let token = read("token");
    let login = BASE64_STANDARD.encode(format!("oauth2:{token}"));
    for (place, text, sign_of_life) in [
        ("the output", printed, "PullRequest"),
        ("the journal", read("journal"), "catch_up"),
        ("git's command lines", read("commands"), "--force-with-lease"),
        ("git's log", read("requests"), "git-receive-pack"),
        ("the temporary repository", read("repository"), "hooksPath"),
        ("the workspace", read("workspace"), "Be brief."),
    ] {
        assert!(text.contains(sign_of_life), "{place} was not captured");
        assert!(!text.contains(&token) && !text.contains(&login), "the token is in {place}");
    }
}

#[expect(clippy::print_stdout, reason = "this is what a caller would log")]
async fn deliver_twice(folder: &Path) {
    let Some(project) = Project::new() else { return };
    let proxy = Proxy::to(project.host()).await;
    let deliverer = project.deliverer_at(&proxy.url, project.token());
    let tree = project.checkout("main");
    project.runs.pass("r", tree.path(), mending(), "First.").await;
    let (_, commit) = pushed(deliverer.pull_request(&id("r"), &target("fix")).await.unwrap());
    let tip = project.checkout("fix").push("fix", &[("notes", "good, says Ada\n")]);
    deliverer.catch_up(&id("r"), &tip).await.unwrap();
    let next = project.checkout("fix");
    project.runs.pass("r", next.path(), writing(&[("other", "two\n")]), "Second.").await;

    // The repository is gone afterwards, so it is read while git pushes from it.
    let (sender, repository) = mpsc::channel();
    let temporary = folder.to_owned();
    proxy.before("/git-receive-pack", move || {
        let is_ours = |path: &PathBuf| path.to_string_lossy().contains("wink-delivery-");
        sender.send(contents(&entries(&temporary).find(is_ours).unwrap())).unwrap();
    });
    let outcome = deliverer.pull_request(&id("r"), &target("fix")).await.unwrap();
    let missing = deliverer.catch_up(&id("r"), &commit.replace(|_| true, "1")).await.unwrap_err();
    println!("{deliverer:?} {outcome:?} {missing:?}");

    let journal = fs::File::create(folder.join("journal")).unwrap();
    wink_journal::export(&project.runs.store, &id("r"), journal).await.unwrap();
    let workspace = [contents(tree.path()), contents(next.path())].concat();
    fs::write(folder.join("workspace"), workspace).unwrap();
    fs::write(folder.join("repository"), repository.try_recv().unwrap()).unwrap();
    fs::write(folder.join("token"), project.token()).unwrap();
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// The bytes of all files under `path`.
fn contents(path: &Path) -> Vec<u8> {
    if path.is_dir() {
        entries(path).flat_map(|entry| contents(&entry)).collect()
    } else {
        fs::read(path).unwrap()
    }
}
