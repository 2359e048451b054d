//! What the conformance suites find.

use std::fmt::{self, Debug};

/// The error says what the subject did wrong.
pub(crate) type Verdict<T = ()> = Result<T, String>;

/// Pairs each case of a suite with its name.
macro_rules! cases {
    ($($module:ident::$case:ident),* $(,)?) => {
        &[$((stringify!($case), |trial| Box::pin($module::$case(trial)))),*]
    };
}
pub(crate) use cases;

pub(crate) fn same<A, B>(what: &str, found: &A, expected: &B) -> Verdict
where
    A: PartialEq<B> + Debug + ?Sized,
    B: Debug + ?Sized,
{
    if found == expected { Ok(()) } else { Err(format!("{what}: {found:?}, not {expected:?}")) }
}

/// The cases that failed in a suite, such as [`check_store`](crate::check_store).
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
// The same as `Display`, since this is what `unwrap` shows.
#[debug("{}", self)]
pub struct ConformanceError {
    subject: &'static str,
    failures: Vec<(&'static str, String)>,
}

impl ConformanceError {
    pub(crate) fn unless_empty(
        subject: &'static str,
        failures: Vec<(&'static str, String)>,
    ) -> Result<(), Self> {
        if failures.is_empty() { Ok(()) } else { Err(Self { subject, failures }) }
    }

    /// Their names, in the order in which they ran.
    pub fn cases(&self) -> Vec<&str> {
        self.failures.iter().map(|(name, _)| *name).collect()
    }
}

impl fmt::Display for ConformanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} does not conform:", self.subject)?;
        self.failures.iter().try_for_each(|(name, problem)| write!(f, "\n  {name}: {problem}"))
    }
}

impl std::error::Error for ConformanceError {}
