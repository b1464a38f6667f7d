//! How much one author can make this node store, and keep in memory.
//!
//! Bodies over the limit are left out, and fetched if their author becomes trusted. Entries cannot be left
//! out, since other members' entries name them. So an author that is over its limit is refused when it sends
//! them itself. Every honest member does the same, which bounds what all of them together can pass on.

use std::collections::BTreeMap;

use foldhash::HashSet;
use parlor_crypto::{Fingerprint, PublicKey};
use parlor_sync::{Entry, EntryId, Record, Role};
use serde::{Deserialize, Serialize};

use super::{Group, Room, State, StoredEntry};

/// The most bytes of an untrusted author in one room. On a small disk each is a sixteenth of that disk.
const MAX_BODY_BYTES: u64 = 256 << 20;
const MAX_ENTRY_BYTES: u64 = 1 << 30;
/// An honest author starts a branch only when it is restored from a backup.
const MAX_BRANCHES: u64 = 64;
const MAX_STATEMENTS: u64 = 4096;

/// What one author has written in one room.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Usage {
    entry_bytes: u64,
    body_bytes: u64,
    branches: u64,
    /// Records about membership that any member may write, and that stay in memory.
    statements: u64,
    pub unknown_readers: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Excess {
    #[error(
        "{0} is not trusted here and has written more than such a member may. Trust it, or remove it"
    )]
    Bytes(Fingerprint),
    #[error("{0} has forked its own history more than {MAX_BRANCHES} times. Remove it")]
    Branches(Fingerprint),
    #[error("{0} has written more than {MAX_STATEMENTS} statements about membership. Remove it")]
    Statements(Fingerprint),
}

impl Usage {
    pub fn add_entry(&mut self, entry: &Entry, starts_branch: bool) {
        self.entry_bytes += entry.bytes().len() as u64;
        self.branches += u64::from(starts_branch);
        let is_statement = match entry.header.record {
            Record::AssignRole { member, .. } => member == entry.header.author,
            _ => entry.changes_membership(),
        };
        self.statements += u64::from(is_statement);
    }

    pub fn add_body(&mut self, item: &StoredEntry) {
        self.body_bytes += item.body().map_or(0, <[u8]>::len) as u64;
    }
}

impl Room {
    fn usage_of(&self, author: &PublicKey) -> Usage {
        self.usage.get(author).copied().unwrap_or_default()
    }

    /// What each author of the group's new entries would have used after it.
    fn usage_after(&self, group: &Group) -> BTreeMap<PublicKey, Usage> {
        let mut tips: HashSet<EntryId> = self.replica.tips().into_iter().collect();
        let mut after = BTreeMap::new();
        for entry in group
            .items
            .iter()
            .filter(|item| item.new)
            .map(|item| &item.entry)
        {
            let author = entry.header.author;
            let continues_branch = entry
                .header
                .previous
                .is_some_and(|previous| tips.remove(&previous));
            tips.insert(entry.id);
            after
                .entry(author)
                .or_insert_with(|| self.usage_of(&author))
                .add_entry(entry, !continues_branch);
        }
        after
    }
}

impl State {
    /// Refuses a checked group from `sender` that takes an author further over a limit on entries.
    pub fn check_quota(&self, room: &Room, sender: PublicKey, group: &Group) -> Result<(), Excess> {
        // A newcomer trusts nobody yet, and has asked for all that the room holds.
        if room.joining.is_some() {
            return Ok(());
        }
        let entry_limit = self.share_of_disk(MAX_ENTRY_BYTES);
        for (author, after) in room.usage_after(group) {
            let before = room.usage_of(&author);
            let shares = if author == sender {
                1
            } else {
                room.replica.membership().ever().count() as u64
            };
            let exceeds = |count: fn(&Usage) -> u64, limit: u64| {
                count(&after) > count(&before) && count(&after) > limit.saturating_mul(shares)
            };
            if exceeds(|usage| usage.branches, MAX_BRANCHES) {
                return Err(Excess::Branches(author.fingerprint()));
            }
            if exceeds(|usage| usage.statements, MAX_STATEMENTS) {
                return Err(Excess::Statements(author.fingerprint()));
            }
            if exceeds(|usage| usage.entry_bytes, entry_limit) && self.is_rationed(room, author) {
                return Err(Excess::Bytes(author.fingerprint()));
            }
        }
        Ok(())
    }

    /// Takes out of a group the bodies of untrusted authors that have used up their share.
    pub fn ration_bodies(&self, room: &Room, group: &mut Group) {
        let limit = self.share_of_disk(MAX_BODY_BYTES);
        let mut usage = BTreeMap::new();
        for item in &mut group.items {
            let author = item.entry.header.author;
            let used = usage
                .entry(author)
                .or_insert_with(|| room.usage_of(&author));
            if used.body_bytes >= limit && self.is_rationed(room, author) {
                item.drop_body();
            }
            used.add_body(item);
        }
    }

    /// The authors whose bodies this node no longer takes.
    pub fn over_quota(&self, room: &Room) -> Vec<PublicKey> {
        let limit = self.share_of_disk(MAX_BODY_BYTES);
        let heavy = room
            .usage
            .iter()
            .filter(|(_, usage)| usage.body_bytes >= limit);
        heavy
            .map(|(author, _)| *author)
            .filter(|author| self.is_rationed(room, *author))
            .collect()
    }

    /// A relay stores for others, so there an admin's trust serves as its own.
    fn is_rationed(&self, room: &Room, author: PublicKey) -> bool {
        if self.is_trusted(&author) {
            return false;
        }
        let mut admins = room
            .members()
            .iter()
            .filter(|(_, member)| member.role >= Role::Admin);
        let is_vouched_for =
            admins.any(|(admin, _)| *admin == author || room.trusts(*admin, author));
        !(is_vouched_for && room.role_of(&self.me) == Some(Role::Relay))
    }

    fn share_of_disk(&self, most: u64) -> u64 {
        self.reserve
            .disk_size()
            .map_or(most, |size| most.min(size / 16))
    }
}
