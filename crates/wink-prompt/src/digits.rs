//! Mending a JSON value without changing the digits of a number in it.

use std::borrow::Cow;

use serde_json::Value;
use wink_internal::numbers::{InexactNumber, check_numbers, quote_altered_numbers};

/// Gives what `mend` makes of `value`, which was parsed from `json`. A number that `mend` turns into
/// text is spelt as `json` has it, and one that stays a number must not have been rounded.
pub(crate) fn keeping_digits(
    json: &str,
    value: Value,
    mend: impl Fn(Value) -> Value,
) -> Result<Value, InexactNumber> {
    let mut mended = mend(value);
    if let Cow::Owned(quoted) = quote_altered_numbers(json)
        && let Ok(written) = quoted.parse()
    {
        restore(&mut mended, &mend(written))?;
    }
    Ok(mended)
}

/// `written` has the shape of `value`, with the text of each number that parsing altered.
fn restore(value: &mut Value, written: &Value) -> Result<(), InexactNumber> {
    match (value, written) {
        (Value::String(text), Value::String(written)) => written.clone_into(text),
        (Value::Number(_), Value::String(written)) => check_numbers(written)?,
        (Value::Array(items), Value::Array(written)) => {
            items.iter_mut().zip(written).try_for_each(|(item, written)| restore(item, written))?;
        }
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter_mut().try_for_each(|(name, field)| restore(field, &written[name]))?;
        }
        _ => {}
    }
    Ok(())
}
