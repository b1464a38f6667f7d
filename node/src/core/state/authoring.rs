//! What this node writes: its own entries, and the keys and grants that decide who can read them.

use std::collections::BTreeSet;

use parlor_api::{Code, Explain, Result, fail};
use parlor_crypto::{Card, PublicKey, Scope, SealingKey};
use parlor_sync::{EntryId, KeyId, Record, Role, RoomId, Sealed, encode};
use zeroize::Zeroizing;

use super::{
    Change, Group, LocalRecord, Room, State, StoredEntry,
    keys::{KEYS_PER_GRANT, body_context, grant_context},
};
use crate::store::Durability;

/// How many records one group of upkeep holds, which keeps it within a group's limits.
const UPKEEP_PER_GROUP: usize = 128;

/// A record, and the sealed body that it names if any.
pub type Draft = (Record, Option<Vec<u8>>);

impl State {
    /// This node's role in a room, if it is at least `needs`.
    pub fn require(&self, room: &Room, needs: Role) -> Result<Role> {
        let (id, parlor) = (room.id.short(), self.dir.command());
        match room.role() {
            Some(role) if role >= needs => Ok(role),
            Some(role) => fail!(
                Forbidden,
                "this node's role in room {id} is {role}, and this takes {needs}. Ask one who has that role."
            ),
            None if room.joining.is_some() => fail!(
                Failed,
                "this node is still joining room {id}. `{parlor} room status {id}` shows how far it is."
            ),
            None => fail!(
                Forbidden,
                "this node is no longer a member of room {id}. Ask an admin for a new ticket."
            ),
        }
    }

    /// Signs `drafts` as this node's next entries. Commit the result before signing any more.
    pub fn sign(&self, room: &Room, drafts: Vec<Draft>) -> Result<Group> {
        self.require(room, Role::Relay)?;
        let (records, bodies): (Vec<_>, Vec<_>) = drafts.into_iter().unzip();
        let refused = "the room does not allow that";
        let entries = room
            .replica
            .write(&self.identity, self.now().0, records)
            .unwrap_or(Ok(Vec::new()));
        let entries = entries.explain(Code::TooLarge, refused)?;
        room.replica
            .authorise(&self.rows(room), &entries)
            .explain(Code::Forbidden, refused)?;
        let items = entries
            .into_iter()
            .zip(bodies)
            .map(|(entry, body)| StoredEntry::new(entry, body, true))
            .collect();
        Ok(Group {
            room: room.id,
            local: true,
            items,
        })
    }

    /// Signs and commits one entry, and `notes` with it.
    pub fn write(
        &mut self,
        room: RoomId,
        draft: Draft,
        notes: Vec<LocalRecord>,
    ) -> Result<EntryId> {
        let group = self.sign(self.room(room)?, vec![draft])?;
        let id = group.items[0].entry.id;
        self.commit(Change {
            notes,
            group: Some(group),
        })
        .map(|()| id)
    }

    /// Returns what seals bodies for the members that this node trusts now. Use it before the lock is
    /// let go. It first replaces the sender key if anyone else holds that.
    pub fn sealer(&mut self, id: RoomId) -> Result<impl Fn(&[u8]) -> (Sealed, Vec<u8>) + use<>> {
        let room = self.room(id)?;
        let outsider_holds = |key: &KeyId| {
            let mut holders = room
                .holders
                .iter()
                .filter(|(holder, keys)| **holder != self.me && keys.contains(key));
            holders.any(|(holder, _)| self.serial_for(room, holder).is_none())
        };
        let current = room.sender_key.filter(|key| !outsider_holds(key));
        let (key, secret) =
            match current.and_then(|key| Some((key, self.sender_key(room, self.me, key)?))) {
                Some(current) => current,
                None => {
                    let (key, secret) = (KeyId(parlor_crypto::random()), SealingKey::generate());
                    let grant = self.grant(room, self.me, 0, &[(key, secret.clone())])?;
                    self.write(id, (grant, None), Vec::new())?;
                    (key, secret)
                }
            };
        let context = body_context(id, self.me);
        Ok(move |plain: &[u8]| {
            let body = secret.seal(&context, plain);
            (Sealed::describe(key, &body), body)
        })
    }

    /// The serial of this node's trust in `reader`, if that is a member that may hold keys.
    fn serial_for(&self, room: &Room, reader: &PublicKey) -> Option<u64> {
        if !room.may_read(reader) {
            return None;
        }
        let trusted = self.keyring.get(&reader.fingerprint())?;
        Some(trusted.serial).filter(|serial| !self.has_revoked(*serial))
    }

    fn has_revoked(&self, serial: u64) -> bool {
        self.rooms().any(|room| room.revoked.contains(&serial))
    }

    /// The card that a member was admitted with.
    pub fn card(&self, room: &Room, member: &PublicKey) -> Result<Card> {
        let assignment = room
            .members()
            .get(member)
            .and_then(|member| self.rows(room).find(&member.assignment));
        match assignment
            .map(|assignment| self.read(&assignment))
            .transpose()?
            .map(|held| held.entry.header.record)
        {
            Some(
                Record::Found { card, .. }
                | Record::AssignRole {
                    role: Some((_, card)),
                    ..
                },
            ) => Ok(card),
            _ => fail!(
                NotFound,
                "{} is not a member of the room.",
                member.fingerprint()
            ),
        }
    }

    fn grant(
        &self,
        room: &Room,
        reader: PublicKey,
        serial: u64,
        keys: &[(KeyId, SealingKey)],
    ) -> Result<Record> {
        let (keys, secrets): (Vec<KeyId>, Vec<SealingKey>) = keys.iter().cloned().unzip();
        let context = grant_context(room.id, self.me, reader, &keys);
        let wrapped =
            self.card(room, &reader)?
                .wrap(&reader, &context, &Zeroizing::new(encode(&secrets)));
        Ok(Record::Grant {
            reader,
            serial,
            keys,
            wrapped: wrapped.explain(Code::Failed, "cannot grant a key")?,
        })
    }

    /// Tells this node's rooms where it can be reached from now on.
    pub fn announce(&mut self, addresses: Vec<String>) {
        self.presence.addresses = addresses;
        self.rooms_to_update = self.checkpoint.rooms.keys().copied().collect();
        self.write_pending_records();
    }

    /// Writes what this node owes its rooms. What the disk refuses is tried again later.
    pub fn write_pending_records(&mut self) {
        if let Err(error) = self.try_write_pending_records() {
            tracing::warn!(%error, "cannot bring the node's grants and addresses up to date");
            self.peers.ask_for_round();
        }
    }

    fn try_write_pending_records(&mut self) -> Result<()> {
        self.check_clock();
        if self.orphans_may_fit {
            self.take_in_orphans()?;
            self.orphans_may_fit = false;
        }
        if !self.rooms_to_update.is_empty() {
            self.obey_revocations()?;
        }
        if self.trust_changed {
            self.append(Change::default(), Durability::Synced)?;
        }
        while let Some(&id) = self.rooms_to_update.first() {
            let room = self.room(id)?;
            let owed = self.owed(room)?;
            if owed.is_empty() {
                self.rooms_to_update.remove(&id);
            } else {
                let group = self.sign(
                    room,
                    owed.into_iter().map(|record| (record, None)).collect(),
                )?;
                self.append(
                    Change {
                        notes: Vec::new(),
                        group: Some(group),
                    },
                    Durability::Synced,
                )?;
            }
        }
        self.correct_dates();
        self.enforce_retention()?;
        self.scrub()
    }

    /// A revocation that this node recorded in a room outranks a keyring from before it.
    fn obey_revocations(&mut self) -> Result<()> {
        let mut keyring = self.keyring.clone();
        for (who, trusted) in self
            .keyring
            .entries()
            .filter(|(_, trusted)| self.has_revoked(trusted.serial))
        {
            tracing::info!(
                alias = trusted.alias,
                "the keyring is older than a revocation, which stands"
            );
            keyring.remove(*who, Scope::Node);
        }
        if keyring == self.keyring {
            Ok(())
        } else {
            self.set_keyring(keyring)
        }
    }

    fn owed(&self, room: &Room) -> Result<Vec<Record>> {
        let Some(role) = room.role() else {
            return Ok(Vec::new());
        };
        let mut owed = Vec::from_iter(room.replica.witness());
        if room.may_extend() {
            owed.extend(room.replica.uphold());
        }
        if !self.presence.addresses.is_empty() && room.presence(&self.me) != Some(&self.presence) {
            owed.push(Record::Presence(self.presence.clone()));
        }

        let readers: BTreeSet<PublicKey> = room
            .replica
            .membership()
            .ever()
            .filter(|who| *who != self.me)
            .collect();
        for reader in readers.into_iter().filter(|_| role > Role::Relay) {
            let known = self
                .keyring
                .entry(&reader.fingerprint())
                .map(|trusted| trusted.serial);
            match (
                room.trust_serial(self.me, reader),
                self.serial_for(room, &reader),
            ) {
                _ if owed.len() >= UPKEEP_PER_GROUP => break,
                (Some(serial), _) if known != Some(serial) => {
                    owed.push(Record::Revoke { reader, serial })
                }
                (said, Some(serial)) if !room.unsynced => {
                    let held = |key: &&KeyId| {
                        room.holders
                            .get(&reader)
                            .is_some_and(|keys| keys.contains(key))
                    };
                    let lacking = room
                        .holders
                        .get(&self.me)
                        .into_iter()
                        .flatten()
                        .filter(|key| !held(key));
                    let lacking = lacking
                        .filter_map(|key| Some((*key, self.sender_key(room, self.me, *key)?)));
                    let lacking: Vec<_> = lacking.take(KEYS_PER_GRANT).collect();
                    if said.is_none() || !lacking.is_empty() {
                        owed.push(self.grant(room, reader, serial, &lacking)?);
                    }
                }
                _ => {}
            }
        }
        Ok(owed)
    }
}
