//! Telling from an agent's output schema whether its results will be reviews.

use serde_json::Value;

use super::Review;

/// A schema may refer to itself, so references are followed only this far.
const MAX_DEPTH: usize = 4;

impl Review {
    /// Checks that every output which is valid under `output_schema` is a review. The schema may have
    /// further fields, which are ignored.
    ///
    /// ```
    /// use wink_delivery::Review;
    ///
    /// assert!(Review::fits(schemars::schema_for!(Review).as_value()).is_ok());
    /// assert!(Review::fits(&serde_json::json!({"type": "string"})).is_err());
    /// ```
    ///
    /// # Errors
    ///
    /// Names the first field that is missing or has another type.
    pub fn fits(output_schema: &Value) -> Result<(), String> {
        let output = Part { root: output_schema, schema: output_schema, place: "output".into() };
        check(&output).map_err(|fault| {
            format!(
                "{fault}. A review has a `summary` and a list of `findings`, each with `path`, \
                 `severity` and `title`, and optionally `line` and `body`"
            )
        })
    }
}

fn check(output: &Part<'_>) -> Result<(), String> {
    for review in output.of_type(&["object"])? {
        review.required("summary")?.of_type(&["string"])?;
        for findings in review.required("findings")?.of_type(&["array"])? {
            let items = findings.child(&findings.schema["items"], "[]");
            for finding in items.of_type(&["object"])? {
                for name in ["path", "severity", "title"] {
                    finding.required(name)?.of_type(&["string"])?;
                }
                for (name, types) in [("line", &["integer", "null"][..]), ("body", &["string"])] {
                    finding.field(name).map(|field| field.of_type(types)).transpose()?;
                }
            }
        }
    }
    Ok(())
}

/// The part of the schema `root` that describes one `place` of the output.
struct Part<'a> {
    root: &'a Value,
    schema: &'a Value,
    place: String,
}

impl<'a> Part<'a> {
    fn child(&self, schema: &'a Value, step: &str) -> Self {
        Self { root: self.root, schema, place: format!("{}{step}", self.place) }
    }

    fn field(&self, name: &str) -> Option<Self> {
        Some(self.child(self.schema["properties"].get(name)?, &format!(".{name}")))
    }

    fn required(&self, name: &str) -> Result<Self, String> {
        let mut required = self.schema["required"].as_array().into_iter().flatten();
        let field = self.field(name).filter(|_| required.any(|it| it == name));
        field.ok_or_else(|| format!("`{}` must have the required field `{name}`", self.place))
    }

    /// Each form that it allows, provided that all have one of `types`.
    fn of_type(&self, types: &[&str]) -> Result<Vec<Self>, String> {
        let forms = self.forms(self.schema, MAX_DEPTH);
        if forms.iter().all(|form| has_type(form, types)) {
            return Ok(forms.into_iter().map(|form| self.child(form, "")).collect());
        }
        Err(format!("`{}` must be of the type {}", self.place, types.join(" or ")))
    }

    /// The schemas behind the references and the alternatives of `schema`.
    fn forms(&self, schema: &'a Value, depth: usize) -> Vec<&'a Value> {
        let referred =
            schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        let alternatives = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let inner: Vec<_> =
            referred.into_iter().chain(alternatives.into_iter().flatten()).collect();
        if inner.is_empty() || depth == 0 || schema.get("type").is_some() {
            return vec![schema];
        }
        inner.into_iter().flat_map(|it| self.forms(it, depth - 1)).collect()
    }
}

fn has_type(schema: &Value, types: &[&str]) -> bool {
    let is_listed = |name: &Value| types.iter().any(|it| name == it);
    match (&schema["type"], &schema["enum"]) {
        (Value::Null, Value::Array(values)) => {
            types.contains(&"string") && values.iter().all(Value::is_string)
        }
        (Value::Array(names), _) => names.iter().all(is_listed),
        (name, _) => is_listed(name),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_finding(properties: &Value, required: &[&str]) -> Value {
        json!({
            "type": "object",
            "required": ["summary", "findings"],
            "properties": {
                "summary": {"type": "string"},
                "findings": {"type": "array", "items": {"$ref": "#/$defs/finding"}},
            },
            "$defs": {"finding": {"type": "object", "required": required, "properties": properties}},
        })
    }

    #[test]
    fn a_schema_fits_only_if_all_its_values_are_reviews() {
        let all = ["path", "severity", "title"];
        let mut fields = json!({
            "path": {"type": "string"},
            "severity": {"enum": ["major", "minor"]},
            "title": {"type": "string"},
            "line": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "confidence": {"type": "number"},
        });
        assert_eq!(Review::fits(&with_finding(&fields, &all)), Ok(()));

        let fault = |schema: &Value| {
            Review::fits(schema).unwrap_err().split(". ").next().unwrap().to_owned()
        };
        assert_eq!(
            fault(&with_finding(&fields, &all[..2])),
            "`output.findings[]` must have the required field `title`"
        );
        fields["line"] = json!({"type": "string"});
        assert_eq!(
            fault(&with_finding(&fields, &all)),
            "`output.findings[].line` must be of the type integer or null"
        );
        for schema in [json!(true), json!([]), json!({"$ref": "#"}), json!({"anyOf": []})] {
            assert_eq!(fault(&schema), "`output` must be of the type object");
        }
    }
}
