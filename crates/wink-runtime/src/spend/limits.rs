//! Sizing a model request so that it passes no limit on cost.
//!
//! A request may cost its input at the highest rate, and the longest reply that the model can give. If
//! less than that is left, its reply is capped. That amount is reserved while the request is in flight,
//! so runs that share a limit cannot each spend the rest of it. A run that only other runs'
//! reservations are in the way of waits for them, since a reply mostly costs far less than it might.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use wink_core::{Budget, Clock, CostReservation, Day, Reply, StopReason, Usage};

use super::daily::{DailyLimits, Share, Tightest};
use crate::failover::PricedModel;
use crate::journal::millis;
use crate::{ErrorKind, Result, RunError, SystemClock};

/// How long a reply is taken to be at most, where the model does not say.
const LONGEST_REPLY: u64 = 128 << 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// After this, a run stops waiting for the requests of other runs under a daily limit. One of them
/// may belong to a suspended process.
const LONGEST_WAIT: Duration = Duration::from_mins(10);

/// All the limits on cost that hold for one run.
pub(crate) struct CostLimits {
    budget: Budget,
    clock: Arc<dyn Clock>,
    pub(crate) daily: DailyLimits,
    has_unknown_cost: AtomicBool,
}

/// What one request may cost. Drop it once its reply is journalled.
pub(crate) struct Allowance {
    size: Size,
    /// What was left under the tightest limit, in dollars.
    left: f64,
    /// That limit, if it is a daily one.
    daily: Option<Tightest>,
    _reserved: (CostReservation, Share),
}

#[derive(Clone, Copy)]
struct Size {
    /// The cap on the reply's tokens, unless the longest reply can be paid for.
    cap: Option<u64>,
    usd: f64,
}

impl Allowance {
    pub(crate) fn cap(&self) -> Option<u64> {
        self.size.cap
    }

    /// Whether the request can still be paid for, after failed attempts that were `billed` this.
    pub(crate) fn survives(&self, model: &PricedModel, billed: Usage) -> bool {
        let cost = model.prices.highest_cost(billed.total_input(), billed.output_tokens);
        billed.total() == 0 || cost.is_some_and(|cost| cost + self.size.usd <= self.left)
    }

    /// Whether it was the cap that cut `reply` off, and not a much lower one of the server's.
    pub(crate) fn has_cut(&self, reply: &Reply) -> bool {
        let is_near = |cap: u64| reply.usage.is_none_or(|usage| usage.output_tokens >= cap / 2);
        reply.stop == StopReason::Truncated && self.size.cap.is_some_and(is_near)
    }
}

impl CostLimits {
    pub(crate) fn new(budget: Budget, clock: Arc<dyn Clock>, daily: DailyLimits) -> Self {
        Self { budget, clock, daily, has_unknown_cost: AtomicBool::new(false) }
    }

    pub(crate) fn is_limited(&self) -> bool {
        !self.daily.limits.is_empty() || self.budget.usd_left().is_some()
    }

    /// Counts the cost of a reply, which is `None` if it is unknown.
    pub(crate) fn spend(&self, usd: Option<f64>) {
        self.budget.spend_usd(usd);
        self.has_unknown_cost.fetch_or(usd.is_none(), Relaxed);
    }

    /// Sizes a request of `input` tokens to `model`, and reserves its cost.
    pub(crate) async fn allow(&self, model: &PricedModel, input: u64) -> Result<Allowance> {
        self.budget.check()?;
        if self.has_unknown_cost.load(Relaxed) {
            let message = "the run has a `max_cost_usd_per_day`, but a reply's cost is unknown: the \
                           server reported no usage, or used its cache, for which `cache_read` and \
                           `cache_write` need prices";
            return Err(RunError::new(ErrorKind::Budget, message));
        }
        let mut waited = Duration::ZERO;
        loop {
            let day = Day::of(self.clock.now());
            let own = self.budget.usd_left().unwrap_or(f64::INFINITY);
            let tightest = self.daily.tightest(day).await?;
            let daily = tightest.clone().filter(|daily| daily.left() < own);
            let left = daily.as_ref().map_or(own, Tightest::left);
            let Some(size) = Size::within(left, model, input) else {
                return Err(self.reached(daily.as_ref(), "is too little for the next request"));
            };
            if let Some(in_budget) = self.budget.reserve_usd(size.usd) {
                if let Some(share) = self.daily.reserve(day, size.usd).await? {
                    return Ok(Allowance { size, left, daily, _reserved: (in_budget, share) });
                }
                if waited >= LONGEST_WAIT {
                    let error = self.reached(tightest.as_ref(), "is reserved by other runs");
                    return Err(RunError { retry_after_ms: Some(millis(LONGEST_PAUSE)), ..error });
                }
            }
            let pause = (waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            SystemClock.sleep(pause).await;
            waited += pause;
        }
    }

    /// The error of a run whose reply the cap of `allowance` [has cut off](Allowance::has_cut).
    pub(crate) fn cut_off(&self, allowance: &Allowance) -> RunError {
        self.reached(allowance.daily.as_ref(), "was too little for a whole reply")
    }

    fn reached(&self, daily: Option<&Tightest>, fault: &str) -> RunError {
        match daily {
            Some(daily) => daily.error(fault, self.clock.now()),
            None => self.budget.exhaust_cost().into(),
        }
    }
}

impl Size {
    /// The largest request with `input` tokens that `left` dollars pay for, if they pay for any.
    fn within(left: f64, model: &PricedModel, input: u64) -> Option<Self> {
        let cost = |output| model.prices.highest_cost(input, output);
        let longest = model.model.max_output_tokens().unwrap_or(LONGEST_REPLY);
        let (least, most) = (cost(0)?, cost(longest)?);
        if most <= left {
            return Some(Self { cap: None, usd: most });
        }
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss)]
        #[expect(clippy::cast_precision_loss, reason = "a share of a count of tokens, or else 0")]
        let cap = ((left - least) / (most - least) * longest as f64) as u64;
        (cap > 0).then_some(Self { cap: Some(cap), usd: cost(cap)?.min(left) })
    }
}
