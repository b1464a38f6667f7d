//! The ways a daemon ends: stopped, replaced by a newer program, or started afresh after a fault.

use std::{
    fs::{self, File},
    path::Path,
    process,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use parlor_api::{
    Unlock,
    home::DETACHED,
    launch::{START_LOCK, daemon_command},
    nodes::Detach,
    wire::{Build, SOCKET},
};
use parlor_platform::children::Launch;

use super::{SERVICE_VARIABLE, running::wait_for_lock, service};
use crate::{
    core::{Context, Locked, Node, Routes},
    daemon::pinned,
};

/// A daemon that has a fault sooner than this after its start is not started again.
const SHORTEST_LIFE: Duration = Duration::from_secs(5);

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn start(node: &Node, routes: &mut Routes) {
    LazyLock::force(&STARTED);
    // From now on a file that replaces the program is told from the one that is running.
    Build::current();
    _ = fs::remove_file(node.dir.file(DETACHED));
    routes.add(|cx: &Context, Detach| {
        _ = File::create(cx.node.dir.file(DETACHED));
        _ = fs::remove_file(cx.node.dir.file(SOCKET));
        let node = cx.node.clone();
        thread::spawn(move || stop(&node));
        Ok(())
    });
}

pub fn stop(node: &Node) -> ! {
    let _closed = wind_down(node);
    tracing::info!("stopped");
    process::exit(0)
}

/// Whether to make way for the program of a client that is newer.
pub fn yields_to(node: &Node, newer: &Build) -> bool {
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
pub fn upgrade(node: &Node, newer: &Build) -> ! {
    tracing::info!(program = newer.path, "making way for a newer program");
    let Some(program) = successor(newer) else {
        stop(node)
    };
    let starting = wait_for_lock(&node.dir, START_LOCK).ok().flatten();
    let _closed = wind_down(node);
    become_daemon(node, program, starting)
}

/// Starts over from the log. A daemon that has only just started gives up, so as not to spin.
pub fn crash(node: &Node) -> ! {
    pinned::exit_if_moved(|| {});
    let starting = wait_for_lock(&node.dir, START_LOCK).ok().flatten();
    _ = fs::remove_file(node.dir.file(SOCKET));
    if STARTED.elapsed() < SHORTEST_LIFE {
        process::exit(6);
    }
    become_daemon(node, Path::new(&Build::current().path), starting)
}

/// Leaves the store closed, and locked until the process ends. Only the first thread to call it returns.
fn wind_down(node: &Node) -> Locked<'_> {
    pinned::exit_if_moved(|| {});
    _ = fs::remove_file(node.dir.file(SOCKET));
    if !node.stop_serving() {
        loop {
            thread::park();
        }
    }
    let mut state = node.lock();
    state.close();
    state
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
    let failure = daemon_command(program, &node.dir, &Unlock::Seed(*node.identity.seed())).map(
        |mut command| {
            if let Some(service) = service::current() {
                command
                    .env(SERVICE_VARIABLE, &service.program)
                    .stderr(process::Stdio::inherit());
            }
            command
                .stdout(starting.map_or_else(process::Stdio::null, Into::into))
                .replace_this_process()
        },
    );
    tracing::error!(?failure, "cannot start again");
    process::exit(6)
}
