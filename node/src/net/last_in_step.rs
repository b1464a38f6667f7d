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

use super::DateSource;

const FILE: &str = "sightings";
const SAVE_EVERY: Duration = Duration::from_secs(60);

pub struct LastInStep {
    path: PathBuf,
    date: DateSource,
    inner: Mutex<Inner>,
}

struct Inner {
    times: BTreeMap<PublicKey, Time>,
    in_step_now: BTreeSet<PublicKey>,
    /// When the node started, woke, or last fell out of step with anyone.
    last_disruption: Instant,
    save_at: Option<Instant>,
}

impl LastInStep {
    pub(super) fn load(dir: &NodeDir, date: DateSource) -> Self {
        let path = dir.file(FILE);
        let saved = fs::read(&path).ok().and_then(|bytes| decode(&bytes).ok());
        let inner = Inner {
            times: saved.unwrap_or_default(),
            in_step_now: BTreeSet::new(),
            last_disruption: Instant::now(),
            save_at: None,
        };
        Self {
            path,
            date,
            inner: Mutex::new(inner),
        }
    }

    pub fn time(&self, peer: &PublicKey) -> Option<Time> {
        self.inner.lock().times.get(peer).copied()
    }

    pub fn caught_up(&self, peer: PublicKey) {
        let mut inner = self.inner.lock();
        if inner.in_step_now.insert(peer) {
            inner.save_at = Some(Instant::now());
        }
        drop(inner);
        self.heard(peer);
    }

    /// A peer that was in step and still answers is still in step.
    pub(super) fn heard(&self, peer: PublicKey) {
        let mut inner = self.inner.lock();
        if inner.in_step_now.contains(&peer) {
            inner.times.insert(peer, (self.date)());
            inner.save_at.get_or_insert(Instant::now() + SAVE_EVERY);
        }
    }

    pub fn lost(&self, peer: &PublicKey) {
        let mut inner = self.inner.lock();
        if inner.in_step_now.remove(peer) {
            inner.last_disruption = Instant::now();
            inner.save_at = Some(Instant::now());
        }
    }

    pub(super) fn woke(&self) {
        self.inner.lock().last_disruption = Instant::now();
    }

    /// How long the node has had to reconnect.
    pub fn settled_for(&self) -> Duration {
        self.inner.lock().last_disruption.elapsed()
    }

    /// Not synced: a power cut may lose these times, and nothing depends on them.
    pub(super) fn save_if_due(&self) {
        let mut inner = self.inner.lock();
        if inner.save_at.take_if(|at| *at <= Instant::now()).is_some() {
            let path = self.path.clone();
            let bytes = encode(&inner.times);
            tokio::task::spawn_blocking(move || fs::write(path, bytes));
        }
    }
}
