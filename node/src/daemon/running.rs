//! A node as a value: it runs from its start until it is dropped.

use std::{
    fs::File,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parlor_api::{
    Code, Explain, NodeDir, Result, fail,
    launch::{DAEMON_LOCK, try_lock},
    reasons::NodeReason,
};
use parlor_crypto::Identity;
use tokio::runtime::Runtime;

use super::features;
use crate::core::{Node, NodeSettings, Routes, State};

const LOCK_PATIENCE: Duration = Duration::from_secs(1);
/// How long work that blocks gets to finish when the node stops.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

/// It changes nothing about the process that holds it, so one process can hold many.
pub struct RunningNode {
    pub node: Arc<Node>,
    pub routes: Routes,
    runtime: Option<Runtime>,
    _folder: FolderLock,
}

/// While it is held, no other node runs in the folder.
pub struct FolderLock {
    dir: NodeDir,
    _file: File,
}

impl FolderLock {
    pub fn take(dir: NodeDir) -> Result<Self> {
        Ok(Self {
            _file: lock_folder(&dir)?,
            dir,
        })
    }
}

impl RunningNode {
    pub fn start(folder: FolderLock, identity: Identity, settings: NodeSettings) -> Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(2)
            .enable_all()
            .build()
            .explain(Code::Failed, "cannot start")?;
        let inside = runtime.enter();
        let state = State::open(
            folder.dir.clone(),
            Arc::new(identity),
            settings.clock.clone(),
            features::RULES,
        )?;
        let states = features::states(&state)?;
        let node = Arc::new(Node::new(
            state,
            states,
            runtime.handle().clone(),
            settings,
        )?);
        let routes = features::start(&node);
        drop(inside);
        Ok(Self {
            node,
            routes,
            runtime: Some(runtime),
            _folder: folder,
        })
    }
}

impl Drop for RunningNode {
    fn drop(&mut self) {
        self.node.stop_serving();
        self.node.background.stop_threads();
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_timeout(STOP_PATIENCE);
        }
        self.node.lock().close();
    }
}

fn lock_folder(dir: &NodeDir) -> Result<File> {
    let Some(lock) = wait_for_lock(dir, DAEMON_LOCK)? else {
        fail!(NodeReason::AlreadyRunning {
            name: dir.name.clone()
        })
    };
    Ok(lock)
}

/// Waits a moment for the lock: a command that only looks at it holds it briefly.
pub fn wait_for_lock(dir: &NodeDir, name: &str) -> Result<Option<File>> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match try_lock(dir, name)? {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
            lock => return Ok(lock),
        }
    }
}

#[cfg(test)]
mod tests {
    use parlor_api::rooms::Roster;

    use super::*;
    use crate::testing::{ROOM, team, until};

    #[test]
    fn stopped_node_leaves_nothing_running_and_starts_again_from_its_folder() {
        let [a, b] = team(["a", "b"]);
        let before = Arc::downgrade(b.node());
        let _b = b.restart();
        assert!(
            before.upgrade().is_none(),
            "a task or a thread still holds the node"
        );
        until("it is back", || {
            let roster = a.call(&Roster { room: ROOM.into() }).unwrap();
            roster
                .members
                .iter()
                .all(|member| member.online && member.in_step)
        });
    }
}
