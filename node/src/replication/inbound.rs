//! What a peer's frames do to the state.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashSet;
use parlor_api::{events::Event, time::Time};
use parlor_crypto::PublicKey;
use parlor_sync::{Entry, EntryId, Frame, History, MAX_GROUP_ENTRIES, Record, Refusal, RoomId};
use serde_bytes::ByteBuf;

use super::{
    dismissal::{dismissal, dismisses},
    fault::Fault,
    outbound::newest,
};
use crate::core::{
    Group, LocalRecord, Room, State, StoredEntry,
    peers::{Peer, SharedRoom, StreamHandle},
};

/// How many bodies a peer may have asked for and not yet got. It asks for the rest again later.
const MAX_WANTED: usize = 64 * MAX_GROUP_ENTRIES;
/// How much work each body that a frame with grants brings or opens makes up for.
const WORTH_OF_BODY: Duration = Duration::from_millis(1);

/// A frame whose entries are decoded and whose bodies are hashed, which needs no lock.
pub struct Arrival {
    pub frame: Frame,
    items: Vec<StoredEntry>,
}

impl Arrival {
    pub fn new(mut frame: Frame) -> Result<Self, Refusal> {
        let items = if let Frame::Entries { items, .. } = &mut frame {
            std::mem::take(items)
        } else {
            vec![]
        };
        Ok(Self {
            frame,
            items: items
                .into_iter()
                .map(StoredEntry::try_from)
                .collect::<Result<_, _>>()?,
        })
    }
}

/// One frame's sender and room, while the frame is taken in.
struct Inbound<'a> {
    state: &'a mut State,
    sender: PublicKey,
    handle: &'a Arc<StreamHandle>,
    room: RoomId,
}

/// What a group of entries brings that is not here yet.
struct Contents {
    /// It has something to store, and does not have the whole room looked at again.
    is_useful: bool,
    has_grants: bool,
    bodies: u64,
    lacks_bodies: bool,
    has_late_bodies: bool,
}

/// A frame for a room that is not shared with the peer is ignored, just as one for an unknown room is.
/// Returns how much work the frame was worth. What it took beyond that is charged to the peer.
pub fn take(
    state: &mut State,
    sender: PublicKey,
    handle: &Arc<StreamHandle>,
    Arrival { frame, items }: Arrival,
) -> Result<Duration, Fault> {
    let room = frame.room();
    let mut inbound = Inbound {
        state,
        sender,
        handle,
        room,
    };
    let is_shared = inbound.peer()?.rooms.contains_key(&room);
    let mut worth = Duration::ZERO;
    match frame {
        Frame::Offer { tips, proof, .. } => {
            // Decoded first, or being dropped for a bad proof would show that the room is known here.
            let proof = decode_all(proof)?;
            if inbound.state.find_room(room).is_none() {
                return Ok(worth);
            }
            inbound.take_offer(tips, &proof)?;
        }
        _ if !is_shared => return Ok(worth),
        Frame::Extension { .. } => return Ok(worth),
        Frame::Holds { ids, .. } => {
            inbound.on_link(|state, room, shared| {
                confirm(state, room, shared, &ids);
            });
            return Ok(worth);
        }
        Frame::Entries { .. } => worth = inbound.take_entries(items)?,
        Frame::Answer { holds, .. } => inbound.take_answer(&holds),
        Frame::Want { ids, .. } => inbound.take_request_for_bodies(ids),
        Frame::Linked { members, .. } => inbound.take_heard_members(members),
        Frame::Clock { time, .. } => inbound.take_clock(Time(time))?,
        Frame::Dismissed { entry, .. } => inbound.take_dismissal(entry)?,
        Frame::EarlyGrants { grants, .. } => inbound.take_early_grants(grants)?,
    }
    handle.wake.notify_one();
    inbound.note_if_caught_up()?;
    Ok(worth)
}

impl Inbound<'_> {
    fn peer(&mut self) -> Result<&mut Peer, Fault> {
        self.state
            .peers
            .on_stream(&self.sender, self.handle)
            .ok_or(Fault::Replaced)
    }

    /// Runs `work` on what is known of the sender in this room.
    fn on_link(&mut self, work: impl FnOnce(&State, &Room, &mut SharedRoom)) {
        self.state.with_peers(|state, peers| {
            let peer = peers.streams.get_mut(&self.sender);
            let shared = peer.and_then(|peer| peer.rooms.get_mut(&self.room));
            if let Some((room, shared)) = state.find_room(self.room).zip(shared) {
                work(state, room, shared);
            }
        });
    }

    fn take_offer(&mut self, tips: Vec<EntryId>, proof: &[Entry]) -> Result<(), Fault> {
        let id = self.room;
        let room = self.state.room(id)?;
        let is_admitted = room.admits(&self.sender);
        if !is_admitted && !room.replica.introduces(self.sender, proof) {
            if let Some(frame) = dismissal(self.state, room, &self.sender) {
                self.peer()?.dismissals.insert(id, frame);
            }
            return Ok(());
        }
        let peer = self.peer()?;
        let shared = peer.rooms.entry(id).or_default();
        shared.provisional = !is_admitted;
        // This node's own offer may have come before the peer knew the room or this node.
        shared.offered = shared.link.is_answered();
        shared.unanswered = Some(newest(tips));
        peer.dismissals.remove(&id);
        peer.handle.set_welcome(true);
        self.state.has_changed = true;
        Ok(())
    }

    fn take_answer(&mut self, holds: &[EntryId]) {
        self.on_link(|state, room, shared| {
            shared
                .link
                .answered(&room.replica, &state.rows(room), holds);
            shared.send_before = room.replica.accepted();
            shared.ask_from = Some(0);
        });
        self.state.peers.ask_for_round();
        self.state.events.emit(Event::Connections);
    }

    fn take_request_for_bodies(&mut self, mut ids: Vec<EntryId>) {
        self.on_link(|_, _, shared| {
            ids.truncate(MAX_WANTED - shared.wanted.len());
            shared.wanted.append(&mut ids);
        });
    }

    fn take_heard_members(&mut self, members: Vec<PublicKey>) {
        self.on_link(|_, room, shared| {
            let is_other_member = |member: &PublicKey| *member != room.me && room.admits(member);
            shared.hears = members.into_iter().filter(is_other_member).collect();
        });
    }

    fn take_clock(&mut self, date: Time) -> Result<(), Fault> {
        let clock = (self.room, self.state.reading(date));
        self.peer()?.clock = Some(clock);
        self.state.check_clock();
        self.state.peers.ask_for_round();
        Ok(())
    }

    fn take_dismissal(&mut self, entry: ByteBuf) -> Result<(), Fault> {
        let entry = Entry::decode(entry.into_vec())?;
        if dismisses(self.state, self.state.room(self.room)?, &entry) {
            self.state
                .commit(vec![LocalRecord::Dismissed(self.room, entry.id)].into())?;
        }
        // Right or wrong, the peer has forgotten the room's link and ignores what comes on it, so start afresh.
        self.on_link(|_, _, shared| {
            if shared.link.is_answered() {
                *shared = SharedRoom::default();
            }
        });
        self.state.events.emit(Event::Connections);
        Ok(())
    }

    fn take_early_grants(&mut self, grants: Vec<ByteBuf>) -> Result<(), Fault> {
        let room = self.state.room(self.room)?;
        let grants = decode_all(grants)?.into_iter();
        let records: Vec<_> = grants
            .filter_map(|grant| self.state.early_grant(room, grant))
            .collect();
        if !records.is_empty() {
            self.state.commit(records.into())?;
        }
        Ok(())
    }

    /// Returns how much work they were worth.
    fn take_entries(&mut self, items: Vec<StoredEntry>) -> Result<Duration, Fault> {
        let tips = last_of_each_chain(&items);
        let group = self.check_entries(items)?;
        let room = self.state.room(self.room)?;
        let contents = Contents::of(&group);
        let first_new = room.replica.accepted();
        let waiting_before = room.waiting_rows();
        // A newcomer has asked for the whole history, with all its grants.
        let charges_grants = room.joining.is_none();
        if !group.items.is_empty() {
            self.state.commit(group.into())?;
        }
        self.note_stored(&tips, &contents, first_new);

        if !contents.is_useful {
            return Ok(Duration::ZERO);
        }
        if !(contents.has_grants && charges_grants) {
            return Ok(Duration::MAX);
        }
        // A grant has this node unwrap a key, and look again at all that its author wrote.
        let opened = waiting_before.saturating_sub(self.state.room(self.room)?.waiting_rows());
        Ok(WORTH_OF_BODY.saturating_mul((contents.bodies + opened).try_into().unwrap_or(u32::MAX)))
    }

    /// Returns what is to be stored of them.
    fn check_entries(&self, mut items: Vec<StoredEntry>) -> Result<Group, Fault> {
        let room = self.state.room(self.room)?;
        let new = room.replica.check(&self.state.rows(room), &items)?;
        for (item, is_new) in items.iter_mut().zip(new) {
            item.new = is_new;
        }
        let mut group = Group {
            room: self.room,
            local: false,
            items,
        };
        self.state.check_quota(room, self.sender, &group)?;
        self.state.ration_bodies(room, &mut group);
        self.state.keep_useful(&mut group);
        Ok(group)
    }

    /// Has the sender told what is stored, and asked for the bodies that it left out.
    fn note_stored(&mut self, tips: &[EntryId], contents: &Contents, first_new: u64) {
        self.on_link(|state, room, shared| {
            // Also what was here already: the peer ignored an acknowledgement that came before it had the entry.
            let earliest = confirm(state, room, shared, tips).unwrap_or(u64::MAX);
            shared.acknowledged = shared.acknowledged.min(earliest);
            shared.acknowledge_due = true;
            if contents.is_useful {
                shared.last_new_entry = Some(Instant::now());
            }
            if contents.lacks_bodies {
                shared.ask_from.get_or_insert(first_new);
                shared.bodiless.get_or_insert((first_new, Instant::now()));
            }
            if contents.has_late_bodies
                && let Some((_, since)) = &mut shared.bodiless
            {
                *since = Instant::now();
            }
        });
    }

    /// A node that has joined or was restored grants keys only once it has caught up with a member.
    fn note_if_caught_up(&mut self) -> Result<(), Fault> {
        let room = self.state.room(self.room)?;
        if !room.unsynced || room.role().is_none() || !room.admits(&self.sender) {
            return Ok(());
        }
        let link = self.state.peers.link(self.room, &self.sender);
        if link.is_some_and(|link| link.caught_up(&self.state.rows(room))) {
            self.state
                .commit(vec![LocalRecord::Synced(self.room)].into())?;
        }
        Ok(())
    }
}

impl Contents {
    fn of(Group { items, .. }: &Group) -> Self {
        let lacks_body = |item: &StoredEntry| {
            item.entry.header.record.sealed().is_some() && item.body().is_none()
        };
        Self {
            is_useful: !items.is_empty() && !items.iter().any(|item| rescans(&item.entry)),
            has_grants: items
                .iter()
                .any(|item| matches!(item.entry.header.record, Record::Grant { .. })),
            bodies: items.iter().filter(|item| item.body().is_some()).count() as u64,
            lacks_bodies: items.iter().any(lacks_body),
            has_late_bodies: items.iter().any(|item| !item.new),
        }
    }
}

fn decode_all(entries: Vec<ByteBuf>) -> Result<Vec<Entry>, Refusal> {
    entries
        .into_iter()
        .map(|entry| Entry::decode(entry.into_vec()))
        .collect()
}

/// The entries that no other of these follows in its author's chain.
fn last_of_each_chain(items: &[StoredEntry]) -> Vec<EntryId> {
    let followed: HashSet<EntryId> = items
        .iter()
        .filter_map(|item| item.entry.header.previous)
        .collect();
    items
        .iter()
        .map(|item| item.entry.id)
        .filter(|id| !followed.contains(id))
        .collect()
}

/// Notes that the peer holds `ids`. Returns the row of the earliest of them that is here.
fn confirm(state: &State, room: &Room, shared: &mut SharedRoom, ids: &[EntryId]) -> Option<u64> {
    let origins: Vec<_> = ids
        .iter()
        .filter_map(|id| state.rows(room).origin(id))
        .collect();
    for origin in &origins {
        shared.link.confirm(&room.replica, *origin);
    }
    origins.iter().map(|origin| origin.seq).min()
}

/// Whether storing it has the whole room looked at again.
fn rescans(entry: &Entry) -> bool {
    match &entry.header.record {
        Record::AssignRole { replaces, .. } => !replaces.is_empty(),
        Record::Found { .. } => false,
        _ => entry.changes_membership(),
    }
}
