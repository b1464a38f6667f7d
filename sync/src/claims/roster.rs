//! What the register needs to know of the membership, and the rule that picks voters from it.

use std::collections::{BTreeMap, BTreeSet};

use parlor_crypto::{Hash, PublicKey};

use super::{Claim, MAX_VOTERS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The same for the nodes of one machine.
    pub home: Hash,
    pub relay: bool,
    /// Greater for a later admission.
    pub admitted: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Roster {
    pub members: BTreeMap<PublicKey, Member>,
    /// Those who left or were removed, each with the admission that ended.
    pub departed: BTreeMap<PublicKey, u64>,
    /// Whether an answer also waits for every member.
    pub wait_for_all: bool,
}

impl Roster {
    /// Who should vote: those of `named` who are still members or, if there are none, every member
    /// until the room spans three homes and one per home from then on. Relays come first, then the
    /// longest-standing members, so that a newcomer displaces nobody.
    pub fn pick_voters(&self, named: &[PublicKey]) -> Vec<PublicKey> {
        let mut picked: Vec<_> = named.iter().copied().filter(|node| self.has(*node)).collect();
        if picked.is_empty() {
            let mut ranked: Vec<_> = self.members.iter().collect();
            ranked.sort_by_key(|(node, member)| (!member.relay, member.admitted, **node));
            let mut homes = BTreeSet::new();
            let (firsts, others): (Vec<_>, Vec<_>) =
                ranked.into_iter().partition(|(_, member)| homes.insert(member.home));
            let others = others.into_iter().filter(|_| homes.len() < 3);
            picked = firsts.into_iter().chain(others).map(|(node, _)| *node).collect();
        }
        picked.truncate(MAX_VOTERS);
        picked.sort_unstable();
        picked
    }

    pub fn has(&self, node: PublicKey) -> bool {
        self.members.contains_key(&node)
    }

    /// Whether the node is or was a member.
    pub fn knows(&self, node: PublicKey) -> bool {
        self.has(node) || self.departed.contains_key(&node)
    }

    pub(super) fn holder_departed(&self, claim: &Claim) -> bool {
        self.departed.get(&claim.node).is_some_and(|ended| claim.admitted <= *ended)
    }
}
