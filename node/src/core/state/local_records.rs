//! Applies what only this node knows.

use parlor_crypto::{Fingerprint, PublicKey};
use parlor_sync::{Entry, EntryId, History, RoomId, ShortId};
use serde_bytes::ByteBuf;

use super::{Joining, List, LocalRecord, Room, State, old_steps::is_old_step, rows::Keys, table};

impl State {
    pub(super) fn apply_local_record(&mut self, record: &LocalRecord) {
        match record {
            LocalRecord::Entered {
                room,
                secret,
                issuer,
            } => self.enter_room(*room, secret.as_ref(), issuer.clone()),
            LocalRecord::Synced(room) => self.note_synced(*room),
            LocalRecord::Dismissed(room, by) => {
                self.with_room(*room, |_, room| room.dismissed = Some(*by));
            }
            LocalRecord::Restored => self.note_restored(),
            LocalRecord::Trusted(trusted) => self.note_trusted(trusted),
            LocalRecord::Expired(room, before) => {
                self.with_room(*room, |state, room| state.expire(room, *before));
            }
            LocalRecord::Read(room, ids) => self.note_read(*room, ids),
            LocalRecord::EarlyGrant(room, grant) => self.keep_early_grant(*room, grant),
            LocalRecord::Redated(room, now) => {
                self.with_room(*room, |state, room| state.redate(room, *now));
            }
            LocalRecord::Put { key, .. } if is_old_step(key) => {}
            LocalRecord::Put { key, value } => match value {
                Some(value) => self.index.put(table::index_key(key), &(key, value)),
                None => self.index.remove(table::index_key(key)),
            },
        }
    }

    fn enter_room(
        &mut self,
        id: RoomId,
        secret: Option<&ByteBuf>,
        issuer: Option<(PublicKey, Vec<String>, EntryId)>,
    ) {
        // A later ticket's issuer cannot replace a secret that is known to be right.
        let has_right_secret = self
            .find_room(id)
            .is_some_and(|room| room.founding.is_some() && self.room_secret(room).is_ok());
        let number = self.checkpoint.rooms.len() as u32;
        self.checkpoint
            .rooms
            .entry(id)
            .or_insert_with(|| Room::new(id, number, self.me));
        self.with_room(id, |state, room| {
            if let Some(secret) = secret
                && !has_right_secret
            {
                room.secret = Some(secret.to_vec());
            }
            room.unsynced = issuer.is_some();
            room.dismissed = None;
            room.joining = issuer
                .map(|(issuer, addresses, assignment)| Joining {
                    issuer,
                    addresses,
                    assignment,
                })
                .filter(|joining| state.rows(room).origin(&joining.assignment).is_none());
        });
    }

    fn note_synced(&mut self, id: RoomId) {
        self.with_room(id, |_, room| room.unsynced = false);
        self.rooms_to_update.insert(id);
        self.orphans_may_fit = true;
    }

    fn note_restored(&mut self) {
        for room in self.checkpoint.rooms.values_mut() {
            room.unsynced = true;
            room.sender_key = None;
        }
    }

    /// What a newly trusted author wrote is looked at again.
    fn note_trusted(&mut self, trusted: &[Fingerprint]) {
        let before = std::mem::replace(
            &mut self.checkpoint.trusted,
            trusted.iter().copied().collect(),
        );
        let is_newly_trusted = |author: &PublicKey| {
            let author = author.fingerprint();
            trusted.contains(&author) && !before.contains(&author)
        };
        for room in self.checkpoint.rooms.values_mut() {
            let authors: Vec<_> = room
                .waiting
                .keys()
                .copied()
                .filter(is_newly_trusted)
                .collect();
            authors.iter().for_each(|author| room.retry(author));
        }
    }

    fn note_read(&mut self, room: RoomId, messages: &[ShortId]) {
        let Some(room) = self.find_room(room) else {
            return;
        };
        let unread = Keys(room.number).list(List::Unread);
        for id in messages {
            self.index.remove(unread.clone().and(id.0));
        }
    }

    fn keep_early_grant(&mut self, room: RoomId, grant: &ByteBuf) {
        let Ok(entry) = Entry::decode(grant.to_vec()) else {
            return;
        };
        self.with_room(room, |state, room| {
            state
                .index
                .put(Keys(room.number).early_grants(&entry.id), grant);
            state.note_keys(room, &entry);
        });
    }
}
