//! What a command can reach of the host. Every target is a file or a socket of the test's own.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use test_support::require_program;
use wink_agents::Effect;
use wink_agents::tools::shell::Shell;

use super::lab::{Backend, Lab};
use crate::project::Project;

fn effect(shell: &Shell) -> Effect {
    shell.tools().iter().next().unwrap().effect()
}

#[test]
fn the_system_is_read_only_and_the_hosts_files_are_absent() {
    for backend in Backend::both() {
        let lab = Lab::new(backend.shell(), &[("a", "")]);
        let beside = tempfile::NamedTempFile::new().unwrap();
        let hidden = [beside.path(), env!("CARGO_MANIFEST_PATH").as_ref(), "/etc/shadow".as_ref()];
        for path in hidden {
            assert_eq!(lab.out(&format!("test -e {} || echo no", path.display())), "no");
        }
        assert_eq!(lab.out("echo $HOME; ls -A ~; touch /tmp/a"), "/home/wink");
        assert_eq!(lab.out("ls /tmp"), "");

        let mounts = lab.out("cat /proc/mounts");
        let fields = mounts.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let fields: Vec<_> = fields.collect();
        for path in ["/bin/sh", "/usr/bin", "/etc/passwd.new", "/proc/sys/kernel"] {
            let holders = fields.iter().filter(|f| std::path::Path::new(path).starts_with(f[1]));
            let holder = holders.max_by_key(|f| f[1].len()).unwrap();
            assert!(holder[3].starts_with("ro,"), "{path} is on {holder:?}");
        }
        let rights = lab.out("grep -E 'CapEff|NoNewPrivs' /proc/self/status");
        assert_eq!(rights, "CapEff:\t0000000000000000\nNoNewPrivs:\t1");
    }
}

#[test]
fn a_path_is_read_only_and_does_not_reveal_the_workspace_inside_it() {
    for backend in Backend::both() {
        let outer = Project::empty();
        for path in ["tool", "app/.env", "app/venv/python", "app/pin", "store/runs.db"] {
            outer.write(path, "host");
        }
        let paths = ["", "app/venv", "app/pin"].map(|path| outer.path(path));
        let mut lab = Lab::new(paths.into_iter().fold(backend.shell(), Shell::with_path), &[]);
        lab.workspace = wink_agents::fs::Workspace::open(outer.path("app")).unwrap();
        lab.workspace.hide(&outer.path("store/runs.db"));
        let root = outer.path("").display().to_string();
        let seen = lab.out(&format!("cd {root}; echo x > tool; find . -type f | sort; cat tool"));
        assert_eq!(seen, "./app/pin\n./app/venv/python\n./tool\nhost");
    }
}

#[test]
fn the_network_is_out_of_reach_unless_granted() {
    if !require_program("busybox") {
        return;
    }
    for backend in Backend::both() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = thread::spawn(move || {
            let (mut stream, mut word) = (listener.accept().unwrap().0, [0; 4]);
            stream.read_exact(&mut word).unwrap();
            stream.write_all(b"hello").unwrap();
            word
        });
        let say = |word| format!("printf {word} | busybox nc 127.0.0.1 {port} || echo refused");
        let sealed = Lab::new(backend.shell(), &[]);
        assert_eq!(sealed.out(&say("shut")), "refused");
        let open = Lab::new(backend.shell().with_network(true), &[]);
        assert_eq!(open.out(&say("open")), "hello");
        assert_eq!(&server.join().unwrap(), b"open");
        assert_eq!(effect(&sealed.shell), Effect::Transactional);
        assert_eq!(effect(&open.shell), Effect::External);
    }
    assert_eq!(effect(&Backend::Unconfined.shell()), Effect::External);
}
