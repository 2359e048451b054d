//! Any run of calls leaves the folder and the workspace in agreement.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Run, tree_of};
use crate::fixture::{Host, tree_at};

/// What to do, where, and with which other path.
type Step = (u8, String, String);

/// A step that cannot be taken does nothing. Links lead nowhere, so none is written through.
fn on_disk(root: &Path, (what, path, other): &Step) {
    let place = root.join(path);
    _ = fs::create_dir_all(place.parent().unwrap());
    _ = match what {
        0 | 1 if !place.is_symlink() => fs::write(place, other),
        2 => fs::remove_dir_all(&place).or_else(|_| fs::remove_file(place)),
        3 | 4 => fs::rename(place, root.join(other)),
        5 => symlink("no/where", place),
        _ => fs::set_permissions(place, Permissions::from_mode(0o755)),
    };
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let path = || {
        let names = prop::collection::vec(prop::sample::select(&["a", "b", "a-"][..]), 1..4);
        names.prop_map(|names| names.join("/"))
    };
    prop::collection::vec((0..7u8, path(), path()), 0..6)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_folder_and_the_workspace_always_agree(
        calls in prop::collection::vec((steps(), steps(), 0..4u8, prop::bool::weighted(0.2)), 1..10),
    ) {
        let host = Host::with(&[("a/a/a", "1"), ("a/b", "2"), ("a-", "3"), ("b/a", "4")]);
        let (before, mut run) = (host.tree(), Run::on(host.open()));
        for (edits, command, ending, scans) in calls {
            for (what, path, text) in edits {
                let workspace = &run.workspace;
                _ = if what < 2 { workspace.remove(&path).map(drop) } else { workspace.write(&path, text) };
            }
            run.agrees();
            for step in &command {
                on_disk(run.mirror.path(), step);
            }
            if scans {
                run.mirror.rescan();
            }
            // The call is killed, rolled back, or committed.
            let call = run.workspace.fork();
            if ending > 0 {
                run.mirror.collect(&call).unwrap();
                prop_assert_eq!(tree_of(&call), tree_at(run.mirror.path()));
            }
            if ending > 1 {
                run.workspace.merge(&call.changes());
            }
        }
        run.agrees();
        prop_assert_eq!(host.tree(), before);
    }
}
