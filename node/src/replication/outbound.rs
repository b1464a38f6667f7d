//! What to send a peer next.

use std::{sync::Arc, time::Duration};

use itertools::Itertools;
use parlor_api::Result;
use parlor_crypto::PublicKey;
use parlor_sync::{
    EntryId, Frame, History, Item, Link, MAX_BODY, MAX_EARLY_GRANTS, MAX_GROUP_BYTES,
    MAX_GROUP_ENTRIES, Role,
};
use serde_bytes::ByteBuf;

use super::{dismissal::dismissal, fault::Fault};
use crate::{
    core::{
        Body, Room, Row, State,
        peers::{Peer, Peers, SharedRoom, StreamHandle, Version},
    },
    net::framing,
};

/// A room with more branches than this names only the latest, and is sent some entries twice.
const MAX_TIPS: usize = 4096;
/// How long an acknowledgement waits for the next of the bodies that were left out.
const BODY_TIME: Duration = Duration::from_secs(10);

/// The frames to write to a stream now.
#[derive(Default)]
pub struct Outgoing {
    pub bytes: Vec<u8>,
    /// There is more to send right away.
    pub more: bool,
    pub lacks_bodies: bool,
}

/// One peer's stream, while its next frames are put together.
struct Writer<'a> {
    state: &'a State,
    peer: PublicKey,
    handle: &'a Arc<StreamHandle>,
    /// It is time to ask again for the bodies that no peer had.
    asks_again: bool,
    outgoing: Outgoing,
}

/// The same, for one room that the peer is admitted to.
struct RoomWriter<'a> {
    state: &'a State,
    room: &'a Room,
    peer: PublicKey,
    version: Version,
    shared: &'a mut SharedRoom,
    outgoing: &'a mut Outgoing,
}

impl Outgoing {
    fn push(&mut self, frame: Frame) {
        framing::encode_onto(&mut self.bytes, &frame);
    }
}

pub fn next(
    state: &mut State,
    peer: PublicKey,
    handle: &Arc<StreamHandle>,
    asks_again: bool,
) -> Result<Outgoing, Fault> {
    let had_changed = state.has_changed;
    let outgoing = state.with_peers(|state, peers| {
        Writer {
            state,
            peer,
            handle,
            asks_again,
            outgoing: Outgoing::default(),
        }
        .write(peers)
    });
    // Sending changes nothing that anyone waits for.
    state.has_changed = had_changed;
    outgoing
}

impl Writer<'_> {
    fn write(mut self, peers: &mut Peers) -> Result<Outgoing, Fault> {
        for frame in std::mem::take(&mut self.peer(peers)?.dismissals).into_values() {
            self.outgoing.push(frame);
        }
        for room in self.state.rooms() {
            self.write_room(peers, room)?;
        }
        let mut rooms = self
            .peer(peers)?
            .rooms
            .keys()
            .filter_map(|id| self.state.find_room(*id));
        self.handle
            .set_welcome(rooms.any(|room| self.may_still_be_in(room)));
        Ok(self.outgoing)
    }

    fn peer<'p>(&self, peers: &'p mut Peers) -> Result<&'p mut Peer, Fault> {
        peers
            .on_stream(&self.peer, self.handle)
            .ok_or(Fault::Replaced)
    }

    /// A dismissal may turn out not to count, which only the entries that lead to it can show.
    fn may_still_be_in(&self, room: &Room) -> bool {
        room.dismissed
            .is_none_or(|by| self.state.rows(room).origin(&by).is_none())
    }

    fn write_room(&mut self, peers: &mut Peers, room: &Room) -> Result<(), Fault> {
        let heard = self.heard_members(peers, room)?;
        self.answer_offer(peers, room)?;
        let peer = self.peer(peers)?;
        if !room.admits(&self.peer) {
            self.dismiss(peer, room);
        } else if room.dismissed.is_none() {
            let shared = peer.rooms.entry(room.id).or_default();
            shared.provisional = false;
            if self.asks_again {
                shared.ask_from.get_or_insert(0);
            }
            let Self {
                state, peer: key, ..
            } = *self;
            RoomWriter {
                state,
                room,
                peer: key,
                version: peer.version,
                shared,
                outgoing: &mut self.outgoing,
            }
            .write(heard)?;
        }
        Ok(())
    }

    /// The members that this node hears directly, if it is time to tell the peer.
    fn heard_members(
        &self,
        peers: &mut Peers,
        room: &Room,
    ) -> Result<Option<Vec<PublicKey>>, Fault> {
        let shared = self.peer(peers)?.rooms.get(&room.id);
        if !shared.is_some_and(|shared| shared.acknowledge_due) {
            return Ok(None);
        }
        let members = room.members().keys().copied();
        Ok(Some(
            members
                .filter(|member| peers.is_online(room.id, member))
                .collect(),
        ))
    }

    /// Each member that a newcomer answers sends it all that it lacks, so while one is doing that the rest wait.
    fn answer_offer(&mut self, peers: &mut Peers, room: &Room) -> Result<(), Fault> {
        let must_wait = peers
            .sending_issuer(room)
            .is_some_and(|issuer| issuer != self.peer);
        let Some(shared) = self.peer(peers)?.rooms.get_mut(&room.id) else {
            return Ok(());
        };
        if must_wait {
            self.state.peers.ask_for_round();
        } else if let Some(tips) = shared.unanswered.take() {
            let holds = newest(Link::answer(&room.replica, &self.state.rows(room), tips));
            self.outgoing.push(Frame::Answer {
                room: room.id,
                holds,
            });
        }
        Ok(())
    }

    /// A provisional peer stays until its admission arrives.
    fn dismiss(&mut self, peer: &mut Peer, room: &Room) {
        if peer
            .rooms
            .get(&room.id)
            .is_none_or(|shared| shared.provisional)
        {
            return;
        }
        peer.rooms.remove(&room.id);
        if let Some(frame) = dismissal(self.state, room, &self.peer) {
            self.outgoing.push(frame);
        }
    }
}

impl RoomWriter<'_> {
    fn write(mut self, heard: Option<Vec<PublicKey>>) -> Result<()> {
        // Anyone can issue a ticket, so the issuer is sent nothing of the room until the room itself names it.
        let is_member = self.room.role_of(&self.peer).is_some();
        self.offer(is_member)?;
        if !is_member {
            return Ok(());
        }
        self.acknowledge();
        if !self.shared.link.is_answered() {
            return Ok(());
        }
        self.tell_clock();
        if let Some(heard) = heard {
            self.tell_heard_members(heard);
        }
        self.ask_for_bodies();
        self.send_early_grants()?;
        let has_more_entries = self.send_next_entries()?;
        let wanted = take_wanted(self.state, self.room, &mut self.shared.wanted);
        self.send(wanted)?;
        self.outgoing.more |=
            has_more_entries || self.shared.ask_from.is_some() || !self.shared.wanted.is_empty();
        Ok(())
    }

    fn offer(&mut self, is_member: bool) -> Result<()> {
        if self.shared.offered {
            return Ok(());
        }
        self.shared.offered = true;
        let proof = if is_member {
            proof(self.state, self.room)?
        } else {
            Vec::new()
        };
        let tips = newest(self.room.replica.tips());
        self.outgoing.push(Frame::Offer {
            room: self.room.id,
            tips,
            proof,
        });
        Ok(())
    }

    /// The peer takes an acknowledgement to mean that the text is here too, so it waits for missing bodies.
    fn acknowledge(&mut self) {
        let rows = self.state.rows(self.room);
        let shared = &mut *self.shared;
        shared.bodiless.take_if(|(from, since)| {
            since.elapsed() > BODY_TIME || rows.wanted(*from).next().is_none()
        });
        if shared.bodiless.is_some() {
            self.state.peers.ask_for_round();
            return;
        }
        let replica = &self.room.replica;
        if std::mem::take(&mut shared.acknowledge_due) && shared.acknowledged < replica.accepted() {
            let ids = newest(Link::news(replica, shared.acknowledged));
            self.outgoing.push(Frame::Holds {
                room: self.room.id,
                ids,
            });
            shared.acknowledged = replica.accepted();
        }
    }

    /// Tells the peer this machine's date, and again whenever that has been set.
    fn tell_clock(&mut self) {
        let now = self.state.reading(self.state.clock.date());
        let is_known = self.shared.told_clock.is_some_and(|told| now.follows(told));
        if self.version == Version::Two && !is_known {
            self.shared.told_clock = Some(now);
            self.outgoing.push(Frame::Clock {
                room: self.room.id,
                time: now.date.0,
            });
        }
    }

    fn tell_heard_members(&mut self, members: Vec<PublicKey>) {
        if members != self.shared.told_heard {
            self.shared.told_heard.clone_from(&members);
            self.outgoing.push(Frame::Linked {
                room: self.room.id,
                members,
            });
        }
    }

    /// Asks for as many of the missing bodies as one frame names.
    fn ask_for_bodies(&mut self) {
        let rows = self.state.rows(self.room);
        self.outgoing.lacks_bodies |= rows.wanted(0).next().is_some();
        let Some(from) = self.shared.ask_from.take() else {
            return;
        };
        let mut wanted: Vec<(u64, EntryId)> = rows.wanted(from).take(MAX_GROUP_ENTRIES).collect();
        if wanted.len() == MAX_GROUP_ENTRIES {
            self.shared.ask_from = wanted.last().map(|(last, _)| last + 1);
        }
        let refused = self.state.over_quota(self.room);
        if !refused.is_empty() {
            wanted.retain(|(seq, _)| {
                !refused.contains(&self.room.replica.author(rows.get(*seq).slot.origin))
            });
        }
        if !wanted.is_empty() {
            let ids = wanted.into_iter().map(|(_, id)| id).collect();
            self.outgoing.push(Frame::Want {
                room: self.room.id,
                ids,
            });
        }
    }

    /// A newcomer's keys are granted after all that they open. Sent first, they spare it a second pass over the room.
    fn send_early_grants(&mut self) -> Result<()> {
        let from = self
            .shared
            .link
            .far_ahead()
            .max(self.shared.early_grants_sent);
        if from >= self.room.replica.accepted() {
            return Ok(());
        }
        self.shared.early_grants_sent = self.room.replica.accepted();
        let grants = self.room.grants_to(self.peer).unique();
        let rows = grants.filter_map(|id| self.state.rows(self.room).find(&id));
        let rows: Vec<Row> = rows
            .filter(|row| row.seq() >= from)
            .take(MAX_EARLY_GRANTS)
            .collect();
        if !rows.is_empty() {
            let stored = self.state.read_all(&rows)?;
            let grants = stored
                .into_iter()
                .map(|grant| Item::from(grant).entry)
                .collect();
            self.outgoing.push(Frame::EarlyGrants {
                room: self.room.id,
                grants,
            });
        }
        Ok(())
    }

    /// Sends one group. Returns whether another may follow at once.
    fn send_next_entries(&mut self) -> Result<bool> {
        if self.shared.is_urgent(self.room) {
            self.shared.send_before = self.room.replica.accepted();
        }
        let until = match (self.version, self.room.extended_from) {
            // It would drop the stream at what it cannot decode. It gets the rest once it has upgraded.
            (Version::One, Some(first_extension)) => self.shared.send_before.min(first_extension),
            _ => self.shared.send_before,
        };
        let rows = self.state.rows(self.room);
        let seqs = self.shared.link.next_batch(&rows, until);
        let Some(first) = seqs.first() else {
            return Ok(false);
        };
        let mut stored = rows.from(*first);
        let batch = seqs
            .iter()
            .filter_map(|seq| stored.find(|row| row.seq() == *seq))
            .collect();
        self.send(batch)?;
        Ok(self.shared.link.unsent(&self.room.replica).next().is_some())
    }

    /// Bodies go along until they fill the frame. The peer asks for the rest.
    fn send(&mut self, mut batch: Vec<Row>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let mut body_bytes = 0;
        for row in &mut batch {
            match row.body {
                Body::Held(len) if body_bytes + len as usize <= MAX_BODY => {
                    body_bytes += len as usize
                }
                Body::Held(_) => row.body = Body::Missing,
                _ => {}
            }
        }
        let entry_bytes: usize = batch.iter().map(|row| row.slot.len as usize + 8).sum();
        self.outgoing.bytes.reserve(entry_bytes + body_bytes);
        let items = self
            .state
            .read_all(&batch)?
            .into_iter()
            .map(Item::from)
            .collect();
        self.outgoing.push(Frame::Entries {
            room: self.room.id,
            items,
        });
        Ok(())
    }
}

/// The latest of `ids`, as many as a frame may name.
pub fn newest(mut ids: Vec<EntryId>) -> Vec<EntryId> {
    ids.sort_by(|a, b| b.cmp(a));
    ids.dedup();
    ids.truncate(MAX_TIPS);
    ids
}

/// As many of the bodies that a peer asked for as fit in one frame.
fn take_wanted(state: &State, room: &Room, wanted: &mut Vec<EntryId>) -> Vec<Row> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while let Some(id) = wanted.last() {
        if let Some(
            row @ Row {
                body: Body::Held(len),
                ..
            },
        ) = state.rows(room).find(id)
        {
            bytes += (row.slot.len + len) as usize;
            if bytes > MAX_GROUP_BYTES && !batch.is_empty() {
                break;
            }
            batch.push(row);
        }
        wanted.pop();
    }
    batch
}

/// This node's assignment, after that of the admin who gave it.
fn proof(state: &State, room: &Room) -> Result<Vec<ByteBuf>> {
    let mut assignment = room
        .members()
        .get(&room.me)
        .filter(|me| me.role < Role::Founder)
        .map(|me| me.assignment);
    let mut proof = Vec::new();
    while let Some(row) = assignment
        .and_then(|id| state.rows(room).find(&id))
        .filter(|row| row.seq() > 0)
    {
        let entry = state.read(&row)?.entry;
        proof.insert(0, ByteBuf::from(entry.bytes()));
        assignment = entry.header.authority;
    }
    Ok(proof)
}
