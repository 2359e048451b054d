//! Example calls, and how a section shows them.

use serde_json::Value;

use crate::Tool;

/// A call that shows a model how a tool is used.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolExample {
    /// When one would make this call.
    pub description: String,
    /// The arguments.
    pub input: Value,
    /// The result, as the model would see it.
    pub output: String,
}

impl ToolExample {
    /// An example in which `input` gives `output`.
    pub fn new(description: impl Into<String>, input: Value, output: impl Into<String>) -> Self {
        Self { description: description.into(), input, output: output.into() }
    }
}

/// Appends a `Tools:` list for those of `tools` that have examples.
pub(crate) fn write_examples<'a>(tools: impl Iterator<Item = &'a dyn Tool>, out: &mut String) {
    let mut header = Some("\n\nTools:");
    for tool in tools {
        let examples = tool.examples();
        if examples.is_empty() {
            continue;
        }
        let name = tool.spec().name();
        let description = tool.spec().description();
        out.extend(header.take());
        out.extend(["\n- ", name, ": ", description, "\n  - ", name, " examples:"]);
        for example in examples {
            out.extend(["\n    - description: ", &example.description]);
            write_block("input", "json", &example.input.to_string(), out);
            write_block("output", "", &example.output, out);
        }
    }
}

fn write_block(label: &str, language: &str, text: &str, out: &mut String) {
    const INDENT: &str = "\n        ";
    // A fence must be longer than any run of backticks inside it.
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    out.extend(["\n      ", label, ":", INDENT, &fence, language]);
    out.extend(text.lines().flat_map(|line| [INDENT, line]));
    out.extend([INDENT, &fence]);
}
