//! The daemon as a process: how it comes up, what it serves, and how it ends.

mod lifecycle;
mod logging;
mod routes;
mod serve;
mod service;

use std::{
    io::{self, Read},
    sync::Arc,
};

pub(crate) use lifecycle::{DETACHED, Lifecycle};
pub(crate) use routes::Routes;
pub(crate) use serve::Context;
pub use service::SERVICE_VARIABLE;
use tokio::signal::unix::{SignalKind, signal};
use zeroize::Zeroizing;

use crate::{Code, Explain, NodeDir, Result, api::Unlock, node::Node, pinned, state::State};

/// Runs `dir`'s daemon in this process, and calls `ready` once it listens. It returns only an error.
pub fn run(dir: NodeDir, unlock: Unlock, foreground: bool, ready: impl FnOnce()) -> Result<()> {
    let identity = Arc::new(unlock.open(&dir)?);
    drop(unlock);
    let _only_daemon = lifecycle::lock(&dir)?;
    pinned::pin(&dir)?;
    rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
    service::detect(foreground);
    logging::start(&dir, service::current().is_some());
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(2).enable_all().build().explain(Code::Failed, "cannot start")?;
    let _inside = runtime.enter();
    let listen = |kind| signal(kind).explain(Code::Failed, "cannot listen for signals");
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);

    let node = State::open(dir, identity).and_then(Node::new).inspect_err(|error| tracing::error!(%error))?;
    let node = Arc::new(node);
    serve::start(&node, features(&node))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "listening");
    ready();
    runtime.block_on(futures::future::select(Box::pin(terminate.recv()), Box::pin(interrupt.recv())));
    node.lifecycle.stop(&node)
}

/// [`run`] for a daemon that a command started: see `api::launch` for the other side.
pub fn run_in_background(dir: NodeDir) -> Result<()> {
    let report = |result: Result<()>| {
        _ = serde_json::to_writer(io::stdout(), &result);
        _ = io::Write::flush(&mut io::stdout());
        _ = std::fs::File::create("/dev/null").map(rustix::stdio::dup2_stdout);
    };
    // Out of reach of the terminal's and the harness's signals. It fails if that is so already.
    _ = rustix::process::setsid();
    let mut secret = Zeroizing::new(Vec::new());
    _ = io::stdin().read_to_end(&mut secret);
    let unlock = serde_json::from_slice(&secret).explain(Code::Usage, "--background is for Parlor's own use");
    drop(secret);
    unlock
        .and_then(|unlock| run(dir, unlock, false, || report(Ok(()))))
        .inspect_err(|error| report(Err(error.clone())))
}

/// Starts each feature's tasks, and collects the calls that it answers.
fn features(node: &Arc<Node>) -> Routes {
    let mut routes = Routes::default();
    for start in [
        lifecycle::start,
        crate::replication::start,
        crate::trust::start,
        crate::rooms::start,
        crate::messages::start,
        crate::sessions::start,
        crate::claims::start,
        crate::files::start,
        crate::workplace::start,
        crate::journals::start,
        crate::seat::start,
    ] {
        start(node, &mut routes);
    }
    crate::replication::connect(node);
    routes
}
