//! The clock that leases run on, in the register's unit.

use std::time::Duration;

pub use parlor_platform::boot::id;
use parlor_sync::claims::Millis;

pub fn now() -> Millis {
    millis(parlor_platform::boot::uptime())
}

pub fn millis(span: Duration) -> Millis {
    span.as_millis().try_into().unwrap_or(Millis::MAX)
}
