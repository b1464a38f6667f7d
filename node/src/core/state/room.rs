//! What a node keeps in memory of one room. None of it grows with the number of messages.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use parlor_api::time::Time;
use parlor_crypto::{Fingerprint, PublicKey};
use parlor_sync::{
    Agreement, Entry, EntryId, KeyId, Member, Origin, Presence, Record, Replica, Role, RoomId,
};
use serde::{Deserialize, Serialize};

use super::quota::Usage;

/// For how many readers that were never members it is remembered that one author trusts them. An honest
/// author has one only while the reader's admission is on its way here.
const MAX_UNKNOWN_READERS: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Room {
    pub id: RoomId,
    /// Stands for the id in the index.
    pub(super) number: u32,
    pub me: PublicKey,
    pub replica: Replica,
    pub founding: Option<Founding>,
    /// Sealed with the local key. A relay has none.
    pub(super) secret: Option<Vec<u8>>,
    /// Until this node's own admission has arrived.
    pub joining: Option<Joining>,
    /// It has not caught up with a member since it joined or was restored, so it grants no keys.
    pub unsynced: bool,
    /// The entry by which, a member says, this node left or was removed. It need not be here.
    pub dismissed: Option<EntryId>,
    /// Each member's latest presence.
    presence: BTreeMap<PublicKey, (EntryId, Presence)>,
    /// Every title that was set, sealed.
    pub(super) titles: BTreeMap<EntryId, (Origin, Vec<u8>)>,
    /// Every retention that was set, in seconds.
    retentions: BTreeMap<EntryId, (Origin, Option<u64>)>,
    /// No message that is not erased was written before this time, or arrived before this row.
    pub(super) oldest: Option<(Time, u64)>,
    /// What each author last said of each reader: the serial of its trust, or `None` once revoked.
    pub(super) trust: BTreeMap<(PublicKey, PublicKey), (EntryId, Option<u64>)>,
    /// The serials that this node has revoked.
    pub(super) revoked: BTreeSet<u64>,
    /// The authors that have wrapped a key for this node. The keys are in the index.
    pub(super) granters: BTreeSet<PublicKey>,
    /// Who holds each of this node's sender keys.
    pub(super) holders: BTreeMap<PublicKey, BTreeSet<KeyId>>,
    pub(super) sender_key: Option<KeyId>,
    /// How many messages are readable here.
    pub readable: u64,
    /// By author, what is here and cannot be read yet.
    pub waiting: BTreeMap<PublicKey, Waiting>,
    /// Rows from this one on must be looked at again.
    pub(super) rescan: Option<u64>,
    /// What each author has had this node store.
    pub(super) usage: BTreeMap<PublicKey, Usage>,
    /// The latest date of a message or edit, and the row up to which dates have been corrected.
    pub(super) latest_date: Time,
    pub(super) redated_until: u64,
    /// The first row of the first group with an extension. A node of format 1 gets nothing from there on.
    pub extended_from: Option<u64>,
    /// How many records and messages hold something that only a later version understands.
    pub newer_content: u64,
}

/// What the founding entry fixed for good.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Founding {
    pub founder: PublicKey,
    pub agreement: Agreement,
    pub voter: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Joining {
    pub issuer: PublicKey,
    pub addresses: Vec<String>,
    pub assignment: EntryId,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Waiting {
    pub messages: u64,
    pub(super) rows: u64,
    /// None of them arrived before this row.
    pub(super) first: u64,
}

impl Room {
    pub(super) fn new(id: RoomId, number: u32, me: PublicKey) -> Self {
        Self {
            id,
            number,
            me,
            replica: Replica::new(id, me),
            founding: None,
            secret: None,
            joining: None,
            unsynced: false,
            dismissed: None,
            presence: BTreeMap::new(),
            titles: BTreeMap::new(),
            retentions: BTreeMap::new(),
            oldest: None,
            trust: BTreeMap::new(),
            revoked: BTreeSet::new(),
            granters: BTreeSet::new(),
            holders: BTreeMap::new(),
            sender_key: None,
            readable: 0,
            waiting: BTreeMap::new(),
            rescan: None,
            usage: BTreeMap::new(),
            latest_date: Time::default(),
            redated_until: 0,
            extended_from: None,
            newer_content: 0,
        }
    }

    pub fn members(&self) -> &BTreeMap<PublicKey, Member> {
        self.replica.membership().roster()
    }

    pub fn role_of(&self, member: &PublicKey) -> Option<Role> {
        self.replica.membership().role(member)
    }

    /// This node's own role, unless it has left, was removed, or is still joining.
    pub fn role(&self) -> Option<Role> {
        self.role_of(&self.me)
            .filter(|_| self.dismissed.is_none() && self.joining.is_none())
    }

    /// Whether `member` may be given keys and files, if this node trusts it.
    pub fn may_read(&self, member: &PublicKey) -> bool {
        self.role_of(member) > Some(Role::Relay) && !self.replica.shut_out().contains(member)
    }

    /// The current member with this fingerprint.
    pub fn member(&self, fingerprint: Fingerprint) -> Option<PublicKey> {
        self.members()
            .keys()
            .copied()
            .find(|member| member.fingerprint() == fingerprint)
    }

    /// The other members that say they are on the same machine as `member`.
    pub fn neighbours(&self, member: PublicKey) -> Vec<PublicKey> {
        let home_of = |member: &PublicKey| self.presence(member).map(|presence| presence.home);
        let Some(home) = home_of(&member) else {
            return Vec::new();
        };
        self.members()
            .keys()
            .copied()
            .filter(|other| *other != member && home_of(other) == Some(home))
            .collect()
    }

    /// Whether this node exchanges the room's entries with `peer`.
    pub fn admits(&self, peer: &PublicKey) -> bool {
        self.role_of(peer).is_some()
            || self
                .joining
                .as_ref()
                .is_some_and(|joining| joining.issuer == *peer)
    }

    /// How many messages are here and cannot be read.
    pub fn unreadable(&self) -> u64 {
        self.waiting.values().map(|waiting| waiting.messages).sum()
    }

    /// How many messages and edits are here and cannot be read.
    pub fn waiting_rows(&self) -> u64 {
        self.waiting.values().map(|waiting| waiting.rows).sum()
    }

    pub fn presence(&self, member: &PublicKey) -> Option<&Presence> {
        self.presence.get(member).map(|(_, presence)| presence)
    }

    /// Whether `author` has said in this room that it trusts `reader`.
    pub fn trusts(&self, author: PublicKey, reader: PublicKey) -> bool {
        self.trust_serial(author, reader).is_some()
    }

    /// Whether this node's last word on `reader` in this room was to withdraw its trust.
    pub fn has_revoked(&self, reader: PublicKey) -> bool {
        matches!(self.trust.get(&(self.me, reader)), Some((_, None)))
    }

    /// The latest grant of each author that trusts `reader`.
    pub fn grants_to(&self, reader: PublicKey) -> impl Iterator<Item = EntryId> {
        let said = move |author| self.trust.get(&(author, reader));
        self.replica
            .membership()
            .ever()
            .filter_map(said)
            .filter_map(|(id, serial)| serial.and(Some(*id)))
    }

    pub(super) fn trust_serial(&self, author: PublicKey, reader: PublicKey) -> Option<u64> {
        self.trust.get(&(author, reader))?.1
    }

    /// For how long messages are kept, if not for ever.
    pub fn retention(&self) -> Option<Duration> {
        let (_, seconds) = self
            .retentions
            .values()
            .rfind(|(origin, _)| self.replica.counts(*origin, Role::Admin))?;
        seconds.map(Duration::from_secs)
    }

    /// Notes a message that has yet to expire.
    pub(super) fn keep(&mut self, time: Time, seq: u64) {
        self.oldest = Some(self.oldest.map_or((time, seq), |oldest| {
            (oldest.0.min(time), oldest.1.min(seq))
        }));
    }

    pub(super) fn rescan_from(&mut self, seq: u64) {
        self.rescan = Some(self.rescan.map_or(seq, |earlier| earlier.min(seq)));
    }

    /// Has what `author` wrote looked at again, since it may be readable now.
    pub(super) fn retry(&mut self, author: &PublicKey) {
        if let Some(waiting) = self.waiting.get(author) {
            self.rescan_from(waiting.first);
        }
    }

    /// Takes note of what `author` says of its trust in `reader`.
    fn note_trust(
        &mut self,
        author: PublicKey,
        reader: PublicKey,
        id: EntryId,
        serial: Option<u64>,
    ) {
        let is_known = self.trust.contains_key(&(author, reader))
            || self
                .replica
                .membership()
                .ever()
                .any(|member| member == reader);
        if !is_known {
            let unknown_readers = &mut self.usage.entry(author).or_default().unknown_readers;
            if *unknown_readers >= MAX_UNKNOWN_READERS {
                return;
            }
            *unknown_readers += 1;
        }
        keep_latest(&mut self.trust, (author, reader), id, serial);
    }

    /// Takes note of who holds this node's keys, and of which is the current one.
    fn note_grant(&mut self, author: PublicKey, reader: PublicKey, keys: &[KeyId], is_local: bool) {
        if author == self.me {
            self.holders.entry(reader).or_default().extend(keys);
        }
        // A key that a copy of this node made may be held by more than this node knows of.
        if reader == self.me && is_local {
            self.sender_key = keys.first().copied().or(self.sender_key);
        }
    }

    /// Takes note of what a newly accepted entry says. Where entries disagree, the latest id stands.
    pub(super) fn note(&mut self, entry: &Entry, origin: Origin, local: bool) {
        let id = entry.id;
        let author = entry.header.author;
        self.joining.take_if(|joining| joining.assignment == id);
        self.usage
            .entry(author)
            .or_default()
            .add_entry(entry, origin.starts_branch());
        if entry.header.record.sealed().is_some() {
            self.latest_date = self.latest_date.max(Time(entry.header.time));
        }
        match &entry.header.record {
            Record::Found {
                title,
                agreement,
                voter,
                ..
            } => {
                self.founding = Some(Founding {
                    founder: author,
                    agreement: *agreement,
                    voter: *voter,
                });
                self.titles.insert(id, (origin, title.clone()));
            }
            Record::Title(title) => drop(self.titles.insert(id, (origin, title.clone()))),
            Record::Presence(presence) => {
                keep_latest(&mut self.presence, author, id, presence.clone())
            }
            Record::Grant {
                reader,
                serial,
                keys,
                ..
            } => {
                self.note_trust(author, *reader, id, Some(*serial));
                self.note_grant(author, *reader, keys, local);
            }
            Record::Revoke { reader, serial } => {
                self.note_trust(author, *reader, id, None);
                if author == self.me {
                    self.revoked.insert(*serial);
                }
            }
            Record::Retention(seconds) => _ = self.retentions.insert(id, (origin, *seconds)),
            Record::Message(_) => self.keep(Time(entry.header.time), origin.seq),
            Record::Extension(extension) => {
                self.newer_content += u64::from(extension.known().is_none())
            }
            Record::AssignRole { .. }
            | Record::Witness { .. }
            | Record::Edit { .. }
            | Record::Adopt { .. }
            | Record::Redact(_)
            | Record::Finished(_) => {}
        }
    }
}

fn keep_latest<K: Ord, V>(map: &mut BTreeMap<K, (EntryId, V)>, key: K, id: EntryId, value: V) {
    if map.get(&key).is_none_or(|(latest, _)| *latest < id) {
        map.insert(key, (id, value));
    }
}

#[cfg(test)]
mod tests {
    use parlor_crypto::Hash;

    use super::*;

    #[test]
    fn trust_in_made_up_readers_takes_bounded_memory() {
        let author = PublicKey([0; 32]);
        let mut room = Room::new(RoomId(Hash::default()), 0, author);
        for number in 0..10_000u32 {
            let reader = PublicKey(Hash::of(&number.to_be_bytes()).0);
            room.note_trust(author, reader, EntryId::default(), Some(1));
        }
        assert_eq!(room.trust.len(), MAX_UNKNOWN_READERS);
    }
}
