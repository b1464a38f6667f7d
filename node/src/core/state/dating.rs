//! The date as the node takes it to be, and the correction of dates that lie ahead.

use std::collections::BTreeMap;

use itertools::Either;
use parlor_api::{
    Result,
    time::{Time, roughly},
};
use parlor_crypto::PublicKey;
use parlor_sync::Role;

use super::{
    Kind, LocalRecord, Reading, Room, Row, State, Table,
    rows::Keys,
    steady_clock::{Moment, SteadyClock, TOLERANCE, agree, distance},
};

/// It has one row.
const SAVED: Table<SteadyClock> = Table::new("clock");

#[derive(Default)]
pub(super) struct Steady {
    current: SteadyClock,
    saved: SteadyClock,
}

impl Room {
    /// Whether every member shares this node's machine, and so its clock.
    fn is_on_one_machine(&self, home: u64) -> bool {
        let is_here = |member| {
            self.presence(member)
                .is_some_and(|presence| presence.home == home)
        };
        self.members()
            .keys()
            .all(|member| *member == self.me || is_here(member))
    }
}

impl State {
    /// Of a clock that shows `date` now.
    pub fn reading(&self, date: Time) -> Reading {
        Reading {
            date,
            uptime: self.clock.uptime(),
        }
    }

    /// The date to put on what this node writes.
    pub fn now(&self) -> Time {
        self.steady.current.best_date(&self.moment())
    }

    /// A date that has surely come, even if this machine's clock is ahead. Use it for what cannot be undone.
    pub fn certain_time(&self) -> Time {
        self.steady.current.certain_date(&self.moment())
    }

    /// What a person should know if this machine's date is not the other machines'.
    pub fn clock_problem(&self) -> Option<String> {
        let now = self.moment();
        let nearest = now
            .others
            .iter()
            .map(|other| distance(*other, now.system.date))
            .min()?;
        (nearest > TOLERANCE).then(|| {
            format!(
                "This machine's clock differs by {} from that of every other connected machine. Set the one \
                 that is wrong.",
                roughly(nearest)
            )
        })
    }

    fn moment(&self) -> Moment {
        let system = self.reading(self.clock.date());
        let mut by_machine = BTreeMap::new();
        for (peer, room, reading) in self.peers.clocks() {
            let Some(room) = self
                .find_room(room)
                .filter(|room| self.heeds_clock(room, peer))
            else {
                continue;
            };
            let machine = room
                .presence(&peer)
                .map_or(Either::Left(peer), |found| Either::Right(found.home));
            by_machine.insert(machine, reading.at(system.uptime));
        }
        by_machine.remove(&Either::Right(self.presence.home));
        Moment {
            boot: self.clock.boot(),
            system,
            others: by_machine.into_values().collect(),
        }
    }

    fn heeds_clock(&self, room: &Room, peer: PublicKey) -> bool {
        room.role_of(&peer) >= Some(Role::Admin)
            || room
                .joining
                .as_ref()
                .is_some_and(|joining| joining.issuer == peer)
            || self.is_trusted(&peer)
    }

    pub(super) fn load_clock(&mut self) -> Result<()> {
        let saved = SAVED.get(self, &[])?;
        self.steady.current = saved.unwrap_or_else(|| SteadyClock::new(&self.moment()));
        self.steady.saved = saved.unwrap_or_default();
        Ok(())
    }

    pub fn check_clock(&mut self) {
        let now = self.moment();
        self.steady.current.check(&now);
        if self.steady.current.is_worth_saving(&self.steady.saved) {
            self.save_clock();
        }
    }

    /// If the row is lost, the next start goes by an older one, which only makes it more careful.
    pub(super) fn save_clock(&mut self) {
        if self.checkpoint.rooms.is_empty() {
            return;
        }
        let local_record = SAVED.put(self, &[], &self.steady.current);
        if self.commit_unsynced(vec![local_record]).is_ok() {
            self.steady.saved = self.steady.current;
        }
    }

    /// Gives today's date to what is dated ahead, which would otherwise outlast its room's retention.
    pub(super) fn correct_dates(&mut self) {
        let limit = self.clock.date().plus(TOLERANCE);
        if self.rooms().all(|room| room.latest_date <= limit) {
            return;
        }
        let now = self.moment();
        let is_steady = agree(self.steady.current.date(&now), now.system.date);
        let is_sure = |room: &Room| {
            now.is_seconded() || (is_steady && room.is_on_one_machine(self.presence.home))
        };
        let ahead = self
            .rooms()
            .filter(|room| room.latest_date > limit && is_sure(room));
        let local_records: Vec<LocalRecord> = ahead
            .map(|room| LocalRecord::Redated(room.id, now.system.date))
            .collect();
        if !local_records.is_empty() {
            // If the disk refuses, the next commit tries again.
            _ = self.commit_unsynced(local_records);
        }
    }

    pub(super) fn redate(&mut self, room: &mut Room, now: Time) {
        let is_ahead = |row: &Row| row.kind != Kind::Other && row.time > now.plus(TOLERANCE);
        let ahead: Vec<Row> = self
            .rows(room)
            .from(room.redated_until)
            .filter(is_ahead)
            .collect();
        for row in ahead {
            self.index.put(
                Keys(room.number).rows().number(row.seq()),
                &Row { time: now, ..row },
            );
            if row.kind == Kind::Message {
                room.keep(now, row.seq());
            }
        }
        (room.latest_date, room.redated_until) = (now, room.replica.accepted());
    }
}
