//! Whether anybody still works in a session.

use std::time::Duration;

use parlor_api::{Caller, claims::Idle};
use parlor_platform::process::Liveness;

use super::Session;
use crate::core::State;

/// A session with no process to tell by counts as ended once it has been silent for this long.
const PRESUMED_ENDED_AFTER: Duration = Duration::from_secs(86_400);
/// A session that fires no hook for this long may be gone.
const SILENT_AFTER: Duration = Duration::from_secs(30 * 60);

impl Session {
    /// Why nobody may be working in the session with this id. `None` if somebody is, or if it is a person's.
    pub fn idle(state: &State, id: &str) -> Option<Idle> {
        if id == Caller::TERMINAL {
            return None;
        }
        let session = match Self::find(state, id) {
            Ok(found) => found?,
            Err(error) => {
                tracing::warn!(%error, "cannot tell whether a session is idle");
                return None;
            }
        };
        if session.has_ended(state) {
            Some(Idle::Ended)
        } else if session.is_silent_for(state, SILENT_AFTER) {
            Some(Idle::Silent)
        } else {
            None
        }
    }

    /// Whether it is known to be open in a harness that is running.
    pub fn is_live(&self) -> bool {
        self.liveness() == Liveness::Running
    }

    /// Whether its next hook opens it, for the first time or again.
    pub(super) fn is_closed(&self) -> bool {
        !self.has_hook() || self.ended.is_some()
    }

    pub(super) fn has_ended(&self, state: &State) -> bool {
        match self.liveness() {
            Liveness::Running => false,
            Liveness::Gone => true,
            Liveness::Unknown => {
                self.has_hook() && self.host.process.is_none() && self.is_presumed_ended(state)
            }
        }
    }

    pub(super) fn is_presumed_ended(&self, state: &State) -> bool {
        self.is_silent_for(state, PRESUMED_ENDED_AFTER)
    }

    fn liveness(&self) -> Liveness {
        if self.ended.is_some() {
            return Liveness::Gone;
        }
        match self.host.process {
            Some(process) => process.liveness(),
            None => Liveness::Unknown,
        }
    }

    fn is_silent_for(&self, state: &State, span: Duration) -> bool {
        state.certain_time() > self.last_active.plus(span)
    }
}
