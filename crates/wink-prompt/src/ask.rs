//! What a call may need from a person.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a [policy](crate::Policy::ask) wants from a person before a call runs. The tool is not
/// entered until it comes, so a run can wait for days without a process.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ask {
    /// Leave to run it.
    Approval,
    /// An answer, which the tool gets from [`Context::answer`](crate::Context::answer).
    Question(Question),
}

/// A question. Its answer is free text, one of its options or, if it has fields, an object with
/// the text of each.
///
/// ```
/// let colour = wink_prompt::Question::new("Which colour?").with_options(["Red", "Blue"]);
/// assert_eq!(colour.read("blue"), Ok("Blue".into()));
/// assert_eq!(colour.read("1"), Ok("Red".into()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Question {
    /// What is asked.
    pub text: String,
    /// The answers to choose from. With none, any will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The fields of a form, which take the place of `options`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

/// One field of a form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Its key in the answer.
    pub name: String,
    /// What is asked.
    pub label: String,
    /// The answers to choose from. With none, any will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
}

impl Question {
    /// A question that takes any text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), options: Vec::new(), fields: Vec::new() }
    }

    /// Takes only one of `options`.
    pub fn with_options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { options: options.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds a field, which makes it a form.
    pub fn with_field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }

    /// The answer that `text` gives: an option by its words or its number, or for a form a JSON
    /// object.
    ///
    /// # Errors
    ///
    /// Says what would be an answer.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        if self.fields.is_empty() {
            return choose(text, &self.options);
        }
        let refuse = |fault: String| {
            let blank = self.fields.iter().map(|field| (field.name.clone(), Value::from("…")));
            format!("{fault}: answer with JSON such as {}", Value::Object(blank.collect()))
        };
        // A field reads text, so a number reaches it as it was written.
        let mut given: Map<String, Value> =
            serde_json::from_str(&wink_internal::numbers::quote_altered_numbers(text))
                .map_err(|_| refuse("this question is a form".to_owned()))?;
        let mut answer = Map::new();
        for field in &self.fields {
            let name = &field.name;
            let value = match given.shift_remove(name) {
                None | Some(Value::Null) => return Err(refuse(format!("`{name}` is missing"))),
                Some(Value::String(text)) => field.read(&text),
                Some(other) => field.read(&other.to_string()),
            };
            answer.insert(name.clone(), value.map_err(|fault| format!("`{name}`: {fault}"))?);
        }
        match given.keys().next() {
            Some(extra) => Err(refuse(format!("the form has no field `{extra}`"))),
            None => Ok(answer.into()),
        }
    }
}

impl Field {
    /// A field that takes any text.
    pub fn new(name: impl Into<String>, label: impl Into<String>) -> Self {
        Self { name: name.into(), label: label.into(), options: Vec::new() }
    }

    /// Takes only one of `options`.
    #[must_use]
    pub fn with_options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { options: options.into_iter().map(Into::into).collect(), ..self }
    }

    /// The value that `text` gives: an option by its words or its number.
    ///
    /// # Errors
    ///
    /// Says what would be an answer.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        choose(text, &self.options)
    }
}

fn choose(text: &str, options: &[String]) -> Result<Value, String> {
    let text = text.trim();
    if options.is_empty() {
        return if text.is_empty() {
            Err("the answer is empty".to_owned())
        } else {
            Ok(text.into())
        };
    }
    let exact = options.iter().find(|option| *option == text);
    let alike = || options.iter().find(|o| o.trim().to_lowercase() == text.to_lowercase());
    // Among options that are numbers, a number is never a position.
    let has_numbers = options.iter().any(|option| option.trim().parse::<usize>().is_ok());
    let numbered =
        || options.get(text.parse::<usize>().ok()?.checked_sub(1)?).filter(|_| !has_numbers);
    let chosen = exact.or_else(alike).or_else(numbered);
    chosen.map(|option| option.as_str().into()).ok_or_else(|| format!("choose one of {options:?}"))
}
