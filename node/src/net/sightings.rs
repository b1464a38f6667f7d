//! When this node was last in step with each member, kept across restarts.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use parlor_api::{NodeDir, time::Time};
use parlor_crypto::PublicKey;
use parlor_sync::{decode, encode};

const SAVE_EVERY: Duration = Duration::from_secs(60);

pub struct Sightings {
    path: PathBuf,
    inner: Mutex<Inner>,
}

struct Inner {
    times: BTreeMap<PublicKey, Time>,
    /// Those that are in step now.
    current: BTreeSet<PublicKey>,
    /// When the node started, woke, or last fell out of step with anyone.
    shaken: Instant,
    save_at: Option<Instant>,
}

impl Sightings {
    pub fn load(dir: &NodeDir) -> Self {
        let path = dir.file("sightings");
        let times = fs::read(&path)
            .ok()
            .and_then(|bytes| decode(&bytes).ok())
            .unwrap_or_default();
        let inner = Inner {
            times,
            current: BTreeSet::new(),
            shaken: Instant::now(),
            save_at: None,
        };
        Self {
            path,
            inner: Mutex::new(inner),
        }
    }

    pub fn last(&self, peer: &PublicKey) -> Option<Time> {
        self.inner.lock().times.get(peer).copied()
    }

    pub fn in_step(&self, peer: PublicKey) {
        let mut inner = self.inner.lock();
        if inner.current.insert(peer) {
            inner.save_at = Some(Instant::now());
        }
        drop(inner);
        self.heard(peer);
    }

    /// A peer that was in step and still answers is still in step.
    pub fn heard(&self, peer: PublicKey) {
        let mut inner = self.inner.lock();
        if inner.current.contains(&peer) {
            inner.times.insert(peer, Time::now());
            inner.save_at.get_or_insert(Instant::now() + SAVE_EVERY);
        }
    }

    pub fn lost(&self, peer: &PublicKey) {
        let mut inner = self.inner.lock();
        if inner.current.remove(peer) {
            (inner.shaken, inner.save_at) = (Instant::now(), Some(Instant::now()));
        }
    }

    pub(super) fn rouse(&self) {
        self.inner.lock().shaken = Instant::now();
    }

    /// How long the node has had to reconnect.
    pub fn settled_for(&self) -> Duration {
        self.inner.lock().shaken.elapsed()
    }

    /// Not synced: a power cut may lose these times, and nothing depends on them.
    pub(super) fn save_if_due(&self) {
        let mut inner = self.inner.lock();
        if inner.save_at.take_if(|at| *at <= Instant::now()).is_some() {
            let (path, bytes) = (self.path.clone(), encode(&inner.times));
            tokio::task::spawn_blocking(move || fs::write(path, bytes));
        }
    }
}
