//! This node's sender keys, and the grants that decide who can read what it writes.

use parlor_api::{Code, Explain, Result, fail};
use parlor_crypto::{Card, PublicKey, SealingKey};
use parlor_sync::{KeyId, Record, RoomId, Sealed, encode};
use zeroize::Zeroizing;

use super::{
    Room, State,
    keys::{KEYS_PER_GRANT, body_context, grant_context},
};

impl State {
    /// Returns what seals bodies for the members that this node trusts now. Use it before the lock is
    /// let go. It first replaces the sender key if anyone else holds that.
    pub fn sealer(&mut self, id: RoomId) -> Result<impl Fn(&[u8]) -> (Sealed, Vec<u8>) + use<>> {
        let (key, secret) = match self.usable_sender_key(self.room(id)?) {
            Some(current) => current,
            None => self.start_sender_key(id)?,
        };
        let context = body_context(id, self.me);
        Ok(move |plain: &[u8]| {
            let body = secret.seal(&context, plain);
            (Sealed::describe(key, &body), body)
        })
    }

    /// The current key, unless a node that may no longer read holds it.
    fn usable_sender_key(&self, room: &Room) -> Option<(KeyId, SealingKey)> {
        let key = room.sender_key?;
        for (holder, keys) in &room.holders {
            if *holder != self.me && keys.contains(&key) && self.serial_for(room, holder).is_none()
            {
                return None;
            }
        }
        Some((key, self.sender_key(room, self.me, key)?))
    }

    /// The node keeps a new key by granting it to itself.
    fn start_sender_key(&mut self, room: RoomId) -> Result<(KeyId, SealingKey)> {
        let key = (KeyId(parlor_crypto::random()), SealingKey::generate());
        let grant = self.grant(self.room(room)?, self.me, 0, std::slice::from_ref(&key))?;
        self.write(room, (grant, None), Vec::new())?;
        Ok(key)
    }

    /// The revocation or the grant that brings the room up to date with this node's trust in `reader`.
    pub(super) fn trust_record(&self, room: &Room, reader: PublicKey) -> Result<Option<Record>> {
        let in_keyring = self
            .keyring
            .entry(&reader.fingerprint())
            .map(|trusted| trusted.serial);
        let in_room = room.trust_serial(self.me, reader);
        if let Some(serial) = in_room
            && in_keyring != in_room
        {
            return Ok(Some(Record::Revoke { reader, serial }));
        }
        let Some(serial) = self.serial_for(room, &reader) else {
            return Ok(None);
        };
        if room.unsynced {
            return Ok(None);
        }
        let lacking = self.keys_lacked_by(room, reader);
        if in_room.is_some() && lacking.is_empty() {
            return Ok(None);
        }
        self.grant(room, reader, serial, &lacking).map(Some)
    }

    /// As many of them as one grant holds.
    fn keys_lacked_by(&self, room: &Room, reader: PublicKey) -> Vec<(KeyId, SealingKey)> {
        let own = room.holders.get(&self.me).into_iter().flatten();
        let theirs = room.holders.get(&reader);
        own.filter(|key| !theirs.is_some_and(|theirs| theirs.contains(key)))
            .filter_map(|key| Some((*key, self.sender_key(room, self.me, *key)?)))
            .take(KEYS_PER_GRANT)
            .collect()
    }

    /// The serial of this node's trust in `reader`, if that is a member that may hold keys.
    fn serial_for(&self, room: &Room, reader: &PublicKey) -> Option<u64> {
        if !room.may_read(reader) {
            return None;
        }
        let trusted = self.keyring.get(&reader.fingerprint())?;
        Some(trusted.serial).filter(|serial| !self.has_revoked(*serial))
    }

    pub(super) fn has_revoked(&self, serial: u64) -> bool {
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
}
