//! Deferred calls of helpers and stages.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::Effect;
use wink_flow::Delegation;
use wink_prompt::{Section, tool};
use wink_runtime::{Agent, Perform, PerformError, Withheld};

use crate::stages::{define, go};
use crate::{Letter, World, id, task};

fn agent(world: &World) -> Agent {
    let outbox = Arc::clone(&world.sent);
    let post = tool("post", "Posts.", move |letter: Letter, _| {
        outbox.lock().unwrap().push(letter.text);
        async { Ok("posted") }
    });
    let section = Section::new("mail", "Mail", "").tool(post.with_effect(Effect::Deferred));
    Agent::new(world.prompt(Delegation::new()).section(section).build().unwrap()).unwrap()
}

fn post(text: &str) -> Value {
    json!(["post", {"text": text}])
}

#[tokio::test]
async fn a_helpers_deferred_calls_join_its_parents_unless_it_fails() {
    let world = World::new();
    let agent = agent(&world);
    let (good, bad) = (json!([[post("helped")], "Done."]), json!([[post("lost")], null]));
    let script = json!([[post("first")], [task(&good)], [task(&bad)], [post("last")], "Done."]);
    world.run(&agent, script).await.into_output().unwrap();
    assert!(world.sent().is_empty());

    let helper = world.children().await.remove(0).id;
    let refused = Perform::new(helper).agent(&agent).run(&*world.store).await.unwrap_err();
    assert!(matches!(refused, PerformError::Withheld(Withheld::Child(_))), "{refused}");
    Perform::new(id("r")).agent(&agent).run(&*world.store).await.unwrap();
    assert_eq!(world.sent(), ["first", "helped", "last"]);
}

#[tokio::test]
async fn a_flow_has_the_deferred_calls_of_the_stages_that_it_keeps_once_each() {
    let world = World::new();
    let stage_agent = agent(&world);
    let flow = define(stage_agent.clone(), async |it| {
        let stage = |name: &str| it.stage(name, &json!([[post(name)], "Done."]));
        let a = stage("a").await?;
        let [b, c] = [stage("b").after(&a).await?, stage("c").after(&a).await?];
        stage("dropped").after(&a).await?;
        it.0.keep(&b)?;
        it.0.keep(&c)?;
        Ok(Value::Null)
    });
    go(&world, &flow).await.into_output().unwrap();
    Perform::new(id("r")).agent(&stage_agent).run(&*world.store).await.unwrap();
    assert_eq!(world.sent(), ["a", "b", "c"]);
}
