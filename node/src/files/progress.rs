//! Reports progress at a steady pace, which is also how long work finds out that it should stop.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use parlor_api::{
    Call, Result, fail,
    files::{Phase, Progress},
};

use crate::core::Context;

pub const TICK: Duration = Duration::from_millis(100);

pub struct ProgressReporter<'a> {
    total: u64,
    last: Cell<Instant>,
    report: Box<dyn Fn(Progress) -> Result<()> + 'a>,
}

/// Fails once the caller has hung up. The first use starts to watch for that, as a call's reporter does.
pub fn require_caller(cx: &Context) -> Result<()> {
    if cx.is_abandoned() {
        fail!(
            Unreachable,
            "the daemon stopped before the command was done. Run it again."
        );
    }
    Ok(())
}

impl<'a> ProgressReporter<'a> {
    pub fn new(total: u64, report: impl Fn(Progress) -> Result<()> + 'a) -> Self {
        Self {
            total,
            last: Cell::new(Instant::now()),
            report: Box::new(report),
        }
    }

    pub fn for_call<C: Call<Progress = Progress>>(cx: &'a Context, total: u64) -> Self {
        _ = require_caller(cx);
        Self::new(total, |progress| {
            require_caller(cx)?;
            cx.progress::<C>(progress)
        })
    }

    /// An error means that nobody wants the result any more.
    pub fn at(&self, phase: Phase, done: u64) -> Result<()> {
        if self.last.get().elapsed() < TICK {
            return Ok(());
        }
        self.last.set(Instant::now());
        (self.report)(Progress {
            phase,
            done: done.min(self.total),
            total: self.total,
        })
    }
}
