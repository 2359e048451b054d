//! An agent file's rules on which calls need approval, and which are denied.
//!
//! In doubt, a rule holds. One that denies reads numbers and booleans too, as nobody could overrule it.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_prompt::Proposal;
use wink_tools::policies::{Approval, Deny};

use crate::Result;
use crate::source::Source;
use crate::values::{Maybe, Name};

/// The tools that run a command, each with the argument that holds it.
const COMMANDS: [(&str, &str); 2] =
    [("shell_execute", "command"), ("vendor_execute", "input.command")];

type Test = Box<dyn Fn(&Proposal<'_>) -> bool + Send + Sync>;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as `{ tool = \"rm\" }`")]
pub(crate) struct Rule {
    /// The tool's name. Without `argument`, the rule applies to all its calls.
    pub(crate) tool: Name,
    /// The argument that `matches` or `unless` tests, such as `to.site` for a nested one. The rule
    /// also applies if it is missing.
    argument: Option<String>,
    /// The rule applies if this regular expression matches anywhere in the argument.
    matches: Option<Name>,
    /// The rule applies unless this regular expression matches the whole argument.
    unless: Option<Name>,
    /// The reason that the model is given. Only `deny` rules may have one.
    reason: Option<Name>,
}

impl Rule {
    pub(crate) fn approval(&self, source: &Source) -> Result<Approval> {
        if let Some(reason) = &self.reason {
            return Err(
                source.error(reason.span(), "only a rule under `deny` has a `reason`: remove it")
            );
        }
        Ok(Approval::when(self.tool.get_ref(), self.test(false, source)?))
    }

    pub(crate) fn denial(&self, source: &Source) -> Result<Deny> {
        let tool = self.tool.get_ref();
        let usual = match (&self.argument, &self.matches, &self.unless) {
            (Some(name), Some(it), _) => {
                format!("`{name}` must have no match of `{}`", it.get_ref())
            }
            (Some(name), _, Some(it)) => {
                format!("`{name}` must match `{}`", it.get_ref())
            }
            _ => format!("`{tool}` may not be called"),
        };
        let reason = self.reason.as_ref().map_or(usual, |reason| reason.get_ref().clone());
        let policy = Deny::when(tool, reason, self.test(true, source)?);
        Ok(policy.maybe(self.argument.as_deref(), Deny::with_argument))
    }

    fn test(&self, denies: bool, source: &Source) -> Result<Test> {
        let (argument, pattern, holds_on_match) =
            match (&self.argument, &self.matches, &self.unless) {
                (None, None, None) => return Ok(Box::new(|_| true)),
                (Some(argument), Some(pattern), None) => (argument.clone(), pattern, true),
                (Some(argument), None, Some(pattern)) => (argument.clone(), pattern, false),
                _ => {
                    let message = "a rule on arguments needs `argument`, and one of `matches` and \
                               `unless`: give those, or `tool` alone for every call";
                    return Err(source.error(self.tool.span(), message));
                }
            };
        let unusable = |cause| {
            source.error(pattern.span(), format!("correct this regular expression: {cause}"))
        };
        let compile = |text: &str| Regex::new(text).map_err(unusable);
        // Alone first, so that a stray bracket cannot pair with those that anchor it.
        let mut regex = compile(pattern.get_ref())?;
        if !holds_on_match {
            regex = compile(&format!(r"\A(?:{})\z", pattern.get_ref()))?;
        }
        let is_command = COMMANDS.contains(&(self.tool.get_ref(), &argument));
        Ok(Box::new(move |call| {
            let Some(value) = call.argument(&argument) else { return true };
            // `1.0` is written as `1`.
            let float = value.as_f64().filter(|_| value.is_f64()).map(|it| it.to_string());
            let plain = (denies && (value.is_number() || value.is_boolean()))
                .then(|| vec![float.unwrap_or_else(|| value.to_string())]);
            match plain.or_else(|| readings(value, is_command)) {
                Some(texts) if holds_on_match => texts.iter().any(|text| regex.is_match(text)),
                // A pattern that allows one command must not allow another to follow it.
                Some(_)
                    if is_command
                        && value.as_str().is_some_and(|line| line.contains(SHELL_SYNTAX)) =>
                {
                    true
                }
                Some(texts) => texts.first().is_none_or(|text| !regex.is_match(text)),
                None => true,
            }
        }))
    }
}

const SHELL_SYNTAX: [char; 10] = [';', '&', '|', '<', '>', '(', '`', '$', '\n', '\r'];

/// The texts that an argument may stand for. For a list, the first has its words quoted as for a shell.
fn readings(value: &Value, is_command: bool) -> Option<Vec<String>> {
    let words: Vec<String> = match value {
        Value::String(text) if !is_command => return Some(vec![text.clone()]),
        Value::String(line) => serde_json::from_str(line).ok().or_else(|| shlex::split(line))?,
        list => Vec::deserialize(list).ok()?,
    };
    let is_plain = |word: &String| {
        !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "'\"\\".contains(c))
    };
    let quoted = words
        .iter()
        .map(|word| if is_plain(word) { Ok(word.into()) } else { shlex::try_quote(word) });
    let quoted = quoted.collect::<Result<Vec<_>, _>>().ok()?.join(" ");
    // A word may itself be a line for a shell, and a line may have several commands.
    let lines = words.iter().map(String::as_str).chain(value.as_str());
    let commands = lines
        .flat_map(|line| line.split(SHELL_SYNTAX).chain([line]))
        .map(|it| it.trim().to_owned());
    Some([quoted, words.join(" ")].into_iter().chain(commands).collect())
}
