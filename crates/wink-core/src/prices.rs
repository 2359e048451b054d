//! What tokens cost.

use serde::{Deserialize, Serialize};

use crate::Usage;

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

    /// Whether the price of input and output is known.
    pub fn is_known(&self) -> bool {
        self.cost(Usage::new(1, 1)).is_some()
    }

    /// The cost of `usage` in dollars, unless it has tokens whose price is unknown. A price that is
    /// negative or not finite counts as unknown.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let counts = [
            (usage.input_tokens, self.input),
            (usage.cache_read_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
            (usage.output_tokens, self.output),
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
