use serde_json::json;
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Runner};
use wink_testkit::ScriptedModel;
use wink_tools::files;
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::{Advice, Playbooks, Recommendation};

use crate::{Folder, contract};

struct Desk(Folder, std::sync::Arc<MemoryStore>);

impl Desk {
    fn new() -> Self {
        Self(Folder::new(), std::sync::Arc::default())
    }

    fn playbooks(&self) -> Playbooks {
        Playbooks::open(self.0.path("")).unwrap()
    }

    /// So many runs with the playbooks `names`, which make the file that is wanted or never do.
    async fn run(&self, times: usize, names: &[&str], succeeds: bool) {
        let check = json!({"name": "made", "method": "file-exists", "target": "out"});
        let contract = contract(json!({"verification": {"manual_checks": [check]}}));
        let selection =
            names.iter().copied().fold(self.playbooks(), Playbooks::using).select(&contract);
        let prompt = Prompt::builder("t", "a").section(Section::new("a", "A", "").tools(files()));
        let prompt =
            selection.unwrap().enforce(prompt.max_continuations(0), Shell::new(Unconfined::new()));
        let agent = Agent::new(prompt.unwrap().build().unwrap()).unwrap();
        for _ in 0..times {
            let file = json!({"file_path": if succeeds { "out" } else { "other" }, "content": ""});
            let model = ScriptedModel::new().call("write_file", file).text("done");
            Runner::new(model, self.1.clone()).run(&agent, ()).await.unwrap();
        }
    }

    async fn review(&self, name: &str) -> Option<Recommendation> {
        let review = self.playbooks().review(&self.1).await.unwrap();
        review.recommendations.into_iter().find(|it| it.usage.id == name)
    }

    async fn advice(&self, name: &str) -> Advice {
        self.review(name).await.unwrap().advice
    }
}

#[tokio::test]
async fn repeated_friction_is_woven_in_and_what_still_fails_is_retired() {
    let desk = Desk::new();
    desk.run(1, &["docs"], false).await;
    assert_eq!(desk.advice("docs").await, Advice::Observe);
    assert!(desk.review("docs").await.unwrap().reason.starts_with("0 of 1 run succeeded"));
    desk.run(4, &["docs"], false).await;
    desk.run(1, &["docs"], true).await;

    let weave = desk.review("docs").await.unwrap();
    assert_eq!(
        (weave.advice, weave.usage.uses, weave.usage.successes, weave.usage.failures),
        (Advice::Weave, 6, 1, 5)
    );
    assert!(!desk.0.path("playbooks").exists());
    weave.save.unwrap().commit().unwrap();
    let woven = desk.0.read("playbooks/docs.md");
    assert!(woven.starts_with("# Docs") && woven.ends_with("make sure that `made` holds.\n"));

    let frog = desk.review("docs").await.unwrap();
    assert_eq!(frog.advice, Advice::Frog);
    frog.save.unwrap().commit().unwrap();
    assert!(desk.review("docs").await.is_none());
    assert_eq!(desk.0.read("playbooks/retired/docs.md"), woven);
}

#[tokio::test]
async fn what_works_is_kept_twins_are_merged_and_what_is_never_used_is_retired() {
    let desk = Desk::new();
    desk.run(3, &["docs", "release"], true).await;
    assert_eq!(
        [desk.advice("docs").await, desk.advice("review").await],
        [Advice::Keep, Advice::Observe]
    );
    let merge = desk.review("release").await.unwrap();
    assert_eq!(merge.advice, Advice::Merge);
    merge.save.unwrap().commit().unwrap();
    assert!(desk.0.read("playbooks/docs.md").contains("how to roll back"));
    assert!(desk.review("release").await.is_none());

    desk.run(17, &["docs"], true).await;
    desk.0.write("playbooks/mine.md", "Unused.");
    assert_eq!(
        [desk.advice("mine").await, desk.advice("review").await],
        [Advice::Frog, Advice::Observe]
    );
}
