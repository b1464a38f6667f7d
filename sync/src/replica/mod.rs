//! One node's view of one room: which entries it has accepted, and what it writes next.

mod checking;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};
use parlor_crypto::{Card, Identity, PublicKey};
use serde::{Deserialize, Serialize};

use crate::{
    Entry, EntryId, Header, Known, Membership, Place, Position, Record, Refusal, Role, RoomId,
    chains::AuthorChains,
    membership::{RoleAssignment, Uphold, Witness},
    removals::Removals,
};

/// Entries are checked, stored and passed on in groups of at most this many, and this many bytes.
pub const MAX_GROUP_ENTRIES: usize = 1024;
pub const MAX_GROUP_BYTES: usize = 1024 * 1024;
const MAX_HEADS: usize = 64;

/// What a replica noted of an entry when it accepted it. All but `position` is local to that replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Its position in the order of arrival, which is a causal order.
    pub seq: u64,
    pub place: Place,
    pub(crate) assignment: u32,
    pub position: Position,
}

impl Origin {
    /// Whether the entry is its author's first, or forks its author's chain.
    pub fn starts_branch(&self) -> bool {
        self.place.index == 0
    }
}

/// What replication needs to know of a stored entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub origin: Origin,
    pub len: u32,
    /// Only the last entry of each run in a group had its signature checked, so groups travel whole.
    pub ends_group: bool,
}

/// The part of a replica that grows with the room: every [`Slot`] that [`Replica::accept`] returned.
pub trait History {
    fn origin(&self, id: &EntryId) -> Option<Origin>;
    /// In order of arrival, from `seq` on.
    fn slots(&self, seq: u64) -> impl Iterator<Item = Slot>;
}

/// One node's view of one room.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replica {
    room: RoomId,
    me: PublicKey,
    len: u64,
    heads: BTreeSet<EntryId>,
    pub(crate) chains: AuthorChains,
    membership: Membership,
    unwitnessed: Vec<(EntryId, Origin, Role)>,
    removals: Removals,
}

impl Replica {
    pub fn new(room: RoomId, me: PublicKey) -> Self {
        let (heads, chains, membership, removals) = Default::default();
        Self {
            room,
            me,
            len: 0,
            heads,
            chains,
            membership,
            unwitnessed: Vec::new(),
            removals,
        }
    }

    /// How many entries it has accepted.
    pub fn accepted(&self) -> u64 {
        self.len
    }

    pub fn membership(&self) -> &Membership {
        &self.membership
    }

    pub fn author(&self, entry: Origin) -> PublicKey {
        self.chains.of(entry.place).author
    }

    /// Whether an accepted entry, whose record [needs](Record::needs) this role, is part of the room.
    pub fn counts(&self, entry: Origin, needs: Role) -> bool {
        self.membership.counts(&self.chains, entry, needs)
    }

    /// The last entry of every branch of every author's chain.
    pub fn tips(&self) -> Vec<EntryId> {
        self.chains.iter().map(|branch| branch.tip.0).collect()
    }

    fn tips_of(&self, author: PublicKey) -> impl Iterator<Item = EntryId> {
        self.chains
            .iter()
            .filter(move |branch| branch.author == author)
            .map(|branch| branch.tip.0)
    }

    /// The record that gives `member` this role in place of any it has, or with `None` removes it.
    pub fn assign_role(&self, member: PublicKey, role: Option<(Role, Card)>) -> Record {
        let live = self
            .membership
            .live_assignments()
            .filter(|assignment| assignment.member == member);
        let replaces = live.map(|assignment| assignment.id).collect();
        Record::AssignRole {
            member,
            role,
            replaces,
            seen: newest(self.tips_of(member)),
        }
    }

    /// The record that keeps in the room what this node had seen of members that are now cut off.
    pub fn witness(&self) -> Option<Record> {
        let seen = newest(self.unwitnessed.iter().map(|(id, ..)| *id));
        (!seen.is_empty()).then_some(Record::Witness { seen })
    }

    /// The record that makes the removals stand which this node had counted, and which a demotion has undone.
    pub fn uphold(&self) -> Option<Record> {
        let undone = newest(self.removals.to_uphold(&self.membership, self.me));
        (!undone.is_empty()).then(|| Known::Uphold.into_record(undone))
    }

    /// The members that are in the roster although this node once counted their removal, and nobody has
    /// admitted them anew.
    pub fn shut_out(&self) -> &BTreeSet<PublicKey> {
        self.removals.shut_out()
    }

    /// Signs `records` as this node's next entries, or returns `None` if it is not a member.
    pub fn write(
        &self,
        identity: &Identity,
        time: u64,
        records: Vec<Record>,
    ) -> Option<Result<Vec<Entry>, Refusal>> {
        let authority = Some(self.membership.roster().get(&self.me)?.assignment);
        let mut previous = self.tips_of(self.me).max();
        let mut heads = newest(
            self.heads
                .iter()
                .copied()
                .filter(|head| Some(*head) != previous),
        );
        let sign = |record| {
            let heads = std::mem::take(&mut heads);
            let entry = Header {
                author: self.me,
                time,
                authority,
                previous,
                heads,
                record,
            }
            .sign(identity)?;
            previous = Some(entry.id);
            Ok(entry)
        };
        Some(records.into_iter().map(sign).collect())
    }

    /// Takes in the new entries of a checked group. The owner adds what this returns to its history.
    pub fn accept(
        &mut self,
        history: &impl History,
        group: &[&Entry],
    ) -> Result<Vec<Slot>, Refusal> {
        let changes_membership = group.iter().any(|entry| entry.changes_membership());
        let counted = if changes_membership {
            self.counted_frontier()
        } else {
            Vec::new()
        };
        let mut origins = HashMap::with_capacity(group.len());
        let mut slots = Vec::with_capacity(group.len());
        for entry in group {
            let origin = self.accept_one(entry, |id| {
                origins.get(id).copied().or_else(|| history.origin(id))
            })?;
            origins.insert(entry.id, origin);
            let ends_group = slots.len() + 1 == group.len();
            slots.push(Slot {
                origin,
                len: entry.bytes().len() as u32,
                ends_group,
            });
        }
        if changes_membership {
            self.membership.settle(&self.chains);
            self.removals.update(&self.membership);
            self.note_unwitnessed(counted);
        }
        Ok(slots)
    }

    /// Keeps, of what counted before, that which no longer does and which this node can vouch for.
    fn note_unwitnessed(&mut self, counted_before: Vec<(EntryId, Origin, Role)>) {
        let mut cut_off = [std::mem::take(&mut self.unwitnessed), counted_before].concat();
        cut_off.retain(|&(_, origin, needs)| {
            self.membership.role(&self.me) >= Some(needs)
                && self.membership.may_vouch(&self.chains, origin, needs)
                && !self.counts(origin, needs)
        });
        self.unwitnessed = cut_off;
    }

    fn accept_one(
        &mut self,
        entry: &Entry,
        lookup: impl Fn(&EntryId) -> Option<Origin>,
    ) -> Result<Origin, Refusal> {
        let header = &entry.header;
        let assignment = match &header.authority {
            Some(authority) => self.membership.number_of(authority)?,
            None => 0,
        };
        let previous = match &header.previous {
            Some(previous) => Some(lookup(previous).ok_or(Refusal::UnknownAncestor)?),
            None => None,
        };
        let position = position_of(entry, previous, &lookup)?;
        let previous = previous.map(|origin| origin.place);
        let origin = self.chains.push(
            entry.id,
            header.author,
            previous,
            self.len,
            assignment,
            position,
        );
        self.len += 1;
        for link in header.links() {
            self.heads.remove(link);
        }
        self.heads.insert(entry.id);
        if entry.changes_membership() {
            self.add_to_membership(entry, origin, lookup)?;
        }
        Ok(origin)
    }

    /// Records an assignment, a witness or an upholding. Whether it counts is settled after its group.
    fn add_to_membership(
        &mut self,
        entry: &Entry,
        origin: Origin,
        lookup: impl Fn(&EntryId) -> Option<Origin>,
    ) -> Result<(), Refusal> {
        let header = &entry.header;
        let (replaces, seen): (&[EntryId], &[EntryId]) = match &header.record {
            Record::AssignRole { replaces, seen, .. } => (replaces, seen),
            Record::Witness { seen } => (&[], seen),
            _ => (&[], &[]),
        };
        let with_origin = |id: &EntryId| Some((*id, lookup(id)?));
        let seen: Vec<_> = seen
            .iter()
            .map(with_origin)
            .collect::<Option<_>>()
            .ok_or(Refusal::UnknownAncestor)?;
        let members = &mut self.membership;
        if let Some((member, role)) = role_assigned_by(header) {
            let own = member == header.author && matches!(role, None | Some(Role::Founder));
            let lineage = members.lineage_of_next(replaces)?;
            members.add(RoleAssignment {
                id: entry.id,
                origin,
                member,
                role,
                own,
                lineage,
                seen,
                counts: false,
                ended_by: Vec::new(),
            });
        } else if !seen.is_empty() {
            members.witnesses.push(Witness { origin, seen });
        } else if header.record.known() == Some(Known::Uphold) {
            let removals = header
                .record
                .links()
                .filter_map(|id| members.number_of(id).ok())
                .collect();
            members.upholds.push(Uphold { origin, removals });
        }
        Ok(())
    }

    /// The last entries that count, on every branch: its tip, or the last that a removal or a witness had seen.
    fn counted_frontier(&self) -> Vec<(EntryId, Origin, Role)> {
        let members = &self.membership;
        let seen = members
            .assignments
            .iter()
            .flat_map(|assignment| &assignment.seen);
        let seen = seen.chain(members.witnesses.iter().flat_map(|witness| &witness.seen));
        let all = self
            .chains
            .iter()
            .map(|branch| branch.tip)
            .chain(seen.copied());
        let all = all
            .flat_map(|(id, origin)| [Role::Member, Role::Admin].map(|needs| (id, origin, needs)));
        all.filter(|&(_, origin, needs)| {
            members.assignment(origin.assignment).role >= Some(needs) && self.counts(origin, needs)
        })
        .collect()
    }
}

impl Entry {
    /// Whether it can change who is a member or which entries count.
    pub fn changes_membership(&self) -> bool {
        let record = &self.header.record;
        matches!(
            record,
            Record::Found { .. } | Record::AssignRole { .. } | Record::Witness { .. }
        ) || record.known() == Some(Known::Uphold)
    }
}

fn position_of(
    entry: &Entry,
    previous: Option<Origin>,
    lookup: impl Fn(&EntryId) -> Option<Origin>,
) -> Result<Position, Refusal> {
    let header = &entry.header;
    // Its author's clock was ahead of all that it names, so none of that needs looking up.
    if entry.id.stamp == header.time {
        return Ok(Position::at(header.time));
    }
    let mut latest = previous.map(|origin| origin.position).unwrap_or_default();
    // No position starts with more than its entry's stamp.
    for id in header.links().filter(|id| Some(**id) != header.previous) {
        if Position::at(id.stamp + 1) > latest {
            latest = latest.max(lookup(id).ok_or(Refusal::UnknownAncestor)?.position);
        }
    }
    Ok(latest.next(header.time))
}

/// Whose role an entry sets, and to what.
fn role_assigned_by(header: &Header) -> Option<(PublicKey, Option<Role>)> {
    match &header.record {
        Record::Found { .. } => Some((header.author, Some(Role::Founder))),
        Record::AssignRole { member, role, .. } => {
            Some((*member, role.as_ref().map(|(role, _)| *role)))
        }
        _ => None,
    }
}

fn newest(ids: impl Iterator<Item = EntryId>) -> Vec<EntryId> {
    ids.collect::<BTreeSet<_>>()
        .into_iter()
        .rev()
        .take(MAX_HEADS)
        .collect()
}
