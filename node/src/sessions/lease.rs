//! Keeps two hooks of one session from delivering the same message: one fetches and commits at a time.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};

/// Longer than any hook that is alive needs.
const WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Leases {
    held: Mutex<HashSet<String>>,
    freed: Condvar,
}

pub struct Lease(Arc<Leases>, String);

impl Leases {
    /// `None` if the holder is stuck, in which case a message twice is better than none.
    pub fn take(self: &Arc<Self>, session: &str) -> Option<Lease> {
        let mut held = self.held.lock();
        self.freed
            .wait_while_for(&mut held, |held| held.contains(session), WAIT);
        held.insert(session.to_owned())
            .then(|| Lease(self.clone(), session.to_owned()))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.held.lock().remove(&self.1);
        self.0.freed.notify_all();
    }
}
