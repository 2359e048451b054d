//! Tool lists as a provider takes them, rewritten once and then reused.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use wink_core::ToolSpec;

use crate::schema::{Dialect, Rewritten, StrictLimits, with_plain_names};

/// How many lists are kept, which is about how many agents can share a model at no cost.
const KEPT: usize = 16;

pub(crate) struct EncodedTools {
    specs: Vec<ToolSpec>,
    dialect: Dialect,
    /// A JSON array.
    pub(crate) json: String,
    /// What the strict ones leave for the output's schema.
    pub(crate) left: StrictLimits,
}

#[derive(Default)]
pub(crate) struct ToolCache(Mutex<Vec<Arc<EncodedTools>>>);

impl ToolCache {
    /// `specs`, each as `write` makes it from its rewritten schema. Strictness is decided tool by
    /// tool, in order, so one odd schema costs the others nothing and a longer list starts alike.
    pub(crate) fn encode(
        &self,
        specs: &[ToolSpec],
        dialect: Dialect,
        needs_plain_names: bool,
        write: fn(&ToolSpec, Rewritten) -> Value,
    ) -> Arc<EncodedTools> {
        let is_same = |(a, b): (&ToolSpec, &ToolSpec)| std::ptr::eq(a.parameters(), b.parameters());
        let mut kept = self.0.lock();
        let known = kept.iter().find(|k| {
            k.dialect == dialect
                && k.specs.len() == specs.len()
                && k.specs.iter().zip(specs).all(is_same)
        });
        if let Some(known) = known {
            return Arc::clone(known);
        }
        let mut left = StrictLimits::of(dialect);
        let tools = specs.iter().map(|spec| {
            let plain = needs_plain_names.then(|| with_plain_names(spec.parameters())).flatten();
            write(spec, plain.unwrap_or_else(|| dialect.rewrite(spec.parameters(), &mut left)))
        });
        let json = tools.collect::<Value>().to_string();
        let encoded = Arc::new(EncodedTools { specs: specs.to_vec(), dialect, json, left });
        kept.truncate(KEPT - 1);
        kept.insert(0, Arc::clone(&encoded));
        encoded
    }
}
