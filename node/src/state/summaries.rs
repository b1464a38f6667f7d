//! Building a document from its changes is slow, so what lists need of it is kept in the index, sealed.

use parlor_sync::{DocumentId, RoomId, decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use super::{Room, State, rows::Keys};
use crate::Result;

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
        let kept = self
            .index
            .get::<ByteBuf>(&key)
            .and_then(|sealed| decode(&self.local_key.open(&context, &sealed).ok()?).ok());
        if let Some(kept) = kept {
            return Ok(kept);
        }
        let made = make(self, room)?;
        self.index.put(key, &ByteBuf::from(self.local_key.seal(&context, &encode(&made))));
        self.checkpoint_if_due();
        Ok(made)
    }
}
