//! The workspace digest, and rewordings.

use serde_json::json;
use wink_evals::optimize::{DigestOptimizer, Freshness, Optimizer, Rewording, Target};
use wink_fs::Workspace;
use wink_prompt::Prompt;
use wink_prompt::overrides::{FolderOverrides, OverrideId, OverrideStore};
use wink_runtime::Agent;
use wink_testkit::ScriptedModel;
use wink_tools::workspace_digest;

use crate::fixtures::{parrot, runner};

fn agent() -> Agent {
    Agent::new(Prompt::builder("shop", "help").section(workspace_digest()).build().unwrap())
        .unwrap()
}

fn exploring(model: ScriptedModel, digest: &str) -> ScriptedModel {
    let found = json!({"summary": "A till.", "digest": digest});
    model.call("ls", json!({})).text(found.to_string())
}

fn target(model: &ScriptedModel) -> Target {
    let workspace = Workspace::new();
    workspace.write("README.md", "A till.").unwrap();
    Target::new(&runner(model), &agent()).with_workspace(workspace)
}

#[tokio::test]
async fn a_workspace_is_explored_once_until_a_file_changes() {
    let model = exploring(exploring(ScriptedModel::new(), "First."), "Second.").text("Hello.");
    let (target, optimizer) = (target(&model), DigestOptimizer::new());
    for _ in 0..2 {
        assert_eq!(optimizer.explore(&target).await.unwrap().digest(), "First.");
    }
    target.workspace.write("README.md", "A mill.").unwrap();
    let digest = optimizer.explore(&target).await.unwrap();
    assert_eq!(digest.digest(), "Second.");
    assert!(model.requests()[0].tools.iter().all(|tool| tool.name() != "write_file"));

    target.runner.run(&target.agent, ()).seed(digest).await.unwrap();
    let session = model.requests().pop().unwrap();
    assert!(session.instructions.contains("A till.") && session.messages.len() == 1);
}

#[tokio::test]
async fn a_saved_digest_is_shown_as_written_and_known_when_stale() {
    let target = target(&exploring(ScriptedModel::new(), "Run `make` in ${HOME}."));
    let (folder, prompt) = (tempfile::tempdir().unwrap(), target.agent.prompt());
    let (store, id) =
        (FolderOverrides::new(folder.path()), OverrideId::new(prompt, "latest").unwrap());
    let freshness = || {
        DigestOptimizer::freshness(&target.agent, &store.resolve(&id).unwrap(), &target.workspace)
            .unwrap()
    };
    assert_eq!(freshness(), Freshness::Missing);

    let rewording = DigestOptimizer::new().optimize(&target).await.unwrap();
    assert!(rewording.save(prompt, &store, "latest").unwrap().ends_with("shop/help/latest.json"));
    let shown = prompt.with_overrides(&store.resolve(&id).unwrap()).unwrap().into_prompt();
    assert!(shown.render(()).unwrap().text().contains("Run `make` in ${HOME}."));

    target.workspace.write("prompts/shop/help/latest.json", "{}").unwrap();
    assert_eq!(freshness(), Freshness::Current);
    target.workspace.write("README.md", "A mill.").unwrap();
    assert_eq!(freshness(), Freshness::Stale);
}

#[tokio::test]
async fn an_agent_without_the_section_is_refused_before_any_request() {
    let model = ScriptedModel::new();
    let target = Target::new(&runner(&model), &parrot());
    let error = DigestOptimizer::new().optimize(&target).await.unwrap_err().to_string();
    assert!(error.contains("`workspace_digest = true`"), "{error}");
    assert!(model.requests().is_empty());
}

#[test]
fn a_rewording_is_tried_on_a_copy_and_a_bad_one_is_refused() {
    let agent = parrot();
    let text = |agent: &Agent| agent.prompt().render(json!({"a": "x"})).unwrap().text().to_owned();
    assert!(
        text(&Rewording::new().body("task", "Shout ${a}").apply(&agent).unwrap())
            .ends_with("Shout x")
    );
    assert!(Rewording::new().body("task", "${nope}").apply(&agent).is_err());
    assert!(Rewording::new().description("nope", "Hm.").apply(&agent).is_err());
}
