//! A token bucket: how much of something a peer may still use.

use std::time::{Duration, Instant};

pub struct Budget {
    left: f64,
    burst: f64,
    per_second: f64,
    counted: Instant,
}

impl Budget {
    pub fn new(burst: f64, per_second: f64) -> Self {
        Self {
            left: burst,
            burst,
            per_second,
            counted: Instant::now(),
        }
    }

    fn left(&self) -> f64 {
        self.burst
            .min(self.left + self.counted.elapsed().as_secs_f64() * self.per_second)
    }

    pub fn has_one(&self) -> bool {
        self.left() >= 1.0
    }

    pub fn is_full(&self) -> bool {
        self.left() >= self.burst
    }

    /// Takes one, if there is one.
    pub fn take_one(&mut self) -> bool {
        self.has_one() && self.spend(1.0).is_zero()
    }

    /// Takes `amount` whether or not it is there, and returns how long it takes to make up for
    /// that.
    pub fn spend(&mut self, amount: f64) -> Duration {
        self.left = self.left() - amount;
        self.counted = Instant::now();
        Duration::from_secs_f64((-self.left / self.per_second).max(0.0))
    }
}
