//! The removals that one replica has ever counted. Unlike [`Membership`], this depends on the order of arrival.

use std::collections::BTreeSet;

use parlor_crypto::PublicKey;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Membership, Role, membership::RoleAssignment};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Removals {
    /// By the numbers of their assignments.
    counted: BTreeSet<u32>,
    shut_out: BTreeSet<PublicKey>,
}

impl Removals {
    /// Call it whenever the membership has been settled.
    pub fn update(&mut self, membership: &Membership) {
        for (number, assignment) in (0..).zip(&membership.assignments) {
            if assignment.counts && assignment.role.is_none() {
                self.counted.insert(number);
            }
        }
        self.shut_out = self
            .undone(membership)
            .map(|(_, removal)| removal.member)
            .collect();
    }

    pub fn shut_out(&self) -> &BTreeSet<PublicKey> {
        &self.shut_out
    }

    /// The undone removals that `me` can uphold, and has not yet upheld in its present role.
    pub fn to_uphold(
        &self,
        membership: &Membership,
        me: PublicKey,
    ) -> impl Iterator<Item = EntryId> {
        let my_role = membership
            .roster()
            .get(&me)
            .filter(|member| member.role >= Role::Member);
        let my_assignment = my_role
            .and_then(|member| membership.numbers.get(&member.assignment))
            .copied();
        let is_owed = move |(number, removal): &(u32, &RoleAssignment)| {
            let mut mine = membership
                .upholds
                .iter()
                .filter(|uphold| Some(uphold.origin.assignment) == my_assignment);
            my_assignment.is_some()
                && !removal.counts
                && membership.may_uphold(me, removal)
                && !mine.any(|uphold| uphold.removals.contains(number))
        };
        self.undone(membership)
            .filter(is_owed)
            .map(|(_, removal)| removal.id)
    }

    /// Those whose member has a role again, by no new admission.
    fn undone<'a>(
        &self,
        membership: &'a Membership,
    ) -> impl Iterator<Item = (u32, &'a RoleAssignment)> {
        let removals = self
            .counted
            .iter()
            .map(|number| (*number, membership.assignment(*number)));
        removals.filter(|(_, removal)| {
            let is_anew =
                |assignment: &RoleAssignment| assignment.lineage.is_disjoint(&removal.lineage);
            membership.role(&removal.member).is_some()
                && !membership
                    .live_assignments()
                    .any(|assignment| assignment.member == removal.member && is_anew(assignment))
        })
    }
}
