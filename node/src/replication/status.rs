//! How the node stands with its members, for the operator and for agents.

use std::time::Duration;

use parlor_api::{
    Result,
    nodes::{Configure, Network, NodeStatus, PeerStatus, Status},
    sessions::Notice,
    time::Time,
};
use parlor_crypto::PublicKey;
use parlor_sync::RoomId;

use crate::{
    core::{Context, Node, Room, State},
    sessions::Session,
};

/// A node that has just started, woken or lost a peer gets this long before it counts as cut off.
const GRACE: Duration = Duration::from_secs(5);

pub fn status(cx: &Context, _: Status) -> Result<NodeStatus> {
    let net = &cx.node.net;
    let addresses = cx.node.runtime.block_on(net.own_addresses());
    let state = cx.node.lock();
    let peer = |key: PublicKey| {
        let who = state.who(key);
        PeerStatus {
            fingerprint: who.fingerprint,
            alias: who.alias,
            reach: net.reach(&key),
        }
    };
    let members: Vec<PublicKey> = state.peers.contacts().borrow().keys().copied().collect();
    Ok(NodeStatus {
        name: state.dir.name.clone(),
        fingerprint: state.me.fingerprint(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        pid: std::process::id(),
        addresses,
        peers: state
            .peers
            .connected()
            .map(peer)
            .filter(|peer| peer.reach.path.is_some())
            .collect(),
        away: members
            .into_iter()
            .map(peer)
            .filter(|peer| peer.reach.path.is_none())
            .collect(),
        network: net.network(),
    })
}

pub fn configure(cx: &Context, change: Configure) -> Result<Network> {
    cx.node.runtime.block_on(cx.node.net.configure(change))
}

/// A room that has members on other machines, of which this node reaches none.
pub struct CutOff {
    since: Option<Time>,
}

impl CutOff {
    pub fn of(node: &Node, state: &State, room: &Room) -> Option<Self> {
        let elsewhere = |member: &&PublicKey| {
            **member != state.me
                && room
                    .presence(member)
                    .is_none_or(|found| found.home != state.presence.home)
        };
        let mut members = room.members().keys().filter(elsewhere).peekable();
        let cut_off = members.peek().is_some()
            && !members
                .clone()
                .any(|member| state.peers.is_online(room.id, member))
            && room.role().is_some()
            && node.net.last_in_step.settled_for() > GRACE;
        cut_off.then(|| Self {
            since: members
                .filter_map(|member| node.net.last_in_step.time(member))
                .max(),
        })
    }
}

impl std::fmt::Display for CutOff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let since = self
            .since
            .map(|at| format!(" since {at} ({})", at.relative()))
            .unwrap_or_default();
        write!(
            f,
            "This node has been cut off{since}: it reaches no member on another machine, so what they wrote \
             meanwhile is missing here, and posts wait. It keeps trying, and catches up by itself."
        )
    }
}

pub fn notices(node: &Node, _: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let state = node.lock();
    let notice = |room: &Room| {
        let cut_off = CutOff::of(node, &state, room)?;
        Some(Notice {
            key: format!(
                "cut off {} {}",
                room.id,
                cut_off.since.unwrap_or_default().0
            ),
            text: format!("In {}: {cut_off}", state.name(room)),
        })
    };
    rooms
        .iter()
        .filter_map(|id| state.find_room(*id))
        .filter_map(notice)
        .collect()
}
