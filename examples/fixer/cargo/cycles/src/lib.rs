//! Things that come round every so many years.

/// Whether `year` ends a cycle of `length` years.
pub fn ends(year: u32, length: u32) -> bool {
    year.is_multiple_of(length)
}
