use futures_util::FutureExt;
use insta::assert_snapshot;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_fs::Workspace;
use wink_prompt::{Context, FnTool, Section, Tool, Toolset, tool};
use wink_session::{Session, Stored};

use crate::{noop, with};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Search {
    /// What to look for.
    query: String,
    within: Option<Range>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Range {
    /// The first line.
    from: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Hits {
    count: usize,
}

impl Stored for Hits {
    const NAME: &'static str = "hits";
}

fn search() -> FnTool<Search, Hits> {
    tool("search", "Finds text.", async |args: Search, _| Ok(Hits { count: args.query.len() }))
}

#[test]
fn a_schema_is_closed_inlined_and_has_field_descriptions() {
    assert_snapshot!(format!("{:#}", search().spec().parameters()));
    assert_eq!(
        *noop("go").spec().parameters(),
        json!({"type": "object", "properties": {}, "additionalProperties": false})
    );
}

#[test]
fn guidance_and_examples_follow_the_body() {
    let example = Search { query: "fn".into(), within: Some(Range { from: 1 }) };
    let search = search()
        .with_example("Find functions.", example, Hits { count: 2 })
        .with_text(|hits| format!("{} hits\n```", hits.count));
    let tools = Toolset::new().tool(noop("rest")).tool(search).guidance("It costs $1.");
    let prompt = with(Section::new("a", "A", "Search first.").tools(tools)).build().unwrap();
    assert_snapshot!(prompt.render(()).unwrap().text());
}

#[test]
fn a_typed_result_is_shown_as_json_and_can_be_dispatched() {
    let (mut session, search) = (Session::default(), search().dispatching_result());
    let context = Context::builder(&session, &Workspace::new()).build();
    let call = |arguments| search.call(arguments, context.clone()).now_or_never().unwrap();

    assert_eq!(call(json!({"query": "abc"})).unwrap().content().text(), r#"{"count":3}"#);
    assert_snapshot!(call(json!({"query": "", "within": {"from": -1}})).unwrap_err(), @"Invalid arguments: `within.from`: invalid value: integer `-1`, expected u8.");
    session.commit(context.finish().0).unwrap();
    assert_eq!(session.slice::<Hits>().to_vec(), [Hits { count: 3 }]);
}
