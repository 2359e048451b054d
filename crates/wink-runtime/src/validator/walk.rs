//! Applying a schema's nodes to a value and its parts.

use std::fmt::Write as _;

use serde_json::{Map, Value};

use super::schema::{Assertion, Combination, Fields, Id, Rule, Schema};
use super::{at, shown};

const MAX_FAULTS: usize = 5;
/// Nodes within nodes. A schema that only refers to itself ends here.
const MAX_DEPTH: usize = 400;
/// Nodes applied in all. Choices within choices can take exponential time.
const MAX_STEPS: usize = 5_000_000;

/// The first few faults of `value`.
pub(super) fn faults(schema: &Schema, value: &Value) -> Vec<String> {
    let mut walk = Walk {
        schema,
        path: Vec::new(),
        faults: Vec::new(),
        enough: MAX_FAULTS,
        depth: 0,
        steps: 0,
    };
    walk.apply(0, value, None);
    if walk.steps > MAX_STEPS {
        return vec!["it is too large or too deeply nested to check against the schema".into()];
    }
    walk.faults.into_iter().map(|fault| fault.text).collect()
}

pub(super) struct Walk<'a> {
    pub(super) schema: &'a Schema,
    pub(super) path: Vec<Step<'a>>,
    pub(super) faults: Vec<Fault>,
    /// With this many faults, no more are looked for.
    enough: usize,
    depth: usize,
    steps: usize,
}

pub(super) enum Step<'a> {
    Field(&'a str),
    Item(usize),
}

pub(super) struct Fault {
    pub(super) depth: usize,
    /// Whether the value is of another type, or not among those listed.
    pub(super) is_of_kind: bool,
    pub(super) text: String,
}

/// The places of the fields or items that rules have covered, if an `unevaluated` keyword will ask.
pub(super) type Covered<'a> = Option<&'a mut Vec<usize>>;

impl<'a> Walk<'a> {
    fn fault(&mut self, text: &str) {
        self.record(text, false);
    }

    fn record(&mut self, text: &str, is_of_kind: bool) {
        if self.faults.len() >= self.enough {
            return;
        }
        let mut path = String::new();
        for step in &self.path {
            _ = match step {
                Step::Field(name) => write!(path, ".{name:.100}"),
                Step::Item(index) => write!(path, ".{index}"),
            };
        }
        let text = at(path.strip_prefix('.').unwrap_or_default(), text);
        self.faults.push(Fault { depth: self.path.len(), is_of_kind, text });
    }

    fn apply(&mut self, node: Id, value: &'a Value, outer: Covered) {
        self.steps += if self.depth == MAX_DEPTH { MAX_STEPS } else { 1 };
        if self.steps > MAX_STEPS {
            return;
        }
        let rules = &self.schema[node];
        let asks = matches!(rules.last(), Some(Rule::OtherFields(_) | Rule::OtherItems(_)));
        let mut covered = (asks || outer.is_some()).then(Vec::new);
        self.depth += 1;
        for rule in rules {
            self.follow(rule, value, covered.as_mut());
        }
        self.depth -= 1;
        if let Some(outer) = outer {
            outer.extend(covered.unwrap_or_default());
        }
    }

    fn enter(&mut self, step: Step<'a>, node: Id, value: &'a Value) {
        self.path.push(step);
        self.apply(node, value, None);
        self.path.pop();
    }

    /// The first fault that `node` would find. It covers nothing unless there is none.
    pub(super) fn attempt(
        &mut self,
        node: Id,
        value: &'a Value,
        covered: Covered,
    ) -> Option<Fault> {
        let (before, mut own) = (self.faults.len(), covered.is_some().then(Vec::new));
        let enough = std::mem::replace(&mut self.enough, before + 1);
        self.apply(node, value, own.as_mut());
        self.enough = enough;
        let fault = self.faults.drain(before..).next();
        if let Some(covered) = covered.filter(|_| fault.is_none()) {
            covered.extend(own.unwrap_or_default());
        }
        fault
    }

    fn follow(&mut self, rule: &'a Rule, value: &'a Value, mut covered: Covered) {
        match (rule, value) {
            _ if self.faults.len() >= self.enough => {}
            (Rule::Assert(assertion), _) => {
                if let Some(fault) = assertion.fault(value) {
                    self.record(
                        &fault,
                        matches!(assertion, Assertion::Types(_) | Assertion::Choices(..)),
                    );
                }
            }
            (Rule::Combine(combination), _) => self.combine(combination, value, covered),
            (Rule::Fields(rule), Value::Object(fields)) => self.fields(rule, fields, covered),
            (Rule::Names(node), Value::Object(fields)) => {
                for name in fields.keys() {
                    let name = Value::from(name.as_str());
                    let mut walk = Walk { path: Vec::new(), faults: Vec::new(), ..*self };
                    let fault = walk.attempt(*node, &name, None);
                    self.steps = walk.steps;
                    if let Some(fault) = fault {
                        self.fault(&format!("a field's name does not fit: {}", fault.text));
                    }
                }
            }
            (Rule::Items { first, rest }, Value::Array(items)) => {
                let nodes = first.iter().chain(rest.iter().cycle());
                for (index, (item, node)) in items.iter().zip(nodes).enumerate() {
                    self.enter(Step::Item(index), *node, item);
                    cover(&mut covered, index);
                }
            }
            (Rule::Contains { node, least, most }, Value::Array(items)) => {
                let mut count = 0;
                for (index, item) in items.iter().enumerate() {
                    if self.attempt(*node, item, None).is_none() {
                        count += 1;
                        cover(&mut covered, index);
                    }
                }
                if !(*least..=*most).contains(&count) {
                    let word = if count < *least { "few" } else { "many" };
                    self.fault(&format!("too {word} items fit `contains`"));
                }
            }
            (Rule::OtherFields(node), Value::Object(fields)) => {
                for ((name, field), _) in
                    fields.iter().zip(left(covered, fields.len())).filter(|it| it.1)
                {
                    self.other_field(name, *node, field);
                }
            }
            (Rule::OtherItems(node), Value::Array(items)) => {
                for ((index, item), _) in
                    items.iter().enumerate().zip(left(covered, items.len())).filter(|it| it.1)
                {
                    self.enter(Step::Item(index), *node, item);
                }
            }
            _ => {}
        }
    }

    fn fields(&mut self, rule: &Fields, fields: &'a Map<String, Value>, mut covered: Covered) {
        for (index, (name, field)) in fields.iter().enumerate() {
            let matched = rule.patterned.iter().filter(|it| it.0.is_in(name));
            let mut is_known = false;
            for node in rule.named.get(name).into_iter().chain(matched.map(|it| &it.1)) {
                self.enter(Step::Field(name), *node, field);
                is_known = true;
            }
            match rule.rest {
                _ if is_known => {}
                Some(node) => self.other_field(name, node, field),
                None => continue,
            }
            cover(&mut covered, index);
        }
    }

    fn other_field(&mut self, name: &'a str, node: Id, field: &'a Value) {
        if matches!(self.schema[node][..], [Rule::Assert(Assertion::Never)]) {
            self.fault(&format!("there is no field `{name:.100}`"));
        } else {
            self.enter(Step::Field(name), node, field);
        }
    }

    fn combine(&mut self, combination: &Combination, value: &'a Value, mut covered: Covered) {
        match combination {
            Combination::All(nodes) => {
                for node in nodes {
                    self.apply(*node, value, covered.as_deref_mut());
                }
            }
            Combination::Any(nodes) => _ = self.choose(nodes, value, covered, 1),
            Combination::One(nodes) => {
                if self.choose(nodes, value, covered, 2) > 1 {
                    self.fault(&format!("{} fits more than one choice of `oneOf`", shown(value)));
                }
            }
            Combination::Not(node) => {
                if self.attempt(*node, value, None).is_none() {
                    self.fault(&format!("{} is not allowed here", shown(value)));
                }
            }
            Combination::If(test, then, otherwise) => {
                let holds = self.attempt(*test, value, covered.as_deref_mut()).is_none();
                if let Some(node) = if holds { then } else { otherwise } {
                    self.apply(*node, value, covered);
                }
            }
            Combination::With(name, node) if value.get(name).is_some() => {
                self.apply(*node, value, covered);
            }
            Combination::With(..) => {}
        }
    }
}

fn cover(covered: &mut Covered, index: usize) {
    if let Some(covered) = covered {
        covered.push(index);
    }
}

/// For each of `count` places, whether it was left uncovered until now.
fn left(covered: Covered, count: usize) -> Vec<bool> {
    let mut left = vec![true; count];
    for index in covered.map(|it| std::mem::replace(it, (0..count).collect())).unwrap_or_default() {
        left[index] = false;
    }
    left
}
