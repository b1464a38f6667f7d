//! Reading a log that `node repair` has declared damaged.
//!
//! The log is never rewritten, since cursors are positions in it. Up to where it ended at the repair, what
//! is broken is stepped over. A group that follows a lost entry is an *orphan*: it is taken in once peers
//! have sent what was lost, so that an entry which only this node had is not lost with it.

use std::{collections::HashSet, fs, io};

use parlor_api::{Code, Explain, NodeDir, Result, write_atomically};
use parlor_sync::{Record, RoomId};

use super::{Body, Change, Group, LocalRecord, State, StoredEntry, change::Undecodable};
use crate::store::{Durability, Log, Step};

/// Holds the position up to which the log is read although it is damaged.
const MARKER: &str = "repaired";

/// Marks the log as damaged if it is, copies each broken stretch aside, and returns their total size.
/// No daemon may be running.
pub fn set_damage_aside(dir: &NodeDir) -> Result<u64> {
    let log = Log::open(&dir.file("log")).explain(Code::Storage, "cannot open the node's log")?;
    let mut at = 0;
    let mut broken = 0;
    while at < log.end() {
        let (change, _, next) =
            step(&log, at, log.end()).explain(Code::Storage, "cannot read the node's log")?;
        if change.is_none() {
            let bytes = log.read(at, (next - at) as usize).unwrap_or_default();
            write_atomically(&dir.file("damaged").join(format!("{at:016x}")), &bytes)?;
            broken += next - at;
        }
        at = next;
    }
    if broken > 0 {
        write_atomically(&dir.file(MARKER), log.end().to_string().as_bytes())?;
    }
    Ok(broken)
}

/// The change at `at` if it is whole, where its payload is, and where to go on.
pub(super) fn step(log: &Log, at: u64, until: u64) -> io::Result<(Option<Change>, u64, u64)> {
    match log.step(at)? {
        Step::Frame {
            summary,
            payload,
            payload_at,
            next,
        } if next <= until => match Change::decode(&summary, &payload) {
            Err(Undecodable::LaterVersion) => {
                Err(io::Error::other("a later version of Parlor wrote to it"))
            }
            change => Ok((change.ok(), payload_at, next)),
        },
        _ => Ok((
            None,
            at,
            log.next_frame(at)?.map_or(until, |next| next.min(until)),
        )),
    }
}

impl State {
    /// Applies the damaged part of the log. Returns whether the repair is new, with nothing written since.
    pub(super) fn salvage(&mut self) -> io::Result<bool> {
        let marked = fs::read_to_string(self.dir.file(MARKER))
            .ok()
            .and_then(|until| until.trim().parse().ok());
        let until = self.log.end().min(marked.unwrap_or(0));
        while self.checkpoint.applied < until {
            let at = self.checkpoint.applied;
            let (change, payload_at, next) = step(&self.log, at, until)?;
            let Change {
                local_records,
                group,
            } = change.unwrap_or_default();
            // What they make readable gets its delivery positions below, at the end of the frame, as it did before the repair.
            local_records
                .iter()
                .for_each(|local_record| self.apply_local_record(local_record));
            let change = match group {
                Some(group) => self.fit_or_orphan(group, at),
                None => Change::default(),
            };
            self.apply(&change, payload_at, next)
                .map_err(io::Error::other)?;
        }
        Ok(until > 0 && until == self.log.end())
    }

    /// The change that applies the group at `at`, or an empty one if the group follows a lost entry.
    fn fit_or_orphan(&mut self, mut group: Group, at: u64) -> Change {
        if self.mark_new(&mut group, false) {
            return group.into();
        }
        self.checkpoint.orphans.push((group.room, at));
        Change::default()
    }

    /// Works out afresh which entries of a stored group are new. Returns whether the room can take it.
    fn mark_new(&self, group: &mut Group, verify: bool) -> bool {
        let Some(room) = self.find_room(group.room) else {
            return false;
        };
        let rows = self.rows(room);
        let items = &group.items;
        let new = if verify {
            room.replica.check(&rows, items)
        } else {
            room.replica.authorise(&rows, items)
        };
        new.map(|new| {
            group
                .items
                .iter_mut()
                .zip(new)
                .for_each(|(item, new)| item.new = new)
        })
        .is_ok()
    }

    fn orphan(&self, at: u64) -> Option<(Group, u64)> {
        let (change, payload_at, _) = step(&self.log, at, u64::MAX).ok()?;
        Some((change?.group?, payload_at))
    }

    /// For each room whose roster was lost, has the node catch up from the member that it last heard of.
    pub(super) fn rejoin_records(&self) -> Vec<LocalRecord> {
        let rejoin = |room: RoomId| {
            let orphans = self
                .checkpoint
                .orphans
                .iter()
                .rev()
                .filter(|(id, _)| *id == room)
                .filter_map(|(_, at)| self.orphan(*at));
            orphans
                .flat_map(|(group, _)| group.items.into_iter().rev())
                .find_map(|StoredEntry { entry, .. }| match entry.header.record {
                    Record::Presence(presence) if entry.header.author != self.me => {
                        Some(LocalRecord::Entered {
                            room,
                            secret: None,
                            issuer: Some((entry.header.author, presence.addresses, entry.id)),
                        })
                    }
                    _ => None,
                })
        };
        self.rooms()
            .filter(|room| room.role().is_none() || room.members().len() == 1)
            .filter_map(|room| rejoin(room.id))
            .collect()
    }

    /// Takes in each orphan whose ancestors have come back.
    pub(super) fn take_in_orphans(&mut self) -> Result<()> {
        for (room, at) in self.checkpoint.orphans.clone() {
            let Some((mut group, mut position)) = self.orphan(at) else {
                continue;
            };
            if self.find_room(room).is_none_or(|room| room.unsynced)
                || !self.mark_new(&mut group, true)
            {
                continue;
            }
            let mut copies = Vec::new();
            for item in &mut group.items {
                position += item.stored_len() as u64;
                copies.extend(
                    item.body()
                        .map(|body| (position - body.len() as u64, body.len() as u32)),
                );
                item.drop_wrong_body();
            }
            self.keep_useful(&mut group);
            if !group.items.is_empty() {
                group.local = false;
                self.append(group.into(), Durability::Synced)?;
            }
            // A redaction would not find these copies of the bodies.
            self.checkpoint.to_scrub.extend(copies);
            self.checkpoint.orphans.retain(|orphan| orphan.1 != at);
        }
        Ok(())
    }

    /// Drops from a checked group what is here already.
    pub fn keep_useful(&self, group: &mut Group) {
        let rows = self.find_room(group.room).map(|room| self.rows(room));
        let mut filled = HashSet::new();
        group.items.retain(|item| {
            if item.new {
                return true;
            }
            let row = rows.and_then(|rows| rows.find(&item.entry.id));
            let lacks_body = row.is_some_and(|row| row.body == Body::Missing);
            lacks_body && item.body().is_some() && filled.insert(item.entry.id)
        });
    }

    /// How many groups of a room's entries wait for what damage has taken.
    pub fn orphans(&self, room: RoomId) -> usize {
        self.checkpoint
            .orphans
            .iter()
            .filter(|orphan| orphan.0 == room)
            .count()
    }
}
