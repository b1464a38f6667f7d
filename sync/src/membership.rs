//! Who is in a room, and which entries count. Both depend only on the set of accepted entries.

use std::collections::{BTreeMap, BTreeSet};

use parlor_crypto::PublicKey;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Origin, Role, lanes::Lanes};

pub const MAX_MEMBERS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub role: Role,
    /// The entry that gave it this role, and that holds its card.
    pub seat: EntryId,
}

/// A founding entry or a [`Record::Seat`](crate::Record::Seat). Seats are numbered in order of arrival.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub id: EntryId,
    pub origin: Origin,
    pub member: PublicKey,
    pub role: Option<Role>,
    /// The member's own departure, or the founding.
    pub own: bool,
    /// This seat and all that it replaces, directly or not.
    pub lineage: BTreeSet<u32>,
    pub seen: Vec<(EntryId, Origin)>,
    /// Worked out by `settle`: whether it counts, and the counting seats that end it.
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
    pub(crate) seats: Vec<Seat>,
    pub(crate) numbers: BTreeMap<EntryId, u32>,
    pub(crate) witnesses: Vec<Witness>,
    pub(crate) upholds: Vec<Uphold>,
    roster: BTreeMap<PublicKey, Member>,
}

impl Membership {
    pub fn roster(&self) -> &BTreeMap<PublicKey, Member> {
        &self.roster
    }

    pub fn role(&self, member: &PublicKey) -> Option<Role> {
        self.roster.get(member).map(|member| member.role)
    }

    /// Everyone who has ever been given a seat, with repeats.
    pub fn ever(&self) -> impl Iterator<Item = PublicKey> {
        self.seats.iter().map(|seat| seat.member)
    }

    /// The entry by which a former member was removed or left.
    pub fn departure(&self, member: &PublicKey) -> Option<EntryId> {
        let ends =
            self.seats.iter().filter(|seat| seat.member == *member && seat.counts && seat.role.is_none());
        ends.map(|seat| seat.id).max().filter(|_| self.role(member).is_none())
    }

    /// When the latest removal of anyone arrived here, whether or not it counts.
    pub fn last_removal(&self) -> Option<u64> {
        let removals = self.seats.iter().filter(|seat| seat.role.is_none() && !seat.own);
        removals.map(|seat| seat.origin.seq).max()
    }

    pub(crate) fn live_seats(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.counts && seat.role.is_some() && seat.ended_by.is_empty())
    }

    pub(crate) fn seat(&self, number: u32) -> &Seat {
        &self.seats[number as usize]
    }

    pub(crate) fn find(&self, id: &EntryId) -> Option<&Seat> {
        self.numbers.get(id).map(|number| self.seat(*number))
    }

    /// An entry counts if its author held the role, or if someone who [may](Self::may_vouch) vouches that it
    /// had the entry before the role was taken away.
    pub(crate) fn counts(&self, lanes: &Lanes, entry: Origin, needs: Role) -> bool {
        let vouches = |witness: &Witness| {
            let covers = |(_, seen): &(EntryId, Origin)| {
                lanes.leads_to(entry.place, seen.place) && self.seat(seen.seat).lineage.contains(&entry.seat)
            };
            witness.seen.iter().any(covers) && self.held(lanes, witness.origin, needs.max(Role::Member), true)
        };
        self.held(lanes, entry, needs, true)
            || (self.may_vouch(lanes, entry, needs) && self.witnesses.iter().any(vouches))
    }

    /// What was said can always be vouched for. What an admin did can be only against its own departure,
    /// so that leaving undoes nothing, and the founder's removal still does.
    pub(crate) fn may_vouch(&self, lanes: &Lanes, entry: Origin, needs: Role) -> bool {
        needs < Role::Admin
            || (self.seat(entry.seat).role == Some(Role::Admin) && self.held(lanes, entry, needs, false))
    }

    /// Whether the entry's seat counts, and everyone who took `needs` away from it had seen the entry.
    fn held(&self, lanes: &Lanes, entry: Origin, needs: Role, heed_departure: bool) -> bool {
        let seat = self.seat(entry.seat);
        // Only the founder judges an admin, so no admin's standing ever depends on another's.
        let judges = |end: &&Seat| end.own || needs < Role::Admin || self.by(end) == Some(Role::Founder);
        let ends = seat.ended_by.iter().map(|end| self.seat(*end));
        let ends = ends.filter(|end| end.role < Some(needs)).filter(judges);
        // Once someone else has drawn the line, a member cannot move it by leaving with an earlier one.
        let heed_departure = heed_departure && ends.clone().all(|end| end.own);
        let saw = |end: &Seat| end.seen.iter().any(|(_, seen)| lanes.leads_to(entry.place, seen.place));
        seat.counts && ends.filter(|end| heed_departure || !end.own).all(saw)
    }

    fn by(&self, seat: &Seat) -> Option<Role> {
        self.seat(seat.origin.seat).role
    }

    /// Whether `witness` can make a removal stand although its admin has lost the role. The admin itself
    /// cannot, or a demotion would stop nothing.
    pub(crate) fn may_uphold(&self, witness: PublicKey, removal: &Seat) -> bool {
        let admin = self.seat(removal.origin.seat);
        removal.role.is_none()
            && admin.counts
            && admin.role == Some(Role::Admin)
            && witness != admin.member
            && witness != removal.member
    }

    /// The removals that count only because a member with a standing role has upheld them.
    fn upheld(&self, lanes: &Lanes) -> BTreeSet<usize> {
        let mut upheld = BTreeSet::new();
        for uphold in self.upholds.iter().filter(|uphold| self.held(lanes, uphold.origin, Role::Member, true))
        {
            let witness = self.seat(uphold.origin.seat).member;
            for &number in &uphold.removals {
                let removal = self.seat(number);
                if !removal.counts && self.may_uphold(witness, removal) {
                    upheld.insert(number as usize);
                }
            }
        }
        upheld
    }

    /// Works out every seat's standing, in four rounds of which each depends only on those before: what
    /// members did to themselves, what the founder did, what admins did, and which removals were upheld.
    pub(crate) fn settle(&mut self, lanes: &Lanes) {
        let mut of_member: BTreeMap<PublicKey, Vec<usize>> = BTreeMap::new();
        for (number, seat) in self.seats.iter_mut().enumerate() {
            (seat.counts, seat.ended_by) = (false, Vec::new());
            of_member.entry(seat.member).or_default().extend(seat.role.map(|_| number));
        }
        for round in [None, Some(Role::Founder), Some(Role::Admin)] {
            let counts = |seat: &Seat| match round {
                None => seat.own,
                _ => !seat.own && self.by(seat) == round && self.counts(lanes, seat.origin, Role::Admin),
            };
            let counting: Vec<usize> = (0..self.seats.len()).filter(|&n| counts(&self.seats[n])).collect();
            self.count_in(counting, &of_member);
        }
        self.count_in(self.upheld(lanes), &of_member);
        let mut live: Vec<_> = self.live_seats().filter_map(|s| Some((s.role?, s.id, s.member))).collect();
        live.sort();
        self.roster = live.into_iter().map(|(role, seat, member)| (member, Member { role, seat })).collect();
    }

    /// Marks these seats as counting, and the seats that they end. `of_member` lists each member's roles.
    fn count_in(
        &mut self,
        counting: impl IntoIterator<Item = usize>,
        of_member: &BTreeMap<PublicKey, Vec<usize>>,
    ) {
        for end in counting {
            self.seats[end].counts = true;
            for &number in &of_member[&self.seats[end].member] {
                if self.ends(end, number) {
                    self.seats[number].ended_by.push(end as u32);
                }
            }
        }
    }

    /// A seat ends those it replaces. A removal also wins over a change of role that it did not see,
    /// except that an admin's removal yields to the founder's promotion.
    fn ends(&self, end: usize, number: usize) -> bool {
        let (ending, seat) = (&self.seats[end], &self.seats[number]);
        let outranks = ending.own || self.by(ending) > seat.role;
        let races = ending.role.is_none() && outranks && !ending.lineage.is_disjoint(&seat.lineage);
        end != number && (races || ending.lineage.contains(&(number as u32)))
    }
}
