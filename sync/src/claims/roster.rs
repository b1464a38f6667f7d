//! What the register needs to know of the membership, and the rule that picks voters from it.

use std::collections::{BTreeMap, BTreeSet};

use parlor_crypto::{Hash, PublicKey};

use super::{Claim, MAX_VOTERS, Voters};

/// With this many machines voting, claims go on while any one of them is away.
pub const ENOUGH_HOMES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The same for the nodes of one machine.
    pub home: Hash,
    pub relay: bool,
    /// Whether it may vote without an admin naming it.
    pub may_vote: bool,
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
    /// Every member has announced that it has upgraded from 0.1.0.
    pub upgraded: bool,
}

impl Roster {
    /// Who should vote after `voters`: those of `named` who are still members or, if there are none,
    /// those whom the membership calls for.
    pub fn pick_voters(
        &self,
        named: &[PublicKey],
        voters: &Voters,
        is_online: impl Fn(PublicKey) -> bool,
    ) -> Vec<PublicKey> {
        let mut picked: Vec<_> = named
            .iter()
            .copied()
            .filter(|node| self.has(*node))
            .collect();
        if picked.is_empty() {
            picked = self.pick_unnamed(voters, is_online);
        }
        picked.truncate(MAX_VOTERS);
        picked.sort_unstable();
        picked
    }

    fn pick_unnamed(
        &self,
        voters: &Voters,
        is_online: impl Fn(PublicKey) -> bool,
    ) -> Vec<PublicKey> {
        let picked = self.spread_over_homes(&self.candidates(voters, is_online));
        if self.upgraded || voters.is_upgraded() {
            return picked;
        }
        // A 0.1.0 member picks from all members. Undoing its changes would only have it repeat them.
        let mut agreeable = self.spread_over_homes(&self.members.keys().copied().collect());
        agreeable.retain(|node| voters.includes(*node) || picked.contains(node));
        agreeable
    }

    /// The voters that may stay, and the newcomers that may join them: relays, and others only while too
    /// few machines vote. Each voter that vanishes brings the room nearer to having no majority.
    fn candidates(
        &self,
        voters: &Voters,
        is_online: impl Fn(PublicKey) -> bool,
    ) -> BTreeSet<PublicKey> {
        let eligible = self
            .ranked()
            .into_iter()
            .filter(|(_, member)| member.may_vote);
        let (voting, newcomers): (Vec<_>, Vec<_>) =
            eligible.partition(|(node, _)| voters.includes(*node));
        let mut homes: BTreeSet<_> = voting.iter().map(|(_, member)| member.home).collect();
        let mut candidates: BTreeSet<_> = voting.iter().map(|(node, _)| *node).collect();
        for (node, member) in newcomers {
            if is_online(node) && (member.relay || homes.len() < ENOUGH_HOMES) {
                homes.insert(member.home);
                candidates.insert(node);
            }
        }
        candidates
    }

    /// All of `nodes` until they span enough homes, and one for each home from then on.
    fn spread_over_homes(&self, nodes: &BTreeSet<PublicKey>) -> Vec<PublicKey> {
        let ranked = self
            .ranked()
            .into_iter()
            .filter(|(node, _)| nodes.contains(node));
        let mut homes = BTreeSet::new();
        let (mut spread, others): (Vec<_>, Vec<_>) =
            ranked.partition(|(_, member)| homes.insert(member.home));
        if homes.len() < ENOUGH_HOMES {
            spread.extend(others);
        }
        spread
            .into_iter()
            .map(|(node, _)| node)
            .take(MAX_VOTERS)
            .collect()
    }

    /// Relays first, then the longest-standing members.
    fn ranked(&self) -> Vec<(PublicKey, Member)> {
        let mut ranked: Vec<_> = self
            .members
            .iter()
            .map(|(node, member)| (*node, *member))
            .collect();
        ranked.sort_by_key(|(node, member)| (!member.relay, member.admitted, *node));
        ranked
    }

    pub fn has(&self, node: PublicKey) -> bool {
        self.members.contains_key(&node)
    }

    /// Whether the node is or was a member.
    pub fn knows(&self, node: PublicKey) -> bool {
        self.has(node) || self.departed.contains_key(&node)
    }

    pub(super) fn holder_departed(&self, claim: &Claim) -> bool {
        self.departed
            .get(&claim.node)
            .is_some_and(|ended| claim.admitted <= *ended)
    }
}
