//! Each author's chain, cut into straight runs, so that "does this entry lead to that one" needs no walk.

use parlor_crypto::PublicKey;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Origin, Position};

/// Where an entry lies in its author's chain. The numbers are local to one replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub(crate) branch: u32,
    pub(crate) index: u64,
}

/// An honest author has one branch. Each fork starts another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Branch {
    pub author: PublicKey,
    pub fork_of: Option<Place>,
    pub first_seq: u64,
    pub tip: (EntryId, Origin),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct AuthorChains(Vec<Branch>);

impl AuthorChains {
    pub fn iter(&self) -> impl Iterator<Item = &Branch> {
        self.0.iter()
    }

    pub fn of(&self, place: Place) -> &Branch {
        &self.0[place.branch as usize]
    }

    pub fn push(
        &mut self,
        id: EntryId,
        author: PublicKey,
        previous: Option<Place>,
        seq: u64,
        assignment: u32,
        position: Position,
    ) -> Origin {
        if let Some(previous) = previous.filter(|place| self.of(*place).tip.1.place == *place) {
            let place = Place {
                index: previous.index + 1,
                ..previous
            };
            let origin = Origin {
                seq,
                assignment,
                place,
                position,
            };
            self.0[previous.branch as usize].tip = (id, origin);
            return origin;
        }
        let place = Place {
            branch: self.0.len() as u32,
            index: 0,
        };
        let origin = Origin {
            seq,
            assignment,
            place,
            position,
        };
        self.0.push(Branch {
            author,
            fork_of: previous,
            first_seq: seq,
            tip: (id, origin),
        });
        origin
    }

    /// `place`, then the last place in each earlier branch that leads to it.
    pub fn path(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |place| self.of(*place).fork_of)
    }

    /// Whether `earlier` is `later`, or comes before it in its author's chain.
    pub fn leads_to(&self, earlier: Place, later: Place) -> bool {
        self.path(later)
            .any(|step| step.branch == earlier.branch && step.index >= earlier.index)
    }
}
