//! An agent file's rules on which calls need approval. In doubt, a rule asks.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_prompt::Proposal;
use wink_tools::policies::Approval;

use crate::Result;
use crate::source::Source;
use crate::values::Name;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as `{ tool = \"rm\" }`")]
pub(crate) struct Rule {
    /// The tool.
    pub(crate) tool: Name,
    /// The argument to test.
    argument: Option<String>,
    /// It waits if the argument has a match of this regular expression.
    matches: Option<Name>,
    /// It waits unless the whole argument matches this.
    unless: Option<Name>,
}

impl Rule {
    pub(crate) fn policy(&self, source: &Source) -> Result<Approval> {
        let tool = self.tool.get_ref();
        let (argument, pattern, asks_on_match) = match (&self.argument, &self.matches, &self.unless)
        {
            (None, None, None) => return Ok(Approval::always([tool])),
            (Some(argument), Some(pattern), None) => (argument.clone(), pattern, true),
            (Some(argument), None, Some(pattern)) => (argument.clone(), pattern, false),
            _ => {
                let message = "a rule on arguments needs `argument`, and one of `matches` and \
                               `unless`: give those, or `tool` alone to ask always";
                return Err(source.error(self.tool.span(), message));
            }
        };
        let unusable = |cause| {
            source.error(pattern.span(), format!("correct this regular expression: {cause}"))
        };
        let compile = |text: &str| Regex::new(text).map_err(unusable);
        // Alone first, so that a stray bracket cannot pair with those that anchor it.
        let mut regex = compile(pattern.get_ref())?;
        if !asks_on_match {
            regex = compile(&format!(r"\A(?:{})\z", pattern.get_ref()))?;
        }
        Ok(Approval::when(tool, move |call: &Proposal<'_>| {
            let text = call.arguments.get(&argument).and_then(Value::as_str);
            text.is_none_or(|text| regex.is_match(text) == asks_on_match)
        }))
    }
}
