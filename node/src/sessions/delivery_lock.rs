//! Keeps two hooks of one session from delivering the same message: one fetches and commits at a time.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};

/// Longer than any hook that is alive needs.
const MAX_WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct DeliveryLocks {
    locked_sessions: Mutex<HashSet<String>>,
    released: Condvar,
}

/// Dropping it lets the session's next hook go on.
pub struct DeliveryLock {
    locks: Arc<DeliveryLocks>,
    session: String,
}

impl DeliveryLocks {
    /// `None` if the holder is stuck, in which case a message twice is better than none.
    pub fn take(self: &Arc<Self>, session: &str) -> Option<DeliveryLock> {
        let mut locked = self.locked_sessions.lock();
        self.released
            .wait_while_for(&mut locked, |locked| locked.contains(session), MAX_WAIT);
        if !locked.insert(session.to_owned()) {
            return None;
        }
        Some(DeliveryLock {
            locks: self.clone(),
            session: session.to_owned(),
        })
    }
}

impl Drop for DeliveryLock {
    fn drop(&mut self) {
        self.locks.locked_sessions.lock().remove(&self.session);
        self.locks.released.notify_all();
    }
}
