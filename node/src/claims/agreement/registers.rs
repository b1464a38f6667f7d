//! Every room's register, and the links to the peers that they talk to.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use parlor_api::{Code, Error, Result, claims::Idle};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    RoomId,
    claims::{BadMessage, MAX_CLAIMS, Message, Roster, Voter},
};

use super::{
    links::{Frame, Link},
    room_register::RoomRegister,
};
use crate::core::Clock;

pub struct Registers {
    me: PublicKey,
    clock: Arc<dyn Clock>,
    pub rooms: BTreeMap<RoomId, RoomRegister>,
    pub links: BTreeMap<PublicKey, Link>,
    /// Connected peers that speak another protocol, each with the clause that says so.
    pub incompatible: BTreeMap<PublicKey, String>,
}

impl Registers {
    pub fn new(me: PublicKey, clock: Arc<dyn Clock>) -> Self {
        Self {
            me,
            clock,
            rooms: BTreeMap::new(),
            links: BTreeMap::new(),
            incompatible: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, room: RoomId, folder: PathBuf, founder: Voter, roster: Roster) {
        let register = RoomRegister::open(self.me, self.clock.clone(), folder, founder, roster);
        self.rooms.insert(room, register);
    }

    pub fn room(&self, room: RoomId) -> Result<&RoomRegister> {
        self.rooms.get(&room).ok_or_else(|| still_joining(room))
    }

    pub fn room_mut(&mut self, room: RoomId) -> Result<&mut RoomRegister> {
        self.rooms.get_mut(&room).ok_or_else(|| still_joining(room))
    }

    /// Whether the peer is or was a member of any room.
    pub fn knows(&self, peer: PublicKey) -> bool {
        self.rooms.values().any(|room| room.roster.knows(peer))
    }

    /// A new link is a new connection to each register: what was sent on the old one may be lost.
    pub fn set_link(&mut self, peer: PublicKey, link: Option<Link>) {
        self.drop_link(peer);
        self.incompatible.remove(&peer);
        if let Some(link) = link {
            self.links.insert(peer, link);
        }
    }

    fn drop_link(&mut self, peer: PublicKey) {
        for room in self.rooms.values_mut() {
            room.idle.remove(&peer);
            _ = room.update(|register, now| register.disconnected(peer, now));
        }
        self.links.remove(&peer);
    }

    pub fn set_incompatible(&mut self, peer: PublicKey, clause: String) {
        self.incompatible.insert(peer, clause);
        for room in self.rooms.values_mut() {
            room.needs_flush = true;
        }
    }

    pub fn receive(&mut self, peer: PublicKey, frame: Frame) {
        match frame {
            Frame::Register { room, message } => self.receive_message(peer, room, &message),
            Frame::Idle { room, sessions } => self.receive_idle(peer, room, sessions),
        }
    }

    fn receive_message(&mut self, peer: PublicKey, room: RoomId, message: &[u8]) {
        let Some(room) = self.rooms.get_mut(&room) else {
            return;
        };
        if !room.roster.knows(peer) {
            return;
        }
        match Message::decode(message) {
            Ok(message) => _ = room.update(|register, now| register.receive(peer, message, now)),
            Err(other @ BadMessage::Protocol(_)) => self.set_incompatible(peer, other.to_string()),
            Err(BadMessage::Malformed) => {
                tracing::debug!(peer = %peer.fingerprint(), "malformed claims message");
            }
        }
    }

    fn receive_idle(&mut self, peer: PublicKey, room: RoomId, sessions: Vec<(Hash, Idle)>) {
        if let Some(room) = self.rooms.get_mut(&room)
            && room.roster.has(peer)
        {
            let sessions = sessions.into_iter().take(MAX_CLAIMS).collect();
            room.idle.insert(peer, sessions);
        }
    }

    /// Has each register that is due tick, store, send and answer. Returns the rooms that have a new
    /// decision or a newly connected member.
    pub fn flush(&mut self) -> Vec<RoomId> {
        let mut changed_rooms = Vec::new();
        let mut stuck_peers = BTreeSet::new();
        for (&room, register) in &mut self.rooms {
            if register.time_to_next_tick() != Some(Duration::ZERO) {
                continue;
            }
            let linked = self.links.keys();
            let peers = linked.map(|peer| (*peer, !self.incompatible.contains_key(peer)));
            let send = |peer, message| {
                if let Some(link) = self.links.get(&peer)
                    && !link.send(&Frame::Register { room, message })
                {
                    stuck_peers.insert(peer);
                }
            };
            if register.flush(peers, send) {
                changed_rooms.push(room);
            }
        }
        for peer in stuck_peers {
            self.drop_link(peer);
        }
        changed_rooms
    }

    pub fn time_to_next_tick(&self) -> Duration {
        let waits = self
            .rooms
            .values()
            .filter_map(RoomRegister::time_to_next_tick);
        waits.min().unwrap_or(Duration::MAX)
    }
}

fn still_joining(room: RoomId) -> Error {
    Code::Failed.error(format_args!(
        "this node is still joining room {}.",
        room.short()
    ))
}
