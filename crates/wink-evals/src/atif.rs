//! A stored run in the Agent Trajectory Interchange Format, version 1.8, which Harbor and its tools read.
//!
//! ```
//! # async fn example(store: wink_journal::MemoryStore) -> Result<(), Box<dyn std::error::Error>> {
//! let trajectory = wink_evals::atif::trajectory(&store, &"fix-1".parse()?).await?;
//! println!("{trajectory:#}");
//! # Ok(())
//! # }
//! ```

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};
use wink_core::{Content, Message, Part, ReplyPart, RunId, Timestamp, ToolCall, ToolResult, Usage};
use wink_journal::Store;
use wink_runtime::{ReadError, StoredCall, StoredReply, StoredRun, list_descendants};

/// The trajectory of the run `id`, with those of its helpers, stages and attempts inside it.
///
/// # Errors
///
/// Fails if one of those runs cannot be read.
pub async fn trajectory(store: &dyn Store, id: &RunId) -> Result<Value, ReadError> {
    let root = StoredRun::load(store, id).await?;
    let mut children = HashMap::<_, Vec<_>>::new();
    for child in list_descendants(store, id).await? {
        if let Some(parent) = child.child_of().filter(|_| child.id != *id) {
            children
                .entry(parent.clone())
                .or_default()
                .push(StoredRun::load_own(store, &child.id).await?);
        }
    }
    Ok(document(&root, &mut children))
}

fn document(run: &StoredRun, all: &mut HashMap<RunId, Vec<StoredRun>>) -> Value {
    let summary = run.summary();
    let mut children = all.remove(&summary.id).unwrap_or_default();
    children.sort_by_key(|child| child.summary().started_at);
    let mut steps = steps(run, &children);
    for (number, step) in (1_usize..).zip(&mut steps) {
        step["step_id"] = number.into();
    }
    let tools = run.tools().iter().map(|tool| {
        let function =
            json!({"name": tool.name(), "description": tool.description(), "parameters": tool.parameters()});
        json!({"type": "function", "function": function})
    });
    let usage = summary.usage;
    json!({
        "schema_version": "ATIF-v1.8",
        "session_id": summary.id,
        "trajectory_id": summary.id,
        "agent": {
            "name": "wink",
            "version": env!("CARGO_PKG_VERSION"),
            "model_name": summary.model,
            "tool_definitions": tools.collect::<Value>(),
            "extra": {"definition": summary.agent},
        },
        "final_metrics": {
            "total_prompt_tokens": usage.total_input(),
            "total_completion_tokens": usage.output_tokens,
            "total_cached_tokens": usage.cache_read_tokens,
            "total_cost_usd": summary.cost_usd,
            "total_steps": steps.len(),
        },
        "steps": steps,
        "subagent_trajectories": children.iter().map(|child| document(child, all)).collect::<Value>(),
        "extra": {
            "status": summary.status,
            "params": run.params(),
            "output": summary.output,
            "error": summary.error,
        },
    })
}

/// The instructions, each message, and then each child that no call started. They have no ids yet.
fn steps(run: &StoredRun, children: &[StoredRun]) -> Vec<Value> {
    let started = time(run.summary().started_at);
    let mut steps = vec![
        json!({"source": "system", "timestamp": started, "message": run.history().instructions()}),
    ];
    let replies = run.replies().iter().filter(|reply| reply.step.is_some());
    let replies: HashMap<_, _> = replies.map(|reply| (reply.position, reply)).collect();
    let calls: HashMap<_, _> =
        run.calls().iter().map(|it| ((it.step, it.call.id.as_str()), it)).collect();
    let mut unnamed: HashSet<_> = children.iter().map(|child| &child.summary().id).collect();

    let transcript = run.transcript();
    for (at, message) in transcript.iter().enumerate() {
        match message {
            Message::User(content) => {
                steps.push(json!({"source": "user", "message": self::content(content)}));
            }
            Message::Assistant(parts) => {
                let reply = replies.get(&at).copied();
                let results =
                    transcript[at + 1..].iter().map_while(Message::as_result).map(|result| {
                        let call =
                            reply.and_then(|it| calls.get(&(it.step?, result.call_id.as_str())));
                        observation(result, call.copied(), &mut unnamed)
                    });
                steps.push(agent_step(parts, reply, &results.collect()));
            }
            _ => {}
        }
    }
    for child in children.iter().map(StoredRun::summary).filter(|it| unnamed.contains(&it.id)) {
        let output = child.output.as_ref().map(wink_internal::text::text_of);
        steps.push(json!({
            "source": "agent",
            "timestamp": time(child.started_at),
            "message": child.child,
            "llm_call_count": 0,
            "observation": {"results": [{"content": output, "subagent_trajectory_ref": reference(&child.id)}]},
        }));
    }
    steps
}

fn agent_step(parts: &[ReplyPart], reply: Option<&StoredReply>, results: &Value) -> Value {
    let texts = parts.iter().filter_map(|part| match part {
        ReplyPart::Text(text) => Some(text.as_str()),
        _ => None,
    });
    let mut step = json!({"source": "agent", "message": texts.collect::<String>()});
    let calls: Vec<_> = parts.iter().filter_map(ReplyPart::as_call).map(tool_call).collect();
    if !calls.is_empty() {
        step["tool_calls"] = calls.into();
        step["observation"] = json!({"results": results});
    }
    if let Some(StoredReply { model, at, reply, .. }) = reply {
        step["timestamp"] = time(*at).into();
        step["model_name"] = model.as_str().into();
        step["metrics"] = reply.usage.map(metrics).into();
    }
    step
}

/// Arguments must be an object there, so any others are kept as they were written.
fn tool_call(ToolCall { id, name, arguments, .. }: &ToolCall) -> Value {
    let mut call = json!({"tool_call_id": id, "function_name": name, "arguments": {}});
    match serde_json::from_str::<Map<_, _>>(arguments) {
        Ok(arguments) => call["arguments"] = arguments.into(),
        Err(_) => call["extra"] = json!({"raw_arguments": arguments}),
    }
    call
}

/// A helper that the call started is taken out of `unnamed`.
fn observation(
    result: &ToolResult,
    call: Option<&StoredCall>,
    unnamed: &mut HashSet<&RunId>,
) -> Value {
    let mut observation = json!({
        "source_call_id": result.call_id,
        "content": content(&result.content),
        "extra": {"is_error": result.is_error, "status": call.map(|call| call.status)},
    });
    if let Some(child) =
        call.and_then(|it| it.child.as_ref()).filter(|child| unnamed.remove(*child))
    {
        observation["subagent_trajectory_ref"] = reference(child);
    }
    observation
}

fn reference(child: &RunId) -> Value {
    json!([{"trajectory_id": child, "session_id": child}])
}

/// The format has no part for a document, so one is only named.
fn content(content: &Content) -> Value {
    if content.parts().iter().all(|part| matches!(part, Part::Text(_))) {
        return content.text().into();
    }
    let text = |text: &str| json!({"type": "text", "text": text});
    let parts = content.parts().iter().map(|part| match part {
        Part::Text(own) => text(own),
        Part::Image(image) => {
            let url = format!("data:{};base64,{}", image.media_type, image.base64);
            json!({"type": "image", "source": {"media_type": image.media_type, "path": url}})
        }
        Part::Document(document) => text(&format!("[the document {}]", document.name)),
        _ => text("[other media]"),
    });
    parts.collect()
}

/// There, the prompt's tokens include the cached ones.
fn metrics(usage: Usage) -> Value {
    json!({
        "prompt_tokens": usage.total_input(),
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cache_read_tokens,
        "extra": {"cache_write_tokens": usage.cache_write_tokens},
    })
}

fn time(at: Timestamp) -> Option<String> {
    let millis = i64::try_from(at.as_millis()).ok()?;
    Some(jiff::Timestamp::from_millisecond(millis).ok()?.to_string())
}
