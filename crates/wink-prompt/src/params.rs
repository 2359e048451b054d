//! Declared params. They share one namespace; a typed struct is a view of some of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{BuildError, ParamError, schema};

pub(crate) type Values = Map<String, Value>;

/// Tests the values of a struct's fields, as one object. `false` disables the section.
type Test = dyn Fn(Value) -> Result<bool, ParamError> + Send + Sync;

/// The params that one section, or the prompt, declares.
#[derive(Clone, Default)]
pub(crate) struct Declared {
    pub(crate) names: BTreeSet<String>,
    pub(crate) defaults: Values,
    /// The schemas of those that have a type.
    pub(crate) schemas: Values,
    pub(crate) views: Vec<View>,
    mistake: Option<BuildError>,
}

/// A struct whose fields are params.
#[derive(Clone)]
pub(crate) struct View {
    pub(crate) fields: Vec<String>,
    pub(crate) test: Arc<Test>,
}

impl Declared {
    pub(crate) fn add(&mut self, name: String, default: Option<Value>) {
        if !wink_internal::placeholders::is_name(&name) {
            let remedy = "use letters, digits and `_`, not starting with a digit";
            self.refuse(&name, format!("{name:?} is not a valid param name: {remedy}"));
        }
        self.defaults.extend(default.map(|value| (name.clone(), value)));
        self.names.insert(name);
    }

    /// Declares the fields of `P`. An optional field with no default of its own defaults to null.
    pub(crate) fn add_struct<P: JsonSchema + DeserializeOwned>(
        &mut self,
        enabled: impl Fn(&P) -> bool + Send + Sync + 'static,
    ) {
        let schema = schema::of::<P>();
        let Some(properties) = schema["properties"].as_object() else {
            let name = P::schema_name();
            return self
                .refuse(&name, format!("params must be a struct with fields, not `{name}`"));
        };
        for (name, property) in properties {
            let optional = !schema::requires(&schema, name) && !self.defaults.contains_key(name);
            self.add(name.clone(), optional.then(|| property["default"].clone()));
        }
        self.schemas.extend(properties.clone());
        let test = Arc::new(move |values| match schema::deserialize(values) {
            Ok(params) => Ok(enabled(&params)),
            Err(reason) => Err(ParamError::Invalid { reason }),
        });
        self.views.push(View { fields: properties.keys().cloned().collect(), test });
    }

    /// Has `check` test the value of `name`. The first schema that a param is given stays.
    pub(crate) fn add_check(
        &mut self,
        name: String,
        schema: Value,
        check: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.add(name.clone(), None);
        self.schemas.entry(&name).or_insert(schema);
        let fields = vec![name.clone()];
        let test = Arc::new(move |values: Value| match check(&values[&name]) {
            Ok(()) => Ok(true),
            Err(fault) => Err(ParamError::Invalid { reason: format!("`{name}`: {fault}") }),
        });
        self.views.push(View { fields, test });
    }

    /// Declares `name` as a switch.
    pub(crate) fn add_switch(&mut self, name: String) {
        self.add(name.clone(), None);
        let fields = vec![name.clone()];
        let test = Arc::new(move |values: Value| Ok(is_set(&values[&name])));
        self.views.push(View { fields, test });
    }

    pub(crate) fn add_defaults<P: JsonSchema + DeserializeOwned + Serialize>(
        &mut self,
        params: &P,
    ) {
        self.add_struct(|_: &P| true);
        match to_values(params) {
            Ok(values) => self.defaults.extend(values),
            Err(error) => self.refuse(&P::schema_name(), error.to_string()),
        }
    }

    fn refuse(&mut self, fragment: &str, message: String) {
        self.mistake.get_or_insert_with(|| BuildError::new("params", fragment, message));
    }

    /// The first mistake in the declarations, held until the prompt is built.
    pub(crate) fn check(&mut self) -> Result<(), BuildError> {
        self.mistake.take().map_or(Ok(()), Err)
    }
}

/// The fields of a struct or map. `()` has none.
pub(crate) fn to_values(params: impl Serialize) -> Result<Values, ParamError> {
    let reason = match serde_json::to_value(params) {
        Ok(Value::Object(values)) => return Ok(values),
        Ok(Value::Null) => return Ok(Values::new()),
        Ok(_) => "give a struct, a map or `()`".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(ParamError::Invalid { reason })
}

/// Appends a value as a template shows it: a string as it is, null as nothing, the rest as JSON.
pub(crate) fn write_value(value: &Value, out: &mut String) {
    match value {
        Value::Null => {}
        Value::String(text) => out.push_str(text),
        other => out.push_str(&other.to_string()),
    }
}

/// A value whose fields can be a prompt's params: a struct, a map, a JSON value or `()`.
///
/// Every type that serializes has it. The marker `M` is inferred, and serves only to keep numbers,
/// text and lists out: for those the compiler finds two implementations, and refuses.
///
/// ```compile_fail,E0283
/// let prompt = wink_prompt::Prompt::builder("demo", "greet").build().unwrap();
/// prompt.bind(42u8);
/// ```
pub trait ParamValues<M>: Serialize {}

impl<T: Serialize> ParamValues<()> for T {}

/// The compiler shows this name in its message.
#[derive(Debug)]
pub struct GiveAStructOrAMapAsParams;

macro_rules! refuse_as_params {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> ParamValues<GiveAStructOrAMapAsParams> for $type {}
        impl<$($generics)*> ParamValues<GiveAStructOrAMapAsParams> for &$type {}
    )*};
    ($($type:ty),*) => { refuse_as_params!($([] $type),*); };
}

refuse_as_params!(bool, char, str, String, f32, f64);
refuse_as_params!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
refuse_as_params!([T: Serialize] Vec<T>, [T: Serialize] [T], [A: Serialize, B: Serialize] (A, B));

/// Whether `value` turns a [switch](crate::Section::enabled_if_set) on. A command line gives only text,
/// so `"false"` is off too.
pub fn is_set(value: &Value) -> bool {
    const OFF: [&str; 10] = ["", "false", "no", "off", "none", "null", "0", "0.0", "[]", "{}"];
    let mut text = String::new();
    write_value(value, &mut text);
    !OFF.iter().any(|off| text.trim().eq_ignore_ascii_case(off))
}
