//! Lets one thread follow and cancel the calls that a [`Client`](super::Client) makes on another.

use std::{
    net::Shutdown,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use parlor_platform::socket::Stream;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Code, Explain, Result, fail};

/// Its clones supervise the same calls.
#[derive(Clone, Default)]
pub struct Supervisor(Arc<Mutex<Supervised>>);

#[derive(Default)]
struct Supervised {
    is_cancelled: bool,
    connection: Option<Stream>,
    progress: Option<serde_json::Value>,
}

impl Supervisor {
    /// Hangs up, so that the daemon stops waiting or transferring, and refuses every later call.
    pub fn cancel(&self) {
        let mut supervised = self.lock();
        supervised.is_cancelled = true;
        if let Some(connection) = supervised.connection.take() {
            _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// The latest report of progress, if it is a `P`.
    pub fn progress<P: DeserializeOwned>(&self) -> Option<P> {
        P::deserialize(self.lock().progress.as_ref()?).ok()
    }

    /// A call is about to be sent on `connection`.
    pub(super) fn begin(&self, connection: &Stream) -> Result<()> {
        let mut supervised = self.lock();
        if supervised.is_cancelled {
            fail!(Failed, "the call was cancelled.");
        }
        let connection = connection
            .try_clone()
            .explain(Code::Failed, "cannot follow the call")?;
        supervised.connection = Some(connection);
        supervised.progress = None;
        Ok(())
    }

    pub(super) fn report(&self, progress: &impl Serialize) {
        self.lock().progress = serde_json::to_value(progress).ok();
    }

    /// The call is answered, and its connection may go on to serve someone else.
    pub(super) fn end(&self) {
        self.lock().connection = None;
    }

    fn lock(&self) -> MutexGuard<'_, Supervised> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
