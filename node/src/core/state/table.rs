//! What a node keeps for itself (sessions, invitations, operation ids) in the log, sealed.

use std::marker::PhantomData;

use parlor_api::{Error, Result, reasons::StoreReason};
use parlor_sync::{decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use super::{LocalRecord, State};
use crate::store::{Key, Order};

/// A map from bytes to `V`, whose name and value type are part of the store format. Keys are stored in
/// the clear: make one from text with [`State::blind`].
pub struct Table<V>(&'static str, PhantomData<V>);

/// A key, and its sealed value.
type SealedRow = (ByteBuf, ByteBuf);

/// See [`State::blind`].
pub type Blind = [u8; 16];

pub(super) fn index_key(key: &[u8]) -> Key {
    Key::new(b'l').and(key)
}

impl<V: Serialize + DeserializeOwned> Table<V> {
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    fn key(&self, key: &[u8]) -> Vec<u8> {
        [self.0.as_bytes(), b"\0", key].concat()
    }

    /// A row that is there and cannot be decoded is an error.
    pub fn get(&self, state: &State, key: &[u8]) -> Result<Option<V>> {
        let row = state.index.get(&index_key(&self.key(key)));
        row.map(|row| self.open(state, &row)).transpose()
    }

    /// The values whose keys start with `prefix`.
    pub fn list(&self, state: &State, prefix: &[u8]) -> Result<Vec<V>> {
        let rows = state
            .index
            .scan(index_key(&self.key(prefix)).all(), Order::Forward);
        rows.map(|row| self.open(state, &row)).collect()
    }

    /// Every row, with its key.
    pub fn entries(&self, state: &State) -> Result<Vec<(Vec<u8>, V)>> {
        let start = self.key(&[]);
        let rows = state
            .index
            .scan::<SealedRow>(index_key(&start).all(), Order::Forward);
        rows.map(|row| Ok((row.0[start.len()..].to_vec(), self.open(state, &row)?)))
            .collect()
    }

    /// The notes that remove every row, also one that cannot be decoded.
    pub fn clear(&self, state: &State) -> Vec<LocalRecord> {
        let rows = state
            .index
            .scan::<SealedRow>(index_key(&self.key(&[])).all(), Order::Forward);
        rows.map(|(key, _)| LocalRecord::Put { key, value: None })
            .collect()
    }

    fn open(&self, state: &State, (key, sealed): &SealedRow) -> Result<V> {
        let plain = state.local_key.open(key, sealed).ok();
        let Some(value) = plain.and_then(|plain| decode(&plain).ok()) else {
            let table = self.0.to_owned();
            return Err(Error::from(StoreReason::UnreadableRow { table }).on_node(&state.dir.name));
        };
        Ok(value)
    }

    /// The local record that sets a row, to be committed.
    pub fn put(&self, state: &State, key: &[u8], value: &V) -> LocalRecord {
        let key = self.key(key);
        LocalRecord::Put {
            value: Some(state.local_key.seal(&key, &encode(value)).into()),
            key: key.into(),
        }
    }

    /// The local record that removes a row, to be committed.
    pub fn remove(&self, key: &[u8]) -> LocalRecord {
        LocalRecord::Put {
            key: self.key(key).into(),
            value: None,
        }
    }
}

impl State {
    /// A key for `text` from which nobody else can guess it.
    pub fn blind(&self, text: impl AsRef<[u8]>) -> Blind {
        let hash = self.local_key.keyed_hash("table", text.as_ref());
        std::array::from_fn(|byte| hash.0[byte])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestNode;

    #[test]
    fn row_that_cannot_be_decoded_is_an_error_and_not_absent() {
        let node = TestNode::start("a");
        let mut state = node.state();
        let written = Table::<u8>::new("binding");
        let read = Table::<String>::new("binding");
        let local_record = written.put(&state, b"key", &7);
        state.commit(vec![local_record].into()).unwrap();

        assert_eq!(read.get(&state, b"other").unwrap(), None);
        assert_eq!(
            read.get(&state, b"key").unwrap_err().code,
            parlor_api::Code::Storage
        );
        assert!(
            read.list(&state, b"")
                .unwrap_err()
                .message
                .contains("a stored binding cannot be read")
        );
    }
}
