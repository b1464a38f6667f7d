//! Waiting longer after each attempt that fails.

use std::time::Duration;

use tokio::time::Instant;

pub const FIRST_WAIT: Duration = Duration::from_millis(100);
/// The wait grows to a tenth of the time spent trying, within these bounds: a short outage ends
/// quickly.
const LOWEST_CAP: Duration = Duration::from_secs(2);
const HIGHEST_CAP: Duration = Duration::from_secs(30);

pub struct Backoff {
    pub due: Instant,
    began: Instant,
    wait: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            due: Instant::now(),
            began: Instant::now(),
            wait: FIRST_WAIT,
        }
    }
}

impl Backoff {
    /// The jitter keeps two nodes from dialling each other in step for ever.
    pub fn postpone(&mut self) {
        let jitter = 0.5 + parlor_crypto::random::<f64>();
        self.due = Instant::now() + self.wait.mul_f64(jitter);
        let cap = (self.began.elapsed() / 10).clamp(LOWEST_CAP, HIGHEST_CAP);
        self.wait = cap.min(self.wait * 2);
    }
}
