//! What commands find of the project and the machine with no setting, and what they never do.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use test_support::require_program;

use super::lab::{Backend, Lab, sh};
use super::runs::{TOOLS, model, run};
use crate::project::{Project, Ran, results, serve};

fn script(project: &Project, path: &str, text: &str) {
    project.write(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn dependencies_and_generated_code_are_shown_and_private_files_are_not() {
    let files = [
        (
            ".gitignore",
            "node_modules\ndeps\nbuild\n.env\n*.local.*\n_version.py\ndata.csv\nkeys.py\n",
        ),
        ("node_modules/a/index.js", "a"),
        ("node_modules/.env", "KEY=1"),
        ("node_modules/.lock.json", "https://me:p4ssw0rd@npm.invalid/a"),
        ("deps/a/.git/config", "url = https://me:p4ssw0rd@git.invalid/a"),
        ("build/local_settings.py", "PASSWORD = 'p4ssw0rd-of-mine'"),
        ("build/auth.js", "const token = jwt_1.default.sign(p);"),
        ("pkg/_version.py", "v = 1"),
        ("pkg/code.py", ""),
        ("pkg/keys.py", "k = 1"),
        ("settings.local.py", "k = 1"),
        (".env", "KEY=1"),
        ("data.csv", "1"),
    ];
    for backend in Backend::all() {
        let lab = Lab::new(backend.shell(), &files);
        let found = lab.out("find . -type f | sort");
        assert_eq!(
            found,
            "./.gitignore\n./build/auth.js\n./node_modules/a/index.js\n./pkg/_version.py\n./pkg/code.py"
        );
        assert!(
            lab.sh("cat data.csv").unwrap().contains("`caches` under `[sandbox]` would show it")
        );
        assert_eq!(lab.staged(), [""; 0]);
        let bare = Lab::new(backend.shell().with_discovery(false).with_cache("data.csv"), &files);
        assert_eq!(bare.out("find . -type f | sort"), "./.gitignore\n./data.csv\n./pkg/code.py");
    }
}

#[test]
fn a_virtualenv_with_an_editable_install_runs_the_staged_code() {
    let backends = Backend::all().filter(|it| *it != Backend::Podman && require_program("python3"));
    for backend in backends {
        let lab = Lab::new(backend.shell(), &[("src/shop.py", "V = 'old'\n")]);
        let install = "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages && echo $0/src > shop.pth";
        Ran::from(lab.host.command("sh").args(["-c", install]).arg(lab.host.path(""))).exits(0);
        lab.workspace.write("src/shop.py", "V = 'staged'\n").unwrap();
        assert_eq!(lab.out("cd /; python -c 'import shop; print(shop.V)'"), "staged");
        assert_eq!(lab.staged(), ["src/shop.py"]);
        assert!(!lab.workspace.exists(".venv/pyvenv.cfg"));
    }
}

#[test]
fn the_hosts_bytecode_is_not_shown() {
    if !(require_program("bwrap") && require_program("python3")) {
        return;
    }
    let files =
        [("a.py", "V = 'old'\n"), ("a.local.py", "V = 'key'\n"), (".gitignore", "*.local.py")];
    let lab = Lab::new(Backend::Bubblewrap.shell(), &files);
    // Python takes this bytecode for current, since the source keeps its size and its time.
    let compile = "cd $0 && python3 -m compileall -q . && cp -p a.py b && echo \"V = 'new'\" > a.py \
        && touch -r b a.py && rm b";
    Ran::from(lab.host.command("sh").args(["-c", compile]).arg(lab.host.path(""))).exits(0);
    assert_eq!(lab.out("find . -name '*.pyc' | wc -l"), "0");
    assert_eq!(lab.out("python3 -c 'import a; print(a.V)'"), "new");
}

#[test]
fn installed_packages_stay_out_of_the_patch_and_a_tests_own_node_modules_does_not() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell(), &[("app/a", "")]);
        lab.out("for at in . app fixture; do mkdir -p $at/node_modules; echo > $at/node_modules/x.js; done; mkdir app/node_modules/.bin");
        assert_eq!(lab.staged(), ["fixture/node_modules/x.js"]);
    }
}

#[test]
fn the_workspace_is_at_its_host_path_and_at_its_own() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell(), &[("sub/a", "a")]);
        let sub = lab.host.path("sub");
        lab.out(&format!("echo b > /workspace/sub/b; echo c > {}/c", sub.display()));
        let listed = lab.call(json!({"command": "pwd; ls | xargs", "cwd": sub})).unwrap();
        assert_eq!(listed, format!("Exit code 0.\nstdout:\n{}\na b c", sub.display()));
        assert_eq!((lab.staged().len(), fs::read_dir(sub).unwrap().count()), (2, 1));
    }
}

#[test]
fn toolchains_on_the_path_work_and_nothing_beside_them_is_shown() {
    if !require_program("bwrap") {
        return;
    }
    let project = Project::with_agent(TOOLS);
    script(&project, "home/.nvm/v22/bin/node", "cat $(dirname $(realpath $0))/../lib/name");
    project.write("home/.nvm/v22/lib/name", "node\n");
    script(&project, "home/.pyenv/shims/python", "exec $PYENV_ROOT/versions/3/bin/python");
    script(&project, "home/.pyenv/versions/3/bin/python", "echo python");
    script(&project, "home/opt/go/bin/go", "cat $GOMODCACHE/name");
    project.write("home/opt/go/pkg/tool/compile", "");
    project.write("home/go/pkg/mod/name", "go\n");
    script(&project, "home/.local/bin/uv", "echo uv");
    symlink("../../opt/go/bin/go", project.path("home/.local/bin/go")).unwrap();
    project.write("home/.cargo/registry/index", "");
    project.write(
        "home/.cargo/config.toml",
        "[registries.own]\nindex = 'https://me:PRIVATE@crates.invalid'\ntoken = 'PRIVATE'",
    );
    for name in [
        ".cargo/credentials.toml",
        ".npmrc",
        ".netrc",
        ".nvm/v22/etc/npmrc",
        ".local/bin/deploy",
        ".pyenv/versions/3/pip.conf",
        ".nvm/v22/bin/postactivate",
    ] {
        project.write(&format!("home/{name}"), "PRIVATE");
    }
    let home = project.path("home");
    let model = model(vec![(
        "shell_execute",
        sh(&format!("node; python; go; uv; grep -r PRIVATE {} ~", home.display())),
    )]);
    let folders = [".nvm/v22/bin", ".pyenv/shims", ".local/bin"].map(|it| home.join(it));
    let path = std::env::join_paths(folders.into_iter().chain(["/usr/bin".into(), "/bin".into()]))
        .unwrap();
    Ran::from(run(&project, &serve(&model)).env("HOME", &home).env("PATH", path)).exits(0);
    assert_eq!(results(&model), ["Exit code 1.\nstdout:\nnode\npython\ngo\nuv"]);
}

#[test]
fn registry_settings_are_read_as_their_programs_read_them_and_bring_no_secret() {
    if !require_program("bwrap") {
        return;
    }
    let project = Project::with_agent(&format!("{TOOLS}[sandbox]\nnetwork = true"));
    project.write("work/a", "");
    project.write(
        "home/.npmrc",
        b"registry=https://npm.invalid/\r//npm.invalid/:_authToken=PRIVATE\r; caf\xe9\n\
          @own:registry=https://own.invalid/\nhttps://own.invalid/:_authToken=PRIVATE\n",
    );
    project.write("home/both.pem", b"friendlyName: caf\xe9\n-----BEGIN PRIVATE KEY-----\n");
    let (home, bundle) = (project.path("home"), project.path("home/both.pem"));
    let line = format!("cat ~/.npmrc {} 2>/dev/null", bundle.display());
    let model = model(vec![("shell_execute", sh(&line))]);
    Ran::from(run(&project, &serve(&model)).env("HOME", &home).env("CURL_CA_BUNDLE", &bundle))
        .exits(0);
    assert_eq!(
        results(&model),
        [
            "Exit code 1.\nstdout:\nregistry=https://npm.invalid/\n@own:registry=https://own.invalid/"
        ]
    );
}

#[test]
fn git_shows_staged_changes_and_history_but_no_remote_and_nothing_that_is_excluded() {
    if !require_program("bwrap") {
        return;
    }
    for exclude in ["[]", "['secret']"] {
        let project = Project::with_agent(&format!(
            "{TOOLS}[[mounts]]\npath = 'work'\nat = '/'\nexclude = {exclude}"
        ));
        project.commit(&[("a", "old\n"), ("secret", "PRIVATE\n")]);
        project.git(&["remote", "add", "origin", "https://me:TOKEN@git.invalid/a"]);
        let model = model(vec![
            (
                "shell_execute",
                sh("echo new > a; echo > b; mkdir __pycache__; echo > __pycache__/a.pyc"),
            ),
            (
                "shell_execute",
                sh(
                    "git status -s; git diff | tail -2; git log --format=%s; git blame -s HEAD a | cut -d' ' -f2-",
                ),
            ),
            (
                "shell_execute",
                sh(
                    "git config -l; git log -p; git cat-file --batch --batch-all-objects; git commit -am x",
                ),
            ),
        ]);
        project.run(&model, &[]).exits(0);
        let said = results(&model);
        assert_eq!(said[1], "Exit code 0.\nstdout:\n M a\n?? b\n-old\n+new\nEarlier work\n1) old");
        assert!(!said[2].contains("TOKEN") && !said[2].starts_with("Exit code 0"), "{}", said[2]);
        assert_eq!(said[2].contains("PRIVATE"), exclude == "[]");
        assert!(
            model.requests()[0].tools.last().unwrap().description().contains("git is read-only")
        );
        assert!(!project.wink(&["diff", "r1"]).exits(0).stdout.contains("pyc"));
    }
}

#[test]
fn a_seccomp_filter_denies_what_no_build_needs() {
    if ["bwrap", "python3"].into_iter().all(require_program) {
        let lab = Lab::new(Backend::Bubblewrap.shell(), &[]);
        assert_eq!(lab.out("grep Seccomp: /proc/self/status"), "Seccomp:\t2");
        // 425 is `io_uring_setup` on every processor. Unfiltered, these arguments give another error.
        let call = "import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall(425, 0, 0); print(ctypes.get_errno())";
        assert_eq!(lab.out(&format!("python3 -c '{call}'")), "1");
    }
}

#[test]
fn long_output_can_be_paged_and_has_no_colour_codes() {
    for backend in Backend::both() {
        let project = Project::with_agent(&format!("{TOOLS}{}", backend.table()));
        let model = wink_testkit::ScriptedModel::from_fn(|request| {
            let said: Vec<_> = request
                .messages
                .iter()
                .filter_map(|it| Some(it.as_result()?.content.text()))
                .collect();
            let path = said
                .first()
                .and_then(|it| it.split([' ', ',']).find(|word| word.starts_with("/run/")));
            Ok(match said.len() {
                0 => wink_testkit::calls_reply([(
                    "shell_execute",
                    json!({"command": r"printf '\033[31mred\033[0m\n'; seq 2 50000"}),
                )]),
                1 => wink_testkit::calls_reply([
                    ("read_file", json!({"file_path": path, "offset": 24999, "limit": 1})),
                    ("shell_execute", json!({"command": ["sed", "-n", "30000p", path]})),
                    ("shell_execute", json!({"command": ["echo", "a", ">", "b"]})),
                ]),
                _ => wink_testkit::text_reply("Done."),
            })
        });
        Ran::from(&mut run(&project, &serve(&model))).exits(0);
        let said = results(&model);
        assert!(
            said[0].starts_with("Exit code 0.\nstdout:\nred\n2\n")
                && !said[0].contains("\n25000\n")
        );
        assert!(
            said[1].starts_with("25000\t25000\n") && said[2].ends_with("\n30000"),
            "{:?}",
            &said[1..]
        );
        assert!(said[3].contains("No shell read `>`"), "{}", said[3]);
    }
}

#[test]
fn an_approval_rule_matches_a_list_and_a_line_alike() {
    if !require_program("bwrap") {
        return;
    }
    let cases = [
        ("matches = '^rm '", json!(["rm", "-f", "a"]), true),
        ("matches = '^rm '", json!(["sh", "-c", "true; rm -f a"]), true),
        ("matches = '^rm '", json!("true && rm -f a"), true),
        ("matches = '^rm '", json!(["echo", "a"]), false),
        ("unless = 'echo .*'", json!(["echo", "a b"]), false),
        ("unless = 'echo .*'", json!("echo a"), false),
        ("unless = 'echo .*'", json!("echo a; rm -f a"), true),
        ("unless = 'echo .*'", json!(["echo a", "b"]), true),
    ];
    for (pattern, command, waits) in cases {
        let rule = format!(
            "[[policies.approval]]\ntool = 'shell_execute'\nargument = 'command'\n{pattern}"
        );
        let project = Project::with_agent(&format!("{TOOLS}{rule}"));
        let ran =
            project.run(&model(vec![("shell_execute", json!({"command": command}))]), &["--json"]);
        assert_eq!(ran.json()["status"] == "waiting", waits, "{pattern} {command}");
    }
}

#[test]
fn a_package_of_a_monorepo_has_its_hoisted_dependencies_and_a_submodule_its_own_history() {
    if !require_program("bwrap") {
        return;
    }
    let project = Project::with_agent(TOOLS);
    project.write("library/b", "b\n");
    for args in [&["init", "-q"][..], &["add", "b"], &["commit", "-qm", "The library"]] {
        project.write("work/app/a", "a\n");
        project.git(&[&["-C", "../library"], args].concat());
    }
    project.commit(&[
        (".gitignore", "node_modules\n*.log\n"),
        ("node_modules/dep", "hoisted\n"),
        ("node_modules/.lock", "https://me:p4ssw0rd@npm.invalid/a"),
        ("other", ""),
    ]);
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        "../library",
        "app/sub",
    ]);
    let declared =
        "[submodule \"app/sub\"]\r\n\tPath = \"app/sub\" # Ours\r\n\turl = ../library\r\n";
    project.commit(&[(".gitmodules", declared)]);
    project.write("work/.gitignore", b"\xef\xbb\xbf*.log\n# Caf\xe9\nnode_modules\n");
    let line = "cat ../node_modules/dep ../node_modules/.lock; ls ..; echo > x.log; echo >> a; git status -s a x.log; cd sub; echo >> b; git status -s; git log --format=%s";
    let model = model(vec![("shell_execute", sh(line))]);
    project.run(&model, &["--workspace", "work/app"]).exits(0);
    assert_eq!(
        results(&model),
        ["Exit code 0.\nstdout:\nhoisted\napp\nnode_modules\n M a\n M b\nThe library"]
    );
}

#[test]
fn git_has_none_of_the_ignored_files_that_a_stash_holds() {
    for last in ["list", "pop"].into_iter().filter(|_| require_program("bwrap")) {
        let project = Project::with_agent(TOOLS);
        project.commit(&[(".gitignore", "own\n"), ("own", "TOKEN=PRIVATE1")]);
        project.git(&["stash", "-qa"]);
        project.git(&["stash", last]);
        let model = model(vec![(
            "shell_execute",
            sh("git cat-file --batch --batch-all-objects | grep -ae PRIVATE -e Earlier"),
        )]);
        Ran::from(&mut run(&project, &serve(&model))).exits(0);
        assert_eq!(results(&model), ["Exit code 0.\nstdout:\nEarlier work"]);
    }
}
