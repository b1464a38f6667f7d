//! What every part of the daemon shares.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Instant,
};

use parking_lot::{Condvar, Mutex, MutexGuard};
use parlor_crypto::{Identity, PublicKey};
use tokio::{runtime::Handle, sync::watch};

use crate::{NodeDir, Result, claims::Claims, daemon::Lifecycle, net::Net, sessions::Sessions, state::State};

pub struct Node {
    pub dir: NodeDir,
    pub me: PublicKey,
    pub identity: Arc<Identity>,
    pub runtime: Handle,
    pub net: Net,
    pub claims: Claims,
    pub sessions: Sessions,
    pub lifecycle: Lifecycle,
    state: Mutex<State>,
    stirred: Condvar,
    changes: watch::Sender<()>,
}

/// The lock on the state. Letting go of it wakes whoever waits for a change.
pub struct Locked<'a> {
    node: &'a Node,
    state: MutexGuard<'a, State>,
}

impl Node {
    /// Needs a tokio runtime around it.
    pub fn new(state: State) -> Result<Self> {
        Ok(Self {
            dir: state.dir.clone(),
            me: state.me,
            identity: state.identity.clone(),
            runtime: Handle::current(),
            net: Net::start(&state.dir, &state.identity, state.peers.contacts())?,
            claims: Claims::open(&state)?,
            sessions: Sessions::default(),
            lifecycle: Lifecycle::new(),
            state: Mutex::new(state),
            stirred: Condvar::new(),
            changes: watch::Sender::new(()),
        })
    }

    /// Blocks, also on the disk: from a task, use [`with`](Self::with).
    pub fn lock(&self) -> Locked<'_> {
        Locked { node: self, state: self.state.lock() }
    }

    /// Runs `work` on the state, on a thread that may block.
    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut State) -> T + Send + 'static,
    ) -> T {
        let node = self.clone();
        match tokio::task::spawn_blocking(move || work(&mut node.lock())).await {
            Ok(result) => result,
            // The daemon is on its way out.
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
                (None, Some(deadline)) => _ = self.stirred.wait_until(&mut locked.state, deadline),
                (None, None) => self.stirred.wait(&mut locked.state),
            }
        }
    }

    /// Has every [`wait`](Self::wait) ask again, for a change outside the state.
    pub fn stir(&self) {
        self.lock().stirred = true;
    }

    /// For a task: fires after every change of the state.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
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
            // The state may be half changed. The log is whole, so start again from it.
            self.node.lifecycle.crash(self.node);
        }
        if std::mem::take(&mut self.state.stirred) {
            self.node.stirred.notify_all();
            self.node.changes.send_replace(());
        }
    }
}
