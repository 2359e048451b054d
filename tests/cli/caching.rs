//! Each provider's documented rules for its prompt cache, applied to the requests of a 50-step run.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::project::{Project, serve};

/// How a provider's cache works.
#[derive(Clone, Copy, PartialEq)]
enum Rules {
    /// Anthropic. A prefix is stored only at a marker, of which there may be four, and is looked for at most
    /// 20 blocks before one. The output's format comes before the instructions, and the tool choice and
    /// thinking before the messages.
    Markers,
    /// OpenAI. The whole of each request is stored, under its `prompt_cache_key`, and a request without one
    /// is not sure to hit. The output's format comes before the instructions.
    Keyed,
    /// Gemini, DeepSeek and xAI. Any prefix of an earlier request hits.
    Prefixes,
}

/// The fewest tokens that every one of them caches.
const MIN_TOKENS: usize = 4096;

struct Block {
    /// A hash of the request up to its end.
    prefix: u64,
    /// The tokens up to its end, at four bytes each.
    tokens: usize,
    is_marked: bool,
}

/// The request `body`, in the order in which its provider reads it.
fn blocks(body: &Value, rules: Rules) -> Vec<Block> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let format = json!([body["output_config"], body["text"], body["response_format"]]);
    let mut parts = vec![body["prompt_cache_key"].clone(), body["tools"].clone(), format];
    parts.extend(list(&body["system"]).into_iter().chain([body["instructions"].clone()]));
    if rules == Rules::Markers {
        parts.push(json!([body["tool_choice"], body["thinking"]]));
    }
    for message in list(body.get("messages").unwrap_or(&body["input"])) {
        match rules {
            Rules::Markers => parts.extend(
                list(&message["content"])
                    .into_iter()
                    .chain(message.get("tool_calls").map(list).unwrap_or_default()),
            ),
            _ => parts.push(message),
        }
    }
    let (mut hasher, mut bytes) = (DefaultHasher::new(), 0);
    let block = |mut part: Value| {
        let is_marked =
            part.as_object_mut().is_some_and(|it| it.shift_remove("cache_control").is_some());
        part.to_string().hash(&mut hasher);
        bytes += part.to_string().len();
        Block { prefix: hasher.finish(), tokens: bytes / 4, is_marked }
    };
    parts.into_iter().map(block).collect()
}

/// The input tokens of each request, and how many of them are read from the cache.
fn reads(bodies: &[Value], rules: Rules) -> Vec<(usize, usize)> {
    let mut stored = HashSet::new();
    let read = |body: &Value| {
        let blocks = blocks(body, rules);
        let last = blocks.len() - 1;
        let ends: Vec<_> = match rules {
            Rules::Markers => (0..=last).filter(|at| blocks[*at].is_marked).collect(),
            Rules::Keyed => Vec::from_iter(body["prompt_cache_key"].is_string().then_some(last)),
            Rules::Prefixes => (0..=last).collect(),
        };
        assert!(rules != Rules::Markers || ends.len() <= 4);
        let reach = if rules == Rules::Markers { 20 } else { usize::MAX };
        let searched = ends.iter().flat_map(|end| blocks[..=*end].iter().rev().take(reach));
        let hit =
            searched.filter(|block| stored.contains(&block.prefix)).map(|block| block.tokens).max();
        let ends = ends.iter().map(|end| &blocks[*end]).filter(|block| block.tokens >= MIN_TOKENS);
        stored.extend(ends.map(|block| block.prefix));
        (blocks[last].tokens, hit.unwrap_or(0))
    };
    bodies.iter().map(read).collect()
}

/// 48 steps that read files, every fifth of them 12 at once; an answer in words; and the closing turn.
fn bodies(model: &str) -> Vec<Value> {
    let project = Project::with_agent(
        "tools = ['files']\n[[mounts]]\npath = '.'\n[output.schema]\ntype = 'object'\n\
         required = ['n']\nproperties.n.type = 'integer'",
    );
    let mut script = ScriptedModel::new();
    for step in 0..48 {
        let paths = (0..if step % 5 == 4 { 12 } else { 1 }).map(|n| format!("{step}-{n}.txt"));
        script = script.calls(paths.map(|path| {
            project.write(&path, format!("Some words about {path}.\n").repeat(30));
            ("read_file", json!({"file_path": path}))
        }));
    }
    let server = serve(&script.text("I have read them.").text(r#"{"n": 1}"#));
    let run =
        ["run", "agent.toml", "--store", "memory", "--model", model, "--base-url", server.url()];
    project.wink(&run).exits(0);
    server.requests().into_iter().map(|request| request.body).collect()
}

#[test]
fn nine_tenths_of_a_long_runs_input_are_cache_reads_on_each_provider() {
    for (model, rules) in [
        ("anthropic:claude-sonnet-5-5", Rules::Markers),
        ("chat:anthropic/claude-sonnet-5.5", Rules::Markers),
        ("bedrock:anthropic.claude-sonnet-5-5", Rules::Markers),
        ("openai:gpt-6.2-sol", Rules::Keyed),
        ("chat:gpt-5.5", Rules::Keyed),
        ("azure:gpt-6.2-sol", Rules::Keyed),
        ("gemini:gemini-3.8-flash", Rules::Prefixes),
        ("chat:deepseek-v4-pro", Rules::Prefixes),
    ] {
        let reads = reads(&bodies(model), rules);
        let (input, read) = reads.iter().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        println!("{model}: {read} of {input} tokens");
        assert!(reads.len() == 50 && read * 10 >= input * 9, "{model}: {reads:?}");
        // No request misses what the one before it sent: not after many calls, nor in the closing turn.
        for pair in reads.windows(2).filter(|pair| pair[0].0 >= MIN_TOKENS) {
            assert_eq!(pair[1].1, pair[0].0, "{model}: {reads:?}");
        }
    }
}
