use insta::assert_snapshot;
use serde_json::json;
use wink_prompt::{
    Chapter, ChapterPolicy, PromptBuilder, Section, SetVisibility, Visibility, tool,
};
use wink_runtime::{Agent, StoredRun};
use wink_testkit::ScriptedModel;

use crate::{Note, prompt, results, runner, save, section};

fn manual() -> Agent {
    let storage = Section::new("v1.2", "Storage", "Save notes for $who.")
        .summarised("How $who saves.")
        .child(Section::new("plain", "Plain", "Always shown with its parent."))
        .child(Section::new("off", "Off", "Never shown.").enabled(false))
        .child(Section::new("deep", "Deep", "The fine print.").summarised("More."))
        .tool(save());
    Agent::new(prompt(section()).param_or("who", "Ada").section(storage).build().unwrap()).unwrap()
}

/// The names of the tools in each request.
fn offered(model: &ScriptedModel) -> Vec<String> {
    model.requests().iter().map(|request| request.tool_names().join(" ")).collect()
}

#[tokio::test]
async fn reading_shows_a_section_and_changes_nothing() {
    let read = |key| ("read_section", json!({"section_key": key}));
    let model = ScriptedModel::new()
        .calls([
            read("v1.2"),
            read("v1.2.deep"),
            read("task"),
            read("v1.2.off"),
            ("save", json!({"text": "a"})),
        ])
        .text("done");
    let outcome = runner(&model).run(&manual(), ()).await.unwrap();
    assert_snapshot!(format!(
        "{}\n=====\n{}",
        model.requests()[0].instructions,
        results(&model).join("\n=====\n")
    ));
    assert_eq!(offered(&model), ["open_sections read_section"; 2]);
    assert!(
        outcome.state().slice::<SetVisibility>().is_empty() && !outcome.workspace().exists("a")
    );
}

#[tokio::test]
async fn opening_appends_the_text_and_the_tools_to_the_same_conversation() {
    let open =
        |keys: &[&str]| ("open_sections", json!({"section_keys": keys, "reason": "to save"}));
    let model = ScriptedModel::new()
        .calls([open(&["v1.2.deep"]), open(&["v1.2", "nowhere"])])
        .calls([
            open(&["v1.2"]),
            ("save", json!({"text": "a"})),
            open(&["v1.2"]),
            open(&["v1.2", "v1.2.deep"]),
        ])
        .text("done");
    let runner = runner(&model);
    let outcome = runner.run(&manual(), ()).await.unwrap();

    assert_snapshot!(results(&model).join("\n=====\n"));
    let closed = "open_sections read_section";
    assert_eq!(offered(&model), [closed, closed, "open_sections read_section save"]);
    assert!(outcome.workspace().exists("a"));
    let requests = model.requests();
    assert!(requests[2].messages.starts_with(&requests[1].messages));
    assert_eq!(requests[2].instructions, requests[0].instructions);
    let stored = StoredRun::load(runner.store(), &outcome.summary().id).await.unwrap();
    assert!(stored.history().messages().starts_with(&requests[2].messages));
}

#[tokio::test]
async fn visibility_follows_a_function_of_the_state_unless_an_event_sets_it() {
    let publishing = Section::new("publish", "Publishing", "Publish when ready.")
        .summary("Save a note first.")
        .visibility_by(|state| match state.latest::<Note>() {
            Some(note) if note.text == "ready" => Visibility::Full,
            _ => Visibility::Summary,
        })
        .tool(tool("publish", "Publishes.", async |(), _| Ok(())));
    let agent =
        Agent::new(prompt(section().tool(save())).section(publishing).build().unwrap()).unwrap();
    let (save, publish) = (|text| ("save", json!({"text": text})), || ("publish", json!({})));
    let model = ScriptedModel::new()
        .calls([save("ready"), publish(), save("draft"), publish()])
        .text("done");
    runner(&model).run(&agent, ()).await.unwrap();
    let results = results(&model);
    assert!(results[0].ends_with("## 2. Publishing (publish)\n\nPublish when ready."));
    assert_eq!(results[1], "Done.");
    assert!(results[3].contains("Call `open_sections` with \"publish\" first"));

    let model = ScriptedModel::new().text("done");
    runner(&model)
        .run(&agent, ())
        .seed(SetVisibility::section("publish", Visibility::Full))
        .await
        .unwrap();
    assert_eq!(offered(&model), ["save publish"]);
}

fn handbook() -> PromptBuilder {
    let chapter = |key| Chapter::new(key, "Unseen title", format!("About {key}."));
    prompt(section())
        .chapter(chapter("law").section(Section::new("rules", "Rules", "Obey.")))
        .chapter(chapter("off").enabled(false).section(Section::new("never", "Never", "")))
        .chapter(chapter("notes").section(Section::new("saving", "Saving", "Save.").tool(save())))
}

#[tokio::test]
async fn chapters_stay_closed_until_a_policy_or_an_event_opens_them() {
    let all = handbook().chapter_policy(ChapterPolicy::All).build().unwrap().render(()).unwrap();
    assert_eq!(
        all.text(),
        "## 1. Task (task)\n\nWork.\n\n## 2. Rules (rules)\n\nObey.\n\n## 4. Saving (saving)\n\nSave."
    );

    let unlock = tool("unlock", "Opens.", async |(), context| {
        Ok(context.dispatch(SetVisibility::open_chapter("notes"))?)
    });
    let agent = Agent::new(
        handbook().section(Section::new("door", "Door", "").tool(unlock)).build().unwrap(),
    )
    .unwrap();
    let model = ScriptedModel::new()
        .calls([("read_section", json!({"section_key": "saving"})), ("unlock", json!({}))])
        .text("done");
    runner(&model).run(&agent, ()).await.unwrap();
    assert_eq!(offered(&model), ["unlock", "unlock save"]);
    assert_eq!(
        results(&model),
        [
            "There is no tool `read_section`. The tools are: unlock.",
            "Done.\n\n## 5. Saving (saving)\n\nSave."
        ]
    );
}

#[tokio::test]
async fn the_model_picks_chapters_in_a_call_that_is_journalled_and_counted() {
    let agent =
        Agent::new(handbook().chapter_policy(ChapterPolicy::Intent).build().unwrap()).unwrap();
    for (pick, opens_law) in [(r#"{"items": ["notes"]}"#, false), (r#"["off"]"#, true)] {
        let model = ScriptedModel::new().text(pick).text("done");
        let runner = runner(&model);
        let outcome = runner.run(&agent, ()).message("Keep a note.").await.unwrap();

        let [choosing, working] = &model.requests()[..] else { panic!() };
        let question = format!("{:?}", choosing.messages);
        assert!(
            question.contains("Keep a note.")
                && question.contains("About law.")
                && !question.contains("About off.")
        );
        assert_eq!(
            (working.instructions.contains("Obey."), working.tool_names()),
            (opens_law, vec!["save"])
        );
        let stored = StoredRun::load(runner.store(), &outcome.summary().id).await.unwrap();
        assert_eq!((stored.summary().steps, stored.summary().usage.total()), (1, 30));
    }
}
