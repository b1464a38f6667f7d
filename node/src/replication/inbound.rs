//! What a peer's frames do to the state.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashSet;
use parlor_api::time::Time;
use parlor_crypto::PublicKey;
use parlor_sync::{
    Entry, EntryId, Frame, History, MAX_GROUP_ENTRIES, Record, Refusal, Role, RoomId,
};
use serde_bytes::ByteBuf;

use super::outbound::newest;
use crate::core::{
    Change, Excess, Group, LocalRecord, Room, State, StoredEntry,
    peers::{Handle, Peer, Peers, Shared},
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

/// Why a stream ends.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("a newer stream took its place")]
    Replaced,
    #[error("it shares no room with this node")]
    Stranger,
    #[error("it sent what is refused: {0}")]
    Refused(#[from] Refusal),
    #[error("it sent what is refused: {0}")]
    Excess(#[from] Excess),
    #[error("this node cannot store what it sends: {0}")]
    Storage(#[from] parlor_api::Error),
    #[error("it sent what is refused: {0}")]
    Io(#[from] io::Error),
}

impl Fault {
    /// What an operator should hear of it. A stream that merely ends is no problem.
    pub fn problem(&self) -> Option<String> {
        match self {
            Self::Replaced => None,
            Self::Io(error) if error.kind() != io::ErrorKind::InvalidData => None,
            _ => Some(self.to_string()),
        }
    }
}

impl Peers {
    pub(super) fn current(
        &mut self,
        peer: &PublicKey,
        handle: &Arc<Handle>,
    ) -> Result<&mut Peer, Fault> {
        self.streams
            .get_mut(peer)
            .filter(|found| Arc::ptr_eq(&found.handle, handle))
            .ok_or(Fault::Replaced)
    }
}

/// A frame for a room that is not shared with the peer is ignored, just as one for an unknown room is.
/// Returns how much work the frame was worth. What it took beyond that is charged to the peer.
pub fn take(
    state: &mut State,
    key: PublicKey,
    handle: &Arc<Handle>,
    Arrival { frame, items }: Arrival,
) -> Result<Duration, Fault> {
    let id = frame.room();
    let is_shared = state.peers.current(&key, handle)?.rooms.contains_key(&id);
    // Before the room is looked up, or being dropped for a bad proof would show that it is known here.
    let proof = if let Frame::Offer { proof, .. } = &frame {
        &proof[..]
    } else {
        &[]
    };
    let proof = proof.iter().map(|entry| Entry::decode(entry.to_vec()));
    let proof = proof.collect::<Result<Vec<_>, _>>()?;
    let Some(room) = state.find_room(id) else {
        return Ok(Duration::ZERO);
    };
    let mut worth = Duration::ZERO;
    match frame {
        Frame::Offer { tips, .. } => {
            state.with_peers(|state, peers| {
                let peer = peers.current(&key, handle)?;
                state
                    .find_room(id)
                    .inspect(|room| offered(state, room, key, peer, tips, &proof));
                Ok::<_, Fault>(())
            })?;
        }
        _ if !is_shared => return Ok(Duration::ZERO),
        Frame::Extension { .. } => return Ok(Duration::ZERO),
        Frame::Clock { time, .. } => {
            let reading = state.reading(Time(time));
            state.peers.current(&key, handle)?.clock = Some((id, reading));
            state.check_clock();
            state.peers.ask_for_round();
        }
        Frame::Dismissed { entry, .. } => {
            let entry = Entry::decode(entry.into_vec())?;
            if dismisses(state, room, &entry) {
                state.commit(vec![LocalRecord::Dismissed(id, entry.id)].into())?;
            }
            // Right or wrong, the peer has forgotten the room's link and ignores what comes on it, so start afresh.
            on_link(state, id, key, |_, _, shared| {
                if shared.link.is_answered() {
                    *shared = Shared::default();
                }
            });
        }
        Frame::Entries { .. } => worth = store(state, id, key, items)?,
        Frame::EarlyGrants { grants, .. } => {
            let mut notes = Vec::new();
            for grant in grants {
                notes.extend(state.early_grant(room, Entry::decode(grant.into_vec())?));
            }
            if !notes.is_empty() {
                state.commit(notes.into())?;
            }
        }
        Frame::Answer { holds, .. } => on_link(state, id, key, |state, room, shared| {
            shared
                .link
                .answered(&room.replica, &state.rows(room), &holds);
            (shared.ripe, shared.ask) = (room.replica.accepted(), Some(0));
            state.peers.ask_for_round();
        }),
        Frame::Holds { ids, .. } => {
            on_link(state, id, key, |state, room, shared| {
                _ = confirm(state, room, shared, &ids)
            });
            return Ok(Duration::ZERO);
        }
        Frame::Want { mut ids, .. } => {
            on_link(state, id, key, |_, _, shared| {
                ids.truncate(MAX_WANTED - shared.wanted.len());
                shared.wanted.append(&mut ids);
            });
        }
        Frame::Linked { members, .. } => on_link(state, id, key, |_, room, shared| {
            shared.hears = members
                .into_iter()
                .filter(|member| *member != room.me && room.admits(member))
                .collect();
        }),
    }
    handle.wake.notify_one();
    let room = state.room(id)?;
    let caught_up = || {
        state
            .peers
            .link(id, &key)
            .is_some_and(|link| link.caught_up(&state.rows(room)))
    };
    if room.unsynced && room.role().is_some() && room.admits(&key) && caught_up() {
        state.commit(vec![LocalRecord::Synced(id)].into())?;
    }
    Ok(worth)
}

fn on_link(
    state: &mut State,
    id: RoomId,
    key: PublicKey,
    work: impl FnOnce(&State, &Room, &mut Shared),
) {
    state.with_peers(|state, peers| {
        let shared = peers
            .streams
            .get_mut(&key)
            .and_then(|peer| peer.rooms.get_mut(&id));
        state
            .find_room(id)
            .zip(shared)
            .map(|(room, shared)| work(state, room, shared))
    });
}

/// Returns the position of the earliest of `ids` that is here.
fn confirm(state: &State, room: &Room, shared: &mut Shared, ids: &[EntryId]) -> Option<u64> {
    let rows = state.rows(room);
    let origins = ids.iter().filter_map(|id| rows.origin(id));
    origins
        .inspect(|origin| shared.link.confirm(&room.replica, *origin))
        .map(|origin| origin.seq)
        .min()
}

fn offered(
    state: &State,
    room: &Room,
    key: PublicKey,
    peer: &mut Peer,
    tips: Vec<EntryId>,
    proof: &[Entry],
) {
    if room.admits(&key) || room.replica.introduces(key, proof) {
        let shared = peer.rooms.entry(room.id).or_default();
        // Our own offer may have come before the peer knew the room or us.
        (shared.provisional, shared.offered) = (!room.admits(&key), shared.link.is_answered());
        shared.unanswered = Some(newest(tips));
        peer.dismissals.remove(&room.id);
        peer.handle.set_welcome(true);
    } else {
        peer.dismissals
            .extend(dismissal(state, room, &key).map(|frame| (room.id, frame)));
    }
}

/// What to tell a former member.
pub(super) fn dismissal(state: &State, room: &Room, former: &PublicKey) -> Option<Frame> {
    let row = state
        .rows(room)
        .find(&room.replica.membership().departure(former)?)?;
    Some(Frame::Dismissed {
        room: room.id,
        entry: ByteBuf::from(state.read(&row).ok()?.entry.bytes()),
    })
}

/// Whether `entry` shows that this node is out of the room, and is not an old one from before it rejoined.
fn dismisses(state: &State, room: &Room, entry: &Entry) -> bool {
    let Record::AssignRole {
        member,
        role: None,
        ref replaces,
        ..
    } = entry.header.record
    else {
        return false;
    };
    let (mine, theirs) = (room.role_of(&room.me), room.role_of(&entry.header.author));
    let of_this_room = entry
        .header
        .authority
        .iter()
        .chain(replaces)
        .any(|assignment| state.rows(room).origin(assignment).is_some());
    let credible = match state.rows(room).origin(&entry.id) {
        Some(_) => mine.is_none(),
        None => {
            (entry.header.author == room.me || (theirs >= Some(Role::Admin) && theirs > mine))
                && of_this_room
                && entry.verify().is_ok()
        }
    };
    member == room.me && room.joining.is_none() && room.dismissed.is_none() && credible
}

fn store(
    state: &mut State,
    id: RoomId,
    key: PublicKey,
    mut items: Vec<StoredEntry>,
) -> Result<Duration, Fault> {
    let room = state.room(id)?;
    let new = room.replica.check(&state.rows(room), &items)?;
    items
        .iter_mut()
        .zip(new)
        .for_each(|(item, new)| item.new = new);
    let followed: HashSet<EntryId> = items
        .iter()
        .filter_map(|item| item.entry.header.previous)
        .collect();
    let tips: Vec<EntryId> = items
        .iter()
        .map(|item| item.entry.id)
        .filter(|id| !followed.contains(id))
        .collect();

    let mut group = Group {
        room: id,
        local: false,
        items,
    };
    state.check_quota(room, key, &group)?;
    state.ration_bodies(room, &mut group);
    state.keep_useful(&mut group);
    let items = &group.items;
    let lacks = items
        .iter()
        .any(|item| item.body().is_none() && item.entry.header.record.sealed().is_some());
    let (fills, first_new) = (items.iter().any(|item| !item.new), room.replica.accepted());
    let is_useful = !items.is_empty() && !items.iter().any(|item| rescans(&item.entry));
    let is_grant = |item: &StoredEntry| matches!(item.entry.header.record, Record::Grant { .. });
    // A newcomer has asked for the whole history, with all its grants.
    let has_grants = room.joining.is_none() && items.iter().any(is_grant);
    let bodies = items.iter().filter(|item| item.body().is_some()).count() as u64;
    let waited = room.waiting_rows();
    if !items.is_empty() {
        state.commit(Change {
            notes: Vec::new(),
            group: Some(group),
        })?;
    }
    on_link(state, id, key, |state, room, shared| {
        // Also what was here already: the peer ignored an acknowledgement that came before it had the entry.
        let earliest = confirm(state, room, shared, &tips).unwrap_or(u64::MAX);
        (shared.told, shared.tell) = (shared.told.min(earliest), true);
        if is_useful {
            shared.fed = Some(Instant::now());
        }
        if lacks {
            shared.ask = shared.ask.or(Some(first_new));
            shared.bodiless.get_or_insert((first_new, Instant::now()));
        }
        if let Some((_, since)) = shared.bodiless.as_mut().filter(|_| fills) {
            *since = Instant::now();
        }
    });
    let opened = waited.saturating_sub(state.room(id)?.waiting_rows());
    Ok(match (is_useful, has_grants) {
        (false, _) => Duration::ZERO,
        (true, false) => Duration::MAX,
        // A grant has this node unwrap a key, and look again at all that its author wrote.
        (true, true) => {
            WORTH_OF_BODY.saturating_mul((bodies + opened).try_into().unwrap_or(u32::MAX))
        }
    })
}

/// Whether storing it has the whole room looked at again.
fn rescans(entry: &Entry) -> bool {
    match &entry.header.record {
        Record::AssignRole { replaces, .. } => !replaces.is_empty(),
        Record::Found { .. } => false,
        _ => entry.changes_membership(),
    }
}
