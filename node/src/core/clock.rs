//! Where a node gets the time from. Tests give it a clock that they can set.

use std::time::Duration;

use parlor_api::time::Time;
use parlor_platform::boot;

pub trait Clock: Send + Sync {
    /// The system's date, which may be wrong. See also `State::now` and `State::certain_time`.
    fn date(&self) -> Time;

    /// The time since the machine started. It counts sleep, and cannot be set.
    fn uptime(&self) -> Duration;

    /// Changes when the machine restarts. Uptimes can be compared only while it is the same.
    fn boot(&self) -> u64;

    /// How long ago `time` was. Zero if it is yet to come.
    fn since(&self, time: Time) -> Duration {
        self.date().since(time)
    }

    /// How long until `time` comes. Zero if it has passed.
    fn until(&self, time: Time) -> Duration {
        time.since(self.date())
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "this is the node's clock")]
    fn date(&self) -> Time {
        Time::now()
    }

    fn uptime(&self) -> Duration {
        boot::uptime()
    }

    fn boot(&self) -> u64 {
        boot::id()
    }
}
