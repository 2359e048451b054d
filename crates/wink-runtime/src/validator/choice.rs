//! `anyOf` and `oneOf`: finding the choices that fit, or else the one that was meant.

use serde_json::Value;

use super::schema::{Assertion, Combination, Id, Rule};
use super::walk::{Covered, Fault, Step, Walk};

/// How many `$ref`s are followed to find a choice's tag.
const MAX_HOPS: u8 = 3;
const MAX_SHOWN: usize = 8;

/// How near a value came to a choice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    OtherKind,
    OtherTag,
    /// The fault lies at this depth.
    Within(usize),
}

impl<'a> Walk<'a> {
    /// Counts the `nodes` that fit, up to `enough`. If none does, it names the faults of the nearest.
    pub(super) fn choose(
        &mut self,
        nodes: &[Id],
        value: &'a Value,
        mut covered: Covered,
        enough: usize,
    ) -> usize {
        let (mut fitting, mut misses, here) = (0, Vec::new(), self.path.len());
        for &node in nodes {
            // Without this, each variant of a recursive union would check all of the children.
            if let Some(fault) = self.other_tag(node, value, MAX_HOPS) {
                misses.push((Nearness::OtherTag, fault));
                continue;
            }
            match self.attempt(node, value, covered.as_deref_mut()) {
                Some(it) if it.is_of_kind && it.depth == here => {
                    misses.push((Nearness::OtherKind, it));
                }
                Some(it) => misses.push((Nearness::Within(it.depth), it)),
                None => fitting += 1,
            }
            if fitting == enough && covered.is_none() {
                break;
            }
        }
        if let Some(nearest) = misses.iter().map(|it| it.0).max().filter(|_| fitting == 0) {
            misses.retain(|it| it.0 == nearest);
            let texts = misses.iter().take(MAX_SHOWN).map(|it| format!("{:.400}", it.1.text));
            let text = texts.collect::<Vec<_>>().join(", or ");
            self.faults.push(Fault { text, ..misses[0].1 });
        }
        fitting
    }

    /// The fault of a field of `value` for which `node` lists other values.
    fn other_tag(&mut self, node: Id, value: &'a Value, hops: u8) -> Option<Fault> {
        let (schema, fields) = (self.schema, value.as_object()?);
        let is_tag =
            |id: Id| schema[id].iter().any(|it| matches!(it, Rule::Assert(Assertion::Choices(..))));
        schema[node].iter().find_map(|rule| match rule {
            Rule::Combine(Combination::All(parts)) if hops > 0 => {
                parts.iter().find_map(|part| self.other_tag(*part, value, hops - 1))
            }
            Rule::Fields(rule) => {
                rule.named.iter().filter(|it| is_tag(*it.1)).find_map(|(name, tag)| {
                    let field = fields.get(name)?;
                    self.path.push(Step::Field(name));
                    let fault = self.attempt(*tag, field, None);
                    self.path.pop();
                    fault
                })
            }
            _ => None,
        })
    }
}
