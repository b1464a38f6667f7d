//! The clock that leases run on. Unlike `Instant` it counts sleep, and unlike the date it cannot be set.

use std::{sync::LazyLock, time::Duration};

use parlor_crypto::Hash;
use parlor_sync::claims::Millis;
use rustix::time::{ClockId, clock_gettime};

#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
/// On macOS this one runs on through sleep.
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

pub fn now() -> Millis {
    let time = clock_gettime(CLOCK);
    millis(Duration::new(time.tv_sec.unsigned_abs(), time.tv_nsec as u32))
}

/// Readings can be compared only while this is the same. If the machine gives no id for its boot, each
/// run of the daemon counts as one, which makes leases end later and never earlier.
pub fn id() -> u64 {
    static ID: LazyLock<u64> = LazyLock::new(|| {
        let hash = crate::store::boot_id().map(|boot| Hash::of(boot.as_bytes()));
        hash.map_or_else(parlor_crypto::random, |hash| {
            u64::from_le_bytes(std::array::from_fn(|at| hash.0[at]))
        })
    });
    *ID
}

pub fn millis(span: Duration) -> Millis {
    span.as_millis().try_into().unwrap_or(Millis::MAX)
}
