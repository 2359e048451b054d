//! `PGPASSWORD` is the run store's secret only where that store is PostgreSQL. Elsewhere it belongs
//! to the user's own programs, such as tests that need a database.

use std::env;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Notes that this process has opened a PostgreSQL store.
pub fn note_postgres_store() {
    IS_IN_USE.store(true, Relaxed);
}

/// The variable that may hold the store's password, apart from `WINK_STORE` itself.
pub fn variable() -> Option<&'static str> {
    let is_postgres =
        |url: String| url.starts_with("postgres://") || url.starts_with("postgresql://");
    (IS_IN_USE.load(Relaxed) || env::var("WINK_STORE").is_ok_and(is_postgres))
        .then_some("PGPASSWORD")
}
