//! Whether entries may be accepted. That depends only on their ancestors, so every replica says the same.

use std::borrow::Borrow;

use foldhash::{HashMap, HashMapExt, HashSet};
use parlor_crypto::{Card, PublicKey};

use super::{History, MAX_GROUP_BYTES, MAX_GROUP_ENTRIES, Replica, role_assigned_by};
use crate::{Entry, EntryId, Header, Record, Refusal, Role, RoomId};

/// What an entry can name: the accepted entries, and those before it in its own group.
struct Ancestors<'a, H> {
    replica: &'a Replica,
    history: &'a H,
    in_group: HashMap<EntryId, &'a Header>,
}

impl Replica {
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
        let in_group = HashMap::with_capacity(group.len());
        let mut ancestors = Ancestors {
            replica: self,
            history,
            in_group,
        };
        let mut new = Vec::with_capacity(group.len());
        for entry in group.iter().map(Borrow::<Entry>::borrow) {
            let known = ancestors.in_group.contains_key(&entry.id)
                || (entry.id <= latest && history.origin(&entry.id).is_some());
            if !known {
                ancestors.authorise(entry)?;
                ancestors.in_group.insert(entry.id, &entry.header);
            }
            new.push(!known);
        }
        Ok(new)
    }

    /// Whether `proof` shows that `peer` was admitted by entries that have not arrived here yet: its admission,
    /// after that of the admin who gave it if that is not known here either.
    pub fn introduces(&self, peer: PublicKey, proof: &[Entry]) -> bool {
        let mut proven: Option<&Entry> = None;
        for entry in proof.iter().take(2) {
            proven = self.is_valid_admission(entry, proven).then_some(entry);
        }
        let Some(admission) = proven else {
            return false;
        };
        let admitted = role_assigned_by(&admission.header).map(|(member, _)| member);
        admitted == Some(peer) && self.membership.find(&admission.id).is_none()
    }

    /// Its author's own role may come from `proven`.
    fn is_valid_admission(&self, entry: &Entry, proven: Option<&Entry>) -> bool {
        let header = &entry.header;
        let authority = header.authority.unwrap_or_default();
        let authors_role = match (self.membership.find(&authority), proven) {
            (Some(known), _) if known.is_live() => Some((known.member, known.role)),
            (None, Some(proven)) if proven.id == authority => role_assigned_by(&proven.header),
            _ => None,
        };
        let is_allowed = authors_role
            .is_some_and(|(who, role)| who == header.author && role >= Some(header.record.needs()));
        let gives_role = matches!(header.record, Record::AssignRole { role: Some((role, _)), .. } if role < Role::Founder);
        is_allowed && gives_role && entry.verify().is_ok()
    }
}

impl<H: History> Ancestors<'_, H> {
    fn authorise(&self, entry: &Entry) -> Result<(), Refusal> {
        let header = &entry.header;
        for id in header.links() {
            self.author_of(id)?;
        }
        if let Record::Found { card, .. } = &header.record {
            if RoomId(entry.id.hash) != self.replica.room {
                return Err(Refusal::OtherRoom);
            }
            return Ok(card.check(&header.author)?);
        }
        if let Some(previous) = &header.previous {
            self.require_author(previous, header.author)?;
        }
        if let Record::Redact(target) = &header.record {
            self.require_author(target, header.author)?;
        }
        let authority = header.authority.ok_or(Refusal::Malformed)?;
        let has = self.role_given_by(&authority, header.author)?;
        let needs = self.role_needed(header)?;
        if has >= needs {
            Ok(())
        } else {
            Err(Refusal::Role { has, needs })
        }
    }

    /// For an assignment, that depends also on the roles that it ends.
    fn role_needed(&self, header: &Header) -> Result<Role, Refusal> {
        let Record::AssignRole {
            member,
            role,
            replaces,
            seen,
        } = &header.record
        else {
            return Ok(header.record.needs());
        };
        for id in seen {
            self.require_author(id, *member)?;
        }
        let ended = replaces.iter().map(|id| self.role_given_by(id, *member));
        let ended = ended.collect::<Result<Vec<Role>, _>>()?;
        if role.is_none() && ended.is_empty() {
            return Err(Refusal::Malformed);
        }
        if role.is_none() && *member == header.author {
            // Anyone may leave.
            return Ok(Role::Relay);
        }
        check_assignment(member, role.as_ref(), &ended)?;
        Ok(if ended.contains(&Role::Admin) {
            Role::Founder
        } else {
            header.record.needs()
        })
    }

    fn author_of(&self, id: &EntryId) -> Result<PublicKey, Refusal> {
        if let Some(header) = self.in_group.get(id) {
            return Ok(header.author);
        }
        // Nearly every entry names an assignment, and those are in memory.
        let assignment = self
            .replica
            .membership
            .find(id)
            .map(|assignment| assignment.origin);
        let origin = assignment
            .or_else(|| self.history.origin(id))
            .ok_or(Refusal::UnknownAncestor)?;
        Ok(self.replica.author(origin))
    }

    fn require_author(&self, id: &EntryId, author: PublicKey) -> Result<(), Refusal> {
        if self.author_of(id)? == author {
            Ok(())
        } else {
            Err(Refusal::WrongOwner)
        }
    }

    /// It is refused unless the entry `id` gives `member` a role.
    fn role_given_by(&self, id: &EntryId, member: PublicKey) -> Result<Role, Refusal> {
        let assigned = match self.in_group.get(id) {
            Some(header) => role_assigned_by(header),
            None => self
                .replica
                .membership
                .find(id)
                .map(|known| (known.member, known.role)),
        };
        match assigned {
            Some((owner, Some(role))) if owner == member => Ok(role),
            _ => Err(Refusal::WrongOwner),
        }
    }
}

/// Nobody becomes the founder or ends its role, and a card is its member's own.
fn check_assignment(
    member: &PublicKey,
    role: Option<&(Role, Card)>,
    ended: &[Role],
) -> Result<(), Refusal> {
    match role {
        Some((Role::Founder, _)) => Err(Refusal::Founder),
        _ if ended.contains(&Role::Founder) => Err(Refusal::Founder),
        Some((_, card)) => Ok(card.check(member)?),
        None => Ok(()),
    }
}
