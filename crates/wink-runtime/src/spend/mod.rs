//! What agents spend: the sums for each day, and the limits on cost.

mod count;
mod daily;
mod limits;
mod report;

pub use self::count::{count_spend, daily_spend};
pub(crate) use self::daily::{Accounts, DailyLimits};
pub(crate) use self::limits::{Allowance, CostLimits};
pub use self::report::{Cost, SpendFigures, SpendReport, SpendRow};
