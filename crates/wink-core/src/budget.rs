//! Steps and tokens spent, against their limits.

use std::iter::successors;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Limits, Usage};

/// Counts steps and tokens against [`Limits`]. Clones share one count, so several runs can draw
/// on one budget.
///
/// ```
/// use wink_core::{Budget, Limits, Usage};
///
/// let mut limits = Limits::default();
/// limits.max_total_tokens = Some(100);
/// let team = Budget::new(&limits);
///
/// let run = team.child(&Limits::default());
/// run.spend(Usage::new(70, 10));
/// assert_eq!((team.usage().total(), run.tokens_left()), (80, Some(20)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Account>);

#[derive(Debug, Default)]
struct Account {
    limits: Limits,
    spent: Mutex<(u32, Usage)>,
    parent: Option<Budget>,
}

/// The limit that a [`Budget`] has run into.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Exhausted(String);

impl Budget {
    /// A budget with the step and token limits of `limits`.
    pub fn new(limits: &Limits) -> Self {
        Self(Arc::new(Account { limits: limits.clone(), ..Account::default() }))
    }

    /// A budget with its own limits, whose spending also counts against this one.
    #[must_use]
    pub fn child(&self, limits: &Limits) -> Self {
        let parent = Some(self.clone());
        Self(Arc::new(Account { limits: limits.clone(), parent, ..Account::default() }))
    }

    /// The steps begun.
    pub fn steps(&self) -> u32 {
        self.0.spent().0
    }

    /// The tokens spent.
    pub fn usage(&self) -> Usage {
        self.0.spent().1
    }

    /// The steps that may still begin, if there is a limit here or above.
    pub fn steps_left(&self) -> Option<u32> {
        let left =
            |account: &Account| Some(account.limits.max_steps?.saturating_sub(account.spent().0));
        self.accounts().filter_map(left).min()
    }

    /// The tokens left under the tightest limit here or above, if there is one.
    pub fn tokens_left(&self) -> Option<u64> {
        let limited = self.accounts().flat_map(Account::token_limits);
        limited.map(|(_, limit, used)| limit.saturating_sub(used)).min()
    }

    /// Counts tokens. They are spent already, so this cannot refuse.
    pub fn spend(&self, usage: Usage) {
        self.accounts().for_each(|account| account.spent().1 += usage);
    }

    /// Checks the tokens.
    ///
    /// # Errors
    ///
    /// Fails once a token limit here or above is strictly exceeded.
    pub fn check(&self) -> Result<(), Exhausted> {
        for (depth, account) in self.accounts().enumerate() {
            if let Some((name, limit, used)) =
                account.token_limits().find(|(_, max, used)| used > max)
            {
                let owner = owner(depth);
                return Err(Exhausted(format!(
                    "{owner} used {used} tokens, over its `{name}` of {limit}"
                )));
            }
        }
        Ok(())
    }

    /// Takes one step. Runs that share a budget never take more steps than it has.
    ///
    /// # Errors
    ///
    /// Fails, taking nothing, if the steps or the tokens have run out.
    pub fn begin_step(&self) -> Result<(), Exhausted> {
        self.check()?;
        self.take_step(0)
    }

    /// Locks are always taken from child to parent, so sharers cannot deadlock.
    fn take_step(&self, depth: usize) -> Result<(), Exhausted> {
        let mut spent = self.0.spent();
        if let Some(max) = self.0.limits.max_steps.filter(|max| spent.0 >= *max) {
            return Err(Exhausted(format!("{} reached its `max_steps` of {max}", owner(depth))));
        }
        self.0.parent.as_ref().map_or(Ok(()), |parent| parent.take_step(depth + 1))?;
        spent.0 = spent.0.saturating_add(1);
        Ok(())
    }

    fn accounts(&self) -> impl Iterator<Item = &Account> {
        successors(Some(&*self.0), |account| account.parent.as_ref().map(|parent| &*parent.0))
    }
}

fn owner(depth: usize) -> &'static str {
    if depth == 0 { "the run" } else { "the shared budget" }
}

impl Account {
    fn spent(&self) -> MutexGuard<'_, (u32, Usage)> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name, value and use of each token limit that is set.
    fn token_limits(&self) -> impl Iterator<Item = (&'static str, u64, u64)> + use<> {
        let usage = self.spent().1;
        let all = [
            ("max_input_tokens", self.limits.max_input_tokens, usage.total_input()),
            ("max_output_tokens", self.limits.max_output_tokens, usage.output_tokens),
            ("max_total_tokens", self.limits.max_total_tokens, usage.total()),
        ];
        all.into_iter().filter_map(|(name, limit, used)| Some((name, limit?, used)))
    }
}
