//! When to try again a contact that is not connected.

use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(30);
/// A connection that ends sooner counts as a failed attempt, so that a peer who drops us is not hammered.
pub const LASTING: Duration = Duration::from_secs(15);

pub struct Backoff {
    pub due: Instant,
    wait: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { due: Instant::now(), wait: FIRST }
    }
}

impl Backoff {
    /// The jitter keeps two nodes from dialling each other in step for ever.
    pub fn postpone(&mut self) {
        self.due = Instant::now() + self.wait.mul_f64(0.5 + parlor_crypto::random::<f64>());
        self.wait = LONGEST.min(self.wait * 2);
    }
}
