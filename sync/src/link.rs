//! What one peer holds of one room, and so what to send it next.

use crate::{EntryId, History, MAX_GROUP_BYTES, MAX_GROUP_ENTRIES, Origin, Replica};

/// Lasts as long as the stream to the peer, on which nothing is lost or reordered.
#[derive(Debug, Default)]
pub struct Link {
    /// For each branch, how many of its entries the peer has said it holds.
    confirmed: Vec<u64>,
    /// Everything that arrived here before this position is held by the peer or on its way.
    /// `None` until the peer has answered our offer.
    cursor: Option<u64>,
    /// What the peer held when it answered and we did not.
    awaited: Vec<EntryId>,
}

impl Link {
    /// The reply to a peer's offer: those of its tips that we hold, and our own.
    pub fn answer(
        replica: &Replica,
        history: &impl History,
        mut tips: Vec<EntryId>,
    ) -> Vec<EntryId> {
        tips.retain(|id| history.origin(id).is_some());
        tips.extend(replica.tips());
        tips
    }

    /// Takes the peer's reply to our offer, and finds the first entry that it may lack.
    pub fn answered(&mut self, replica: &Replica, history: &impl History, holds: &[EntryId]) {
        let mut starts: Vec<u64> = replica
            .chains
            .iter()
            .map(|branch| branch.first_seq)
            .collect();
        self.awaited.clear();
        for id in holds {
            match history.origin(id) {
                Some(origin) => {
                    self.confirm(replica, origin);
                    let start = &mut starts[origin.place.branch as usize];
                    *start = origin.seq.max(*start);
                }
                None => self.awaited.push(*id),
            }
        }
        let unfinished = replica
            .chains
            .iter()
            .zip(starts)
            .filter(|(branch, _)| !self.holds(branch.tip.1));
        let start = unfinished
            .map(|(_, start)| start)
            .min()
            .unwrap_or(replica.accepted());
        self.cursor = self.cursor.max(Some(start));
    }

    pub fn is_answered(&self) -> bool {
        self.cursor.is_some()
    }

    /// Notes that the peer has stored this entry, and so all before it in its author's chain.
    pub fn confirm(&mut self, replica: &Replica, entry: Origin) {
        for place in replica.chains.path(entry.place) {
            let branch = place.branch as usize;
            self.confirmed
                .resize(self.confirmed.len().max(branch + 1), 0);
            self.confirmed[branch] = self.confirmed[branch].max(place.index + 1);
        }
    }

    pub fn holds(&self, entry: Origin) -> bool {
        self.confirmed
            .get(entry.place.branch as usize)
            .is_some_and(|count| *count > entry.place.index)
    }

    /// Whether we have everything that the peer had when it answered.
    pub fn caught_up(&self, history: &impl History) -> bool {
        self.is_answered() && self.awaited.iter().all(|id| history.origin(id).is_some())
    }

    /// Whether we have caught up, and the peer has confirmed everything that we have.
    pub fn in_step(&self, replica: &Replica, history: &impl History) -> bool {
        self.caught_up(history) && replica.chains.iter().all(|branch| self.holds(branch.tip.1))
    }

    /// The tips that arrived here at or after `seq`: what to tell a peer that last heard from us then.
    pub fn news(replica: &Replica, seq: u64) -> Vec<EntryId> {
        replica
            .chains
            .iter()
            .filter(|branch| branch.tip.1.seq >= seq)
            .map(|branch| branch.tip.0)
            .collect()
    }

    /// The last entry of each branch that is neither sent to the peer nor confirmed by it.
    pub fn unsent(&self, replica: &Replica) -> impl Iterator<Item = Origin> {
        let cursor = self.cursor.unwrap_or(u64::MAX);
        replica
            .chains
            .iter()
            .map(|branch| branch.tip.1)
            .filter(move |tip| tip.seq >= cursor && !self.holds(*tip))
    }

    /// From which position on entries will not be in the next batch, or the one after it.
    pub fn far_ahead(&self) -> u64 {
        self.cursor
            .map_or(u64::MAX, |cursor| cursor + 2 * MAX_GROUP_ENTRIES as u64)
    }

    /// The positions of the next entries to send, from groups that began to arrive here before `until`.
    /// It takes whole groups, as many as make one.
    pub fn next_batch(&mut self, history: &impl History, until: u64) -> Vec<u64> {
        let Some(start) = self.cursor.filter(|cursor| *cursor < until) else {
            return Vec::new();
        };
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut whole = 0;
        for slot in history.slots(start) {
            if !self.holds(slot.origin) {
                batch.push(slot.origin.seq);
                bytes += slot.len as usize;
            }
            if batch.len() > MAX_GROUP_ENTRIES || bytes > MAX_GROUP_BYTES {
                break;
            }
            if slot.ends_group {
                (whole, self.cursor) = (batch.len(), Some(slot.origin.seq + 1));
                if slot.origin.seq + 1 >= until {
                    break;
                }
            }
        }
        batch.truncate(whole);
        batch
    }
}
