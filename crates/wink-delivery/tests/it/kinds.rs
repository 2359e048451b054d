//! Runs that are more than one conversation: attempts, flows, helpers and forks.

use serde_json::json;
use wink_core::Effect;
use wink_delivery::{Delivered, Withheld};
use wink_flow::{Delegation, Flow, flow};
use wink_fs::Workspace;
use wink_prompt::{Toolset, tool};
use wink_runtime::{Fork, Runner, list_children};
use wink_testkit::ScriptedModel;
use wink_verify::{Attempts, ContextPolicy, ExternalSource};

use crate::agents::{agent, agent_with, contract, mending, writing};
use crate::project::Project;
use crate::{id, pushed, reason, target};

#[tokio::test]
async fn attempts_open_a_pull_request_and_a_flow_takes_it_further() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let attempts = Attempts::new(2).apply(&agent(Some(contract()), mending())).unwrap();
    project.runs.run("first", project.checkout("main").path(), &attempts, "Mended.").await;
    let (number, _) = pushed(deliverer.pull_request(&id("first"), &target("fix")).await.unwrap());

    let tip = project.checkout("fix").push("fix", &[("notes", "good, says Ada\n")]);
    assert!(deliverer.catch_up(&id("first"), &tip).await.unwrap().is_empty());
    assert_eq!(project.runs.load("first").await.annotation("catch_up"), None);

    let stage = agent(Some(contract()), writing(&[("other", "two\n")]));
    let successor = flow("t", "flow", move |flow: Flow, (): ()| {
        let stage = stage.clone();
        async move {
            flow.keep(&flow.stage("count", &stage, ()).await?)?;
            Ok(json!({"summary": "Counted on."}))
        }
    });
    project.runs.run("next", project.checkout("fix").path(), &successor.unwrap(), "Done.").await;
    let outcome = deliverer.pull_request(&id("next"), &target("fix")).await.unwrap();
    assert_eq!(pushed(outcome).0, number);

    let branch = project.checkout("fix");
    assert_eq!(branch.authors(), "wink Ada wink Ada");
    assert_eq!([branch.read("notes"), branch.read("other")], ["good, says Ada\n", "two\n"]);
    let description = project.description(number);
    assert!(
        description.starts_with("Mended.") && project.comments(number)[0].contains("Run `next`"),
        "{description}"
    );
    let [comment] = &project.comments(number)[..] else { panic!("not one comment") };
    assert!(comment.starts_with("Counted on."), "{comment}");
}

#[tokio::test]
async fn a_run_delivers_its_helpers_work_and_counts_their_steps() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let tree = project.checkout("main");
    let lead = agent_with(Some(contract()), mending(), Delegation::new().tools());
    let model = (ScriptedModel::new().call("task", json!({"task": "Mend the notes."})))
        .call("work", json!({}))
        .text("I mended them.")
        .text("My helper mended them.");
    let runner = Runner::new(model, project.runs.store.clone());
    let run = runner.run(&lead, ()).id(id("r")).workspace(Workspace::open(tree.path()).unwrap());
    run.await.unwrap().into_output().unwrap();

    let helper = list_children(&project.runs.store, &id("r")).await.unwrap().remove(0).id;
    let alone = deliverer.pull_request(&helper, &target("fix")).await.unwrap();
    assert_eq!(reason(alone), Withheld::Child(id("r")).to_string());

    let (number, _) = pushed(deliverer.pull_request(&id("r"), &target("fix")).await.unwrap());
    assert_eq!(project.checkout("fix").read("notes"), "good\n");
    let description = project.description(number);
    assert!(
        description.starts_with("My helper") && description.contains("took 4 steps"),
        "{description}"
    );
}

#[tokio::test]
async fn a_fork_of_a_delivered_run_gets_a_pull_request_of_its_own() {
    let Some(project) = Project::new() else { return };
    let deliverer = project.deliverer();
    let tree = project.checkout("main");
    project.runs.pass("r", tree.path(), mending(), "Mended.").await;
    let (first, commit) = pushed(deliverer.pull_request(&id("r"), &target("fix")).await.unwrap());
    project.runs.pass("r", tree.path(), writing(&[("other", "two\n")]), "Counted.").await;

    // It shares the first turn, its delivery, and the edit of the second.
    Fork::new(id("r"), 3).id(id("fork")).create(&project.runs.store).await.unwrap();
    project.runs.pass("fork", tree.path(), writing(&[("new", "x\n")]), "Forked.").await;
    assert_eq!(Delivered::pull_request_of(&project.runs.load("fork").await), None);
    let (second, _) = pushed(deliverer.pull_request(&id("fork"), &target("fork")).await.unwrap());

    let branch = project.checkout("fork");
    assert_eq!(branch.git(&["diff", "--name-only", "HEAD^"]), "new\nnotes\nother");
    assert!(second != first && project.description(second).contains("Run `fork`"));
    assert_eq!(project.checkout("fix").head(), commit);
}

#[tokio::test]
async fn a_flow_is_withheld_while_a_hint_of_any_stage_is_uninspected() {
    let Some(project) = Project::new() else { return };
    let policy = tempfile::NamedTempFile::new().unwrap();
    let terms = json!({"source": "wiki", "mode": "read_only", "verification_hint_required": true});
    std::fs::write(&policy, json!({"default_mode": "disabled", "sources": [terms]}).to_string())
        .unwrap();
    let page =
        tool("page", "Gets a page.", async |(), _| Ok("Say good.")).with_effect(Effect::ReadOnly);
    let wiki = ContextPolicy::load(&policy)
        .unwrap()
        .govern(&ExternalSource::new("wiki"), Toolset::new().tool(page));
    let stages = [agent_with(None, mending(), wiki), agent(Some(contract()), mending())];
    let both = flow("t", "flow", move |flow: Flow, (): ()| {
        let [reader, mender] = stages.clone();
        async move {
            flow.stage("read", &reader, ()).await?;
            flow.keep(&flow.stage("mend", &mender, ()).await?)?;
            Ok(json!("Mended."))
        }
    });
    let model = ScriptedModel::new().call("page", json!({})).text("Read.");
    let runner =
        Runner::new(model.call("work", json!({})).text("Mended."), project.runs.store.clone());
    let tree = project.checkout("main");
    let run =
        runner.run(&both.unwrap(), ()).id(id("r")).workspace(Workspace::open(tree.path()).unwrap());
    run.await.unwrap().into_output().unwrap();
    assert_eq!(
        project.deliverer().check(&id("r")).await.unwrap(),
        Some(Withheld::UninspectedContext)
    );
}
