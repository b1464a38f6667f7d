//! The coding agents' programs that Parlor works with.
//!
//! All that is particular to one of them is in its own file here, behind [`Adapter`]. The rest of
//! Parlor holds a [`Harness`], and never asks which one it is.

mod adapter;
mod claude;
mod codex;
mod gemini;
mod headless;
mod opencode;

use std::{fmt, ops::Deref, str::FromStr};

pub use adapter::{Adapter, HookTrust, USUAL_PROMPT_EVENT, Wake};
pub use headless::{Headless, Report};
use parlor_api::{Error, Result, fail, sessions::Moment};
use serde::{Serialize, Serializer};

/// Every harness, in the order in which they are shown.
static ADAPTERS: &[&dyn Adapter] = &[
    &claude::Claude,
    &codex::Codex,
    &opencode::OpenCode,
    &gemini::Gemini,
];

/// One of the harnesses. It has the methods of its [`Adapter`], and prints as its title.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Harness(usize);

impl Harness {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..ADAPTERS.len()).map(Self)
    }

    /// What its hook is told at the start of a turn.
    pub fn prompt_event(self) -> &'static str {
        let mut events = self.events().iter();
        let prompt = events.find(|(_, moment)| *moment == Moment::Prompt);
        prompt.map_or(USUAL_PROMPT_EVENT, |(name, _)| name)
    }

    /// All their names, as a choice in a sentence: `a, b or c`.
    pub fn choices() -> String {
        let mut names: Vec<&str> = Self::all().map(|harness| harness.name()).collect();
        let last = names.pop().unwrap_or_default();
        format!("{} or {last}", names.join(", "))
    }
}

impl Deref for Harness {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        ADAPTERS[self.0]
    }
}

impl FromStr for Harness {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let Some(harness) = Self::all().find(|harness| harness.name() == name) else {
            fail!(
                Usage,
                "{name:?} is not a harness that Parlor knows. Use {}.",
                Self::choices()
            )
        };
        Ok(harness)
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.title())
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Harness {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
