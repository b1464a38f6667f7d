//! A map that is shared until written to, and travels as a difference from another.

use std::{collections::BTreeMap, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedMap<K, V>(Arc<BTreeMap<K, V>>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Changes<K, V> {
    pub removed: Vec<K>,
    pub put: Vec<(K, V)>,
}

impl<K, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K, V> Deref for SharedMap<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for SharedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(rows: I) -> Self {
        Self(Arc::new(rows.into_iter().collect()))
    }
}

impl<K: Copy + Ord, V: Clone + Eq> SharedMap<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        Arc::make_mut(&mut self.0).insert(key, value);
    }

    pub fn remove(&mut self, key: &K) {
        if self.contains_key(key) {
            Arc::make_mut(&mut self.0).remove(key);
        }
    }

    pub fn remove_where(&mut self, unwanted: impl Fn(&V) -> bool) {
        if self.values().any(&unwanted) {
            Arc::make_mut(&mut self.0).retain(|_, value| !unwanted(value));
        }
    }

    pub fn changes_since(&self, base: &Self) -> Changes<K, V> {
        let mut changes = Changes {
            removed: Vec::new(),
            put: Vec::new(),
        };
        if Arc::ptr_eq(&self.0, &base.0) {
            return changes;
        }
        let mut old = base.iter().peekable();
        for (key, value) in self.iter() {
            if old.next_if(|row| *row == (key, value)).is_some() {
                continue;
            }
            while let Some((gone, _)) = old.next_if(|(earlier, _)| *earlier < key) {
                changes.removed.push(*gone);
            }
            if old
                .next_if(|(same, _)| *same == key)
                .is_none_or(|(_, before)| before != value)
            {
                changes.put.push((*key, value.clone()));
            }
        }
        changes.removed.extend(old.map(|(gone, _)| *gone));
        changes
    }

    pub fn with(&self, changes: &Changes<K, V>) -> Self {
        let mut map = self.clone();
        for key in &changes.removed {
            map.remove(key);
        }
        for (key, value) in &changes.put {
            map.insert(*key, value.clone());
        }
        map
    }
}
