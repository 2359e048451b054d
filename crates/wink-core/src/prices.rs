//! What tokens cost.

use serde::{Deserialize, Serialize};

use crate::{Reply, Usage};

/// A model's prices, in US dollars for a million tokens. One that is not given is unknown, never
/// zero.
///
/// ```
/// use wink_core::{Prices, Usage};
///
/// let mut usage = Usage::new(2_000_000, 100_000);
/// assert_eq!(Prices::new(1.25, 10.0).cost(usage), Some(3.5));
/// usage.cache_read_tokens = 1;
/// assert_eq!(Prices::new(1.25, 10.0).cost(usage), None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prices {
    /// For input that involves no cache.
    pub input: Option<f64>,
    /// For input read from the cache.
    pub cache_read: Option<f64>,
    /// For input written to the cache.
    pub cache_write: Option<f64>,
    /// For output.
    pub output: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    long_prompt: Option<Tier>,
}

/// The prices of a whole request whose input is `above` so many tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Tier {
    above: u64,
    input: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    output: Option<f64>,
}

impl Prices {
    /// Prices for input and output, with those of the cache unknown.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input: Some(input), output: Some(output), ..Self::default() }
    }

    /// Adds the prices of the cache.
    #[must_use]
    pub fn with_cache(self, read: f64, write: f64) -> Self {
        Self { cache_read: Some(read), cache_write: Some(write), ..self }
    }

    /// Bills a whole request at `dearer` once its input has more than `tokens`.
    ///
    /// ```
    /// use wink_core::{Prices, Usage};
    ///
    /// let prices = Prices::new(1.0, 5.0).with_long_prompt(200_000, Prices::new(2.0, 8.0));
    /// assert_eq!(prices.cost(Usage::new(200_000, 0)), Some(0.2));
    /// assert_eq!(prices.cost(Usage::new(250_000, 0)), Some(0.5));
    /// ```
    #[must_use]
    pub fn with_long_prompt(self, tokens: u64, dearer: Self) -> Self {
        let Self { input, cache_read, cache_write, output, .. } = dearer;
        let tier = Tier { above: tokens, input, cache_read, cache_write, output };
        Self { long_prompt: Some(tier), ..self }
    }

    /// These prices for a request of any length.
    #[must_use]
    pub fn flat(self) -> Self {
        Self { long_prompt: None, ..self }
    }

    /// These prices, with those of `base` for each that is not given. A price for input that is given
    /// holds for long prompts too.
    #[must_use]
    pub fn or(self, base: Self) -> Self {
        // A cache's rates are shares of the price of input.
        let ratio = self.input.zip(base.input).map(|(own, base)| own / base);
        let scaled =
            |rate: Option<f64>| Some(rate? * ratio.filter(|it| it.is_finite()).unwrap_or(1.0));
        Self {
            input: self.input.or(base.input),
            cache_read: self.cache_read.or(scaled(base.cache_read)),
            cache_write: self.cache_write.or(scaled(base.cache_write)),
            output: self.output.or(base.output),
            long_prompt: self.long_prompt.or(base.long_prompt.filter(|_| self.input.is_none())),
        }
    }

    /// Whether the price of input and output is known.
    pub fn is_known(&self) -> bool {
        self.cost(Usage::new(1, 1)).is_some()
    }

    /// The most that a request of so many tokens can cost, however the provider's cache treats it.
    ///
    /// ```
    /// let prices = wink_core::Prices::new(2.0, 10.0).with_cache(0.2, 2.5);
    /// assert_eq!(prices.highest_cost(1_000_000, 100_000), Some(3.5));
    /// ```
    pub fn highest_cost(&self, input_tokens: u64, output_tokens: u64) -> Option<f64> {
        let mut written = Usage::new(0, output_tokens);
        written.cache_write_tokens = input_tokens;
        let uncached = self.cost(Usage::new(input_tokens, output_tokens))?;
        Some(self.cost(written).map_or(uncached, |written| written.max(uncached)))
    }

    /// The cost of `reply` and of the attempts that failed before it, unless its usage is unknown.
    pub fn cost_of(&self, reply: &Reply) -> Option<f64> {
        Some(self.cost(reply.usage?.since(reply.failed_usage))? + self.cost(reply.failed_usage)?)
    }

    /// The cost in dollars of one request's `usage`, unless it has tokens whose price is unknown. A
    /// price that is negative or not finite counts as unknown.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let Self { input, cache_read, cache_write, output, long_prompt } = *self;
        let usual = Tier { above: 0, input, cache_read, cache_write, output };
        let tier = long_prompt.filter(|tier| usage.total_input() > tier.above).unwrap_or(usual);
        let counts = [
            (usage.input_tokens, tier.input),
            (usage.cache_read_tokens, tier.cache_read),
            (usage.cache_write_tokens, tier.cache_write),
            (usage.output_tokens, tier.output),
        ];
        #[expect(clippy::cast_precision_loss, reason = "exact up to 2^53 tokens")]
        let cost = |(tokens, price): (u64, Option<f64>)| match tokens {
            0 => Some(0.0),
            _ => price
                .filter(|price| price.is_finite() && *price >= 0.0)
                .map(|price| tokens as f64 * price),
        };
        counts.into_iter().map(cost).sum::<Option<f64>>().map(|micro_dollars| micro_dollars / 1e6)
    }
}
