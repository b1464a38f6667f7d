//! Who is in a room, and which entries count. Both depend only on the set of accepted entries.

use std::collections::{BTreeMap, BTreeSet};

use parlor_crypto::PublicKey;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Origin, Refusal, Role, chains::AuthorChains};

pub const MAX_MEMBERS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub role: Role,
    /// The entry that gave it this role, and that holds its card.
    pub assignment: EntryId,
}

/// A founding entry or a [`Record::AssignRole`](crate::Record::AssignRole). Assignments are numbered in order of arrival.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RoleAssignment {
    pub id: EntryId,
    pub origin: Origin,
    pub member: PublicKey,
    pub role: Option<Role>,
    /// The member's own departure, or the founding.
    pub own: bool,
    /// This assignment and all that it replaces, directly or not.
    pub lineage: BTreeSet<u32>,
    pub seen: Vec<(EntryId, Origin)>,
    /// Worked out by `settle`: whether it counts, and the counting assignments that end it.
    pub counts: bool,
    pub ended_by: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub origin: Origin,
    pub seen: Vec<(EntryId, Origin)>,
}

/// A [`Known::Uphold`](crate::Known::Uphold), with the numbers of the removals that it names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Uphold {
    pub origin: Origin,
    pub removals: Vec<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Membership {
    pub(crate) assignments: Vec<RoleAssignment>,
    pub(crate) numbers: BTreeMap<EntryId, u32>,
    pub(crate) witnesses: Vec<Witness>,
    pub(crate) upholds: Vec<Uphold>,
    roster: BTreeMap<PublicKey, Member>,
}

impl RoleAssignment {
    /// Whether it counts, and nothing has ended it.
    pub fn is_live(&self) -> bool {
        self.counts && self.ended_by.is_empty()
    }
}

impl Membership {
    pub fn roster(&self) -> &BTreeMap<PublicKey, Member> {
        &self.roster
    }

    pub fn role(&self, member: &PublicKey) -> Option<Role> {
        self.roster.get(member).map(|member| member.role)
    }

    /// Everyone who has ever been given an assignment, with repeats.
    pub fn ever(&self) -> impl Iterator<Item = PublicKey> {
        self.assignments.iter().map(|assignment| assignment.member)
    }

    /// The entry by which a former member was removed or left.
    pub fn departure(&self, member: &PublicKey) -> Option<EntryId> {
        let ends = self.assignments.iter().filter(|assignment| {
            assignment.member == *member && assignment.counts && assignment.role.is_none()
        });
        ends.map(|assignment| assignment.id)
            .max()
            .filter(|_| self.role(member).is_none())
    }

    /// When the latest removal of anyone arrived here, whether or not it counts.
    pub fn last_removal(&self) -> Option<u64> {
        let removals = self
            .assignments
            .iter()
            .filter(|assignment| assignment.role.is_none() && !assignment.own);
        removals.map(|assignment| assignment.origin.seq).max()
    }

    pub(crate) fn live_assignments(&self) -> impl Iterator<Item = &RoleAssignment> {
        self.assignments
            .iter()
            .filter(|assignment| assignment.is_live() && assignment.role.is_some())
    }

    pub(crate) fn number_of(&self, id: &EntryId) -> Result<u32, Refusal> {
        self.numbers
            .get(id)
            .copied()
            .ok_or(Refusal::UnknownAncestor)
    }

    /// The lineage that the next assignment has if it replaces these.
    pub(crate) fn lineage_of_next(&self, replaces: &[EntryId]) -> Result<BTreeSet<u32>, Refusal> {
        let mut lineage = BTreeSet::from([self.assignments.len() as u32]);
        for id in replaces {
            lineage.extend(&self.assignment(self.number_of(id)?).lineage);
        }
        Ok(lineage)
    }

    pub(crate) fn add(&mut self, assignment: RoleAssignment) {
        self.numbers
            .insert(assignment.id, self.assignments.len() as u32);
        self.assignments.push(assignment);
    }

    pub(crate) fn assignment(&self, number: u32) -> &RoleAssignment {
        &self.assignments[number as usize]
    }

    pub(crate) fn find(&self, id: &EntryId) -> Option<&RoleAssignment> {
        self.numbers.get(id).map(|number| self.assignment(*number))
    }

    /// An entry counts if its author held the role, or if someone who [may](Self::may_vouch) vouches that it
    /// had the entry before the role was taken away.
    pub(crate) fn counts(&self, chains: &AuthorChains, entry: Origin, needs: Role) -> bool {
        let vouches = |witness: &Witness| {
            let covers = |(_, seen): &(EntryId, Origin)| {
                chains.leads_to(entry.place, seen.place)
                    && self
                        .assignment(seen.assignment)
                        .lineage
                        .contains(&entry.assignment)
            };
            witness.seen.iter().any(covers)
                && self.author_held_role(chains, witness.origin, needs.max(Role::Member), true)
        };
        self.author_held_role(chains, entry, needs, true)
            || (self.may_vouch(chains, entry, needs) && self.witnesses.iter().any(vouches))
    }

    /// What was said can always be vouched for. What an admin did can be only against its own departure,
    /// so that leaving undoes nothing, and the founder's removal still does.
    pub(crate) fn may_vouch(&self, chains: &AuthorChains, entry: Origin, needs: Role) -> bool {
        needs < Role::Admin
            || (self.assignment(entry.assignment).role == Some(Role::Admin)
                && self.author_held_role(chains, entry, needs, false))
    }

    /// Whether the entry's assignment counts, and everyone who took `needs` away from it had seen the entry.
    fn author_held_role(
        &self,
        chains: &AuthorChains,
        entry: Origin,
        needs: Role,
        heed_departure: bool,
    ) -> bool {
        let assignment = self.assignment(entry.assignment);
        // Only the founder judges an admin, so no admin's standing ever depends on another's.
        let judges = |end: &&RoleAssignment| {
            end.own || needs < Role::Admin || self.authors_role(end) == Some(Role::Founder)
        };
        let ends = assignment.ended_by.iter().map(|end| self.assignment(*end));
        let ends = ends.filter(|end| end.role < Some(needs)).filter(judges);
        // Once someone else has ended the role, its member cannot take back more by leaving from an old fork.
        let heed_departure = heed_departure && ends.clone().all(|end| end.own);
        let saw = |end: &RoleAssignment| {
            end.seen
                .iter()
                .any(|(_, seen)| chains.leads_to(entry.place, seen.place))
        };
        assignment.counts && ends.filter(|end| heed_departure || !end.own).all(saw)
    }

    fn authors_role(&self, assignment: &RoleAssignment) -> Option<Role> {
        self.assignment(assignment.origin.assignment).role
    }

    /// Whether `witness` can make a removal stand although its admin has lost the role. The admin itself
    /// cannot, or a demotion would stop nothing.
    pub(crate) fn may_uphold(&self, witness: PublicKey, removal: &RoleAssignment) -> bool {
        let admin = self.assignment(removal.origin.assignment);
        removal.role.is_none()
            && admin.counts
            && admin.role == Some(Role::Admin)
            && witness != admin.member
            && witness != removal.member
    }

    /// The removals that count only because a member with a standing role has upheld them.
    fn upheld(&self, chains: &AuthorChains) -> BTreeSet<usize> {
        let mut upheld = BTreeSet::new();
        for uphold in self
            .upholds
            .iter()
            .filter(|uphold| self.author_held_role(chains, uphold.origin, Role::Member, true))
        {
            let witness = self.assignment(uphold.origin.assignment).member;
            for &number in &uphold.removals {
                let removal = self.assignment(number);
                if !removal.counts && self.may_uphold(witness, removal) {
                    upheld.insert(number as usize);
                }
            }
        }
        upheld
    }

    /// Works out every assignment's standing, in four rounds of which each depends only on those before: what
    /// members did to themselves, what the founder did, what admins did, and which removals were upheld.
    pub(crate) fn settle(&mut self, chains: &AuthorChains) {
        let mut of_member: BTreeMap<PublicKey, Vec<usize>> = BTreeMap::new();
        for (number, assignment) in self.assignments.iter_mut().enumerate() {
            assignment.counts = false;
            assignment.ended_by.clear();
            of_member
                .entry(assignment.member)
                .or_default()
                .extend(assignment.role.map(|_| number));
        }
        for round in [None, Some(Role::Founder), Some(Role::Admin)] {
            let counts = |assignment: &RoleAssignment| match round {
                None => assignment.own,
                _ => {
                    !assignment.own
                        && self.authors_role(assignment) == round
                        && self.counts(chains, assignment.origin, Role::Admin)
                }
            };
            let counting: Vec<usize> = (0..self.assignments.len())
                .filter(|&n| counts(&self.assignments[n]))
                .collect();
            self.count_in(counting, &of_member);
        }
        self.count_in(self.upheld(chains), &of_member);
        let mut live: Vec<_> = self
            .live_assignments()
            .filter_map(|s| Some((s.role?, s.id, s.member)))
            .collect();
        live.sort();
        self.roster = live
            .into_iter()
            .map(|(role, assignment, member)| (member, Member { role, assignment }))
            .collect();
    }

    /// Marks these assignments as counting, and the assignments that they end. `of_member` lists each member's roles.
    fn count_in(
        &mut self,
        counting: impl IntoIterator<Item = usize>,
        of_member: &BTreeMap<PublicKey, Vec<usize>>,
    ) {
        for end in counting {
            self.assignments[end].counts = true;
            for &number in &of_member[&self.assignments[end].member] {
                if self.ends(end, number) {
                    self.assignments[number].ended_by.push(end as u32);
                }
            }
        }
    }

    /// An assignment ends those it replaces. A removal also wins over a change of role that it did not see,
    /// except that an admin's removal yields to the founder's promotion.
    fn ends(&self, end: usize, number: usize) -> bool {
        let ending = &self.assignments[end];
        let assignment = &self.assignments[number];
        let outranks = ending.own || self.authors_role(ending) > assignment.role;
        let races =
            ending.role.is_none() && outranks && !ending.lineage.is_disjoint(&assignment.lineage);
        end != number && (races || ending.lineage.contains(&(number as u32)))
    }
}
