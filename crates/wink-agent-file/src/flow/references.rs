//! Checking, before anything runs, that all which a stage refers to will be there.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use wink_internal::text::text_of;
use wink_prompt::Prompt;
use wink_prompt::schema::listed_keys;

use crate::Result;
use crate::flow::condition::{self, Condition};
use crate::flow::document::Entry;
use crate::flow::graph::Graph;
use crate::flow::text::{self, Part, Piece, Reference};
use crate::source::Source;
use crate::values::{Name, Spanned};

/// Parses the texts and conditions of the stage `at`.
pub(crate) struct References<'a> {
    pub(crate) at: usize,
    pub(crate) entries: &'a [Entry],
    pub(crate) graph: &'a Graph,
    /// The schema of each stage's output.
    pub(crate) schemas: &'a [Value],
    /// The flow's params, which gain any that is used and not declared.
    pub(crate) params: &'a mut BTreeMap<String, Option<Value>>,
    pub(crate) source: &'a Source,
}

impl<'a> References<'a> {
    pub(crate) fn text(&mut self, text: &Name) -> Result<Vec<Piece>> {
        self.text_at(text.get_ref(), text.span())
    }

    pub(crate) fn text_at(&mut self, text: &str, span: Range<usize>) -> Result<Vec<Piece>> {
        let checked = text::parse(text).and_then(|pieces| {
            for piece in &pieces {
                if let Piece::Reference(reference) = piece {
                    self.check(reference, false)?;
                }
            }
            Ok(pieces)
        });
        checked.map_err(|fault| self.source.error(span, fault))
    }

    pub(crate) fn when(&mut self, value: &Spanned<toml::Value>) -> Result<Condition> {
        let condition = self.condition(value.get_ref(), false);
        condition.map_err(|fault| self.source.error(value.span(), fault))
    }

    pub(crate) fn until(&mut self, value: &Spanned<toml::Value>) -> Result<Condition> {
        let graph = self.graph;
        let condition = self.condition(value.get_ref(), true).and_then(|it| match &it.reference {
            Reference::Stage(name, _) if self.is_in_own_loop(graph.position(name)?) => Ok(it),
            _ => Err(format!(
                "no round can change what this `until` reads: read `${{{}.output}}`, or repeat an \
                 earlier stage too with `repeat_from`",
                graph.names[self.at]
            )),
        });
        condition.map_err(|fault| self.source.error(value.span(), fault))
    }

    fn condition(&mut self, value: &toml::Value, has_run: bool) -> Result<Condition, String> {
        let condition = Condition::parse(value.as_str().ok_or(condition::FORMS)?)?;
        if let Reference::Stage(name, Part::Transcript | Part::Messages) = &condition.reference {
            return Err(format!("a condition reads no conversation: use `${{{name}.output}}`"));
        }
        let schema = self.check(&condition.reference, has_run)?;
        if let Reference::Stage(name, Part::Output(keys) | Part::Previous(keys)) =
            &condition.reference
        {
            self.check_decides(name, keys, &condition)?;
        }
        let is_boolean = schema["type"] == "boolean";
        let choices = is_boolean.then(|| vec![true.into(), false.into()]);
        // Any output is null if its stage was skipped.
        if let Some(text) = condition.equals.as_ref().filter(|_| !condition.is_about_null())
            && let Some(choices) = schema["enum"].as_array().or(choices.as_ref())
            && !choices.iter().any(|choice| condition::is_equal(choice, text))
        {
            let choices = choices.iter().map(text_of).collect::<Vec<_>>().join("`, `");
            return Err(format!("that value is never `{text}`: use one of `{choices}`"));
        }
        Ok(condition)
    }

    /// Refuses a `condition` on `keys` of the output of `stage` that the model's answer cannot decide: one
    /// on a key that it is not asked for, or on a whole object, which is true whatever that says.
    fn check_decides(
        &self,
        stage: &str,
        keys: &[String],
        condition: &Condition,
    ) -> Result<(), String> {
        let output = &self.schemas[self.graph.position(stage)?];
        if let Some((key, above)) = keys.split_last()
            && let parent = follow(stage, output, above)?
            && parent["additionalProperties"].is_null()
            && let Some(known) = listed_keys(parent).filter(|known| !known.contains(&key.as_str()))
        {
            let known = known.join("`, `");
            return Err(format!("stage `{stage}` is not asked for `{key}`: use one of `{known}`"));
        }
        match listed_keys(follow(stage, output, keys)?).filter(|_| !condition.is_about_null()) {
            None => Ok(()),
            Some(known) => Err(format!(
                "this is an object, which is true whatever it says: add one of its keys (`{}`), or \
                 write `!= null` to ask whether there is one",
                known.join("`, `")
            )),
        }
    }

    fn is_in_own_loop(&self, stage: usize) -> bool {
        let own = self.graph.loops[self.at];
        own.is_some() && own == self.graph.loops[stage]
    }

    /// Gives the schema of what `reference` reads, or null if that is not known. With `has_run`, the
    /// stage may read itself.
    fn check(&mut self, reference: &Reference, has_run: bool) -> Result<&'a Value, String> {
        let (name, part) = match reference {
            Reference::Param(name) => return self.require(name).map(|()| &Value::Null),
            Reference::Stage(name, part) => (name, part),
        };
        let stage = self.graph.position(name)?;
        let own = &self.graph.names[self.at];
        let is_in_own_loop = self.is_in_own_loop(stage);
        let is_finished = self.graph.above[self.at].contains(stage) || has_run && stage == self.at;
        match part {
            Part::Previous(_) | Part::Round if self.graph.loops[stage].is_none() => {
                Err(format!("stage `{name}` has no rounds: give it `until` and `max_rounds`"))
            }
            Part::Previous(_) if !is_in_own_loop => Err(format!(
                "stage `{own}` is not in the loop of `{name}`: read `${{{name}.output}}`"
            )),
            Part::Previous(keys) => follow(name, &self.schemas[stage], keys),
            Part::Round if is_in_own_loop => Ok(&Value::Null),
            _ if !is_finished => {
                let is_later = stage == self.at || self.graph.above[stage].contains(self.at);
                let remedy = match (is_later, is_in_own_loop) {
                    (true, true) => format!("read the round before with `${{{name}.previous}}`"),
                    (true, false) => "read an earlier stage".to_owned(),
                    (false, _) => "add it to `needs`".to_owned(),
                };
                Err(format!("stage `{own}` reads `{name}`, which may not have finished: {remedy}"))
            }
            Part::Output(keys) => follow(name, &self.schemas[stage], keys),
            Part::Transcript | Part::Messages if self.entries[stage].agent.is_none() => {
                Err(format!(
                    "stage `{name}` asks a person, and has no conversation: read `${{{name}.output}}`"
                ))
            }
            Part::Round | Part::Transcript | Part::Messages => Ok(&Value::Null),
        }
    }

    /// Notes a param that some text uses.
    fn require(&mut self, param: &str) -> Result<(), String> {
        if self.params.contains_key(param) {
            return Ok(());
        }
        if self.graph.names.iter().any(|stage| stage == param) {
            let remedy = format!("write `${{{param}.output}}`, or declare `[params.{param}]`");
            return Err(format!("`{param}` is a stage: {remedy}"));
        }
        Prompt::builder("flow", "flow").param(param).build().map_err(|fault| fault.to_string())?;
        self.params.insert(param.to_owned(), None);
        Ok(())
    }
}

/// The part of `schema`, which is that of the output of `stage`, to which `keys` lead. It is null
/// if the schema leaves that open, and an error if the schema rules it out.
fn follow<'a>(stage: &str, mut schema: &'a Value, keys: &[String]) -> Result<&'a Value, String> {
    let root = schema;
    // Generators put each nested type in the root's definitions.
    let resolved = |schema: &'a Value| {
        let pointer = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        let pointer = pointer.filter(|_| schema["properties"].is_null());
        pointer.and_then(|pointer| root.pointer(pointer)).unwrap_or(schema)
    };
    for (depth, key) in keys.iter().enumerate() {
        schema = resolved(schema);
        let lacks = |remedy: &str| {
            format!("the output of stage `{stage}` has no `{}`: {remedy}", keys[..=depth].join("."))
        };
        let known = schema["properties"].as_object();
        let is_closed =
            schema["additionalProperties"] == false && schema["patternProperties"].is_null();
        schema = match (schema["type"].as_str(), known) {
            (_, Some(known)) if known.contains_key(key) => &known[key],
            (Some("array"), _) if key.parse::<usize>().is_err() => {
                return Err(lacks("it is a list there, so give a position, from 0"));
            }
            (Some("array"), _) if schema["prefixItems"].is_null() => &schema["items"],
            (Some(kind @ ("string" | "boolean" | "number" | "integer")), _) => {
                let remedy = "read it whole, or give the stage an output schema with that key";
                return Err(lacks(&format!("a plain {kind} has no keys, so {remedy}")));
            }
            (Some("object") | None, Some(known)) if is_closed => {
                let known: Vec<_> = known.keys().map(String::as_str).collect();
                return Err(lacks(&format!("use one of `{}`", known.join("`, `"))));
            }
            _ => &Value::Null,
        };
    }
    Ok(resolved(schema))
}
