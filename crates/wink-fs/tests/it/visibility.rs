//! What a workspace shows of a repository, and what it lets be changed.

use wink_fs::{FsErrorKind, Mirror, Mount, Workspace};

use crate::fixture::{Host, fault, walk};

#[test]
fn what_is_shown_agrees_with_git() {
    for (format, version) in [("sha1", "2"), ("sha256", "4")] {
        let files = ["out/kept", "out/made", "a.log", "b.log", "sub/c.log", "sub/own", "mine.note"];
        let host = Host::with(&files.map(|name| (name, "x")));
        host.write(".gitignore", "out/\n*.log\n");
        host.write("sub/.gitignore", "own\n");
        host.git(&["init", "--object-format", format]);
        host.write(".git/personal", "*.note\n");
        host.git(&["config", "core.excludesFile", host.path(".git/personal").to_str().unwrap()]);
        host.git(&["-C", "sub", "init"]);
        let workspace = host.open();
        assert!(!workspace.exists("a.log"));
        host.git(&["add", "-f", "out/kept", "a.log"]);
        host.git(&["update-index", "--index-version", version, "--split-index"]);
        assert_eq!(
            walk(&workspace),
            [".gitignore", "a.log", "out/kept", "sub/.gitignore", "sub/c.log"]
        );
    }
}

#[test]
fn a_secret_is_hidden_unless_it_is_tracked_or_named() {
    let files = [".aws/config", ".env", ".env.example", "a/ID_RSA", "a/test.pem", "a/tls.pem"];
    let host = Host::with(&files.map(|name| (name, "x")));
    host.git(&["init"]);
    host.git(&["add", "a/test.pem"]);
    let shown = |globs: &[&str]| {
        let mount = globs.iter().copied().fold(Mount::new(host.path("")).at("/"), Mount::include);
        walk(&Workspace::builder().mount(mount).build().unwrap()).join(" ")
    };
    assert_eq!(shown(&[]), ".env.example a/test.pem");
    assert_eq!(shown(&["*", "a"]), ".env.example a/test.pem");
    assert_eq!(shown(&[".env", "*.pem", ".aws"]), ".aws/config .env a/test.pem a/tls.pem");
}

#[test]
fn a_mounts_globs_hold_from_above_and_brackets_match_themselves() {
    let host =
        Host::with(&["[slug]/a", "d/a.md", "d/b.md", "d/c.csv", "e"].map(|name| (name, "x")));
    let outer = Mount::new(host.path("")).at("/").exclude("[slug]");
    let inner = Mount::new(host.path("d")).at("docs").include("*.md").exclude("b.md");
    let workspace = Workspace::builder().mount(outer).mount(inner).build().unwrap();
    assert_eq!(walk(&workspace), ["d/a.md", "docs/a.md", "e"]);

    let outer = Mount::new(host.path("")).at("a").exclude("d/c.csv").exclude("b.md");
    let all = [outer, Mount::new(host.path("d")).at("inner"), Mount::new(host.path("")).at("same")];
    let workspace = all
        .into_iter()
        .fold(Workspace::builder(), wink_fs::WorkspaceBuilder::mount)
        .build()
        .unwrap();
    assert!(workspace.exists("inner/a.md") && workspace.exists("same/d/a.md"));
    assert!(!walk(&workspace).iter().any(|it| it.contains("c.csv") || it.contains("b.md")));
}

#[test]
fn a_read_only_file_or_one_edited_since_it_was_read_is_left_alone() {
    let host = Host::with(&[("d/frozen", "x"), ("seen", "x")]);
    host.chmod("d/frozen", 0o444);
    let workspace = host.open();
    assert_eq!(fault(workspace.write("d/frozen", "y")), FsErrorKind::ReadOnly);
    assert_eq!(fault(workspace.remove("d")), FsErrorKind::ReadOnly);
    workspace.read_and_pin("seen", |_| Ok(((), Vec::new()))).unwrap();
    host.write("seen", "edited");
    assert_eq!(fault(workspace.remove("seen")), FsErrorKind::Stale);
}

#[test]
fn a_mirror_stages_no_deletion_of_a_fresh_save_nor_of_its_own_loss() {
    let host = Host::with(&[("d/a", "x")]);
    let (workspace, mut mirror) = (host.open(), Mirror::new().unwrap());
    mirror.update(&workspace).unwrap();
    std::fs::remove_dir_all(mirror.path().join("d")).unwrap();
    host.write("d/a", "saved");
    assert!(mirror.collect(&workspace).unwrap_err().to_string().contains("has changed"));

    mirror.update(&workspace).unwrap();
    std::fs::remove_dir_all(mirror.path().parent().unwrap()).unwrap();
    assert!(mirror.is_lost() && mirror.collect(&workspace).is_err());
    assert!(workspace.staged().is_empty());
}

#[test]
fn what_is_concealed_stays_so_when_it_was_staged_before() {
    let workspace = Workspace::new();
    workspace.write("d/answers", "x").unwrap();
    let concealed = workspace.fork().concealing(std::sync::Arc::new(|path| path == "d/answers"));
    assert_eq!(fault(concealed.read("d/answers")), FsErrorKind::Protected);
    assert!(walk(&concealed).is_empty() && concealed.revealed().exists("d/answers"));
}
