//! What follows, in the background, from a change of the state or a new decision.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::{Command, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use parlor_api::{Caller, Client, NodeDir, claims::Idle, home::DETACHED, wire::Build};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::RoomId;

use super::{ClaimsState, board::Viewer, handoff, links::Frame};
use crate::core::{Node, State};

/// While this file is in a node's folder, others count on its vote.
const VOTING: &str = "votes/voting";
/// The least time between two rounds, so that a busy room is not tended after every change.
const PAUSE: Duration = Duration::from_millis(20);
/// Sessions fall silent without any event.
const LOOK_AGAIN: Duration = Duration::from_secs(300);

/// Which sessions each link has been told are idle.
type Told = BTreeMap<(RoomId, PublicKey), (u64, Vec<(Hash, Idle)>)>;

pub fn start(node: &Arc<Node>) {
    follow_rooms(node, &mut node.lock());
    tokio::spawn(follow_membership(node.clone()));
    tokio::spawn(tend(node.clone()));
    let dir = node.dir.clone();
    thread::spawn(move || start_other_voters(&dir));
}

fn follow_rooms(node: &Node, state: &mut State) {
    for room in state.rooms().map(|room| room.id).collect::<Vec<_>>() {
        node.feature::<ClaimsState>().follow_or_warn(state, room);
    }
}

async fn follow_membership(node: Arc<Node>) {
    let mut contacts = node.with(|state| state.peers.contacts()).await;
    contacts.mark_changed();
    while contacts.changed().await.is_ok() {
        let follower = node.clone();
        node.with(move |state| follow_rooms(&follower, state)).await;
    }
}

async fn tend(node: Arc<Node>) {
    let (mut changes, mut told, mut news) = (node.changes(), Told::new(), true);
    loop {
        let tender = node.clone();
        told = node
            .with(move |state| {
                state.has_changed |= news;
                if news {
                    handoff::announce(&tender, state);
                    mark_voting(&tender, state);
                }
                report_idle(&tender, state, &mut told);
                told
            })
            .await;
        tokio::time::sleep(PAUSE).await;
        news = tokio::select! {
            biased;
            () = node.feature::<ClaimsState>().news.notified() => true,
            _ = changes.changed() => false,
            () = tokio::time::sleep(LOOK_AGAIN) => true,
        };
    }
}

/// Only a session's own node knows that it has ended, so it tells the others, for their boards.
fn report_idle(node: &Node, state: &State, told: &mut Told) {
    for viewer in state
        .rooms()
        .filter_map(|room| Viewer::new(node, state, room.id).ok())
    {
        let (room, mut seen) = (viewer.room, BTreeSet::new());
        let own = viewer
            .decided
            .claims()
            .filter(|claim| claim.node == state.me);
        let mut sessions: Vec<_> = own
            .filter_map(|claim| {
                let session = claim
                    .session()
                    .map(|session| session.id)
                    .filter(|id| seen.insert(*id))?;
                Some((session, viewer.idle(claim)?))
            })
            .collect();
        sessions.sort_by_key(|(session, _)| *session);
        for (peer, link) in node
            .feature::<ClaimsState>()
            .registers
            .lock()
            .links
            .iter()
            .filter(|(peer, _)| room.role_of(peer).is_some())
        {
            let before = told.insert((room.id, *peer), (link.id, sessions.clone()));
            if before
                .filter(|(id, _)| *id == link.id)
                .map(|(_, before)| before)
                .unwrap_or_default()
                != sessions
            {
                link.send(&Frame::Idle {
                    room: room.id,
                    sessions: sessions.clone(),
                });
            }
        }
    }
}

fn mark_voting(node: &Node, state: &State) {
    let mut shared = state
        .rooms()
        .filter(|room| room.role().is_some() && room.members().len() > 1);
    let voting = shared.any(|room| {
        let waits_for_all = room
            .founding
            .is_some_and(|founding| founding.agreement == parlor_sync::Agreement::All);
        waits_for_all
            || node
                .feature::<ClaimsState>()
                .decided(room.id)
                .is_some_and(|value| value.voters().includes(state.me))
    });
    let marker = state.dir.file(VOTING);
    match (voting, marker.exists()) {
        (true, false) => _ = fs::File::create(marker),
        (false, true) => _ = fs::remove_file(marker),
        _ => {}
    }
}

/// After a reboot, one harness's first command would otherwise find the other voters of its machine down.
fn start_other_voters(dir: &NodeDir) {
    for other in dir
        .home
        .nodes()
        .into_iter()
        .filter(|other| other.name != dir.name)
    {
        let wanted = other.file(VOTING).exists() && !other.file(DETACHED).exists();
        let unlocked = || other.vault().is_ok_and(|vault| !vault.is_protected());
        let stopped = || {
            Client::new(other.clone(), Caller::terminal())
                .is_running()
                .is_ok_and(|running| !running)
        };
        if wanted && unlocked() && stopped() {
            // With none of this daemon's own settings, it listens where it did last.
            let mut attach = Command::new(&Build::current().path);
            attach
                .args(["--node", &other.name, "node", "attach"])
                .env_clear();
            attach.envs(
                ["HOME", "PATH", "XDG_RUNTIME_DIR"]
                    .iter()
                    .filter_map(|name| Some((name, std::env::var_os(name)?))),
            );
            attach
                .env("PARLOR_HOME", dir.home.path())
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            if !attach.status().is_ok_and(|status| status.success()) {
                tracing::warn!(node = other.name, "cannot start another voter of this home");
            }
        }
    }
}
