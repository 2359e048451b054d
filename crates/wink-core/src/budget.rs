//! Steps and tokens spent, against their limits.

use std::iter::successors;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Limits, Usage};

/// Counts steps, tokens and cost against [`Limits`]. Clones share one count, so several runs can draw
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
#[must_use]
pub struct Budget(Arc<Account>);

#[derive(Debug, Default)]
struct Account {
    limits: Limits,
    spent: Mutex<Spent>,
    parent: Option<Budget>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Spent {
    steps: u32,
    usage: Usage,
    usd: f64,
    has_unknown_cost: bool,
    /// What the requests in flight may yet cost, and how many they are.
    reserved_usd: f64,
    reservations: u32,
    /// Whether a request has found too little left of the limit on cost.
    is_out_of_money: bool,
}

/// Dollars that a [`Budget`] keeps for a request in flight, until this is dropped.
#[derive(Debug)]
#[must_use]
pub struct CostReservation {
    budget: Budget,
    usd: f64,
}

impl Drop for CostReservation {
    fn drop(&mut self) {
        for mut spent in self.budget.accounts().map(|account| account.spent.lock()) {
            spent.reservations -= 1;
            // Rounding must leave nothing behind.
            let rest = spent.reserved_usd - self.usd;
            spent.reserved_usd = if spent.reservations == 0 { 0.0 } else { rest };
        }
    }
}

/// The limit that a [`Budget`] has run into.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Exhausted(String);

impl Budget {
    /// A budget with the step, token and cost limits of `limits`.
    pub fn new(limits: &Limits) -> Self {
        Self(Arc::new(Account { limits: limits.clone(), ..Account::default() }))
    }

    /// A budget with its own limits, whose spending also counts against this one.
    pub fn child(&self, limits: &Limits) -> Self {
        let parent = Some(self.clone());
        Self(Arc::new(Account { limits: limits.clone(), parent, ..Account::default() }))
    }

    /// Starts from what was spent before a resumption, which does not count again further up.
    /// A cost of `None` is unknown.
    pub fn having_spent(self, steps: u32, usage: Usage, usd: Option<f64>) -> Self {
        let has_unknown_cost = usd.is_none() && steps > 0;
        let usd = usd.unwrap_or(0.0);
        let mut spent = self.0.spent.lock();
        *spent = Spent { steps, usage, usd, has_unknown_cost, ..*spent };
        drop(spent);
        self
    }

    /// The steps begun.
    pub fn steps(&self) -> u32 {
        self.0.spent.lock().steps
    }

    /// The tokens spent.
    pub fn usage(&self) -> Usage {
        self.0.spent.lock().usage
    }

    /// Whether anything limits the steps, tokens, cost or time of this budget, or of one above it.
    pub fn is_limited(&self) -> bool {
        self.accounts().any(|account| {
            let Limits { max_steps, max_cost_usd, deadline, deadline_at, .. } = account.limits;
            max_steps.is_some()
                || max_cost_usd.is_some()
                || deadline.is_some()
                || deadline_at.is_some()
                || account.token_limits().next().is_some()
        })
    }

    /// Whether every limit on tokens would still hold after `more`.
    pub fn allows(&self, more: Usage) -> bool {
        self.accounts().flat_map(|it| it.token_limits_after(more)).all(|(_, max, used)| used <= max)
    }

    /// The steps that may still begin, if there is a limit here or above.
    pub fn steps_left(&self) -> Option<u32> {
        let left = |account: &Account| {
            Some(account.limits.max_steps?.saturating_sub(account.spent.lock().steps))
        };
        self.accounts().filter_map(left).min()
    }

    /// The tokens left under the tightest limit here or above, if there is one.
    pub fn tokens_left(&self) -> Option<u64> {
        let limited = self.accounts().flat_map(Account::token_limits);
        limited.map(|(_, limit, used)| limit.saturating_sub(used)).min()
    }

    /// Counts tokens. They are spent already, so this cannot refuse.
    pub fn spend(&self, usage: Usage) {
        self.accounts().for_each(|account| account.spent.lock().usage += usage);
    }

    /// Counts steps that were taken already, so this cannot refuse.
    pub fn spend_steps(&self, steps: u32) {
        for mut spent in self.accounts().map(|account| account.spent.lock()) {
            spent.steps = spent.steps.saturating_add(steps);
        }
    }

    /// Counts the cost of a reply, in dollars. `None` is a cost that is unknown.
    pub fn spend_usd(&self, cost: Option<f64>) {
        for mut spent in self.accounts().map(|account| account.spent.lock()) {
            spent.usd += cost.unwrap_or(0.0);
            spent.has_unknown_cost |= cost.is_none();
        }
    }

    /// The dollars left under the tightest limit on cost here or above, if there is one.
    pub fn usd_left(&self) -> Option<f64> {
        self.accounts().filter_map(Account::usd_left).min_by(f64::total_cmp)
    }

    /// Keeps `usd` for a request, if every limit on cost has room for it beside the other requests in flight.
    pub fn reserve_usd(&self, usd: f64) -> Option<CostReservation> {
        // From child to parent, as locks are always taken.
        let mut all: Vec<_> =
            self.accounts().map(|it| (it.limits.max_cost_usd, it.spent.lock())).collect();
        let fits =
            |limit: f64, spent: &Spent| usd + spent.reserved_usd <= (limit - spent.usd).max(0.0);
        if !all.iter().all(|(limit, spent)| limit.is_none_or(|limit| fits(limit, spent))) {
            return None;
        }
        for (_, spent) in &mut all {
            spent.reserved_usd += usd;
            spent.reservations += 1;
        }
        Some(CostReservation { budget: self.clone(), usd })
    }

    /// Notes that the tightest limit on cost has too little left for a request, so that
    /// [`check`](Self::check) fails for all who share that limit. Gives that error.
    pub fn exhaust_cost(&self) -> Exhausted {
        let limited = self.accounts().filter_map(|account| Some((account, account.usd_left()?)));
        // Of two that are equally tight, the shared one stops the runs above too.
        if let Some((account, _)) = limited.max_by(|a, b| b.1.total_cmp(&a.1)) {
            account.spent.lock().is_out_of_money = true;
        }
        let unpriced = || Exhausted("the cost of the next request is unknown".to_owned());
        self.check().err().unwrap_or_else(unpriced)
    }

    /// Checks the tokens and the cost.
    ///
    /// # Errors
    ///
    /// Fails once a limit here or above is strictly exceeded or [exhausted](Self::exhaust_cost), or a
    /// limited cost is unknown.
    pub fn check(&self) -> Result<(), Exhausted> {
        for (depth, account) in self.accounts().enumerate() {
            account.check_cost(owner(depth))?;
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
        let mut spent = self.0.spent.lock();
        if let Some(max) = self.0.limits.max_steps.filter(|max| spent.steps >= *max) {
            return Err(Exhausted(format!("{} reached its `max_steps` of {max}", owner(depth))));
        }
        self.0.parent.as_ref().map_or(Ok(()), |parent| parent.take_step(depth + 1))?;
        spent.steps = spent.steps.saturating_add(1);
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
    fn usd_left(&self) -> Option<f64> {
        Some((self.limits.max_cost_usd? - self.spent.lock().usd).max(0.0))
    }

    fn check_cost(&self, owner: &str) -> Result<(), Exhausted> {
        let Some(limit) = self.limits.max_cost_usd else { return Ok(()) };
        let Spent { usd, has_unknown_cost, is_out_of_money, .. } = *self.spent.lock();
        if has_unknown_cost {
            return Err(Exhausted(format!(
                "{owner} has a `max_cost_usd`, but a reply's cost is unknown: the server reported no \
                 usage, or used its cache, for which `cache_read` and `cache_write` need prices"
            )));
        }
        let how = match usd <= limit {
            true if is_out_of_money => "and a whole reply more could pass",
            true => return Ok(()),
            false => "over",
        };
        Err(Exhausted(format!("{owner} cost ${usd:.4}, {how} its `max_cost_usd` of {limit}")))
    }

    /// The name, value and use of each token limit that is set.
    fn token_limits(&self) -> impl Iterator<Item = (&'static str, u64, u64)> + use<> {
        self.token_limits_after(Usage::default())
    }

    fn token_limits_after(
        &self,
        more: Usage,
    ) -> impl Iterator<Item = (&'static str, u64, u64)> + use<> {
        let usage = self.spent.lock().usage + more;
        let all = [
            ("max_input_tokens", self.limits.max_input_tokens, usage.total_input()),
            ("max_output_tokens", self.limits.max_output_tokens, usage.output_tokens),
            ("max_total_tokens", self.limits.max_total_tokens, usage.total()),
        ];
        all.into_iter().filter_map(|(name, limit, used)| Some((name, limit?, used)))
    }
}
