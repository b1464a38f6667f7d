//! The voter: what this node has promised, accepted and learned, and the records that keep it.

use std::{collections::VecDeque, mem, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    Lease, Millis, OpId, Value, Version,
    ballot::Ballot,
    message::Verdict,
    timers::{StoreTime, Timers},
    value::Delta,
};

/// How many earlier values are kept for differences to start from.
const RECENT: usize = 16;

/// One item of the store of votes. Replaying them in order restores the voter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record {
    at: StoreTime,
    change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Change {
    Clock(Clock),
    Promised(Ballot),
    Accepted(Delta),
    Decided(Delta),
    Timers(Timers),
}

/// The store's clock is the machine's plus `offset`, for as long as the machine stays up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Clock {
    id: u64,
    offset: i64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the stored votes do not follow from each other")]
pub struct DamagedVotes;

pub(super) enum Unusable {
    NoBase,
    BeyondLimits,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Votes {
    pub promised: Ballot,
    /// The highest value accepted or learned. Reporting a decided value as a vote is always safe.
    pub newest: Arc<Value>,
    pub decided: Arc<Value>,
    recent: VecDeque<Arc<Value>>,
    timers: Timers,
    clock: Clock,
    unsaved: Vec<Record>,
    must_sync: bool,
}

impl Votes {
    /// Also says whether time may have passed uncounted.
    pub fn open(
        first: Value,
        records: impl IntoIterator<Item = Record>,
        clock_id: u64,
        now: Millis,
    ) -> Result<(Self, bool), DamagedVotes> {
        let first = Arc::new(first);
        let mut votes = Self {
            promised: Ballot::default(),
            newest: first.clone(),
            decided: first,
            recent: VecDeque::new(),
            timers: Timers::default(),
            clock: Clock {
                id: !clock_id,
                offset: 0,
            },
            unsaved: Vec::new(),
            must_sync: false,
        };
        let mut last = 0;
        for record in records {
            last = record.at;
            let value = match &record.change {
                Change::Accepted(delta) | Change::Decided(delta) => {
                    Some(votes.resolve(delta).map_err(|_| DamagedVotes)?)
                }
                _ => None,
            };
            votes.apply(&record, value);
        }
        let rebooted = votes.clock.id != clock_id || votes.time(now) < last;
        if rebooted {
            votes.clock = Clock {
                id: clock_id,
                offset: last.saturating_sub_unsigned(now),
            };
            votes.save_clock(now);
        }
        Ok((votes, rebooted))
    }

    fn apply(&mut self, record: &Record, value: Option<Arc<Value>>) {
        match &record.change {
            Change::Clock(clock) => self.clock = *clock,
            Change::Promised(ballot) => self.promised = self.promised.max(*ballot),
            Change::Timers(timers) => self.timers = timers.clone(),
            Change::Accepted(delta) | Change::Decided(delta) => {
                self.timers.observe(delta, record.at)
            }
        }
        let Some(value) = value else { return };
        // An accept is a promise too: this voter may never have seen the prepare.
        self.promised = self.promised.max(value.version.ballot);
        self.remember(&value);
        if matches!(record.change, Change::Decided(_)) {
            self.decided = value.clone();
        }
        if value.version > self.newest.version {
            self.newest = value;
        }
        self.timers.prune([&self.newest, &self.decided]);
    }

    fn write(&mut self, change: Change, value: Option<Arc<Value>>, now: Millis) {
        self.must_sync |= matches!(change, Change::Promised(_) | Change::Accepted(_));
        let record = Record {
            at: self.time(now),
            change,
        };
        self.apply(&record, value);
        self.unsaved.push(record);
    }

    pub fn prepare(
        &mut self,
        ballot: Ballot,
        have: Version,
        all_ages: bool,
        now: Millis,
    ) -> Verdict {
        if ballot < self.promised {
            return Verdict::Outbid(self.promised);
        }
        if ballot > self.promised {
            self.write(Change::Promised(ballot), None, now);
        }
        let value = (self.newest.version > have).then(|| Box::new(self.delta(&self.newest, have)));
        let ages = self
            .ages(now)
            .filter(|(lease, age)| all_ages || lease.is_over_at(*age));
        Verdict::Promised {
            value,
            ages: ages.map(|(lease, age)| (lease.stamp, age)).collect(),
        }
    }

    /// `None` for a value that no honest proposer sends.
    pub fn accept(&mut self, delta: &Delta, now: Millis) -> Option<Verdict> {
        if delta.version.ballot < self.promised || delta.version.epoch < self.newest.version.epoch {
            return Some(Verdict::Outbid(self.promised));
        }
        if delta.version > self.newest.version {
            let value = match self.resolve(delta) {
                Ok(value) => value,
                Err(Unusable::NoBase) => return Some(Verdict::NoBase),
                Err(Unusable::BeyondLimits) => return None,
            };
            self.write(
                Change::Accepted(value.delta_from(Some(&self.newest))),
                Some(value),
                now,
            );
        }
        Some(Verdict::Accepted {
            lease_over: self.sees_lease_over(now),
        })
    }

    pub fn learn(&mut self, value: Arc<Value>, durably: bool, now: Millis) {
        self.must_sync |= durably;
        self.write(
            Change::Decided(value.delta_from(Some(&self.newest))),
            Some(value),
            now,
        );
    }

    pub fn save_clock(&mut self, now: Millis) {
        self.write(Change::Clock(self.clock), None, now);
    }

    /// The records to append, and whether they must be synced.
    pub fn take_unsaved(&mut self) -> (Vec<Record>, bool) {
        (mem::take(&mut self.unsaved), mem::take(&mut self.must_sync))
    }

    pub fn snapshot(&self, now: Millis) -> Vec<Record> {
        let changes = [
            Change::Clock(self.clock),
            Change::Promised(self.promised),
            Change::Decided(self.decided.delta_from(None)),
            Change::Accepted(self.newest.delta_from(Some(&self.decided))),
            Change::Timers(self.timers.clone()),
        ];
        changes
            .map(|change| Record {
                at: self.time(now),
                change,
            })
            .into()
    }

    pub fn remember(&mut self, value: &Arc<Value>) {
        if self
            .recent
            .iter()
            .all(|known| known.version != value.version)
        {
            self.recent.truncate(RECENT - 1);
            self.recent.push_front(value.clone());
        }
    }

    fn find(&self, version: Version) -> Option<&Arc<Value>> {
        [&self.newest, &self.decided]
            .into_iter()
            .chain(&self.recent)
            .find(|value| value.version == version)
    }

    /// `value` for a peer that has `base`: whole, if that is no longer known here.
    pub fn delta(&self, value: &Value, base: Version) -> Delta {
        value.delta_from(self.find(base).map(Arc::as_ref))
    }

    pub fn resolve(&self, delta: &Delta) -> Result<Arc<Value>, Unusable> {
        if let Some(known) = self.find(delta.version) {
            return Ok(known.clone());
        }
        let value = match delta.base {
            Some(base) => self.find(base).ok_or(Unusable::NoBase)?.with(delta),
            None => Value::default().with(delta),
        };
        value.map(Arc::new).ok_or(Unusable::BeyondLimits)
    }

    fn time(&self, now: Millis) -> StoreTime {
        self.clock.offset.saturating_add_unsigned(now)
    }

    pub fn age(&self, stamp: OpId, now: Millis) -> Millis {
        self.timers.age(stamp, self.time(now))
    }

    fn ages(&self, now: Millis) -> impl Iterator<Item = (Lease, Millis)> {
        self.newest
            .leases()
            .map(move |lease| (lease, self.age(lease.stamp, now)))
    }

    pub fn sees_lease_over(&self, now: Millis) -> bool {
        self.ages(now).any(|(lease, age)| lease.is_over_at(age))
    }
}
