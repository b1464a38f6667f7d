//! Building a document from its changes is slow, so what lists need of it is kept in the index, sealed.

use parlor_api::Result;
use parlor_crypto::SealingKey;
use parlor_sync::{DocumentId, RoomId, decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use super::{Room, State, Visibility, rows::Keys};

/// A sealed body starts with this many random bytes.
const NONCE: usize = 24;

impl State {
    /// What `make` gave for this document, unless one of its edits has come or gone since.
    pub fn summary<T: Serialize + DeserializeOwned>(
        &mut self,
        room: RoomId,
        document: DocumentId,
        make: impl FnOnce(&Self, &Room) -> Result<T>,
    ) -> Result<T> {
        let (room, context) = (self.room(room)?, encode(&(room, document)));
        let key = Keys(room.number).summary(document);
        let secret = self.summary_key(room, document)?;
        let kept = self
            .index
            .get::<ByteBuf>(&key)
            .and_then(|sealed| decode(&secret.open(&context, &sealed).ok()?).ok());
        if let Some(kept) = kept {
            return Ok(kept);
        }
        let made = make(self, room)?;
        self.index
            .put(key, &ByteBuf::from(secret.seal(&context, &encode(&made))));
        self.checkpoint_if_due();
        Ok(made)
    }

    /// The index cannot overwrite what it has dropped. So a summary's key comes from the bodies that it
    /// was made of, and is gone for good once one of them is erased.
    fn summary_key(&self, room: &Room, document: DocumentId) -> Result<SealingKey> {
        let mut nonces = Vec::new();
        for row in self
            .rows(room)
            .edits(document)
            .filter(|row| row.visibility == Visibility::Shown)
        {
            let body_at = row.at + u64::from(row.slot.len);
            nonces.extend(self.log.read(body_at, NONCE).map_err(|_| self.lost(&row))?);
        }
        Ok(SealingKey::from_bytes(
            self.local_key.keyed_hash("summary", &nonces).0,
        ))
    }
}
