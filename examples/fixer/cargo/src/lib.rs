//! Lengths of years in the Gregorian calendar.

use cycles::ends;

/// Whether `year` has a 29th of February.
pub fn is_leap(year: u32) -> bool {
    ends(year, 4) && !ends(year, 100)
}

/// The number of days in `year`.
pub fn days_in(year: u32) -> u32 {
    365 + u32::from(is_leap(year))
}
