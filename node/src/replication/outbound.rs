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

use super::inbound::{Fault, dismissal};
use crate::{
    core::{
        Body, Room, Row, State,
        peers::{Handle, Shared, Version},
    },
    net::framing,
};

/// A room with more branches than this names only the latest, and is sent some entries twice.
const MAX_TIPS: usize = 4096;
/// How long an acknowledgement waits for the next of the bodies that were left out.
const BODY_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Due {
    pub bytes: Vec<u8>,
    /// There is more to send right away.
    pub more: bool,
    pub lacks_bodies: bool,
}

impl Due {
    fn push(&mut self, frame: Frame) {
        framing::encode_onto(&mut self.bytes, &frame);
    }
}

pub fn newest(mut ids: Vec<EntryId>) -> Vec<EntryId> {
    ids.sort_by(|a, b| b.cmp(a));
    ids.dedup();
    ids.truncate(MAX_TIPS);
    ids
}

pub fn next(
    state: &mut State,
    key: PublicKey,
    handle: &Arc<Handle>,
    ask_again: bool,
) -> Result<Due, Fault> {
    let has_changed = state.has_changed;
    let due = state.with_peers(|state, peers| {
        let mut due = Due::default();
        std::mem::take(&mut peers.current(&key, handle)?.dismissals)
            .into_values()
            .for_each(|frame| due.push(frame));
        for room in state.rooms() {
            let tells = peers
                .current(&key, handle)?
                .rooms
                .get(&room.id)
                .is_some_and(|shared| shared.tell);
            let linked = tells.then(|| {
                room.members()
                    .keys()
                    .copied()
                    .filter(|member| peers.is_online(room.id, member))
                    .collect()
            });
            let feeder = peers.feeder(room);
            let peer = peers.current(&key, handle)?;
            if let Some(shared) = peer.rooms.get_mut(&room.id) {
                answer(
                    state,
                    room,
                    shared,
                    feeder.is_some_and(|feeder| feeder != key),
                    &mut due,
                );
            }
            if !room.admits(&key) {
                // A provisional peer stays until its admission arrives.
                if peer
                    .rooms
                    .get(&room.id)
                    .is_some_and(|shared| !shared.provisional)
                {
                    peer.rooms.remove(&room.id);
                    dismissal(state, room, &key)
                        .into_iter()
                        .for_each(|frame| due.push(frame));
                }
            } else if room.dismissed.is_none() {
                let shared = peer.rooms.entry(room.id).or_default();
                shared.provisional = false;
                shared.ask = shared.ask.or(ask_again.then_some(0));
                serve(state, room, key, peer.version, shared, linked, &mut due)?;
            }
        }
        let rooms = &peers.current(&key, handle)?.rooms;
        // A dismissal may turn out not to count, which only the entries that lead to it can show.
        let is_current = |room: &Room| {
            room.dismissed
                .is_none_or(|by| state.rows(room).origin(&by).is_none())
        };
        handle.set_welcome(
            rooms
                .keys()
                .any(|id| state.find_room(*id).is_some_and(is_current)),
        );
        Ok(due)
    });
    // Sending changes nothing that anyone waits for.
    state.has_changed = has_changed;
    due
}

/// Each member that a newcomer answers sends it all that it lacks, so while one is doing that the rest wait.
fn answer(state: &State, room: &Room, shared: &mut Shared, waits: bool, due: &mut Due) {
    if waits {
        state.peers.ask_for_round();
    } else if let Some(tips) = shared.unanswered.take() {
        let holds = newest(Link::answer(&room.replica, &state.rows(room), tips));
        due.push(Frame::Answer {
            room: room.id,
            holds,
        });
    }
}

fn serve(
    state: &State,
    room: &Room,
    key: PublicKey,
    version: Version,
    shared: &mut Shared,
    linked: Option<Vec<PublicKey>>,
    due: &mut Due,
) -> Result<()> {
    let (id, rows, replica) = (room.id, state.rows(room), &room.replica);
    // Anyone can issue a ticket, so the issuer is sent nothing of the room until the room itself names it.
    let is_member = room.role_of(&key).is_some();
    if !std::mem::replace(&mut shared.offered, true) {
        let proof = if is_member {
            proof(state, room)?
        } else {
            Vec::new()
        };
        due.push(Frame::Offer {
            room: id,
            tips: newest(replica.tips()),
            proof,
        });
    }
    if !is_member {
        return Ok(());
    }
    if version == Version::Two && shared.link.is_answered() {
        tell_clock(state, room, shared, due);
    }
    // The peer takes an acknowledgement to mean that the text is here too.
    shared.bodiless.take_if(|(from, since)| {
        since.elapsed() > BODY_TIME || rows.wanted(*from).next().is_none()
    });
    if shared.bodiless.is_some() {
        state.peers.ask_for_round();
    } else if std::mem::take(&mut shared.tell) && shared.told < replica.accepted() {
        due.push(Frame::Holds {
            room: id,
            ids: newest(Link::news(replica, shared.told)),
        });
        shared.told = replica.accepted();
    }
    if !shared.link.is_answered() {
        return Ok(());
    }
    if let Some(members) = linked.filter(|linked| *linked != shared.told_linked) {
        shared.told_linked.clone_from(&members);
        due.push(Frame::Linked { room: id, members });
    }
    if let Some(from) = shared.ask.take() {
        shared.ask = ask_for_bodies(state, room, from, due);
    }
    due.lacks_bodies |= rows.wanted(0).next().is_some();

    if shared.is_urgent(room) {
        shared.ripe = replica.accepted();
    }
    early_grant(state, room, key, shared, due)?;
    // An older peer would drop the stream at what it cannot decode. It gets the rest once it has upgraded.
    let undecodable = room
        .extended_from
        .filter(|_| version == Version::One)
        .unwrap_or(u64::MAX);
    let seqs = shared.link.next_batch(&rows, shared.ripe.min(undecodable));
    let mut stored = rows.from(seqs.first().copied().unwrap_or(u64::MAX));
    let batch: Vec<Row> = seqs
        .iter()
        .filter_map(|seq| stored.find(|row| row.seq() == *seq))
        .collect();
    send(state, room, batch, due)?;
    send(
        state,
        room,
        take_wanted(state, room, &mut shared.wanted),
        due,
    )?;
    due.more |= shared.ask.is_some()
        || !shared.wanted.is_empty()
        || (!seqs.is_empty() && shared.link.unsent(replica).next().is_some());
    Ok(())
}

/// Tells the peer this machine's date, and again whenever that has been set.
fn tell_clock(state: &State, room: &Room, shared: &mut Shared, due: &mut Due) {
    let now = state.reading(state.clock.date());
    if !shared.told_clock.is_some_and(|told| now.follows(told)) {
        shared.told_clock = Some(now);
        due.push(Frame::Clock {
            room: room.id,
            time: now.date.0,
        });
    }
}

/// Asks for some of the missing bodies from row `from` on. Returns the row from which to go on, if any.
fn ask_for_bodies(state: &State, room: &Room, from: u64, due: &mut Due) -> Option<u64> {
    let rows = state.rows(room);
    let mut wanted: Vec<(u64, EntryId)> = rows.wanted(from).take(MAX_GROUP_ENTRIES).collect();
    let next = wanted
        .last()
        .filter(|_| wanted.len() == MAX_GROUP_ENTRIES)
        .map(|(last, _)| last + 1);
    let refused = state.over_quota(room);
    if !refused.is_empty() {
        wanted
            .retain(|(seq, _)| !refused.contains(&room.replica.author(rows.get(*seq).slot.origin)));
    }
    if !wanted.is_empty() {
        due.push(Frame::Want {
            room: room.id,
            ids: wanted.into_iter().map(|(_, id)| id).collect(),
        });
    }
    next
}

/// As many of the bodies that a peer asked for as fit in one frame.
fn take_wanted(state: &State, room: &Room, wanted: &mut Vec<EntryId>) -> Vec<Row> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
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

/// Bodies go along until they fill the frame. The peer asks for the rest.
fn send(state: &State, room: &Room, mut batch: Vec<Row>, due: &mut Due) -> Result<()> {
    let mut budget = MAX_BODY;
    for row in &mut batch {
        if let Body::Held(len) = row.body {
            match budget.checked_sub(len as usize) {
                Some(left) => budget = left,
                None => row.body = Body::Missing,
            }
        }
    }
    if !batch.is_empty() {
        due.bytes.reserve(
            MAX_BODY - budget
                + batch
                    .iter()
                    .map(|row| row.slot.len as usize + 8)
                    .sum::<usize>(),
        );
        let items = state
            .read_all(&batch)?
            .into_iter()
            .map(Item::from)
            .collect();
        due.push(Frame::Entries {
            room: room.id,
            items,
        });
    }
    Ok(())
}

/// A newcomer's keys are granted after all that they open. Sent first, they spare it a second pass over the room.
fn early_grant(
    state: &State,
    room: &Room,
    reader: PublicKey,
    shared: &mut Shared,
    due: &mut Due,
) -> Result<()> {
    let from = shared.link.far_ahead().max(shared.early_grants);
    if from < room.replica.accepted() {
        shared.early_grants = room.replica.accepted();
        let rows = room
            .grants_to(reader)
            .unique()
            .filter_map(|id| state.rows(room).find(&id));
        let rows: Vec<Row> = rows
            .filter(|row| row.seq() >= from)
            .take(MAX_EARLY_GRANTS)
            .collect();
        if !rows.is_empty() {
            let grants = state
                .read_all(&rows)?
                .into_iter()
                .map(|held| Item::from(held).entry)
                .collect();
            due.push(Frame::EarlyGrants {
                room: room.id,
                grants,
            });
        }
    }
    Ok(())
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
