//! How long a call may take before the harness would give up on it.

use std::time::Duration;

use crate::{Harness, install::Settings};

/// What most MCP clients allow.
const USUAL: Duration = Duration::from_secs(60);

/// For the client with this name in MCP's `clientInfo`. It leaves time for the answer to arrive.
pub fn for_client(name: &str) -> Duration {
    harness_timeout(name).unwrap_or(USUAL) / 6 * 5
}

fn harness_timeout(client: &str) -> Option<Duration> {
    let harness = Harness::all().find(|harness| client.starts_with(harness.name()))?;
    harness.tool_timeout(&Settings::locate(harness).ok()?)
}

/// A time-out as settings give it. `None` for one that is no length of time.
pub fn from_milliseconds(milliseconds: f64) -> Option<Duration> {
    let timeout = Duration::try_from_secs_f64(milliseconds / 1000.0).ok();
    timeout.filter(|timeout| !timeout.is_zero())
}
