//! Export of spans, to a receiver on loopback that decodes them by OTLP's own schema.

use std::net::TcpListener;
use std::process::Command;
use std::sync::Mutex;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use serde_json::{Value, json};
use tracing::span::{Attributes, Id};
use tracing::{Instrument, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use wink_agents::prelude::*;
use wink_agents::runtime::SPAN_TARGET;
use wink_agents::{History, Request};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer};

use crate::project::{AGENT, NOTIFY, Project, Ran, serve};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const KEY: &str = "sk-dummy-0123456789abcdef";
/// What [`work`] puts in its instructions, arguments, result, error and answer.
const CONTENT: [&str; 5] = ["Work.", "plans.txt", "tangerine", "absent.txt", "marmalade"];

struct Receiver(ScriptedServer);

impl Receiver {
    fn start() -> Self {
        Self(ScriptedServer::raw((0..9).map(|_| RawResponse::new(200))).unwrap())
    }

    fn watch(&self, command: &mut Command) -> Ran {
        Ran::from(command.env(ENDPOINT, self.0.url()).env("OPENAI_API_KEY", KEY))
    }

    fn batches(&self) -> Vec<ExportTraceServiceRequest> {
        self.0.requests().iter().map(|sent| Message::decode(&*sent.raw_body).unwrap()).collect()
    }

    /// In the order of their starts.
    fn spans(&self) -> Vec<Span> {
        let resources = self.batches().into_iter().flat_map(|batch| batch.resource_spans);
        let scopes = resources.flat_map(|resource| resource.scope_spans);
        let mut spans: Vec<_> = scopes.flat_map(|scope| scope.spans).collect();
        spans.sort_by_key(|span| span.start_time_unix_nano);
        spans
    }

    fn service(&self) -> Value {
        let resource = self.batches().remove(0).resource_spans.remove(0).resource.unwrap();
        object(&resource.attributes)["service.name"].clone()
    }

    fn got(&self, text: &str) -> bool {
        let requests = self.0.requests();
        requests.iter().any(|sent| {
            format!("{:?} {}", sent.headers, String::from_utf8_lossy(&sent.raw_body)).contains(text)
        })
    }
}

fn value(any: &AnyValue) -> Value {
    match any.value.as_ref().unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::BoolValue(flag) => json!(flag),
        any_value::Value::IntValue(number) => json!(number),
        any_value::Value::ArrayValue(list) => list.values.iter().map(value).collect(),
        other => panic!("{other:?}"),
    }
}

fn object(pairs: &[KeyValue]) -> Value {
    pairs.iter().map(|pair| (pair.key.clone(), value(pair.value.as_ref().unwrap()))).collect()
}

fn parsed(span: &Span, key: &str) -> Value {
    object(&span.attributes)[key].as_str().unwrap().parse().unwrap()
}

/// The `error.type` and description of a span whose status is an error.
fn failure(span: &Span) -> Option<(String, String)> {
    let status = span.status.clone().filter(|status| status.code() == StatusCode::Error)?;
    Some((object(&span.attributes)["error.type"].as_str().unwrap().into(), status.message))
}

fn error_types(spans: &[Span]) -> Vec<String> {
    spans.iter().map(|span| failure(span).unwrap_or_default().0).collect()
}

/// Runs an agent that reads a file, misses another, calls a tool that it lacks, and answers.
fn work(receiver: &Receiver, variables: &[(&str, &str)], args: &[&str]) -> Ran {
    let project = Project::with_agent("tools = [\"files\"]\n[[mounts]]\npath = \".\"");
    project.write("plans.txt", "tangerine");
    let model = ScriptedModel::new()
        .calls(["plans.txt", "absent.txt"].map(|path| ("read_file", json!({"file_path": path}))))
        .call("fly", json!({}))
        .text("marmalade");
    let server = serve(&model);
    receiver.watch(project.run_command(&server, args).envs(variables.iter().copied())).exits(0)
}

#[test]
fn a_run_is_one_tree_of_spans_without_content_whatever_the_log_filter() {
    let receiver = Receiver::start();
    work(&receiver, &[], &["--log", "off"]);
    let spans = receiver.spans();
    let (chat, read) =
        (("chat scripted", SpanKind::Client), ("execute_tool read_file", SpanKind::Internal));
    let (run, fly) = (("invoke_agent test/agent", read.1), ("execute_tool unknown", read.1));
    let names: Vec<_> = spans.iter().map(|span| (span.name.as_str(), span.kind())).collect();
    assert_eq!(names, [run, chat, read, read, chat, fly, chat]);
    assert_eq!(error_types(&spans), ["", "", "", "tool_error", "", "refused", ""]);
    let (run, calls) = spans.split_first().unwrap();
    assert!(run.parent_span_id.is_empty());
    for call in calls {
        assert_eq!((&call.trace_id, &call.parent_span_id), (&run.trace_id, &run.span_id));
        assert!(call.end_time_unix_nano <= run.end_time_unix_nano);
    }
    let expected = json!({
        "gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": "r1",
        "gen_ai.agent.name": "test/agent", "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted", "wink.run.status": "completed", "wink.run.steps": 3,
    });
    assert_eq!(object(&run.attributes), expected);
    assert_eq!(object(&calls[0].attributes)["gen_ai.response.finish_reasons"][0], "tool_call");
    for text in CONTENT.into_iter().chain([KEY]) {
        assert!(!receiver.got(text), "{text}");
    }
    assert_eq!(receiver.service(), "wink");
}

#[test]
fn calls_carry_the_conventions_attributes_and_a_failed_request_fails_its_run() {
    let call = json!({"id": "c7", "function": {"name": "ls", "arguments": "{}"}});
    let usage = json!({
        "prompt_tokens": 50, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 30},
    });
    let reply = json!({"choices": [{"message": {"tool_calls": [call]}}], "usage": usage});
    let refusal = json!({"error": {"message": format!("Unknown key {KEY}.")}});
    for capture in ["false", "true"] {
        let responses = [RawResponse::json(200, &reply), RawResponse::json(401, &refusal)];
        let (server, receiver) = (ScriptedServer::raw(responses).unwrap(), Receiver::start());
        let project = Project::with_agent("tools = [\"files\"]");
        receiver.watch(project.run_command(&server, &[]).env(CAPTURE, capture)).exits(1);
        let spans = receiver.spans();
        assert_eq!(error_types(&spans), ["auth", "", "", "auth"]);
        assert!(server.requests()[0].header("authorization").unwrap().contains(KEY));
        assert!(!receiver.got(KEY));
        if capture == "true" {
            assert!(failure(&spans[3]).unwrap().1.contains("Unknown key"));
            continue;
        }
        assert!(!receiver.got("Unknown key"));
        let chat = json!({
            "gen_ai.operation.name": "chat", "gen_ai.conversation.id": "r1",
            "gen_ai.provider.name": "openai", "gen_ai.request.model": "scripted",
            "gen_ai.response.finish_reasons": ["tool_call"],
            "gen_ai.usage.input_tokens": 50, "gen_ai.usage.output_tokens": 7,
            "gen_ai.usage.cache_read.input_tokens": 30, "gen_ai.usage.cache_write.input_tokens": 0,
            "gen_ai.request.stream": true, "server.address": "127.0.0.1",
            "server.port": server.url().split([':', '/']).nth(4).unwrap().parse::<u16>().unwrap(),
        });
        let tool = json!({
            "gen_ai.operation.name": "execute_tool", "gen_ai.conversation.id": "r1",
            "gen_ai.tool.name": "ls", "gen_ai.tool.type": "function", "gen_ai.tool.call.id": "c7",
        });
        assert_eq!([object(&spans[1].attributes), object(&spans[2].attributes)], [chat, tool]);
    }
}

#[test]
fn content_is_exported_on_request_and_stays_out_of_the_logs() {
    for format in ["text", "json"] {
        let receiver = Receiver::start();
        let logs = ["--log", &format!("trace,{SPAN_TARGET}=trace"), "--log-format", format];
        let ran = work(&receiver, &[(CAPTURE, "True")], &logs);
        assert!(CONTENT.iter().all(|text| receiver.got(text)) && !receiver.got(KEY));
        assert!(!ran.stderr.contains("gen_ai") && !ran.stderr.contains("Work."), "{ran:?}");
        let steps = ran.stderr.lines().filter(|line| line.contains("model replied"));
        assert_eq!(steps.filter(|line| line.contains("r1")).count(), 3, "{ran:?}");

        let spans = receiver.spans();
        let arguments = json!({"file_path": "plans.txt"});
        assert_eq!(parsed(&spans[2], "gen_ai.tool.call.arguments"), arguments);
        assert!(failure(&spans[3]).unwrap().1.contains("absent.txt"));
        let input = parsed(&spans[4], "gen_ai.input.messages");
        let roles: Value = input.as_array().unwrap().iter().map(|m| m["role"].clone()).collect();
        assert_eq!(roles, json!(["user", "assistant", "tool", "tool"]));
        assert_eq!(input[1]["parts"][0]["arguments"], arguments);
        let parts = json!([{"type": "text", "content": "marmalade"}]);
        let output = json!([{"role": "assistant", "parts": parts, "finish_reason": "stop"}]);
        assert_eq!(parsed(&spans[6], "gen_ai.output.messages"), output);
    }
}

#[test]
fn long_content_is_cut_and_a_summary_is_a_model_call() {
    let (project, receiver) = (Project::with_agent(""), Receiver::start());
    let model = (0..6).fold(ScriptedModel::new(), |model, _| model.text("€".repeat(9000)));
    let server = serve(&(0..9).fold(model, |model, _| model.text("In short.")));
    project.write("stdin", "first\nb\nc\nd\ne\nlast\n");
    let mut chat = project.wink_command(&["chat", "agent.toml", "--id", "c1", "--model", "chat:m"]);
    chat.args(["--base-url", server.url()]).env(CAPTURE, "true");
    receiver.watch(chat.stdin(std::fs::File::open(project.path("stdin")).unwrap())).exits(0);
    let input = parsed(&receiver.spans()[11], "gen_ai.input.messages");
    let texts: Vec<_> =
        input.as_array().unwrap().iter().map(|m| &m["parts"][0]["content"]).collect();
    let cut = format!("{}…", "€".repeat(16384 / 3));
    assert_eq!(json!(texts), json!(["c", cut, "d", cut, "e", cut, "last"]));

    let receiver = Receiver::start();
    receiver.watch(&mut project.wink_command(&["compact", "c1"])).exits(0);
    let summaries = receiver.spans();
    assert_eq!(summaries.len(), server.requests().len() - 6);
    assert_eq!(summaries[0].name, "chat m");
    assert_eq!(object(&summaries[0].attributes)["gen_ai.conversation.id"], "c1");
}

#[test]
fn a_call_that_the_deadline_cuts_short_is_interrupted() {
    let (project, receiver) = (Project::with_agent(""), Receiver::start());
    let server = serve(&ScriptedModel::new().hang());
    receiver.watch(&mut project.run_command(&server, &["--deadline-seconds", "1"])).exits(4);
    let types = error_types(&receiver.spans());
    assert_eq!(types, ["deadline", "interrupted"]);
}

#[test]
fn children_are_in_their_parents_trace_and_waiting_for_a_person_is_no_error() {
    let (project, receiver) = (Project::empty(), Receiver::start());
    project.write(
        "step.toml",
        format!("{AGENT}tools = [\"task\", \"notify\"]\n{NOTIFY}approval = true"),
    );
    project.write("agent.toml", "[[stages]]\nname = \"lead\"\nagent = \"step.toml\"");
    let model = ScriptedModel::new()
        .call("task", json!({"task": "Page."}))
        .call("notify", json!({"text": "a"}));
    receiver.watch(&mut project.run_command(&serve(&model), &[])).exits(3);
    let spans = receiver.spans();
    let operations: Value = spans
        .iter()
        .map(|span| object(&span.attributes)["gen_ai.operation.name"].clone())
        .collect();
    let (flow, agent) = ("invoke_workflow", "invoke_agent");
    assert_eq!(operations, json!([flow, agent, "chat", "execute_tool", agent, "chat"]));
    for (child, parent) in [(1, 0), (3, 1), (4, 3), (5, 4)] {
        assert_eq!(spans[child].parent_span_id, spans[parent].span_id);
    }
    assert_eq!(error_types(&spans), [""; 6]);
    let stage = object(&spans[1].attributes);
    assert_eq!([&stage["wink.run.parent"], &stage["wink.run.name"]], ["r1", "lead"]);
}

#[test]
fn a_batch_of_large_spans_is_split() {
    let (project, receiver) = (Project::with_agent("tools = [\"files\"]"), Receiver::start());
    let write =
        |n| ("write_file", json!({"file_path": format!("{n}"), "content": "x".repeat(16_000)}));
    let step = |model: ScriptedModel, n| model.calls((n * 20..n * 20 + 20).map(write));
    let server = serve(&(0..5).fold(ScriptedModel::new(), step).text("Done."));
    receiver.watch(project.run_command(&server, &[]).env(CAPTURE, "true")).exits(0);
    assert_eq!(receiver.spans().len(), 107);
    let sizes: Vec<_> = receiver.0.requests().iter().map(|sent| sent.raw_body.len()).collect();
    assert!(sizes.len() > 1 && sizes.iter().all(|size| *size < 3_100_000), "{sizes:?}");
}

#[test]
fn a_full_queue_of_spans_gives_a_warning() {
    let ran = work(&Receiver::start(), &[("OTEL_BSP_MAX_QUEUE_SIZE", "0")], &[]);
    ran.says("dropped");
}

#[test]
fn the_standard_variables_choose_the_endpoint_headers_and_service() {
    let (general, traces) = (Receiver::start(), Receiver::start());
    work(&general, &[("OTEL_SDK_DISABLED", "true")], &[]);
    work(&general, &[("OTEL_TRACES_EXPORTER", "none")], &[]);
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*format!("{}/mine", traces.0.url())),
        ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20t0ken,x-team=a"),
        ("OTEL_SERVICE_NAME", "triage"),
    ];
    work(&general, &variables, &[]);
    assert!(general.0.requests().is_empty());
    let sent = traces.0.requests().remove(0);
    assert!(sent.path.ends_with("/mine"));
    assert_eq!(sent.header("authorization"), Some("Bearer t0ken"));
    assert_eq!(sent.header("content-type"), Some("application/x-protobuf"));
    assert_eq!(traces.service(), "triage");
    work(&general, &[("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")], &[]);
    assert!(general.0.requests()[0].path.ends_with("/v1/traces"));
}

#[test]
fn a_broken_collector_or_setting_warns_and_fails_no_run() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let cut = ScriptedServer::raw([RawResponse::new(200).cut()]).unwrap();
    let busy = ScriptedServer::raw([RawResponse::new(503)]).unwrap();
    for (endpoint, protocol, warning) in [
        (&*format!("http://{address}"), "", "slow to answer"),
        (cut.url(), "", "spans are being lost"),
        (busy.url(), "", "503"),
        (&address.to_string(), "", "OTEL_EXPORTER_OTLP_ENDPOINT is not a usable URL"),
        (busy.url(), "grpc", "set it to http/protobuf"),
    ] {
        let (project, server) = (Project::with_agent(""), serve(&ScriptedModel::new().text("Hi.")));
        let mut run = project.run_command(&server, &[]);
        run.env(ENDPOINT, endpoint).env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
        assert_eq!(Ran::from(&mut run).exits(0).says(warning).stdout, "Hi.\n");
    }
    assert_eq!(busy.requests().len(), 1);
}

/// The spans opened within one named `watched`, each as the path to it.
static PATHS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Paths;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Paths {
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: layer::Context<'_, S>) {
        let path: Vec<_> = context.span_scope(id).unwrap().from_root().map(|s| s.name()).collect();
        if let (["watched", "run", path @ ..], SPAN_TARGET) = (&path[..], span.metadata().target())
        {
            PATHS.lock().unwrap().push(path.join("/"));
        }
    }
}

/// An agent file has no tool that asks the model, so this one runs in the test's process.
#[tokio::test]
async fn a_tools_own_model_call_is_within_the_tools_span() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Paths)).unwrap();
    let ask = tool("ask", "Asks.", async |(), context: Context| {
        let history = History::new("Answer.");
        Ok(context.model().unwrap().reply(Request::new(&history)).await?.text().into_owned())
    });
    let prompt = Prompt::builder("a", "b").section(Section::new("task", "Task", "Ask.").tool(ask));
    let agent = Agent::new(prompt.build().unwrap()).unwrap();
    let model = ScriptedModel::new().call("ask", json!({})).text("inner").text("done");
    let run = async { Runner::new(model, MemoryStore::new()).run(&agent, ()).await };
    run.instrument(tracing::info_span!("watched")).await.unwrap().into_output().unwrap();
    let paths = ["", "/chat", "/execute_tool", "/execute_tool/chat", "/chat"];
    assert_eq!(*PATHS.lock().unwrap(), paths.map(|path| format!("invoke_agent{path}")));
}
