//! Holding a value against a schema of an API description, and making values from one.
//!
//! This is stricter than JSON Schema in one way: a field that the schema does not name is a fault.
//! A general validator would accept a misspelt field, which is the likeliest mistake here.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub(crate) struct Schemas<'a> {
    pub(crate) root: &'a Value,
    /// Whether a value may lack required fields, as a mock's short answers do.
    pub(crate) is_partial: bool,
}

impl<'a> Schemas<'a> {
    pub(crate) fn resolve(self, mut node: &'a Value) -> &'a Value {
        while let Some(target) = node["$ref"].as_str() {
            node = self.root.pointer(&target[1..]).unwrap();
        }
        node
    }

    pub(crate) fn check(self, schema: &'a Value, value: &Value, at: &str) -> Result<(), String> {
        let schema = self.resolve(schema);
        let fault = |what: &str| Err(format!("{at}: {value} {what}"));
        if value.is_null() && schema["nullable"] == true {
            return Ok(());
        }
        if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
            let faults: Vec<_> =
                choices.iter().filter_map(|it| self.check(it, value, at).err()).collect();
            return if faults.len() < choices.len() { Ok(()) } else { Err(faults.join(", and ")) };
        }
        let types = types(schema);
        if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
            return fault(&format!("is not of type {types:?}"));
        }
        if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
            return fault("is not in the enum");
        }
        if let Some(items) = value.as_array() {
            return items.iter().try_for_each(|item| self.check(&schema["items"], item, at));
        }
        let (properties, required) = self.fields(schema);
        let Some(object) = value.as_object().filter(|_| !properties.is_empty()) else {
            return Ok(());
        };
        let missing = required.iter().find(|name| !self.is_partial && !object.contains_key(**name));
        if let Some(name) = missing {
            return fault(&format!("lacks {name}"));
        }
        object.iter().try_for_each(|(name, field)| {
            let at = format!("{at}.{name}");
            let (_, schema) = (properties.iter().find(|(known, _)| known == name))
                .ok_or_else(|| format!("{at} is not described"))?;
            self.check(schema, field, &at)
        })
    }

    /// The least that `schema` allows: only required fields, null wherever `has_nulls` and that is
    /// allowed, and one item in each list.
    pub(crate) fn least(self, schema: &'a Value, has_nulls: bool) -> Value {
        let schema = self.resolve(schema);
        let types = types(schema);
        if has_nulls && (schema["nullable"] == true || types.contains(&"null")) {
            return Value::Null;
        }
        if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
            return self.least(choices.last().unwrap(), has_nulls);
        }
        if let Some(allowed) = schema["enum"].as_array() {
            return allowed[0].clone();
        }
        match types.iter().copied().find(|name| *name != "null") {
            Some("string") => json!("text"),
            Some("integer" | "number") => json!(1),
            Some("boolean") => json!(false),
            Some("array") => json!([self.least(&schema["items"], false)]),
            None if types == ["null"] => Value::Null,
            _ => {
                let (properties, required) = self.fields(schema);
                let mut object = Map::new();
                for (name, field) in properties.into_iter().filter(|it| required.contains(&it.0)) {
                    object.entry(name).or_insert_with(|| self.least(field, has_nulls));
                }
                object.into()
            }
        }
    }

    /// A value with every field of `schema`, down to `depth` levels.
    pub(crate) fn fullest(self, schema: &'a Value, depth: usize) -> Value {
        let schema = self.resolve(schema);
        let (properties, _) = self.fields(schema);
        match (schema.get("items"), depth.checked_sub(1)) {
            (Some(item), Some(depth)) => json!([self.fullest(item, depth)]),
            (None, Some(depth)) if !properties.is_empty() => {
                properties.into_iter().map(|(name, it)| (name, self.fullest(it, depth))).collect()
            }
            _ => self.least(schema, false),
        }
    }

    /// An object's properties and the names of the required ones, with those of its `allOf`.
    fn fields(self, schema: &'a Value) -> (Vec<(&'a str, &'a Value)>, Vec<&'a str>) {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut properties: Vec<_> = properties.map(|(name, it)| (name.as_str(), it)).collect();
        let mut required = strings(&schema["required"]);
        for part in schema["allOf"].as_array().into_iter().flatten() {
            let (more, more_required) = self.fields(self.resolve(part));
            properties.extend(more);
            required.extend(more_required);
        }
        (properties, required)
    }
}

fn types(schema: &Value) -> Vec<&str> {
    schema["type"].as_str().map_or_else(|| strings(&schema["type"]), |name| vec![name])
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
