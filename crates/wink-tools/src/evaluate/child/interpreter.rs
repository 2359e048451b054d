//! Runs code to its end, and writes what the model will read: prints, then a value or a traceback.

use std::borrow::Cow;
use std::io::{self, LineWriter, Stderr, Write};

use monty::{MontyRun, RunProgress};
use monty_types::{CompileOptions, ExtFunctionResult, MontyException, MontyObject, PrintWriter};
use monty_types::{PrintWriterCallback, ResourceLimits, ResourceTracker};
use wink_internal::text::without_bom;

use super::Parent;
use super::os::{HELPERS, Os, Outcome};
use crate::evaluate::wire::Limits;

const SCRIPT: &str = "code.py";

/// Says whether the code ended without an exception.
pub(super) fn evaluate(code: &str, limits: Limits, parent: Parent) -> bool {
    let mut output = Output { stream: LineWriter::new(io::stderr()), is_mid_line: false };
    let outcome = run(code, limits, &mut Os::new(parent), &mut output);
    let ok = outcome.is_ok();
    match outcome {
        Ok(MontyObject::None) => {}
        Ok(value) => output.line(&format!("=> {}", repr(&value))),
        Err(exception) => output.line(&exception.to_string()),
    }
    _ = output.stream.flush();
    ok
}

fn run(code: &str, limits: Limits, os: &mut Os, output: &mut Output) -> Outcome<MontyObject> {
    // With no allocator of its own to count, monty applies this only to a single large result,
    // such as `9 ** 9 ** 9`. That gives a traceback where the process's limit would give none.
    let memory = usize::try_from(limits.memory_bytes).unwrap_or(usize::MAX);
    let tracker = ResourceTracker::new(ResourceLimits::default().max_memory(memory));
    let code = without_bom(code).to_owned();
    let program = MontyRun::new(code, SCRIPT, Vec::new(), CompileOptions::default())?;
    let mut progress = program.start(Vec::new(), tracker, PrintWriter::Callback(output))?;
    loop {
        let print = PrintWriter::Callback(output);
        progress = match progress {
            RunProgress::Complete(value) => return os.flush().map(|()| value),
            RunProgress::OsCall(call) => call.resume_with(print, |call| result(os.call(call)))?,
            RunProgress::FunctionCall(call) => {
                let name = call.function_name.clone();
                let answer = if HELPERS.contains(&name.as_str()) {
                    result(os.helper(&name, &call.args, &call.kwargs))
                } else {
                    ExtFunctionResult::NotFound(name)
                };
                call.resume(answer, print)?
            }
            RunProgress::NameLookup(lookup) => {
                let name = lookup.name.clone();
                let value = match name.as_str() {
                    "__name__" => Some(MontyObject::String("__main__".to_owned())),
                    helper if HELPERS.contains(&helper) => {
                        Some(MontyObject::Function { name, docstring: None })
                    }
                    _ => None,
                };
                lookup.resume(value, print)?
            }
            RunProgress::ResolveFutures(_) => {
                return Err(MontyException::runtime_error("there is nothing to wait for"));
            }
        };
    }
}

fn result(outcome: Outcome<MontyObject>) -> ExtFunctionResult {
    outcome.map_or_else(Into::into, Into::into)
}

/// Left to itself, `py_repr` writes `(1,)` as `(1)`, and a range as `Repr('range(0, 3)')`.
fn repr(value: &MontyObject) -> String {
    let joined = |items: &[MontyObject]| items.iter().map(repr).collect::<Vec<_>>().join(", ");
    match value {
        MontyObject::Repr(text) => text.clone(),
        MontyObject::List(items) => format!("[{}]", joined(items)),
        MontyObject::Tuple(items) if items.len() == 1 => format!("({},)", joined(items)),
        MontyObject::Tuple(items) => format!("({})", joined(items)),
        MontyObject::Set(items) if !items.is_empty() => format!("{{{}}}", joined(items)),
        MontyObject::Dict(pairs) => {
            let pairs = pairs.iter().map(|(key, value)| [repr(key), repr(value)].join(": "));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        _ => value.py_repr(),
    }
}

/// Sent line by line, so that the parent has it even if this process is killed.
struct Output {
    stream: LineWriter<Stderr>,
    is_mid_line: bool,
}

impl Output {
    fn write(&mut self, text: &str) {
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
            // It fails only once the parent has gone.
            _ = self.stream.write_all(text.as_bytes());
        }
    }

    fn line(&mut self, text: &str) {
        self.write(if self.is_mid_line { "\n" } else { "" });
        self.write(text);
    }
}

impl PrintWriterCallback for Output {
    fn stdout_write(&mut self, text: Cow<'_, str>) -> Outcome<()> {
        self.write(&text);
        Ok(())
    }

    fn stdout_push(&mut self, end: char) -> Outcome<()> {
        self.write(end.encode_utf8(&mut [0; 4]));
        Ok(())
    }
}
