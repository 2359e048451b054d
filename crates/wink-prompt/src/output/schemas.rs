//! An output's schema, and the object in which a model is asked for it.

use serde_json::{Value, json};

use crate::schema::{self, Leniency};

pub(super) struct Schemas {
    pub(super) own: Value,
    /// The key under which a value that is not an object is requested.
    wrapper: Option<&'static str>,
    pub(super) requested: Value,
}

impl Schemas {
    pub(super) fn new(own: Value) -> Self {
        let is_object =
            own["type"] == "object" || own["type"].is_null() && own["properties"].is_object();
        if is_object {
            return Self { requested: own.clone(), own, wrapper: None };
        }
        let key = if own["type"] == "array" { "items" } else { "value" };
        let mut requested = json!({"type": "object", "properties": {}, "required": [key]});
        let mut inner = own.clone();
        // References to definitions start at the root, so the definitions stay there.
        for keyword in ["$schema", "$defs", "definitions"] {
            if let Some(moved) = inner.as_object_mut().and_then(|s| s.shift_remove(keyword)) {
                requested[keyword] = moved;
            }
        }
        requested["properties"][key] = inner;
        Self { own, wrapper: Some(key), requested }
    }

    /// Whether `value` has enough of the right shape to be meant as the answer, and not to be
    /// something that the reply quotes.
    pub(super) fn is_attempt(&self, value: &Value) -> bool {
        let known = self.requested["properties"].as_object().filter(|known| !known.is_empty());
        match (value.as_object(), known) {
            (Some(fields), Some(known)) if self.wrapper != Some("value") => {
                fields.is_empty() || fields.keys().any(|key| known.contains_key(key))
            }
            (Some(_), _) => true,
            (None, _) => self.wrapper.is_some(),
        }
    }

    pub(super) fn mend(&self, mut value: Value) -> Value {
        if let (Some(key), Some(fields)) = (self.wrapper, value.as_object_mut())
            && fields.len() == 1
            && let Some(inner) = fields.shift_remove(key)
        {
            value = inner;
        }
        // A lone object may be one item of a list that was cut short, so it is not made a list.
        if value.is_array() || self.wrapper != Some("items") {
            schema::coerce(&mut value, &self.own, Leniency::Shape);
        }
        value
    }
}
