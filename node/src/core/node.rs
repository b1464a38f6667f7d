//! What every feature of one node shares.

use std::{
    any::Any,
    ops::{Deref, DerefMut},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard, RwLock, RwLockReadGuard};
use parlor_api::{NodeDir, Result};
use parlor_crypto::{Identity, PublicKey};
use tokio::runtime::Handle;

use super::{Background, Clock, Events, State};
use crate::net::Net;

/// How long calls that are under way get to finish when the node stops.
const GRACE: Duration = Duration::from_secs(1);

pub struct Node {
    pub dir: NodeDir,
    pub me: PublicKey,
    pub identity: Arc<Identity>,
    pub clock: Arc<dyn Clock>,
    pub events: Arc<Events>,
    pub runtime: Handle,
    pub background: Background,
    pub net: Net,
    features: FeatureStates,
    state: Mutex<State>,
    /// Wakes the calls that [wait](Self::wait).
    changed: Condvar,
    /// Each call that is under way holds this for reading.
    calls: RwLock<()>,
    is_ending: AtomicBool,
    on_fault: fn(&Node),
}

/// What a node's owner chooses.
pub struct NodeSettings {
    pub clock: Arc<dyn Clock>,
    /// Multiaddrs, with commas between them. By default, where the node listened last.
    pub listen: Option<String>,
    /// Called after a panic that may have left the node's memory half changed. Its log is whole.
    pub on_fault: fn(&Node),
}

/// What the features keep in memory: one value of each type.
#[derive(Default)]
pub struct FeatureStates(Vec<Box<dyn Any + Send + Sync>>);

/// The lock on the state. Letting go of it wakes whoever waits for a change.
pub struct Locked<'a> {
    node: &'a Node,
    state: MutexGuard<'a, State>,
}

impl FeatureStates {
    pub fn add(&mut self, state: impl Any + Send + Sync) {
        self.0.push(Box::new(state));
    }
}

impl Node {
    pub fn new(
        state: State,
        features: FeatureStates,
        runtime: Handle,
        settings: NodeSettings,
    ) -> Result<Self> {
        let clock = settings.clock.clone();
        Ok(Self {
            dir: state.dir.clone(),
            me: state.me,
            identity: state.identity.clone(),
            clock: settings.clock,
            events: state.events.clone(),
            background: Background::new(runtime.clone()),
            runtime,
            net: Net::start(
                &state.dir,
                &state.identity,
                settings.listen,
                state.peers.contacts(),
                Arc::new(move || clock.date()),
            )?,
            features,
            state: Mutex::new(state),
            changed: Condvar::new(),
            calls: RwLock::new(()),
            is_ending: AtomicBool::new(false),
            on_fault: settings.on_fault,
        })
    }

    /// What a feature keeps in memory.
    pub fn feature<T: Any>(&self) -> &T {
        let found = self
            .features
            .0
            .iter()
            .find_map(|state| state.downcast_ref());
        found.expect("every feature's state is added before the node starts")
    }

    /// Blocks, also on the disk: from a task, use [`with`](Self::with).
    pub fn lock(&self) -> Locked<'_> {
        Locked {
            node: self,
            state: self.state.lock(),
        }
    }

    /// Runs `work` on the state, on a thread that may block.
    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut State) -> T + Send + 'static,
    ) -> T {
        let node = self.clone();
        match self
            .runtime
            .spawn_blocking(move || work(&mut node.lock()))
            .await
        {
            Ok(result) => result,
            // The node is stopping.
            Err(_) => std::future::pending().await,
        }
    }

    /// Asks `ready` now and after each change, until it has an answer or `deadline` passes.
    pub fn wait<T>(
        &self,
        deadline: Option<Instant>,
        mut ready: impl FnMut(&State) -> Option<T>,
    ) -> Option<T> {
        let mut locked = self.lock();
        loop {
            match (ready(&locked), deadline) {
                (Some(answer), _) => return Some(answer),
                (None, Some(deadline)) if Instant::now() >= deadline => return None,
                (None, Some(deadline)) => _ = self.changed.wait_until(&mut locked.state, deadline),
                (None, None) => self.changed.wait(&mut locked.state),
            }
        }
    }

    /// Has every [`wait`](Self::wait) ask again, for a change outside the state.
    pub fn notify_waiters(&self) {
        self.lock().has_changed = true;
    }

    /// Hold the result while answering a call. `None` if the node takes no more.
    pub fn begin_call(&self) -> Option<RwLockReadGuard<'_, ()>> {
        let call = self.calls.try_read()?;
        (!self.is_ending()).then_some(call)
    }

    pub fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::SeqCst)
    }

    /// Lets the calls that are under way finish, takes no more, and closes every connection to a peer.
    /// Returns false, at once, if that has been begun before.
    pub fn stop_serving(&self) -> bool {
        if self.is_ending.swap(true, Ordering::SeqCst) {
            return false;
        }
        self.notify_waiters();
        drop(self.calls.try_write_for(GRACE));
        self.net.hang_up();
        true
    }

    /// Tells the node's owner that the node cannot go on.
    pub fn report_fault(&self) {
        (self.on_fault)(self);
    }
}

impl Locked<'_> {
    /// Lets go so that whoever is waiting gets the state first, for a long job that takes it again at once.
    pub fn yield_to_others(mut self) {
        MutexGuard::bump(&mut self.state);
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.node.report_fault();
        }
        if std::mem::take(&mut self.state.has_changed) {
            self.node.changed.notify_all();
        }
    }
}
