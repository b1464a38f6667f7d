//! What is known of each peer that has a stream, and when to wake its writer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parlor_crypto::PublicKey;
use parlor_sync::{EntryId, Frame, Link, Origin, Role, RoomId};
use tokio::sync::{Notify, watch};

use crate::{
    core::{Change, LocalRecord, Reading, Room, State},
    net::{Contacts, MAX_ADDRESSES},
};

/// A ticket's issuer that has sent nothing for this long is no longer waited for.
const ISSUER_TIME: Duration = Duration::from_secs(2);

/// The version of the protocol on one stream.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Version {
    /// It has no extensions, and no frame for the clock.
    #[default]
    One,
    Two,
}

#[derive(Default)]
pub struct Peers {
    pub streams: BTreeMap<PublicKey, Peer>,
    signals: Arc<Signals>,
}

#[derive(Default)]
struct Signals {
    contacts: watch::Sender<Contacts>,
    round: Arc<Notify>,
}

/// What a stream's tasks share with the state.
#[derive(Default)]
pub struct StreamHandle {
    pub wake: Notify,
    /// Ends the stream, also one that waits for a peer that has stopped reading.
    pub replaced: Notify,
    /// The peer shares a room with this node, so it may send large frames and stay.
    welcome: AtomicBool,
}

#[derive(Default)]
pub struct Peer {
    pub handle: Arc<StreamHandle>,
    pub version: Version,
    /// What the peer's clock showed, and the room in which it said so.
    pub clock: Option<(RoomId, Reading)>,
    pub rooms: BTreeMap<RoomId, SharedRoom>,
    /// For the writer: replies to offers of rooms that the peer is no longer in.
    pub dismissals: BTreeMap<RoomId, Frame>,
}

/// One room on one stream.
#[derive(Default)]
pub struct SharedRoom {
    pub link: Link,
    /// The peer has only shown proof of an admission that has yet to arrive.
    pub provisional: bool,
    pub offered: bool,
    /// What the peer was last told of this machine's clock.
    pub told_clock: Option<Reading>,
    /// The tips of the peer's offer, until it is answered.
    pub unanswered: Option<Vec<EntryId>>,
    /// When the peer last sent something new.
    pub last_new_entry: Option<Instant>,
    /// The members that the peer hears directly, and those that it was last told this node does.
    pub hears: BTreeSet<PublicKey>,
    pub told_heard: Vec<PublicKey>,
    /// What arrived before `send_before` is passed on now, and what arrived before `send_before_next` next round.
    pub send_before: u64,
    pub send_before_next: u64,
    /// The grants to the peer that arrived before this position need not be sent ahead any more.
    pub early_grants_sent: u64,
    /// How many entries the peer has been told that this node holds, and whether to tell it more.
    pub acknowledged: u64,
    pub acknowledge_due: bool,
    /// The row from which to ask for missing bodies next, if it is time to.
    pub ask_from: Option<u64>,
    /// From this row on the peer sent entries without their bodies, and when one of those last came.
    pub bodiless: Option<(u64, Instant)>,
    /// The bodies that the peer has asked for.
    pub wanted: Vec<EntryId>,
}

impl StreamHandle {
    pub fn is_welcome(&self) -> bool {
        self.welcome.load(Ordering::SeqCst)
    }

    pub fn set_welcome(&self, welcome: bool) {
        self.welcome.store(welcome, Ordering::SeqCst);
    }
}

impl SharedRoom {
    /// Whether the peer lacks something that only this node can be counted on to send it.
    pub fn is_urgent(&self, room: &Room) -> bool {
        self.link
            .unsent(&room.replica)
            .any(|tip| !self.hears.contains(&room.replica.author(tip)))
    }
}

impl Peers {
    /// Moves the streams out, and leaves the signals.
    pub fn take(&mut self) -> Self {
        Self {
            streams: std::mem::take(&mut self.streams),
            signals: self.signals.clone(),
        }
    }

    /// Fires whenever a room's members, their roles or their presence may have changed.
    pub fn contacts(&self) -> watch::Receiver<Contacts> {
        self.signals.contacts.subscribe()
    }

    pub fn round_wanted(&self) -> Arc<Notify> {
        self.signals.round.clone()
    }

    pub fn ask_for_round(&self) {
        self.signals.round.notify_one();
    }

    /// The members that have a stream.
    pub fn connected(&self) -> impl Iterator<Item = PublicKey> {
        self.streams
            .iter()
            .filter(|(_, peer)| peer.handle.is_welcome())
            .map(|(key, _)| *key)
    }

    /// What each connected peer has said of its clock, and in which room.
    pub fn clocks(&self) -> impl Iterator<Item = (PublicKey, RoomId, Reading)> {
        let said = |(key, peer): (&PublicKey, &Peer)| {
            peer.clock.map(|(room, reading)| (*key, room, reading))
        };
        self.streams.iter().filter_map(said)
    }

    /// Whether the peer and this node are exchanging this room.
    pub fn is_online(&self, room: RoomId, peer: &PublicKey) -> bool {
        self.link(room, peer).is_some_and(Link::is_answered)
    }

    /// Whether the peer has said that this entry is on its disk.
    pub fn holds(&self, room: RoomId, peer: &PublicKey, entry: Origin) -> bool {
        self.link(room, peer).is_some_and(|link| link.holds(entry))
    }

    pub fn link(&self, room: RoomId, peer: &PublicKey) -> Option<&Link> {
        Some(&self.streams.get(peer)?.rooms.get(&room)?.link)
    }

    /// The issuer, while it is sending this node the history of a room that it joins.
    pub fn sending_issuer(&self, room: &Room) -> Option<PublicKey> {
        let issuer = room.joining.as_ref()?.issuer;
        let shared = self.streams.get(&issuer)?.rooms.get(&room.id)?;
        (shared.last_new_entry?.elapsed() < ISSUER_TIME).then_some(issuer)
    }

    /// The peer, unless a newer stream has taken the place of the one with this handle.
    pub fn on_stream(&mut self, peer: &PublicKey, handle: &Arc<StreamHandle>) -> Option<&mut Peer> {
        self.streams
            .get_mut(peer)
            .filter(|found| Arc::ptr_eq(&found.handle, handle))
    }

    /// Called after every change to the state.
    pub fn changed(&mut self, state: &State, change: &Change) {
        let shapes_room = change
            .items()
            .any(|item| item.entry.header.record.shapes_room());
        let changes_contacts = shapes_room
            || change.local_records.iter().any(|local_record| {
                matches!(
                    local_record,
                    LocalRecord::Entered { .. } | LocalRecord::Dismissed(..)
                )
            });
        if changes_contacts {
            self.publish_contacts(state);
        }
        if change
            .local_records
            .iter()
            .any(|local_record| matches!(local_record, LocalRecord::Trusted(_)))
        {
            self.ask_for_missing_bodies();
        }
        let room = change
            .group
            .as_ref()
            .and_then(|group| state.find_room(group.room));
        for (key, peer) in &self.streams {
            let urgent = room.is_some_and(|room| match peer.rooms.get(&room.id) {
                Some(shared) => shared.is_urgent(room) || shared.provisional || !room.admits(key),
                None => room.admits(key),
            });
            if urgent || (changes_contacts && room.is_none()) {
                peer.handle.wake.notify_one();
            }
        }
        if room.is_some() && !self.streams.is_empty() {
            self.ask_for_round();
        }
    }

    /// For when bodies that were left out for want of trust may be wanted now.
    fn ask_for_missing_bodies(&mut self) {
        for peer in self.streams.values_mut() {
            peer.rooms
                .values_mut()
                .for_each(|shared| shared.ask_from = Some(0));
            peer.handle.wake.notify_one();
        }
    }

    pub fn publish_contacts(&self, state: &State) {
        let mut contacts = Contacts::new();
        for room in state.rooms().filter(|room| room.dismissed.is_none()) {
            let members = room
                .members()
                .keys()
                .map(|member| (*member, room.presence(member).map(|found| &found.addresses)));
            let issuer = room
                .joining
                .iter()
                .map(|joining| (joining.issuer, Some(&joining.addresses)));
            for (member, addresses) in members
                .chain(issuer)
                .filter(|(member, _)| *member != state.me)
            {
                let contact = contacts.entry(member).or_default();
                let addresses = addresses.into_iter().flatten().take(2 * MAX_ADDRESSES);
                for address in addresses.filter_map(|text| text.parse().ok()) {
                    if !contact.addresses.contains(&address) {
                        contact.addresses.push(address);
                    }
                }
                contact.rooms.push(room.id);
                contact.is_relay |= room.role_of(&member) == Some(Role::Relay);
                contact.same_home |= room
                    .presence(&member)
                    .is_some_and(|found| found.home == state.presence.home);
            }
        }
        self.signals.contacts.send_replace(contacts);
    }

    /// Tells each peer what has arrived, and releases to it what arrived before the last round.
    pub fn round(&mut self, state: &State) {
        let mut again = false;
        for peer in self.streams.values_mut() {
            for (room, shared) in peer
                .rooms
                .iter_mut()
                .filter_map(|(id, shared)| Some((state.find_room(*id)?, shared)))
            {
                shared.send_before = shared.send_before_next;
                shared.send_before_next = room.replica.accepted();
                shared.acknowledge_due = true;
                again |= shared.send_before < shared.send_before_next;
            }
            peer.handle.wake.notify_one();
        }
        if again {
            self.ask_for_round();
        }
    }
}
