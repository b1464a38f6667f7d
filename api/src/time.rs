//! The system's date, for what is shown to people. What is erased goes by `State::certain_time` instead.

use std::{
    fmt,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The last second of the year 9999, which is the last that can be printed.
const LATEST: u64 = 253_402_300_799_000_000;

/// Microseconds since 1970. It prints, and is written in JSON, as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "String")]
pub struct Time(pub u64);

impl Time {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn plus(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_add(span.as_micros().try_into().unwrap_or(u64::MAX)),
        )
    }

    pub fn minus(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(Self(0).plus(span).0))
    }

    /// How long after `earlier` it is. Zero if it is not.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// How long ago it was. Zero if it is yet to come.
    pub fn elapsed(self) -> Duration {
        Self::now().since(self)
    }

    /// How long until it comes. Zero if it has passed.
    pub fn remaining(self) -> Duration {
        self.since(Self::now())
    }

    /// `3m ago`, `just now` or `in 2h`.
    pub fn relative(self) -> String {
        match (self.elapsed(), self.remaining()) {
            (past, _) if past.as_secs() >= 5 => format!("{} ago", roughly(past)),
            (_, ahead) if ahead.as_secs() >= 1 => format!("in {}", roughly(ahead)),
            _ => "just now".to_owned(),
        }
    }

    fn system(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_micros(self.0.min(LATEST))
    }
}

/// A span rounded to one unit: `40s`, `15m`, `2h`, `7d`.
pub fn roughly(span: Duration) -> String {
    let seconds = span.as_secs_f64();
    let units = [(86_400.0, 'd'), (3_600.0, 'h'), (60.0, 'm')];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= size * 1.5)
        .unwrap_or((1.0, 's'));
    format!("{:.0}{unit}", seconds / size)
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(0).plus(time.duration_since(UNIX_EPOCH).unwrap_or_default())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_seconds(self.system()).fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            self.0.serialize(out)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return u64::deserialize(input).map(Self);
        }
        humantime::parse_rfc3339(&String::deserialize(input)?)
            .map(Self::from)
            .map_err(serde::de::Error::custom)
    }
}

/// Longer than anything is worth waiting for, and short enough that no sum of times overflows.
pub const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Seconds, or a number with a unit.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // The parser would take it for months.
    if text
        .split(|c: char| !c.is_alphabetic())
        .any(|unit| unit == "M")
    {
        return Err(
            "`M` could mean minutes or months. Write minutes as 30m, and longer times as 30d"
                .to_owned(),
        );
    }
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration
        .filter(|duration| *duration <= LONGEST)
        .ok_or("give seconds, or such as 90s, 15m, 2h or 7d".to_owned())
}
