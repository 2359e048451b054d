//! Putting approvals and questions to the person at the terminal.

use serde_json::{Map, Value};
use tokio::sync::Mutex;
use wink_agents::BoxFuture;
use wink_agents::prompt::Question;
use wink_agents::runtime::{Decision, InputHandler, Pending};
use wink_agents::verify::Person;

use crate::args::arguments;
use crate::input::Input;
use crate::progress::Watcher;
use crate::terminal::{escape_hidden, note, preview, prompt};

const CHOICES: &str = "[y] allow once, [e] edit arguments, [a] allow for the run, [n] deny, \
    [d] deny for the run, [l] later: ";

/// A flow's own request has no arguments to edit, and no later calls.
const FLOW_CHOICES: &str = "[y] approve, [n] deny, [l] later: ";

/// Asks on behalf of `run` and `resume`.
pub(crate) struct Asker {
    input: Mutex<Input>,
    watcher: Option<Watcher>,
}

impl Asker {
    pub(crate) fn new(watcher: Option<Watcher>) -> Self {
        Self { input: Mutex::default(), watcher }
    }
}

impl InputHandler for Asker {
    fn decide(&self, request: Pending) -> BoxFuture<'_, Option<Decision>> {
        Box::pin(async move {
            let mut input = self.input.lock().await;
            self.watcher.iter().for_each(Watcher::pause);
            ask(&request, &mut input).await
        })
    }

    fn name(&self) -> Option<String> {
        user()
    }

    fn reconsiders(&self, fault: &str) -> bool {
        note(fault);
        true
    }
}

/// The name under which this person's decisions are journalled.
pub(crate) fn user() -> Option<String> {
    std::env::var("USER").ok().filter(|name| !name.is_empty())
}

/// The person at the terminal, for a contract's checks.
pub(crate) fn person(watcher: Option<Watcher>) -> Person {
    let asker = std::sync::Arc::new(Asker::new(watcher));
    Person::new(move |question| {
        let asker = std::sync::Arc::clone(&asker);
        async move {
            let mut input = asker.input.lock().await;
            asker.watcher.iter().for_each(Watcher::pause);
            confirm(&question, &mut input).await
        }
    })
}

/// `None` if input ends first.
pub(crate) async fn confirm(question: &str, input: &mut Input) -> Option<bool> {
    input.discard();
    loop {
        match reply(&format!("{question} [y/n] "), input).await?.to_lowercase().as_str() {
            "y" | "yes" => return Some(true),
            "n" | "no" => return Some(false),
            _ => {}
        }
    }
}

/// All that a person needs to decide on `request`. Nothing is cut, and no text of the model's
/// starts a line, where it could pass for ours.
pub(crate) fn described(request: &Pending) -> String {
    let Pending { id, question, run, .. } = request;
    let id = run.as_ref().map_or_else(|| id.clone(), |child| format!("{id} of {child}"));
    let Some(Question { text, options, fields, .. }) = question else {
        let tool = preview(&request.tool, 64);
        return format!("call {id}: {tool} needs approval{}", to_approve(request));
    };
    let fields = fields.iter().flat_map(|field| {
        let heading = format!("{}: {}", field.name, field.label);
        std::iter::once(heading).chain(numbered(&field.options))
    });
    let lines: Vec<_> = [text.clone()].into_iter().chain(numbered(options)).chain(fields).collect();
    format!("call {id}: the agent asks\n{}", indented(&lines.join("\n")))
}

/// A call's arguments, or the words and the rest of a flow's request.
fn to_approve(Pending { step, arguments, rewritten_from, .. }: &Pending) -> String {
    let shown = |text: &str| indented(&escape_hidden(text));
    let json = |value: &Value| shown(&format!("{value:#}"));
    match (arguments["question"].as_str(), rewritten_from) {
        (Some(words), _) if *step == 0 => {
            let mut rest = arguments.as_object().cloned().unwrap_or_default();
            rest.shift_remove("question");
            format!("\n{}\nwith\n{}", shown(words), json(&rest.into()))
        }
        (_, Some(written)) => format!(
            ", with the arguments\n{}\nwhich a policy has put in place of the model's\n{}",
            json(arguments),
            json(written)
        ),
        (_, None) => format!(", with the arguments\n{}", json(arguments)),
    }
}

fn numbered(options: &[String]) -> impl Iterator<Item = String> {
    // Among options that are numbers, a number is never a position.
    let has_numbers = options.iter().any(|option| option.trim().parse::<usize>().is_ok());
    options.iter().zip(1..).map(move |(option, number)| {
        if has_numbers { format!("  - {option}") } else { format!("  {number}. {option}") }
    })
}

pub(crate) fn indented(text: &str) -> String {
    text.split('\n').map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// `None` leaves `request` for later.
pub(crate) async fn ask(request: &Pending, input: &mut Input) -> Option<Decision> {
    note(described(request));
    // What was typed before the request was shown is no decision on it.
    input.discard();
    match &request.question {
        Some(question) => answer(question, input).await.map(Decision::Answer),
        None => approval(request.step > 0, input).await,
    }
}

async fn approval(is_call: bool, input: &mut Input) -> Option<Decision> {
    let (choices, why) = if is_call {
        (CHOICES, "reason, for the model (optional): ")
    } else {
        (FLOW_CHOICES, "reason, for the journal (optional): ")
    };
    loop {
        match reply(choices, input).await?.to_lowercase().as_str() {
            "y" | "yes" => return Some(Decision::Allow),
            "l" | "later" => return None,
            "n" | "no" => return reply(why, input).await.map(Decision::Deny),
            _ if !is_call => {}
            "a" | "always" => return Some(Decision::AllowTool),
            "d" | "never" => return reply(why, input).await.map(Decision::DenyTool),
            "e" | "edit" => {
                let text = reply("all the arguments, as one line of JSON: ", input).await?;
                match arguments(&text) {
                    Ok(edited) => return Some(Decision::AllowWith(edited)),
                    Err(fault) => note(fault),
                }
            }
            _ => {}
        }
    }
}

async fn answer(question: &Question, input: &mut Input) -> Option<Value> {
    if question.fields.is_empty() {
        return value("answer", |text| question.read(text), input).await;
    }
    let mut form = Map::new();
    for field in &question.fields {
        let filled = value(&preview(&field.name, 64), |text| field.read(text), input).await?;
        form.insert(field.name.clone(), filled);
    }
    Some(form.into())
}

async fn value(
    name: &str,
    read: impl Fn(&str) -> Result<Value, String>,
    input: &mut Input,
) -> Option<Value> {
    loop {
        match read(&reply(&format!("{name} (Ctrl-D: later): "), input).await?) {
            Ok(value) => return Some(value),
            Err(fault) => note(fault),
        }
    }
}

/// `None` if input has ended or cannot be read.
pub(crate) async fn reply(request: &str, input: &mut Input) -> Option<String> {
    prompt(request);
    let open = OpenLine;
    let line = input.line().await.inspect_err(|fault| note(fault)).ok()??;
    std::mem::forget(open);
    Some(line.trim().to_owned())
}

/// Ends the line of a prompt that Ctrl-C or Ctrl-D has left without a reply.
struct OpenLine;

impl Drop for OpenLine {
    fn drop(&mut self) {
        note("");
    }
}
