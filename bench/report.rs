//! Timing, and the rows of the table.

use std::{
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use crate::support::{Node, Outcome};

/// Times in milliseconds.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn of(count: usize, mut measure: impl FnMut(usize) -> Duration) -> Self {
        Self(
            (0..count)
                .map(|round| measure(round).as_secs_f64() * 1e3)
                .collect(),
        )
    }

    pub fn add(&mut self, time: Duration) {
        self.0.push(time.as_secs_f64() * 1e3);
    }

    /// Times a command that must succeed, from its start to its exit, and returns its output.
    pub fn run(&mut self, command: &mut Command, input: &str) -> String {
        let (time, outcome) = timed(|| Outcome::fed(command, input));
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
        self.add(time);
        outcome.stdout
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent / 100).min(sorted.len() - 1)]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed(), result)
}

/// What a figure is held to.
pub enum Target<'a> {
    None,
    AtMost(f64),
    /// At most so many times another figure, which is missing if its program is not installed.
    Times(f64, &'a str, Option<f64>),
}

pub fn row(what: &str, figure: f64, unit: &str, target: Target) {
    let (beside, goal, limit) = match target {
        Target::None => (String::new(), String::new(), None),
        Target::AtMost(limit) => (String::new(), format!("{limit} {unit}"), Some(limit)),
        Target::Times(times, name, None) => {
            (format!("{name}: not installed"), format!("{times}x"), None)
        }
        Target::Times(times, name, Some(other)) => (
            format!("{name}: {other:.2} {unit} ({:.2}x)", figure / other),
            format!("{times}x"),
            Some(times * other),
        ),
    };
    let verdict = limit.map_or("", |limit| if figure <= limit { "met" } else { "MISSED" });
    println!("| {what} | {figure:.2} {unit} | {beside} | {goal} | {verdict} |");
}

/// The row for what must take no longer among `size` messages than in a small room.
pub fn flat(what: &str, size: &str, large: &Samples, small: &Samples) {
    let target = Target::Times(1.2, "small room", Some(small.median()));
    row(
        &format!("{what} among {size}"),
        large.median(),
        "ms",
        target,
    );
}

/// A peer's program, if it is installed.
pub fn installed(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// The daemon's resident memory, in MB.
pub fn memory(node: &Node) -> f64 {
    memory_of(node.pid().as_raw_nonzero().get().unsigned_abs())
}

pub fn memory_of(pid: u32) -> f64 {
    Outcome::of(Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]))
        .stdout
        .trim()
        .parse::<f64>()
        .unwrap()
        * 1024.0
        / 1e6
}
