//! Sizing a model request so that it passes no limit on cost.
//!
//! A request may cost its input at the highest rate, and the longest reply that the model can give. If
//! less than that is left, its reply is capped. That amount is reserved while the request is in flight,
//! so runs that share a limit cannot each spend the rest of it. A run that only other runs'
//! reservations are in the way of waits for them, since a reply mostly costs far less than it might.
//!
//! So that such runs seldom wait, each takes only a part of what is left, until that cuts a reply off.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use wink_core::{Budget, Clock, CostReservation, Day, ModelError, ModelErrorKind};
use wink_core::{Reply, StopReason, Timestamp, Usage};

use super::daily::{DailyLimits, Share, Tightest};
use crate::failover::PricedModel;
use crate::journal::millis;
use crate::{ErrorKind, Result, RunError, Summary, SystemClock};

/// How long a reply is taken to be at most, where the model does not say.
const LONGEST_REPLY: u64 = 128 << 10;
/// A run that shares a limit first asks for one of so many parts of it, or for a reply of so many tokens.
const PARTS: u64 = 8;
const USUAL_REPLY: u64 = 8 << 10;
/// The caps to try, from the highest, where a server refuses one and its own maximum is unknown. Some
/// servers refuse any below the last.
const USUAL_CAPS: [u64; 5] = [16 << 10, 8 << 10, 4 << 10, 2 << 10, 1 << 10];
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// After this, a run stops waiting for the requests of other runs under a daily limit. One of them
/// may belong to a suspended process.
const LONGEST_WAIT: Duration = Duration::from_mins(10);

/// All the limits on cost that hold for one run.
pub(crate) struct CostLimits {
    budget: Budget,
    clock: Arc<dyn Clock>,
    pub(crate) daily: DailyLimits,
    has_unknown_cost: AtomicBool,
    /// Whether a request takes only a part of what is left.
    leaves_room: AtomicBool,
    /// The highest cap that is worth sending, as far as the server's refusals tell.
    highest_cap: AtomicU64,
    /// Whether a daily limit is what the run last stopped at.
    was_stopped: bool,
}

/// What one request may cost. Drop it once its reply is journalled.
pub(crate) struct Allowance {
    size: Size,
    /// What was left under the tightest limit, in dollars.
    left: f64,
    /// That limit, if it is a daily one.
    daily: Option<Tightest>,
    _reserved: (CostReservation, Vec<Share>),
}

#[derive(Clone, Copy)]
struct Size {
    /// The cap on the reply's tokens, unless it may be the longest.
    cap: Option<u64>,
    usd: f64,
    /// Whether the cap is that low to leave room for others.
    leaves_room: bool,
    /// Whether it is that low because the server has refused a higher one.
    is_servers: bool,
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
        reply.stop == StopReason::Truncated
            && !self.size.is_servers
            && self.size.cap.is_some_and(is_near)
    }
}

impl CostLimits {
    /// The limits of the run that stands as in `summary`. Its `budget` may be shared with other runs.
    pub(crate) fn new(
        (budget, is_shared): (Budget, bool),
        daily: DailyLimits,
        clock: Arc<dyn Clock>,
        summary: &Summary,
    ) -> Self {
        Self {
            leaves_room: AtomicBool::new(is_shared || !daily.limits.is_empty()),
            was_stopped: summary.error.as_ref().is_some_and(RunError::is_daily_limit),
            has_unknown_cost: AtomicBool::new(false),
            highest_cap: AtomicU64::new(u64::MAX),
            budget,
            clock,
            daily,
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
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
            let now = self.clock.now();
            let own = self.budget.usd_left().unwrap_or(f64::INFINITY);
            let tightest = self.daily.tightest(Day::of(now)).await?;
            let daily = tightest.clone().filter(|daily| daily.left() < own);
            let left = daily.as_ref().map_or(own, Tightest::left);
            let Some(size) = self.size(left, model, input) else {
                return Err(self.reached(daily.as_ref(), "is too little for the next request"));
            };
            if let Some(in_budget) = self.budget.reserve_usd(size.usd) {
                if let Some(shares) = self.daily.reserve(now, size.usd).await? {
                    return Ok(Allowance { size, left, daily, _reserved: (in_budget, shares) });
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

    /// Decides what follows a reply that the cap of `allowance` [has cut off](Allowance::has_cut): the
    /// same request with all that is left, or else this error.
    pub(crate) fn after_cut(&self, allowance: &Allowance) -> Result<ModelError> {
        if allowance.size.leaves_room {
            self.leaves_room.store(false, Relaxed);
            let why = "The reply needs more of the limit on cost than was reserved for it.";
            return Ok(ModelError::new(ModelErrorKind::BadReply, why));
        }
        Err(match &allowance.daily {
            // To try again each day would spend each day's limit on half a reply.
            Some(daily) if self.was_stopped && daily.is_fresh() => daily.never_enough(),
            daily => self.reached(daily.as_ref(), "was too little for a whole reply"),
        })
    }

    /// Whether to size a request anew, as `error` may be the server's refusal of its cap. It is never
    /// just sent without one.
    pub(crate) fn resizes_after(
        &self,
        allowance: &Allowance,
        model: &PricedModel,
        error: &ModelError,
    ) -> Result<bool> {
        use ModelErrorKind::{BadRequest, ContextOverflow};

        let Size { cap: Some(cap), leaves_room, is_servers, .. } = allowance.size else {
            return Ok(false);
        };
        let may_be_high = matches!(error.kind(), BadRequest | ContextOverflow)
            && model.model.max_output_tokens().is_none();
        match USUAL_CAPS.into_iter().find(|usual| *usual < cap) {
            None if error.kind() == BadRequest && !is_servers => {
                let fault = format!("is too little for a request that the server takes ({error})");
                return Err(self.reached(allowance.daily.as_ref(), &fault));
            }
            Some(_) if may_be_high && leaves_room => self.leaves_room.store(false, Relaxed),
            Some(lower) if may_be_high => self.highest_cap.store(lower, Relaxed),
            // The cap was not the cause.
            _ => {
                self.forget_refusals();
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Has the next request try its whole cap again, as a server may take more for a shorter input.
    pub(crate) fn forget_refusals(&self) {
        self.highest_cap.store(u64::MAX, Relaxed);
    }

    fn reached(&self, daily: Option<&Tightest>, fault: &str) -> RunError {
        match daily {
            Some(daily) => daily.error(fault, self.clock.now()),
            None => self.budget.exhaust_cost().into(),
        }
    }

    /// The request with `input` tokens to make with `left` dollars, if they pay for any.
    fn size(&self, left: f64, model: &PricedModel, input: u64) -> Option<Size> {
        let cost = |output| model.prices.highest_cost(input, output);
        let longest = model.model.max_output_tokens().unwrap_or(LONGEST_REPLY);
        let (least, most) = (cost(0)?, cost(longest)?);
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss)]
        #[expect(clippy::cast_precision_loss, reason = "a count of tokens, and the cast saturates")]
        let paid = match most - least {
            0.0 if least <= left => u64::MAX,
            of_longest => ((left - least) / of_longest * longest as f64) as u64,
        };
        let part = (paid / PARTS).max(USUAL_REPLY);
        // A first try that is cut off must leave enough for the second.
        let leaves_room = self.leaves_room.load(Relaxed) && part <= paid / 4;
        let wanted = longest.min(if leaves_room { part } else { paid });
        let tokens = wanted.min(self.highest_cap.load(Relaxed));
        (tokens > 0).then_some(Size {
            cap: Some(tokens).filter(|tokens| *tokens < longest),
            usd: cost(tokens)?.min(left),
            leaves_room,
            is_servers: tokens < wanted,
        })
    }
}
