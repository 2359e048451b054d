//! The flags that give params their values.

use std::fs::File;
use std::io;

use clap::Args;
use serde_json::{Map, Value};
use wink_agents::launch::Definition;
use wink_agents::prompt::schema::check_syntax;
use wink_internal::numbers::check_numbers;
use wink_internal::text::read_text;

use super::assignment;
use crate::Result;

#[derive(Debug, Default, Args)]
pub(crate) struct ParamArgs {
    /// Set a param from text, which is converted to the param's type
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
    /// Set a param from JSON, such as a number or a list
    #[arg(long = "param-json", value_name = "NAME=JSON", value_parser = assignment)]
    json_params: Vec<(String, String)>,
    /// Set a param from a file, or from stdin for `-`
    #[arg(long = "param-file", value_name = "NAME=PATH", value_parser = assignment)]
    param_files: Vec<(String, String)>,
}

impl ParamArgs {
    pub(crate) fn of(name: &str, value: &str) -> Self {
        Self { params: vec![(name.to_owned(), value.to_owned())], ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        [&self.params, &self.json_params, &self.param_files].iter().all(|given| given.is_empty())
    }

    pub(crate) fn stdin_readers(&self) -> usize {
        self.param_files.iter().filter(|(_, path)| path == "-").count()
    }

    pub(crate) fn read(&self, definition: &Definition) -> Result<Map<String, Value>> {
        if self.stdin_readers() > 1 {
            return Err("only one --param-file can read stdin: give the others a path".into());
        }
        // As with other flags, the last value wins.
        let texts = self.params.iter().map(|(name, text)| (name.clone(), text.as_str().into()));
        let mut params = definition.typed_params(texts.collect());
        for (name, json) in &self.json_params {
            let value = json.parse().map_err(|cause| {
                format!("--param-json {name}: this is not JSON ({cause}); --param takes text")
            })?;
            check_numbers(json).map_err(|cause| format!("--param-json {name}: {cause}"))?;
            params.insert(name.clone(), value);
        }
        for (name, path) in &self.param_files {
            let text = match path.as_str() {
                "-" => read_text(io::stdin()),
                path => File::open(path).and_then(read_text),
            };
            let text =
                text.map_err(|cause| format!("{path}: cannot read the param `{name}`: {cause}"))?;
            check_syntax(name, &text, &definition.agent().prompt().param_schema()).map_err(
                |cause| {
                    format!(
                        "{path}: the param `{name}` takes JSON, and this is not valid JSON: {cause}"
                    )
                },
            )?;
            params.extend(definition.typed_params(Map::from_iter([(name.clone(), text.into())])));
        }
        Ok(params)
    }
}
