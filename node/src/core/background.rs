//! The tasks and threads of one node, all of which end when it stops.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;
use tokio::runtime::Handle;

pub struct Background {
    /// The node has a runtime of its own, so its tasks end with that.
    runtime: Handle,
    threads: Mutex<Vec<Thread>>,
    is_stopping: AtomicBool,
}

struct Thread {
    handle: JoinHandle<()>,
    wake: Box<dyn FnOnce() + Send>,
}

impl Background {
    pub(super) fn new(runtime: Handle) -> Self {
        Self {
            runtime,
            threads: Mutex::default(),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Runs `task` until it is done or the node stops.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.runtime.spawn(task)
    }

    /// Runs `work` on a thread of its own. It must return once [`is_stopping`](Self::is_stopping), and `wake`
    /// must make it look.
    pub fn spawn_thread(
        &self,
        work: impl FnOnce() + Send + 'static,
        wake: impl FnOnce() + Send + 'static,
    ) {
        self.threads.lock().push(Thread {
            handle: thread::spawn(work),
            wake: Box::new(wake),
        });
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::SeqCst)
    }

    /// Ends the threads, and waits for them.
    pub fn stop_threads(&self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        let threads = std::mem::take(&mut *self.threads.lock());
        for Thread { handle, wake } in threads {
            wake();
            // A thread that panicked has reported that itself.
            _ = handle.join();
        }
    }
}
