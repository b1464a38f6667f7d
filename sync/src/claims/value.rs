//! What the register holds, and the differences in which it is sent and stored.

use std::sync::Arc;

use parlor_crypto::{Hash, PublicKey};
use serde::{Deserialize, Serialize};

use super::{
    Claim, Lease, Millis, OpId, Token, Version, Voters,
    ballot::Epoch,
    shared_map::{Changes, SharedMap},
};
use crate::EntryId;

pub const MAX_CLAIMS: usize = 1000;
/// The most bytes in one finishing entry.
pub const MAX_FINISH: usize = 16 * 1024;
/// The most bytes in all live claims, so that a whole value always fits one message.
pub(super) const MAX_WEIGHT: usize = 2 * 1024 * 1024;
/// How many finishing entries the voters keep, for members that missed them in the room.
const KEPT_FINISHES: usize = 32;
const MAX_PROPOSERS: usize = 4096;
/// A token is the epoch's number, the first bits of its tie, and a count of grants. So tokens sort as
/// values do, and stay exact as JSON numbers for 512 epochs.
const TIE_BITS: u32 = 12;
const GRANT_BITS: u32 = 32;

/// The entry that completed or cancelled a task: one link in the chain of finished tasks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finish {
    pub id: EntryId,
    pub previous: Option<EntryId>,
    #[serde(with = "serde_bytes")]
    pub entry: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) version: Version,
    pub(super) voters: Voters,
    grants: u64,
    pub(super) claims: SharedMap<Hash, Arc<Claim>>,
    /// Each node's last batch of operations, by which a retry sees that it has already taken effect.
    pub(super) batches: SharedMap<PublicKey, Version>,
    /// Ages that a majority has reached, by stamp.
    pub(super) ages: SharedMap<OpId, Millis>,
    finished: SharedMap<u64, Arc<Finish>>,
}

/// A value as its difference from `base`, or from nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Delta {
    pub base: Option<Version>,
    pub version: Version,
    voters: Option<Voters>,
    grants: u64,
    pub claims: Changes<Hash, Arc<Claim>>,
    batches: Changes<PublicKey, Version>,
    pub ages: Changes<OpId, Millis>,
    finished: Changes<u64, Arc<Finish>>,
}

impl Value {
    pub(super) fn first(voters: Voters) -> Self {
        Self {
            voters,
            ..Self::default()
        }
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn voters(&self) -> &Voters {
        &self.voters
    }

    /// Includes leases that have run out but that no decision has removed yet.
    pub fn claims(&self) -> impl ExactSizeIterator<Item = &Arc<Claim>> {
        self.claims.values()
    }

    pub fn claim(&self, name: Hash) -> Option<&Arc<Claim>> {
        self.claims.get(&name)
    }

    /// The end of the chain of finished tasks, oldest first.
    pub fn finished(&self) -> impl DoubleEndedIterator<Item = &Arc<Finish>> {
        self.finished.values()
    }

    pub fn last_finished(&self) -> Option<EntryId> {
        self.finished().next_back().map(|finish| finish.id)
    }

    pub(super) fn leases(&self) -> impl Iterator<Item = Lease> {
        self.claims().filter_map(|claim| claim.lease)
    }

    pub(super) fn next_token(&mut self) -> Token {
        self.grants = self.grants.saturating_add(1);
        let Epoch { number, tie } = self.version.epoch;
        let epoch = (u64::from(number) << TIE_BITS) | (tie >> (u64::BITS - TIE_BITS));
        Token((epoch << GRANT_BITS).saturating_add(self.grants))
    }

    pub(super) fn start_epoch(&mut self, tie: u64) {
        self.version.epoch = Epoch {
            number: self.version.epoch.number.saturating_add(1),
            tie,
        };
        self.grants = 0;
    }

    pub(super) fn push_finish(&mut self, finish: Arc<Finish>) {
        let place = self
            .finished
            .last_key_value()
            .map_or(0, |(last, _)| last.saturating_add(1));
        self.finished.insert(place, finish);
        if let Some(oldest) = place.checked_sub(KEPT_FINISHES as u64) {
            self.finished.remove(&oldest);
        }
    }

    pub(super) fn weight(&self) -> usize {
        self.claims().map(|claim| claim.weight()).sum()
    }

    pub(super) fn delta_from(&self, base: Option<&Value>) -> Delta {
        let nothing = Value::default();
        let from = base.unwrap_or(&nothing);
        Delta {
            base: base.map(|base| base.version),
            version: self.version,
            voters: (self.voters != from.voters).then(|| self.voters.clone()),
            grants: self.grants,
            claims: self.claims.changes_since(&from.claims),
            batches: self.batches.changes_since(&from.batches),
            ages: self.ages.changes_since(&from.ages),
            finished: self.finished.changes_since(&from.finished),
        }
    }

    /// `None` if the result would break a limit.
    pub(super) fn with(&self, delta: &Delta) -> Option<Value> {
        let value = Value {
            version: delta.version,
            voters: delta.voters.as_ref().unwrap_or(&self.voters).clone(),
            grants: delta.grants,
            claims: self.claims.with(&delta.claims),
            batches: self.batches.with(&delta.batches),
            ages: self.ages.with(&delta.ages),
            finished: self.finished.with(&delta.finished),
        };
        let sound = value.voters.is_sound()
            && delta
                .claims
                .put
                .iter()
                .all(|(name, claim)| *name == claim.name && claim.is_within_limits())
            && delta
                .finished
                .put
                .iter()
                .all(|(_, finish)| finish.entry.len() <= MAX_FINISH)
            && value.claims.len() <= MAX_CLAIMS
            && value.ages.len() <= MAX_CLAIMS
            && value.batches.len() <= MAX_PROPOSERS
            && value.finished.len() <= KEPT_FINISHES
            && (delta.claims.put.is_empty() || value.weight() <= MAX_WEIGHT);
        sound.then_some(value)
    }
}
