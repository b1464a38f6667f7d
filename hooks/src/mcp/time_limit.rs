//! How long a call may take before the harness would give up on it.

use std::time::Duration;

use crate::{Harness, install::Wiring};

/// What most clients allow. OpenCode 1 does, and so did Codex in earlier versions.
const USUAL: Duration = Duration::from_secs(60);
/// Claude Code and Gemini CLI allow more than this.
const LONG: Duration = Duration::from_secs(300);

/// For the client with this name in MCP's `clientInfo`. It leaves time for the answer to arrive.
pub fn for_client(name: &str) -> Duration {
    let harness = Harness::ALL
        .into_iter()
        .find(|harness| name.starts_with(harness.name()));
    let configured = harness.and_then(|harness| Wiring::locate(harness).ok()?.tool_timeout());
    let default = match harness {
        Some(Harness::Claude | Harness::Gemini) => LONG,
        _ => USUAL,
    };
    configured.unwrap_or(default) / 6 * 5
}
