//! A date that one wrong clock cannot move.
//!
//! The system's date can be set to anything at any moment. The steady clock runs on the time since boot, which
//! cannot be set, and takes over a jump of the date only when another machine agrees with it, or when it has
//! lasted. Nothing here reads a clock.

use std::time::Duration;

use parlor_api::time::Time;
use parlor_sync::CLOCK_TOLERANCE;
use serde::{Deserialize, Serialize};

pub const TOLERANCE: Duration = Duration::from_micros(CLOCK_TOLERANCE);
/// With no other machine to ask, a jump is believed once it has lasted a hundredth of its size, or this long.
const LONGEST_DOUBT: Duration = Duration::from_secs(24 * 3600);

/// What a clock showed at some time since this machine's boot.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    pub date: Time,
    pub uptime: Duration,
}

/// What all the clocks show at one moment.
pub struct Moment {
    /// Changes when the machine restarts.
    pub boot: u64,
    pub system: Reading,
    /// One date for each other machine that is connected.
    pub others: Vec<Time>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SteadyClock {
    boot: u64,
    last: Reading,
    /// Another machine has agreed with it since the boot. If not, it may have missed time while it was off.
    is_confirmed: bool,
    /// When the system's date was first seen to differ, with nobody to ask.
    doubted_since: Option<Time>,
    /// How far behind it all other machines were, and until when that is heeded.
    objection: Option<(Duration, Time)>,
}

impl Reading {
    /// What the clock shows later, unless it is set meanwhile.
    pub fn at(self, uptime: Duration) -> Time {
        self.date.plus(uptime.saturating_sub(self.uptime))
    }

    /// Whether the clock has not been set between `earlier` and this.
    pub fn follows(self, earlier: Self) -> bool {
        agree(self.date, earlier.at(self.uptime))
    }
}

impl Moment {
    /// The latest date among the machines that disagree with this one.
    fn latest_dissent(&self) -> Option<Time> {
        self.others
            .iter()
            .copied()
            .filter(|other| !agree(*other, self.system.date))
            .max()
    }

    /// Whether another machine agrees with this one's date, and those that agree outnumber those that do not.
    /// Two homes on one host look like two machines, and share a clock.
    pub fn is_seconded(&self) -> bool {
        let agreeing = self
            .others
            .iter()
            .filter(|other| agree(**other, self.system.date))
            .count();
        let disagreeing = self.others.len() - agreeing;
        agreeing > 0 && agreeing + 1 > disagreeing
    }
}

impl SteadyClock {
    pub fn new(now: &Moment) -> Self {
        Self {
            boot: now.boot,
            last: now.system,
            ..Self::default()
        }
    }

    pub fn date(&self, now: &Moment) -> Time {
        if now.boot == self.boot {
            self.last.at(now.system.uptime)
        } else {
            self.last.date
        }
    }

    /// The date to put on what is written. In doubt it is the later one: a date that lies ahead is corrected by
    /// those who read it, but one that lies behind could have a message expire at once.
    pub fn best_date(&self, now: &Moment) -> Time {
        let steady = self.date(now);
        let mut dates = now.others.clone();
        dates.push(now.system.date);
        if self.is_confirmed || (now.others.is_empty() && steady > now.system.date) {
            dates.push(steady);
        }
        dates.sort();
        let middle = dates[dates.len() / 2];
        if now.is_seconded() || agree(middle, now.system.date) {
            now.system.date
        } else {
            middle
        }
    }

    /// A date that has surely come. Only this decides what is erased.
    pub fn certain_date(&self, now: &Moment) -> Time {
        let steady = self.date(now);
        let disputed = self
            .objection
            .filter(|(_, until)| steady < *until)
            .map(|(behind, _)| behind);
        // Within the tolerance the system's date stands, so that the two clocks do not drift apart.
        if disputed.is_none() && agree(steady, now.system.date) {
            return now.system.date;
        }
        steady
            .minus(disputed.unwrap_or_default())
            .min(now.system.date)
    }

    /// Compares it with the other clocks, and sets it if they are to be believed.
    pub fn check(&mut self, now: &Moment) {
        self.last = Reading {
            date: self.date(now),
            uptime: now.system.uptime,
        };
        if now.boot != self.boot {
            (self.boot, self.is_confirmed) = (now.boot, false);
        }
        if now.is_seconded() {
            *self = Self {
                is_confirmed: true,
                ..Self::new(now)
            };
        } else if let Some(other) = now.latest_dissent() {
            self.weigh_disagreement(now.system.date, other);
        } else {
            self.check_alone(now.system.date);
        }
    }

    /// Whether a restart would lose something that matters, if `saved` is what it would start from.
    pub fn is_worth_saving(&self, saved: &Self) -> bool {
        let standing = |clock: &Self| {
            (
                clock.boot,
                clock.is_confirmed,
                clock.doubted_since.is_some(),
                clock.objection.is_some(),
            )
        };
        standing(self) != standing(saved)
            || !self.last.follows(saved.last)
            || self.last.uptime > saved.last.uptime + Duration::from_secs(3600)
    }

    fn weigh_disagreement(&mut self, system: Time, other: Time) {
        self.doubted_since = None;
        if self.is_confirmed {
            return;
        }
        let steady = self.last.date.clamp(system.min(other), system.max(other));
        self.last.date = steady;
        self.objection =
            (other < steady).then(|| (distance(steady, other), steady.plus(LONGEST_DOUBT)));
    }

    fn check_alone(&mut self, system: Time) {
        let steady = self.last.date;
        if !agree(steady, system) {
            let doubted_for = distance(steady, *self.doubted_since.get_or_insert(steady));
            if doubted_for < LONGEST_DOUBT.min(distance(steady, system) / 100) {
                return;
            }
            (self.is_confirmed, self.objection) = (false, None);
        }
        (self.last.date, self.doubted_since) = (system, None);
    }
}

pub fn distance(one: Time, other: Time) -> Duration {
    Duration::from_micros(one.0.abs_diff(other.0))
}

pub fn agree(one: Time, other: Time) -> bool {
    distance(one, other) <= TOLERANCE
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3600;
    const YEAR: i64 = 365 * 24 * HOUR;

    /// A date, in seconds from an arbitrary one.
    fn date(seconds: i64) -> Time {
        Time((50 * YEAR + seconds) as u64 * 1_000_000)
    }

    fn moment(boot: u64, uptime: i64, system: i64, others: &[i64]) -> Moment {
        let system = Reading {
            date: date(system),
            uptime: Duration::from_secs(uptime as u64),
        };
        Moment {
            boot,
            system,
            others: others.iter().copied().map(date).collect(),
        }
    }

    /// The best date and the certain one, after a clock has seen these moments.
    fn after(moments: &[Moment]) -> (Time, Time) {
        let mut clock = SteadyClock::new(&moments[0]);
        moments.iter().for_each(|now| clock.check(now));
        let last = &moments[moments.len() - 1];
        (clock.best_date(last), clock.certain_date(last))
    }

    #[test]
    fn jump_ahead_erases_nothing_for_as_long_as_another_machine_disagrees() {
        let week = 7 * 24 * HOUR;
        let moments = [
            moment(1, 0, 0, &[0]),
            moment(1, 9, YEAR, &[]),
            moment(1, week, YEAR + week, &[week]),
        ];
        assert_eq!(after(&moments[..2]).1, date(9));
        assert_eq!(after(&moments), (date(week), date(week)));
    }

    #[test]
    fn second_home_on_the_same_host_does_not_outvote_the_other_machines() {
        assert_eq!(
            after(&[moment(1, 0, 0, &[0]), moment(1, 9, YEAR, &[YEAR, 9, 9])]),
            (date(9), date(9))
        );
    }

    #[test]
    fn jump_back_dates_nothing_early() {
        assert_eq!(
            after(&[moment(1, 0, 0, &[]), moment(1, 9, -YEAR, &[])]).0,
            date(9)
        );
        assert_eq!(
            after(&[moment(1, 0, 0, &[]), moment(2, 9, -YEAR, &[])]).0,
            date(0)
        );
        assert_eq!(after(&[moment(1, 0, -YEAR, &[0])]).0, date(0));
    }

    #[test]
    fn time_that_passed_while_the_machine_was_off_counts_once_it_is_seconded_or_has_lasted() {
        let before = || moment(1, 0, 0, &[]);
        let night = 14 * HOUR;
        assert_eq!(
            after(&[before(), moment(2, 9, night, &[])]),
            (date(night), date(0))
        );
        assert_eq!(
            after(&[before(), moment(2, 9, night, &[night])]).1,
            date(night)
        );
        let later = moment(2, 609, night + 600, &[]);
        assert_eq!(
            after(&[before(), moment(2, 9, night, &[]), later]).1,
            date(night + 600)
        );
    }

    #[test]
    fn clock_that_was_ahead_from_the_start_erases_nothing_when_its_peer_goes() {
        assert_eq!(
            after(&[moment(1, 0, YEAR, &[0]), moment(1, 9, YEAR + 9, &[])]).1,
            date(9)
        );
    }

    #[test]
    fn another_machines_wrong_clock_changes_nothing_here() {
        for wrong in [YEAR, -YEAR] {
            assert_eq!(
                after(&[moment(1, 0, 0, &[0]), moment(1, 9, 9, &[wrong])]),
                (date(9), date(9))
            );
        }
    }
}
