//! What a node keeps for itself (sessions, invitations, operation ids) in the log, sealed.

use std::marker::PhantomData;

use parlor_sync::{decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use super::{Note, State};
use crate::store::{Key, Order};

/// A map from bytes to `V`, whose name and value type are part of the store format. Keys are stored in
/// the clear: make one from text with [`State::blind`].
pub struct Table<V>(&'static str, PhantomData<V>);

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

    pub fn get(&self, state: &State, key: &[u8]) -> Option<V> {
        open(state, state.index.get(&index_key(&self.key(key)))?)
    }

    /// The values whose keys start with `prefix`.
    pub fn list(&self, state: &State, prefix: &[u8]) -> Vec<V> {
        let rows = state.index.scan(index_key(&self.key(prefix)).all(), Order::Forward);
        rows.filter_map(|row| open(state, row)).collect()
    }

    /// Every row, with its key.
    pub fn entries(&self, state: &State) -> Vec<(Vec<u8>, V)> {
        let start = self.key(&[]);
        let rows = state.index.scan(index_key(&start).all(), Order::Forward);
        rows.filter_map(|row: (ByteBuf, ByteBuf)| Some((row.0[start.len()..].to_vec(), open(state, row)?)))
            .collect()
    }

    /// The note that sets a row, to be committed.
    pub fn put(&self, state: &State, key: &[u8], value: &V) -> Note {
        let key = self.key(key);
        Note::Put { value: Some(state.local_key.seal(&key, &encode(value)).into()), key: key.into() }
    }

    /// The note that removes a row, to be committed.
    pub fn remove(&self, key: &[u8]) -> Note {
        Note::Put { key: self.key(key).into(), value: None }
    }
}

fn open<V: DeserializeOwned>(state: &State, (key, sealed): (ByteBuf, ByteBuf)) -> Option<V> {
    decode(&state.local_key.open(&key, &sealed).ok()?).ok()
}

impl State {
    /// A key for `text` from which nobody else can guess it.
    pub fn blind(&self, text: impl AsRef<[u8]>) -> Blind {
        let hash = self.local_key.keyed_hash("table", text.as_ref());
        std::array::from_fn(|byte| hash.0[byte])
    }
}
