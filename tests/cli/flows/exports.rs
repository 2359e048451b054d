//! The export of one stage.

use super::{flow, stage, worker};
use crate::project::Project;

#[test]
fn the_export_of_a_stage_opens_elsewhere_without_a_file_that_was_removed_before_it() {
    let project = flow(&[
        stage("s0", "params.job = \"write tmp.env\""),
        stage("s1", "needs = [\"s0\"]\nparams.job = \"remove a.txt\""),
        stage("s2", "needs = [\"s1\"]\nparams.job = \"remove tmp.env\""),
        stage("s3", "needs = [\"s2\"]\nparams.job = \"remove b.txt\""),
    ]);
    project.write("site/b.txt", "beta\n");
    project.run(&worker(), &["--workspace", "site"]).exits(0);
    let children = project.ids(&["--parent", "r1"]);
    let last = children.iter().find(|id| id.starts_with("r1.s3-")).unwrap();
    let export = project.wink(&["export", last]).exits(0).stdout;
    assert!(export.contains(r#""alpha\n""#) && !export.contains(r#""new\n""#), "{export}");

    let other = Project::empty();
    other.write("stage.jsonl", &export);
    other.wink(&["import", "stage.jsonl"]).exits(0);
    assert!(other.wink(&["diff", last]).exits(0).stdout.contains("-beta"));
    assert_eq!(other.wink(&["export", last]).exits(0).stdout, export);
}
