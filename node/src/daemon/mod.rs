//! The daemon as a process: how it comes up, what it serves, and how it ends.

pub(crate) mod access;
mod features;
mod lifecycle;
mod logging;
mod peer;
mod pinned;
mod running;
mod service;
mod socket;

use std::{
    io::{self, Read},
    sync::Arc,
};

use parlor_api::{Code, Explain, NodeDir, Result, Unlock};
use parlor_platform::this_process;
pub(crate) use running::{FolderLock, RunningNode};
pub use service::SERVICE_VARIABLE;
use tokio::signal::unix::{SignalKind, signal};
use zeroize::Zeroizing;

use crate::core::{NodeSettings, SystemClock};

/// Runs `dir`'s daemon in this process, and calls `ready` once it listens. It returns only an error.
pub fn run(dir: NodeDir, unlock: Unlock, foreground: bool, ready: impl FnOnce()) -> Result<()> {
    let identity = unlock.open(&dir)?;
    drop(unlock);
    let folder = FolderLock::take(dir.clone())?;
    pinned::pin(&dir)?;
    this_process::make_new_files_private();
    service::detect(foreground);
    logging::start(&dir, service::current().is_some());

    let settings = NodeSettings {
        clock: Arc::new(SystemClock),
        listen: std::env::var("PARLOR_LISTEN").ok(),
        on_fault: |node| lifecycle::crash(node),
    };
    let mut running = RunningNode::start(folder, identity, settings)
        .inspect_err(|error| tracing::error!(%error))?;
    let node = running.node.clone();
    let _inside = node.runtime.enter();
    let listen = |kind| signal(kind).explain(Code::Failed, "cannot listen for signals");
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;

    let mut routes = std::mem::take(&mut running.routes);
    lifecycle::start(&node, &mut routes);
    socket::start(node.clone(), Arc::new(routes))?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        pid = std::process::id(),
        "listening"
    );
    ready();
    node.runtime.block_on(futures::future::select(
        Box::pin(terminate.recv()),
        Box::pin(interrupt.recv()),
    ));
    lifecycle::stop(&node)
}

/// [`run`] for a daemon that a command started: see `api::launch` for the other side.
pub fn run_in_background(dir: NodeDir) -> Result<()> {
    let report = |result: Result<()>| {
        _ = serde_json::to_writer(io::stdout(), &result);
        _ = io::Write::flush(&mut io::stdout());
        this_process::close_output();
    };
    this_process::leave_terminal();
    let mut secret = Zeroizing::new(Vec::new());
    _ = io::stdin().read_to_end(&mut secret);
    let unlock = serde_json::from_slice(&secret)
        .explain(Code::Usage, "--background is for Parlor's own use");
    drop(secret);
    unlock
        .and_then(|unlock| run(dir, unlock, false, || report(Ok(()))))
        .inspect_err(|error| report(Err(error.clone())))
}
