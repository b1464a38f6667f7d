use std::{borrow::Borrow, collections::BTreeSet};

use foldhash::{HashMap, HashMapExt, HashSet};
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

/// The entries of a group that are checked and not yet accepted.
type Staged<'a> = HashMap<EntryId, &'a Header>;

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

    /// Checks a group in causal order, and says which of its entries are new. One bad entry refuses all.
    pub fn check(
        &self,
        history: &impl History,
        group: &[impl Borrow<Entry>],
    ) -> Result<Vec<bool>, Refusal> {
        let new = self.authorise(history, group)?;
        // An id covers the signature, so a checked entry vouches for its author's previous one.
        let fresh = || {
            group
                .iter()
                .zip(&new)
                .filter_map(|(entry, new)| new.then_some::<&Entry>(entry.borrow()))
        };
        let vouched: HashSet<EntryId> = fresh().filter_map(|entry| entry.header.previous).collect();
        fresh()
            .filter(|entry| !vouched.contains(&entry.id))
            .try_for_each(Entry::verify)?;
        Ok(new)
    }

    /// [`check`](Self::check) without the signatures, for entries that this node has just signed.
    pub fn authorise(
        &self,
        history: &impl History,
        group: &[impl Borrow<Entry>],
    ) -> Result<Vec<bool>, Refusal> {
        let bytes: usize = group.iter().map(|entry| entry.borrow().bytes().len()).sum();
        if group.len() > MAX_GROUP_ENTRIES || bytes > MAX_GROUP_BYTES {
            return Err(Refusal::OversizedBatch);
        }
        let latest = self.heads.last().copied().unwrap_or_default();
        let mut staged = Staged::with_capacity(group.len());
        let mut new = Vec::with_capacity(group.len());
        for entry in group.iter().map(Borrow::<Entry>::borrow) {
            let known = staged.contains_key(&entry.id)
                || (entry.id <= latest && history.origin(&entry.id).is_some());
            if !known {
                self.authorise_one(history, &staged, entry)?;
                staged.insert(entry.id, &entry.header);
            }
            new.push(!known);
        }
        Ok(new)
    }

    fn authorise_one(
        &self,
        history: &impl History,
        staged: &Staged,
        entry: &Entry,
    ) -> Result<(), Refusal> {
        let header = &entry.header;
        let author_of = |id: &EntryId| {
            let stored = || self.origin(history, id).map(|origin| self.author(origin));
            staged
                .get(id)
                .map(|header| header.author)
                .or_else(stored)
                .ok_or(Refusal::UnknownAncestor)
        };
        let role_from = |id: &EntryId, owner: PublicKey| {
            let stored = || {
                self.membership
                    .find(id)
                    .map(|assignment| (assignment.member, assignment.role))
            };
            match staged
                .get(id)
                .and_then(|header| role_assigned_by(header))
                .or_else(stored)
            {
                Some((member, Some(role))) if member == owner => Ok(role),
                _ => Err(Refusal::WrongOwner),
            }
        };
        let written_by = |id, owner| {
            (author_of(id)? == owner)
                .then_some(())
                .ok_or(Refusal::WrongOwner)
        };

        header.links().try_for_each(|id| author_of(id).map(drop))?;
        if let Record::Found { card, .. } = &header.record {
            let founds_this = RoomId(entry.id.hash) == self.room;
            return if founds_this {
                Ok(card.check(&header.author)?)
            } else {
                Err(Refusal::OtherRoom)
            };
        }
        header
            .previous
            .iter()
            .try_for_each(|id| written_by(id, header.author))?;
        if let Record::Redact(target) = &header.record {
            written_by(target, header.author)?;
        }
        let has = role_from(&header.authority.ok_or(Refusal::Malformed)?, header.author)?;
        let mut needs = header.record.needs();
        if let Record::AssignRole {
            member,
            role,
            replaces,
            seen,
        } = &header.record
        {
            seen.iter().try_for_each(|id| written_by(id, *member))?;
            let ended = replaces
                .iter()
                .map(|id| role_from(id, *member))
                .collect::<Result<Vec<_>, _>>()?;
            match role {
                None if ended.is_empty() => return Err(Refusal::Malformed),
                None if *member == header.author => return Ok(()),
                Some((Role::Founder, _)) => return Err(Refusal::Founder),
                _ if ended.contains(&Role::Founder) => return Err(Refusal::Founder),
                Some((_, card)) => card.check(member)?,
                None => {}
            }
            if ended.contains(&Role::Admin) {
                needs = Role::Founder;
            }
        }
        if has >= needs {
            Ok(())
        } else {
            Err(Refusal::Role { has, needs })
        }
    }

    fn origin(&self, history: &impl History, id: &EntryId) -> Option<Origin> {
        self.membership
            .find(id)
            .map(|assignment| assignment.origin)
            .or_else(|| history.origin(id))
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
            let (members, chains) = (&self.membership, &self.chains);
            let mut lost = [std::mem::take(&mut self.unwitnessed), counted].concat();
            lost.retain(|&(_, origin, needs)| {
                members.role(&self.me) >= Some(needs)
                    && members.may_vouch(chains, origin, needs)
                    && !self.counts(origin, needs)
            });
            self.unwitnessed = lost;
        }
        Ok(slots)
    }

    fn accept_one(
        &mut self,
        entry: &Entry,
        lookup: impl Fn(&EntryId) -> Option<Origin>,
    ) -> Result<Origin, Refusal> {
        let header = &entry.header;
        let find = |id: &EntryId| {
            lookup(id)
                .map(|origin| (*id, origin))
                .ok_or(Refusal::UnknownAncestor)
        };
        let members = &mut self.membership;
        let number_of = |id: &EntryId| {
            members
                .numbers
                .get(id)
                .copied()
                .ok_or(Refusal::UnknownAncestor)
        };
        let assignment = header.authority.as_ref().map_or(Ok(0), number_of)?;
        let previous = header
            .previous
            .as_ref()
            .map(find)
            .transpose()?
            .map(|(_, origin)| origin);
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

        let (replaces, seen): (&[EntryId], &[EntryId]) = match &header.record {
            Record::AssignRole { replaces, seen, .. } => (replaces, seen),
            Record::Witness { seen } => (&[], seen),
            _ => (&[], &[]),
        };
        let seen = seen.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        if let Some((member, role)) = role_assigned_by(header) {
            let number = members.assignments.len() as u32;
            let mut lineage = BTreeSet::from([number]);
            for id in replaces {
                lineage.extend(&members.assignment(number_of(id)?).lineage);
            }
            let own = member == header.author && matches!(role, None | Some(Role::Founder));
            let (id, counts, ended_by) = (entry.id, false, Vec::new());
            members.assignments.push(RoleAssignment {
                id,
                origin,
                member,
                role,
                own,
                lineage,
                seen,
                counts,
                ended_by,
            });
            members.numbers.insert(id, number);
        } else if !seen.is_empty() {
            members.witnesses.push(Witness { origin, seen });
        } else if header.record.known() == Some(Known::Uphold) {
            let removals = header
                .record
                .links()
                .filter_map(|id| number_of(id).ok())
                .collect();
            members.upholds.push(Uphold { origin, removals });
        }
        Ok(origin)
    }

    /// The last entries that count, on every branch: its tip, or a line that was drawn across it.
    fn counted_frontier(&self) -> Vec<(EntryId, Origin, Role)> {
        let members = &self.membership;
        let lines = members
            .assignments
            .iter()
            .flat_map(|assignment| &assignment.seen);
        let lines = lines.chain(members.witnesses.iter().flat_map(|witness| &witness.seen));
        let all = self
            .chains
            .iter()
            .map(|branch| branch.tip)
            .chain(lines.copied());
        let all = all
            .flat_map(|(id, origin)| [Role::Member, Role::Admin].map(|needs| (id, origin, needs)));
        all.filter(|&(_, origin, needs)| {
            members.assignment(origin.assignment).role >= Some(needs) && self.counts(origin, needs)
        })
        .collect()
    }

    /// Whether `proof` shows that `peer` was admitted by entries that have not arrived here yet: its assignment,
    /// after the assignment of the admin who gave it if that is not known here either.
    pub fn introduces(&self, peer: PublicKey, proof: &[Entry]) -> bool {
        let mut issuer: Option<&Entry> = None;
        for entry in proof.iter().take(2) {
            let (header, authority) = (&entry.header, entry.header.authority.unwrap_or_default());
            let assignment = match self.membership.find(&authority) {
                Some(assignment) => (assignment.counts && assignment.ended_by.is_empty())
                    .then_some((assignment.member, assignment.role)),
                None => issuer
                    .filter(|issuer| issuer.id == authority)
                    .and_then(|issuer| role_assigned_by(&issuer.header)),
            };
            let allowed = assignment.is_some_and(|(who, role)| {
                who == header.author && role >= Some(header.record.needs())
            });
            let assignments = matches!(header.record, Record::AssignRole { role: Some((role, _)), .. } if role < Role::Founder);
            issuer = (allowed && assignments && entry.verify().is_ok()).then_some(entry);
        }
        let unseen = issuer.filter(|entry| self.membership.find(&entry.id).is_none());
        unseen
            .and_then(|entry| role_assigned_by(&entry.header))
            .is_some_and(|(member, _)| member == peer)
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

/// Whom an entry assignments, and as what.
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
