//! What is refused before it is staged, since no apply could write it or no patch hold it.

use std::fs::File;
use std::sync::Arc;

use wink_fs::{FsErrorKind, MAX_FILE_BYTES, Mode, Version};

use crate::fixture::{Host, assert_refused, fault};

#[test]
fn a_path_or_link_that_no_host_could_hold_is_not_staged() {
    let host = Host::with(&[]);
    let workspace = host.open();
    assert_refused(&workspace, &format!("{}a", "d/".repeat(2048)), FsErrorKind::InvalidPath);
    assert_eq!(fault(workspace.write("new/", "x")), FsErrorKind::IsFolder);
    for target in [&b""[..], b"a\0b"] {
        let link = Version::new(target, Mode::Symlink);
        assert_eq!(fault(workspace.put("link", link)), FsErrorKind::InvalidPath);
    }
    assert!(!workspace.staged().changes_files());
}

#[test]
fn a_folder_with_a_file_too_large_to_keep_is_not_removed_in_part() {
    let host = Host::with(&[("d/a", "1"), ("d/z", "2")]);
    File::create(host.path("d/huge")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    let workspace = host.open();
    assert!(matches!(fault(workspace.remove("d")), FsErrorKind::TooLarge { .. }));
    assert!(!workspace.staged().changes_files());
}

#[test]
fn no_link_leads_to_a_concealed_file() {
    let host = Host::with(&[("tests/hidden", "answers"), ("shown", "text")]);
    host.link("to-shown", host.path("shown"));
    host.link("relative", "tests/hidden");
    host.link("absolute", host.path("tests/hidden"));
    host.link("folder", "tests");
    let workspace = host.open().concealing(Arc::new(|path| path == "tests/hidden"));
    assert_eq!(workspace.read_text("to-shown").unwrap(), "text");
    for path in ["relative", "absolute", "folder/hidden"] {
        assert_refused(&workspace, path, FsErrorKind::Protected);
    }
}
