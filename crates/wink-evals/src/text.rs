//! Keeping text from runs and checks within a size.

use std::borrow::Cow;

/// `text` in about `max_bytes`. What is left out is the middle, since an error is usually at the end.
pub(crate) fn bounded(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 3);
    let tail = text.ceil_char_boundary(text.len() - (max_bytes - head));
    format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]).into()
}
