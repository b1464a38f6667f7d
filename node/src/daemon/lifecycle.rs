//! The ways a daemon ends: stopped, replaced by a newer program, or started afresh after a fault.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::Path,
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::{RwLock, RwLockReadGuard};

use super::{Context, Routes, SERVICE_VARIABLE, service};
use crate::{
    NodeDir, Result,
    api::{
        Unlock,
        launch::{DAEMON_LOCK, START_LOCK, daemon_command, try_lock},
        nodes::Detach,
        wire::{Build, SOCKET},
    },
    fail,
    node::Node,
    pinned,
};

/// While this file is in a node's folder, only a command for that very node starts it.
pub const DETACHED: &str = "detached";
/// How long calls that are under way get to finish.
const GRACE: Duration = Duration::from_secs(1);

pub struct Lifecycle {
    started: Instant,
    ending: AtomicBool,
    calls: RwLock<()>,
}

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    // From now on a file that replaces the program is told from the one that is running.
    Build::current();
    _ = fs::remove_file(node.dir.file(DETACHED));
    routes.add(|cx: &Context, Detach| {
        _ = File::create(cx.node.dir.file(DETACHED));
        _ = fs::remove_file(cx.node.dir.file(SOCKET));
        let node = cx.node.clone();
        thread::spawn(move || node.lifecycle.stop(&node));
        Ok(())
    });
}

/// Waits a moment for the lock: a command that only looks at it holds it briefly.
fn take(dir: &NodeDir, name: &str) -> Result<Option<File>> {
    let deadline = Instant::now() + GRACE;
    loop {
        match try_lock(dir, name)? {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
            lock => return Ok(lock),
        }
    }
}

/// Makes this process the node's only daemon, for as long as the file stays open.
pub fn lock(dir: &NodeDir) -> Result<File> {
    let Some(lock) = take(dir, DAEMON_LOCK)? else {
        fail!(Exists, "node `{}` is already running. Stop it with `{} node detach`.", dir.name, dir.command())
    };
    Ok(lock)
}

impl Lifecycle {
    pub fn new() -> Self {
        Self { started: Instant::now(), ending: AtomicBool::new(false), calls: RwLock::new(()) }
    }

    /// Hold the result while answering a call. `None` if the daemon takes no more.
    pub fn admit(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.calls.try_read().filter(|_| !self.is_ending())
    }

    pub fn is_ending(&self) -> bool {
        self.ending.load(Ordering::SeqCst)
    }

    pub fn stop(&self, node: &Node) -> ! {
        let _closed = self.wind_down(node);
        tracing::info!("stopped");
        process::exit(0)
    }

    /// Whether to make way for the program of a client that is newer.
    pub fn yields_to(&self, node: &Node, newer: &Build) -> bool {
        if successor(newer).is_some() {
            return true;
        }
        // A service must not stop, and a protected node is not locked again for a copy of the same version.
        service::current().is_none()
            && (newer.version > Build::current().version
                || node.dir.vault().is_ok_and(|vault| !vault.is_protected()))
    }

    /// Becomes the program that has replaced this one, with the key still unlocked and the same process id.
    /// For any other it only stops: no client may choose what is run and handed the key.
    pub fn upgrade(&self, node: &Node, newer: &Build) -> ! {
        tracing::info!(program = newer.path, "making way for a newer program");
        let Some(program) = successor(newer) else { self.stop(node) };
        let starting = take(&node.dir, START_LOCK).ok().flatten();
        let _closed = self.wind_down(node);
        become_daemon(node, program, starting)
    }

    /// Starts over from the log. A daemon that has only just started gives up, so as not to spin.
    pub fn crash(&self, node: &Node) -> ! {
        pinned::exit_if_moved(|| {});
        let starting = take(&node.dir, START_LOCK).ok().flatten();
        _ = fs::remove_file(node.dir.file(SOCKET));
        if self.started.elapsed() < 5 * GRACE {
            process::exit(6);
        }
        become_daemon(node, Path::new(&Build::current().path), starting)
    }

    fn wind_down<'a>(&self, node: &'a Node) -> crate::node::Locked<'a> {
        pinned::exit_if_moved(|| {});
        if self.ending.swap(true, Ordering::SeqCst) {
            loop {
                thread::park();
            }
        }
        _ = fs::remove_file(node.dir.file(SOCKET));
        node.stir();
        drop(self.calls.try_write_for(GRACE));
        node.net.hang_up();
        let mut state = node.lock();
        state.close();
        state
    }
}

/// The program that has replaced this one: at its own path, or as the one that its service starts.
fn successor(newer: &Build) -> Option<&Path> {
    if newer.path == Build::current().path {
        Some(Path::new(&newer.path))
    } else {
        service::current()?.successor()
    }
}

/// The start lock goes along as standard output, which the new daemon closes once it listens.
fn become_daemon(node: &Node, program: &Path, starting: Option<File>) -> ! {
    let failure =
        daemon_command(program, &node.dir, &Unlock::Seed(*node.identity.seed())).map(|mut command| {
            if let Some(service) = service::current() {
                command.env(SERVICE_VARIABLE, &service.program).stderr(process::Stdio::inherit());
            }
            command.stdout(starting.map_or_else(process::Stdio::null, Into::into)).exec()
        });
    tracing::error!(?failure, "cannot start again");
    process::exit(6)
}
