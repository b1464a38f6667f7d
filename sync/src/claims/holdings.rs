//! What this node's sessions may act on. A holder's view always ends before the voters' does.

use std::{collections::BTreeMap, sync::Arc};

use parlor_crypto::Hash;

use super::{Claim, Millis, Value, op::EarlyEnd};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Holding {
    pub claim: Arc<Claim>,
    /// On this node's clock, counted from before the claim was asked for.
    pub until: Option<Millis>,
}

/// Kept only in memory: after a restart nothing is held until it is confirmed again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Holdings(BTreeMap<Hash, Holding>);

impl Holding {
    /// Takes effect when an operation is asked, since it may be decided without our hearing of it.
    pub(super) fn shorten(&mut self, early_end: &EarlyEnd) {
        if early_end.applies_to(&self.claim) {
            self.until = Some(
                self.until
                    .map_or(early_end.end, |until| until.min(early_end.end)),
            );
        }
    }

    pub fn is_live(&self, now: Millis) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    /// A claim that has grown has a new token and the same holder.
    fn is_still_in(&self, value: &Value) -> bool {
        let session = self.claim.session().map(|session| session.id);
        let same =
            |claim: &Arc<Claim>| session.is_some_and(|id| claim.is_held_by(self.claim.node, id));
        value.claim(self.claim.name).is_some_and(same)
    }
}

impl Holdings {
    pub fn confirm(&mut self, holding: Holding, decided: &Value) {
        if holding.is_still_in(decided) {
            self.0.insert(holding.claim.name, holding);
        }
    }

    pub fn shorten(&mut self, early_end: &EarlyEnd) {
        if let Some(holding) = self.0.get_mut(&early_end.name) {
            holding.shorten(early_end);
        }
    }

    /// Drops those of `names` that `decided` no longer gives to their holder.
    pub fn check<'a>(&mut self, names: impl Iterator<Item = &'a Hash>, decided: &Value) {
        for name in names {
            if self
                .0
                .get(name)
                .is_some_and(|holding| !holding.is_still_in(decided))
            {
                self.0.remove(name);
            }
        }
    }

    pub fn get(&self, name: Hash) -> Option<&Holding> {
        self.0.get(&name)
    }
}
