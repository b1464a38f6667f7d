//! The records that a node writes by itself, because of what has changed.

use std::collections::BTreeSet;

use parlor_api::Result;
use parlor_crypto::{PublicKey, Scope};
use parlor_sync::{Record, Role, RoomId};

use super::{Change, Room, State};
use crate::store::Durability;

/// How many of them one group holds, which keeps it within a group's limits.
const RECORDS_PER_GROUP: usize = 128;

impl State {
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
            // Any change takes the keyring's news along, even an empty one.
            self.append(Change::default(), Durability::Synced)?;
        }
        while let Some(&room) = self.rooms_to_update.first() {
            self.update_room(room)?;
        }
        self.correct_dates();
        self.enforce_retention()?;
        self.scrub()
    }

    /// Writes one group of the room's pending records, or finds that there are none.
    fn update_room(&mut self, id: RoomId) -> Result<()> {
        let room = self.room(id)?;
        let records = self.pending_records(room)?;
        if records.is_empty() {
            self.rooms_to_update.remove(&id);
            return Ok(());
        }
        let drafts = records.into_iter().map(|record| (record, None)).collect();
        let group = self.sign(room, drafts)?;
        self.append(group.into(), Durability::Synced)
    }

    fn pending_records(&self, room: &Room) -> Result<Vec<Record>> {
        let Some(role) = room.role() else {
            return Ok(Vec::new());
        };
        let mut records = Vec::from_iter(room.replica.witness());
        if room.may_extend() {
            records.extend(room.replica.uphold());
        }
        if !self.presence.addresses.is_empty() && room.presence(&self.me) != Some(&self.presence) {
            records.push(Record::Presence(self.presence.clone()));
        }
        if role == Role::Relay {
            return Ok(records);
        }
        let mut readers: BTreeSet<PublicKey> = room.replica.membership().ever().collect();
        readers.remove(&self.me);
        for reader in readers {
            if records.len() >= RECORDS_PER_GROUP {
                break;
            }
            records.extend(self.trust_record(room, reader)?);
        }
        Ok(records)
    }
}

impl From<super::Group> for Change {
    fn from(group: super::Group) -> Self {
        Self {
            local_records: Vec::new(),
            group: Some(group),
        }
    }
}
