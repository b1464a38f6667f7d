//! Starts the other voters of this machine. After a reboot, one harness's first command would
//! otherwise find them down.

use std::{fs, process::Stdio, sync::Arc};

use parlor_api::{Caller, Client, NodeDir, wire::Build};
use parlor_sync::Agreement;
use tokio::process::Command;

use super::agreement;
use crate::{
    claims::ClaimsState,
    core::{Node, Room, State},
};

/// While this file is in a node's folder, others count on its vote.
const VOTING: &str = "votes/voting";
/// With none of this daemon's own settings, the other listens where it did last.
const INHERITED: [&str; 3] = ["HOME", "PATH", "XDG_RUNTIME_DIR"];

pub fn mark_whether_voting(node: &Node, state: &State) {
    let is_voting = state.rooms().any(|room| is_counted_on(node, room));
    let marker = state.dir.file(VOTING);
    match (is_voting, marker.exists()) {
        (true, false) => _ = fs::File::create(marker),
        (false, true) => _ = fs::remove_file(marker),
        _ => {}
    }
}

fn is_counted_on(node: &Node, room: &Room) -> bool {
    if room.role().is_none() || room.members().len() < 2 {
        return false;
    }
    let decided = ClaimsState::of(node).decided(room.id);
    agreement(room) == Agreement::All || decided.is_ok_and(|value| value.voters().includes(node.me))
}

pub fn start_other_nodes(node: &Arc<Node>) {
    let own = node.dir.clone();
    node.background.spawn(async move {
        for other in own.home.nodes() {
            if other.name != own.name && should_start(&other) && !attach(&other).await {
                tracing::warn!(node = other.name, "cannot start another voter of this home");
            }
        }
    });
}

fn should_start(dir: &NodeDir) -> bool {
    let client = Client::new(dir.clone(), Caller::terminal());
    dir.file(VOTING).exists()
        && !dir.is_detached()
        && dir.vault().is_ok_and(|vault| !vault.is_protected())
        && client.is_running().is_ok_and(|is_running| !is_running)
}

/// Returns whether it has started.
async fn attach(dir: &NodeDir) -> bool {
    let mut attach = Command::new(&Build::current().path);
    attach.args(["--node", &dir.name, "node", "attach"]);
    attach.env_clear().env("PARLOR_HOME", dir.home.path());
    for name in INHERITED {
        if let Some(value) = std::env::var_os(name) {
            attach.env(name, value);
        }
    }
    attach
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    attach.status().await.is_ok_and(|status| status.success())
}
