//! The time since the machine started. Unlike `Instant` it counts sleep, and unlike the date it cannot be set.

use std::{fs, sync::LazyLock, time::Duration};

use parlor_crypto::Hash;
use rustix::time::{ClockId, clock_gettime};

#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
/// On macOS this one runs on through sleep.
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

pub fn uptime() -> Duration {
    let time = clock_gettime(CLOCK);
    Duration::new(time.tv_sec.unsigned_abs(), time.tv_nsec as u32)
}

/// Uptimes can be compared only while this is the same. If the machine gives no name for its boot, each
/// run of the program counts as one, which makes leases end later and never earlier.
pub fn id() -> u64 {
    static ID: LazyLock<u64> = LazyLock::new(|| match name() {
        Some(name) => {
            let hash = Hash::of(name.as_bytes());
            u64::from_le_bytes(std::array::from_fn(|at| hash.0[at]))
        }
        None => parlor_crypto::random(),
    });
    *ID
}

/// Changes when the machine restarts.
pub fn name() -> Option<String> {
    let boot = if cfg!(target_os = "macos") {
        let mut sysctl = std::process::Command::new("/usr/sbin/sysctl");
        String::from_utf8(
            sysctl
                .args(["-n", "kern.bootsessionuuid"])
                .output()
                .ok()?
                .stdout,
        )
        .ok()?
    } else {
        fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?
    };
    (!boot.trim().is_empty()).then_some(boot)
}
