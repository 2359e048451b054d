//! Making a sample's input fit the fields that take it.

use serde_json::{Map, Value};
use wink_prompt::schema::{self, Leniency};

/// Gives `input` the names and types of the object that `schema` describes. In a table, an empty
/// cell leaves out a field that is not required.
pub(crate) fn fit(input: Value, schema: &Value, is_table: bool) -> Result<Value, String> {
    let Some(fields) = schema["properties"].as_object() else { return Ok(input) };
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let is_wrapped = is_table && !fields.keys().any(|field| plain(field).eq(plain("input")));
    let input = if is_wrapped { unwrapped(input) } else { input };
    let given = match (input, required) {
        (Value::Object(given), _) => given,
        (Value::Null, _) => Map::new(),
        (lone, [Value::String(name)]) => Map::from_iter([(name.clone(), lone)]),
        (lone, []) if fields.len() == 1 => fields.keys().cloned().zip([lone]).collect(),
        _ => return Err("`input` is a lone value: make it an object of params".to_owned()),
    };
    let mut fitted = Map::new();
    for (name, value) in given {
        let alike = || fields.keys().find(|field| plain(field).eq(plain(&name)));
        let field = if fields.contains_key(&name) { &name } else { alike().unwrap_or(&name) };
        if is_table && value == "" && !required.iter().any(|needed| needed == field) {
            continue;
        }
        if fitted.insert(field.clone(), value).is_some() {
            return Err(format!("`{field}` is given twice: remove one"));
        }
    }
    let mut fitted = Value::Object(fitted);
    schema::coerce(&mut fitted, schema, Leniency::Shape);
    Ok(fitted)
}

/// A row whose only column of params is `input` has the shape of a JSON line: that cell is an
/// object of params, or a lone value.
fn unwrapped(row: Value) -> Value {
    let only = row.as_object().filter(|cells| cells.len() == 1).and_then(|c| c.iter().next());
    match only {
        Some((name, Value::String(cell))) if name.eq_ignore_ascii_case("input") => {
            cell.parse().ok().filter(Value::is_object).unwrap_or_else(|| cell.as_str().into())
        }
        _ => row,
    }
}

/// A name apart from its letter case and the way its words are joined.
pub(super) fn plain(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase)
}
