//! The viewer: a page that shows runs, and an inbox for approvals.
