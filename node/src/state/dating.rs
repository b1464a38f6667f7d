//! The date as the node takes it to be, and the correction of dates that lie ahead.

use std::{collections::BTreeMap, time::Duration};

use itertools::Either;
use parlor_crypto::PublicKey;
use parlor_sync::Role;

use super::{
    Kind, Note, Reading, Room, Row, State, Table,
    rows::Keys,
    steady_clock::{Moment, SteadyClock, TOLERANCE, agree, distance},
};
use crate::{
    Result,
    claims::boot_clock,
    clock::{Time, roughly},
};

/// It has one row.
const SAVED: Table<SteadyClock> = Table::new("clock");

#[derive(Default)]
pub(super) struct Clock {
    steady: SteadyClock,
    saved: SteadyClock,
}

impl Reading {
    /// Of a clock that shows `date` now.
    pub fn of(date: Time) -> Self {
        Self { date, uptime: Duration::from_millis(boot_clock::now()) }
    }
}

impl Room {
    /// Whether every member shares this node's machine, and so its clock.
    fn is_on_one_machine(&self, home: u64) -> bool {
        let is_here = |member| self.presence(member).is_some_and(|presence| presence.home == home);
        self.members().keys().all(|member| *member == self.me || is_here(member))
    }
}

impl State {
    /// The date to put on what this node writes.
    pub fn now(&self) -> Time {
        self.clock.steady.best_date(&self.moment())
    }

    /// A date that has surely come, even if this machine's clock is ahead. Use it for what cannot be undone.
    pub fn certain_time(&self) -> Time {
        self.clock.steady.certain_date(&self.moment())
    }

    /// What a person should know if this machine's date is not the other machines'.
    pub fn clock_problem(&self) -> Option<String> {
        let now = self.moment();
        let nearest = now.others.iter().map(|other| distance(*other, now.system.date)).min()?;
        (nearest > TOLERANCE).then(|| {
            format!(
                "This machine's clock differs by {} from that of every other connected machine. Set the one \
                 that is wrong.",
                roughly(nearest)
            )
        })
    }

    fn moment(&self) -> Moment {
        let system = Reading::of(Time::now());
        let mut by_machine = BTreeMap::new();
        for (peer, room, reading) in self.peers.clocks() {
            let Some(room) = self.find_room(room).filter(|room| self.heeds_clock(room, peer)) else {
                continue;
            };
            let machine = room.presence(&peer).map_or(Either::Left(peer), |found| Either::Right(found.home));
            by_machine.insert(machine, reading.at(system.uptime));
        }
        by_machine.remove(&Either::Right(self.presence.home));
        Moment { boot: boot_clock::id(), system, others: by_machine.into_values().collect() }
    }

    fn heeds_clock(&self, room: &Room, peer: PublicKey) -> bool {
        room.role_of(&peer) >= Some(Role::Admin)
            || room.joining.as_ref().is_some_and(|joining| joining.issuer == peer)
            || self.keyring.get(&peer.fingerprint()).is_some()
    }

    pub(super) fn load_clock(&mut self) -> Result<()> {
        let saved = SAVED.try_get(self, &[])?;
        self.clock.steady = saved.unwrap_or_else(|| SteadyClock::new(&self.moment()));
        self.clock.saved = saved.unwrap_or_default();
        Ok(())
    }

    pub fn check_clock(&mut self) {
        let now = self.moment();
        self.clock.steady.check(&now);
        if self.clock.steady.is_worth_saving(&self.clock.saved) {
            self.save_clock();
        }
    }

    /// If the row is lost, the next start goes by an older one, which only makes it more careful.
    pub(super) fn save_clock(&mut self) {
        if self.ledger.rooms.is_empty() {
            return;
        }
        let note = SAVED.put(self, &[], &self.clock.steady);
        if self.jot(vec![note]).is_ok() {
            self.clock.saved = self.clock.steady;
        }
    }

    /// Gives today's date to what is dated ahead, which would otherwise outlast its room's retention.
    pub(super) fn correct_dates(&mut self) {
        let limit = Time::now().plus(TOLERANCE);
        if self.rooms().all(|room| room.latest_date <= limit) {
            return;
        }
        let now = self.moment();
        let is_steady = agree(self.clock.steady.date(&now), now.system.date);
        let is_sure =
            |room: &Room| now.is_seconded() || (is_steady && room.is_on_one_machine(self.presence.home));
        let ahead = self.rooms().filter(|room| room.latest_date > limit && is_sure(room));
        let notes: Vec<Note> = ahead.map(|room| Note::Redated(room.id, now.system.date)).collect();
        if !notes.is_empty() {
            // If the disk refuses, the next commit tries again.
            _ = self.jot(notes);
        }
    }

    pub(super) fn redate(&mut self, room: &mut Room, now: Time) {
        let is_ahead = |row: &Row| row.kind != Kind::Other && row.time > now.plus(TOLERANCE);
        let ahead: Vec<Row> = self.rows(room).from(room.redated_until).filter(is_ahead).collect();
        for row in ahead {
            self.index.put(Keys(room.number).rows().number(row.seq()), &Row { time: now, ..row });
            if row.kind == Kind::Message {
                room.keep(now, row.seq());
            }
        }
        (room.latest_date, room.redated_until) = (now, room.replica.accepted());
    }
}
