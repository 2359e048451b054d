//! A part of a schema that is being read, and what a `$ref` there points to.

use std::collections::HashMap;
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::pattern::Pattern;
use super::schema::{TYPES, whole};
use super::{at, shown};

#[derive(Clone)]
pub(super) struct Place<'a> {
    pub(super) value: &'a Value,
    /// What `#` means here: the root, or the nearest schema with an `$id`.
    scope: &'a Value,
    path: String,
}

impl<'a> Place<'a> {
    pub(super) fn root(value: &'a Value) -> Self {
        Self { value, scope: value, path: String::new() }
    }

    fn inner(&self, name: &str, value: &'a Value) -> Self {
        let path = if self.path.is_empty() { name.into() } else { format!("{}.{name}", self.path) };
        Self { value, scope: if is_resource(value) { value } else { self.scope }, path }
    }

    pub(super) fn fault(&self, expected: &str) -> String {
        at(&self.path, &format!("{} is not {expected}", shown(self.value)))
    }

    pub(super) fn get(&self, name: &str) -> Option<Self> {
        self.value.get(name).map(|value| self.inner(name, value))
    }

    pub(super) fn fields(&self) -> Result<Vec<(&'a str, Self)>, String> {
        let fields = self.value.as_object().ok_or_else(|| self.fault("an object"))?;
        Ok(fields.iter().map(|(name, value)| (name.as_str(), self.inner(name, value))).collect())
    }

    pub(super) fn list(&self) -> Result<&'a [Value], String> {
        self.value.as_array().map(Vec::as_slice).ok_or_else(|| self.fault("an array"))
    }

    pub(super) fn items(&self) -> Result<impl Iterator<Item = Self>, String> {
        Ok(self.list()?.iter().enumerate().map(|(at, value)| self.inner(&at.to_string(), value)))
    }

    pub(super) fn text(&self) -> Result<&'a str, String> {
        self.value.as_str().ok_or_else(|| self.fault("a string"))
    }

    pub(super) fn texts(&self) -> Result<Vec<String>, String> {
        self.items()?.map(|item| item.text().map(str::to_owned)).collect()
    }

    pub(super) fn count(&self) -> Result<u64, String> {
        let count = self.value.as_number().and_then(whole).and_then(|it| it.try_into().ok());
        count.ok_or_else(|| self.fault("a whole number, 0 or more"))
    }

    pub(super) fn type_name(&self) -> Result<&'static str, String> {
        let known = TYPES.into_iter().find(|name| self.value == name);
        known.ok_or_else(|| self.fault(&format!("a type: use one of {}", TYPES.join(", "))))
    }

    pub(super) fn pattern(&self, source: &str) -> Result<Pattern, String> {
        Pattern::new(source).map_err(|fault| at(&self.path, &fault))
    }

    /// What this `$ref` points to: a pointer or an anchor, here or under one of the schema's `$id`s.
    pub(super) fn target(&self, names: &Names<'a>) -> Result<Self, String> {
        let reference = self.text()?;
        let (id, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let scope = if id.is_empty() { Some(self.scope) } else { names.resources.get(id).copied() };
        let target = scope.and_then(|scope| {
            let anchored = || names.anchors.get(&(ptr::from_ref(scope), &*fragment)).copied();
            let value = scope.pointer(&fragment).or_else(anchored)?;
            Some(Self::root(scope).inner(&fragment.trim_matches('/').replace('/', "."), value))
        });
        target.ok_or_else(|| self.fault("within this schema, and no other is fetched"))
    }
}

fn is_resource(schema: &Value) -> bool {
    schema["$id"].as_str().is_some_and(|id| !id.starts_with('#'))
}

/// The parts of a schema that have names. Where two share one, the first keeps it.
#[derive(Default)]
pub(super) struct Names<'a> {
    resources: HashMap<&'a str, &'a Value>,
    /// An anchor is local to its resource.
    anchors: HashMap<(*const Value, &'a str), &'a Value>,
}

impl<'a> Names<'a> {
    pub(super) fn of(root: &'a Value) -> Self {
        let mut names = Self::default();
        names.gather(root, root);
        names
    }

    fn gather(&mut self, value: &'a Value, mut scope: &'a Value) {
        let id = value["$id"].as_str();
        if let Some(id) = id.filter(|_| is_resource(value)) {
            self.resources.entry(id.trim_end_matches('#')).or_insert(value);
            scope = value;
        }
        for anchor in
            value["$anchor"].as_str().into_iter().chain(id.and_then(|id| id.strip_prefix('#')))
        {
            self.anchors.entry((ptr::from_ref(scope), anchor)).or_insert(value);
        }
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.gather(item, scope)),
            Value::Object(fields) => fields.values().for_each(|field| self.gather(field, scope)),
            _ => {}
        }
    }
}
