//! Reading a schema into rules. Keywords that assert nothing are passed over.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

use super::place::{Names, Place};
use super::schema::{Assertion, Combination, Fields, Id, Rule, Schema, canonical};

pub(super) fn compile(root: &Value) -> Result<Schema, String> {
    let mut compiler = Compiler { names: Names::of(root), found: Vec::new(), ids: HashMap::new() };
    compiler.node(Place::root(root));
    let mut nodes = Vec::new();
    while let Some(place) = compiler.found.get(nodes.len()).cloned() {
        nodes.push(compiler.rules(&place)?);
    }
    Ok(nodes)
}

struct Compiler<'a> {
    names: Names<'a>,
    /// Every node that has an id, of which the last few have no rules yet.
    found: Vec<Place<'a>>,
    ids: HashMap<*const Value, Id>,
}

impl<'a> Compiler<'a> {
    fn node(&mut self, place: Place<'a>) -> Id {
        *self.ids.entry(ptr::from_ref(place.value)).or_insert_with(|| {
            self.found.push(place);
            self.found.len() - 1
        })
    }

    fn child(&mut self, place: &Place<'a>, keyword: &str) -> Option<Id> {
        place.get(keyword).map(|child| self.node(child))
    }

    fn nodes(&mut self, list: &Place<'a>) -> Result<Vec<Id>, String> {
        Ok(list.items()?.map(|item| self.node(item)).collect())
    }

    fn rules(&mut self, place: &Place<'a>) -> Result<Vec<Rule>, String> {
        match place.value {
            Value::Bool(true) => return Ok(Vec::new()),
            Value::Bool(false) => return Ok(vec![Rule::Assert(Assertion::Never)]),
            Value::Object(_) => {}
            _ => return Err(place.fault("a schema, which is an object or a boolean")),
        }
        let mut rules = Vec::new();
        for (keyword, it) in place.fields()? {
            rules.extend(assertion(keyword, &it, place)?.map(Rule::Assert));
            rules.extend(self.combination(keyword, &it, place)?.map(Rule::Combine));
        }
        rules.extend(self.for_objects(place)?);
        rules.extend(self.for_arrays(place)?);
        rules.extend(self.child(place, "unevaluatedProperties").map(Rule::OtherFields));
        rules.extend(self.child(place, "unevaluatedItems").map(Rule::OtherItems));
        Ok(rules)
    }

    fn combination(
        &mut self,
        keyword: &str,
        it: &Place<'a>,
        parent: &Place<'a>,
    ) -> Result<Option<Combination>, String> {
        Ok(Some(match keyword {
            "anyOf" | "oneOf" if it.list()?.is_empty() => return Err(it.fault("a list of choices")),
            "allOf" => Combination::All(self.nodes(it)?),
            "anyOf" => Combination::Any(self.nodes(it)?),
            "oneOf" => Combination::One(self.nodes(it)?),
            "not" => Combination::Not(self.node(it.clone())),
            "if" => {
                let test = self.node(it.clone());
                Combination::If(test, self.child(parent, "then"), self.child(parent, "else"))
            }
            "$ref" => Combination::All(vec![self.node(it.target(&self.names)?)]),
            "$dynamicRef" | "$recursiveRef" => return Err(it.fault("followed: use `$ref`")),
            _ => return Ok(None),
        }))
    }

    fn for_objects(&mut self, place: &Place<'a>) -> Result<Vec<Rule>, String> {
        let (mut rules, mut fields) = (Vec::new(), Fields::default());
        let members = |keyword| place.get(keyword).map_or(Ok(Vec::new()), |it| it.fields());
        for (name, it) in members("properties")? {
            fields.named.insert(name.to_owned(), self.node(it));
        }
        for (source, it) in members("patternProperties")? {
            fields.patterned.push((it.pattern(source)?, self.node(it)));
        }
        fields.rest = self.child(place, "additionalProperties");
        if !fields.named.is_empty() || !fields.patterned.is_empty() || fields.rest.is_some() {
            rules.push(Rule::Fields(fields));
        }
        rules.extend(self.child(place, "propertyNames").map(Rule::Names));
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, it) in members(keyword)? {
                rules.push(if it.value.is_array() {
                    Rule::Assert(Assertion::Required(Some(name.to_owned()), it.texts()?))
                } else {
                    Rule::Combine(Combination::With(name.to_owned(), self.node(it)))
                });
            }
        }
        Ok(rules)
    }

    fn for_arrays(&mut self, place: &Place<'a>) -> Result<Vec<Rule>, String> {
        let is_old = place.value["items"].is_array();
        let (first, rest) =
            if is_old { ("items", "additionalItems") } else { ("prefixItems", "items") };
        let first = place.get(first).map_or(Ok(Vec::new()), |it| self.nodes(&it))?;
        let (rest, mut rules) = (self.child(place, rest), Vec::new());
        if !first.is_empty() || rest.is_some() {
            rules.push(Rule::Items { first, rest });
        }
        if let Some(node) = self.child(place, "contains") {
            let count = |keyword, usual| place.get(keyword).map_or(Ok(usual), |it| it.count());
            let (least, most) = (count("minContains", 1)?, count("maxContains", u64::MAX)?);
            rules.push(Rule::Contains { node, least, most });
        }
        Ok(rules)
    }
}

fn assertion(keyword: &str, it: &Place, parent: &Place) -> Result<Option<Assertion>, String> {
    let number = || it.value.as_number().cloned().ok_or_else(|| it.fault("a number"));
    let bound = |banned: &'static [Ordering], word| Ok(Assertion::Bound(number()?, banned, word));
    let size = |of, banned| it.count().map(|limit| Assertion::Size(of, limit, banned));
    // In draft 4, `exclusiveMinimum` and its twin are flags.
    let is_set = |flag: &str| parent.value[flag] == true;
    let choices =
        |all: &[Value], shown| Assertion::Choices(all.iter().map(canonical).collect(), shown);
    let assertion: Result<_, String> = match keyword {
        "type" if it.value.is_array() => {
            it.items()?.map(|it| it.type_name()).collect::<Result<_, _>>().map(Assertion::Types)
        }
        "type" => Ok(Assertion::Types(vec![it.type_name()?])),
        "enum" => Ok(choices(it.list()?, format!("one of {:.300}", it.value.to_string()))),
        "const" => {
            Ok(choices(std::slice::from_ref(it.value), format!("{:.300}", it.value.to_string())))
        }
        "exclusiveMinimum" | "exclusiveMaximum" if it.value.is_boolean() => return Ok(None),
        "minimum" if !is_set("exclusiveMinimum") => bound(&[Less], "at least"),
        "maximum" if !is_set("exclusiveMaximum") => bound(&[Greater], "at most"),
        "minimum" | "exclusiveMinimum" => bound(&[Less, Equal], "above"),
        "maximum" | "exclusiveMaximum" => bound(&[Greater, Equal], "below"),
        "multipleOf" if it.value.as_f64() > Some(0.0) => number().map(Assertion::MultipleOf),
        "multipleOf" => Err(it.fault("a number above 0")),
        "minLength" => size("characters", Less),
        "maxLength" => size("characters", Greater),
        "minItems" => size("items", Less),
        "maxItems" => size("items", Greater),
        "minProperties" => size("fields", Less),
        "maxProperties" => size("fields", Greater),
        "pattern" => Ok(Assertion::Pattern(it.pattern(it.text()?)?, it.value.to_string())),
        "uniqueItems" if !it.value.is_boolean() => Err(it.fault("true or false")),
        "uniqueItems" if it.value == true => Ok(Assertion::Unique),
        "required" => Ok(Assertion::Required(None, it.texts()?)),
        _ => return Ok(None),
    };
    assertion.map(Some)
}
