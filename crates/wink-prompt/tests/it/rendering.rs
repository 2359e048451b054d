use insta::assert_snapshot;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_prompt::{Prompt, Rendered, Section};
use wink_session::{Session, Stored};

use crate::{noop, with};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Depth {
    level: u8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Topic {
    subject: String,
    #[serde(default)]
    tags: Vec<String>,
    aside: Option<String>,
}

fn bodies(rendered: &Rendered) -> Vec<&str> {
    rendered.text().lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

#[test]
fn typed_params_are_checked_and_optional_fields_default() {
    let section = Section::new("a", "A", "$subject $tags [$aside] $level").params::<Depth>();
    let prompt = with(section).params::<Topic>().build().unwrap();
    let rendered = prompt.render(json!({"subject": "bees", "level": 2})).unwrap();
    assert_eq!(bodies(&rendered), ["bees [] [] 2"]);

    let error = |params| prompt.render(params).unwrap_err();
    assert_snapshot!(error(json!({"level": 2})), @"the param `subject` has no default, so it needs a value");
    assert_snapshot!(error(json!({"subjet": ""})), @"there is no param `subjet`; did you mean `subject`?");
    assert_snapshot!(error(json!({"subject": "", "level": 300})), @"bad params: `level`: invalid value: integer `300`, expected u8");
}

#[test]
fn a_value_beats_the_nearest_default_which_beats_the_first() {
    let level = |key| Section::new(key, "T", "$level");
    let prompt = with(level("a").params::<Depth>())
        .section(level("b").default_params(&Depth { level: 1 }))
        .section(level("c").default_params(&Depth { level: 2 }).child(level("d")))
        .build()
        .unwrap();
    assert_eq!(bodies(&prompt.render(()).unwrap()), ["1", "1", "2", "2"]);
    assert_eq!(bodies(&prompt.render(Depth { level: 9 }).unwrap()), ["9"; 4]);
}

#[test]
fn a_sections_params_are_not_in_scope_for_its_siblings() {
    let builder = with(Section::new("a", "A", "").params::<Depth>());
    assert!(builder.section(Section::new("b", "B", "$level")).build().is_err());
}

#[test]
fn a_predicate_removes_a_subtree_and_its_tools() {
    let deep = Section::new("deep", "Deep", "Dig.")
        .enabled_if(|depth: &Depth| depth.level > 1)
        .child(Section::new("deeper", "Deeper", "").tool(noop("drill")));
    let prompt =
        with(deep).section(Section::new("end", "End", "").tool(noop("stop"))).build().unwrap();
    let names = |rendered: &Rendered| {
        rendered.tools().iter().map(|t| t.name().to_owned()).collect::<Vec<_>>()
    };

    let shallow = prompt.render(Depth { level: 1 }).unwrap();
    assert_eq!((shallow.text(), names(&shallow)), ("## 2. End (end)", vec!["stop".to_owned()]));
    assert_eq!(names(&prompt.render(Depth { level: 2 }).unwrap()), ["drill", "stop"]);
}

#[test]
fn a_predicate_can_read_the_state() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Alarm;
    impl Stored for Alarm {
        const NAME: &'static str = "alarm";
    }
    let section =
        Section::new("a", "A", "").enabled_when(|state| state.latest::<Alarm>().is_some());
    let bound = Prompt::builder("ns", "key").section(section).build().unwrap().bind(()).unwrap();
    let mut session = Session::default();
    assert_eq!(bound.render(&session.snapshot()).text(), "");
    session.dispatch(Alarm).unwrap();
    assert_eq!(bound.render(&session.snapshot()).text(), "## 1. A (a)");
}

#[test]
fn the_first_message_is_the_authors_or_restates_a_short_prompt_to_a_small_model() {
    let builder = || {
        with(Section::new("a", "A", "Read $file.").child(Section::new("b", "B", "Be brief.")))
            .param("file")
    };
    let message = |builder: wink_prompt::PromptBuilder, file: &str| {
        let bound = builder.build().unwrap().bind(json!({"file": file})).unwrap();
        bound
            .with_profile(wink_core::Profile::Small)
            .render(&wink_session::Snapshot::default())
            .message()
            .to_owned()
    };
    let standard = builder().build().unwrap().render(json!({"file": "x"})).unwrap();
    assert_eq!(standard.message(), "Do the task described above.");
    assert_eq!(message(builder(), "x"), "Read x.\n\nBe brief.");
    assert_eq!(message(builder(), &"x".repeat(600)), "Do the task described above.");
    assert_eq!(message(builder().message("Open ${file}!"), "x"), "Open x!");
    assert_eq!(builder().message("$other").build().unwrap_err().field(), "message");
}
