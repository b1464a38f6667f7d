//! How long ago this node first saw each lease's stamp.
//!
//! Timers are start times on the store's own clock, which runs on across restarts and stands still
//! across a reboot. So one reading of that clock saves every age, and an age is never too great.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Millis, OpId, Value, value::Delta};

/// A reading of the store's clock.
pub type StoreTime = i64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Timers(BTreeMap<OpId, StoreTime>);

impl Timers {
    pub fn observe(&mut self, delta: &Delta, at: StoreTime) {
        for lease in delta.claims.put.iter().filter_map(|(_, claim)| claim.lease) {
            self.0.entry(lease.stamp).or_insert(at);
        }
        for (stamp, age) in &delta.ages.put {
            if let Some(started) = self.0.get_mut(stamp) {
                *started = at.saturating_sub_unsigned(*age).min(*started);
            }
        }
    }

    pub fn age(&self, stamp: OpId, at: StoreTime) -> Millis {
        self.0
            .get(&stamp)
            .and_then(|started| at.saturating_sub(*started).try_into().ok())
            .unwrap_or(0)
    }

    /// Drops timers that no value needs, once they outnumber the rest.
    pub fn prune(&mut self, live: [&Value; 2]) {
        if self.0.len() > 16 + 2 * live.iter().map(|value| value.claims.len()).sum::<usize>() {
            let stamps: BTreeSet<_> = live
                .into_iter()
                .flat_map(Value::leases)
                .map(|lease| lease.stamp)
                .collect();
            self.0.retain(|stamp, _| stamps.contains(stamp));
        }
    }
}
