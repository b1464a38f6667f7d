//! The keys that this node was granted, and what they open.

use std::cell::RefCell;

use foldhash::HashMap;
use parlor_api::{Result, fail};
use parlor_crypto::{PublicKey, SealingKey};
use parlor_sync::{Entry, EntryId, Header, KeyId, Origin, Record, Role, RoomId, decode, encode};
use serde_bytes::ByteBuf;

use super::{LocalRecord, Room, Row, State, StoredEntry, rows::Keys};

/// How many keys one grant wraps at most.
pub(super) const KEYS_PER_GRANT: usize = 64;
/// How many unwrapped keys are kept at hand.
const MAX_UNWRAPPED: usize = 16 * 1024;

/// Sender keys that have been unwrapped, in memory only. `None` for one whose grant does not open.
pub(super) type Unwrapped = RefCell<HashMap<(RoomId, PublicKey, KeyId), Option<SealingKey>>>;

pub enum Unopened {
    NoKey,
    /// The log no longer holds what it did.
    Lost,
    /// The author sealed something that its own key does not open.
    Garbled,
}

pub(super) fn body_context(room: RoomId, author: PublicKey) -> [u8; 64] {
    let mut context = [0; 64];
    context.copy_from_slice([room.0.0, author.0].as_flattened());
    context
}

pub(super) fn grant_context(
    room: RoomId,
    author: PublicKey,
    reader: PublicKey,
    keys: &[KeyId],
) -> Vec<u8> {
    encode(&(room, author, reader, keys))
}

impl State {
    /// What the body of a row that is [shown](super::Visibility::Shown) says.
    pub fn plain(&self, room: &Room, row: &Row) -> Result<(Entry, Vec<u8>)> {
        let held = self.read(row)?;
        self.open_held(room, &held)
            .map(|plain| (held.entry, plain))
            .map_err(|_| self.lost(row))
    }

    pub(super) fn open_row(&self, room: &Room, row: &Row) -> Result<Vec<u8>, Unopened> {
        let author = room.replica.author(row.slot.origin);
        if !room.granters.contains(&author) {
            return Err(Unopened::NoKey);
        }
        self.open_held(room, &self.read(row).map_err(|_| Unopened::Lost)?)
    }

    pub(super) fn open_held(&self, room: &Room, held: &StoredEntry) -> Result<Vec<u8>, Unopened> {
        let header = &held.entry.header;
        let (sealed, body) = header
            .record
            .sealed()
            .zip(held.body())
            .ok_or(Unopened::Lost)?;
        let key = self
            .sender_key(room, header.author, sealed.key)
            .ok_or(Unopened::NoKey)?;
        // The hash was checked when the body was stored, and the seal shows that it has not changed.
        let opened = key.open(&body_context(room.id, header.author), body);
        opened.map_err(|_| {
            if sealed.matches(body) {
                Unopened::Garbled
            } else {
                Unopened::Lost
            }
        })
    }

    /// Opens what `author`'s [`sealer`](Self::sealer) sealed outside any entry, if each trusts the other.
    pub fn unseal(
        &self,
        room: &Room,
        author: PublicKey,
        key: KeyId,
        body: &[u8],
    ) -> Option<Vec<u8>> {
        if !self.is_trusted(&author) {
            return None;
        }
        let key = self.sender_key(room, author, key)?;
        key.open(&body_context(room.id, author), body).ok()
    }

    pub(super) fn sender_key(
        &self,
        room: &Room,
        author: PublicKey,
        id: KeyId,
    ) -> Option<SealingKey> {
        if let Some(known) = self.keys.borrow().get(&(room.id, author, id)) {
            return known.clone();
        }
        let grant = &self.grant_of(room, author, id)?;
        let grant = match self
            .index
            .get::<ByteBuf>(&Keys(room.number).early_grants(grant))
        {
            Some(early) => Entry::decode(early.into_vec()).ok()?,
            None => self.read(&self.rows(room).find(grant)?).ok()?.entry,
        };
        let key = self
            .unwrap(room, &grant)
            .into_iter()
            .find(|(key, _)| *key == id)
            .map(|(_, secret)| secret);
        let mut unwrapped = self.keys.borrow_mut();
        if unwrapped.len() >= MAX_UNWRAPPED {
            unwrapped.clear();
        }
        unwrapped.insert((room.id, author, id), key.clone());
        key
    }

    /// The entry that wraps one of `author`'s keys for this node.
    fn grant_of(&self, room: &Room, author: PublicKey, key: KeyId) -> Option<EntryId> {
        self.index.get(&Keys(room.number).granted(author, key))
    }

    /// Takes note of the keys in `entry`, if it is a grant to this node. The first grant of a key stands.
    pub(super) fn note_keys(&mut self, room: &mut Room, entry: &Entry) {
        let Header {
            author,
            record: Record::Grant { reader, keys, .. },
            ..
        } = &entry.header
        else {
            return;
        };
        if *reader != self.me {
            return;
        }
        let mut brings_new_key = false;
        for key in keys.iter().take(KEYS_PER_GRANT) {
            if self.grant_of(room, *author, *key).is_none() {
                self.index
                    .put(Keys(room.number).granted(*author, *key), &entry.id);
                brings_new_key = true;
            }
        }
        if brings_new_key {
            room.granters.insert(*author);
            // What an untrusted author wrote is looked at when it becomes trusted.
            if self.was_trusted(author) {
                room.retry(author);
            }
        }
    }

    /// Empty unless `grant` is one for this node in this room.
    fn unwrap(&self, room: &Room, grant: &Entry) -> Vec<(KeyId, SealingKey)> {
        let Header {
            author,
            record: Record::Grant { keys, wrapped, .. },
            ..
        } = &grant.header
        else {
            return Vec::new();
        };
        let unwrapped = self
            .identity
            .unwrap(&grant_context(room.id, *author, self.me, keys), wrapped);
        let secrets: Vec<SealingKey> = unwrapped
            .ok()
            .and_then(|bytes| decode(&bytes).ok())
            .unwrap_or_default();
        keys.iter().copied().zip(secrets).collect()
    }

    /// The record that keeps a grant which a peer sent ahead of its turn, if it brings a trusted author's new key.
    /// Its ancestors are not needed, since a grant's keys serve whether or not it counts.
    pub fn early_grant(&self, room: &Room, grant: Entry) -> Option<LocalRecord> {
        // A restored keyring may hold a trust whose revocation has yet to arrive.
        let is_restored = room.unsynced && room.joining.is_none();
        let author = grant.header.author;
        let is_new = |(key, _): &(KeyId, _)| self.grant_of(room, author, *key).is_none();
        // A bad signature is no fault of the peer's: in its turn, the entry after it may vouch for this one.
        let serves = !is_restored
            && self.is_trusted(&author)
            && grant.verify().is_ok()
            && self.unwrap(room, &grant).iter().any(is_new);
        serves.then(|| LocalRecord::EarlyGrant(room.id, grant.into_bytes().into()))
    }

    /// The key that all members but relays share. It seals the title, and keys the names of claims.
    pub fn room_secret(&self, room: &Room) -> Result<SealingKey> {
        let opened = room
            .secret
            .as_ref()
            .and_then(|sealed| self.local_key.open(&room.id.0.0, sealed).ok());
        let Some(secret) = opened.and_then(|bytes| bytes.try_into().ok()) else {
            fail!(
                Forbidden,
                "this node is a relay of room {}, so it can neither read nor write there.",
                room.id.short()
            )
        };
        // With another secret than the rest, this node would give claims other names, and hold what they hold.
        let secret = SealingKey::from_bytes(secret);
        if room
            .titles
            .values()
            .next()
            .is_some_and(|(_, founding)| crate::core::open_title(&secret, founding).is_none())
        {
            fail!(
                Forbidden,
                "the ticket's issuer gave a wrong secret for room {}. Join again with another admin's ticket.",
                room.id.short()
            );
        }
        Ok(secret)
    }

    /// A room secret as a [`LocalRecord::Entered`](super::LocalRecord::Entered) holds it.
    pub fn seal_room_secret(&self, room: RoomId, secret: &SealingKey) -> serde_bytes::ByteBuf {
        self.local_key.seal(&room.0.0, secret.expose()).into()
    }

    /// Empty for a relay.
    pub fn title(&self, room: &Room) -> String {
        let Ok(secret) = self.room_secret(room) else {
            return String::new();
        };
        let counting = |(origin, _): &&(Origin, _)| {
            origin.seq == 0 || room.replica.counts(*origin, Role::Admin)
        };
        let mut titles = room.titles.values().rev().filter(counting);
        titles
            .find_map(|(_, sealed)| crate::core::open_title(&secret, sealed))
            .unwrap_or_default()
    }
}
