//! Names a process, so that its death is noticed and its descendants are known.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;

use rustix::{
    io::Errno,
    process::{Pid, test_kill_process},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a harness or its user may put between itself and a command.
const WRAPPERS: [&str; 10] = [
    "sh", "ash", "bash", "dash", "fish", "ksh", "zsh", "env", "nice", "timeout",
];
/// A bound for a chain of parents that changes while it is read.
const MAX_DEPTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub pid: u32,
    /// When it started, which tells it from a later process with the same id.
    pub birth: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Liveness {
    Running,
    Gone,
    /// The system does not say, as when no descriptor is left to ask it with.
    Unknown,
}

/// What the system says of a process.
struct Entry {
    process: Process,
    parent: u32,
    /// It has exited, and its parent has yet to notice.
    is_zombie: bool,
}

/// Whether this is a program that was started as our hook or MCP server and has Parlor do the work, as a
/// version manager's shim does.
pub fn is_shim(words: &[String]) -> bool {
    words
        .windows(2)
        .any(|pair| pair == ["agent", "hook"] || pair == ["agent", "mcp"])
}

impl Process {
    pub fn current() -> Option<Self> {
        Self::lineage(std::process::id()).next()
    }

    /// The process with this id, its parent, that one's parent, and so on.
    pub fn lineage(pid: u32) -> impl Iterator<Item = Self> {
        let mut next = pid;
        let climb = move || {
            let entry = system::look_up(next)?;
            next = entry.parent;
            Some(entry.process)
        };
        std::iter::from_fn(climb).take(MAX_DEPTH)
    }

    /// This process's parent, that one's parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        Self::lineage(std::os::unix::process::parent_id())
    }

    /// The program that had this one run: the nearest ancestor that is not just passing a command on.
    pub fn harness() -> Option<Self> {
        Self::ancestors().find(|process| !process.is_wrapper())
    }

    /// As [`harness`](Self::harness), for another process.
    pub fn harness_of(pid: u32) -> Option<Self> {
        Self::lineage(pid)
            .skip(1)
            .find(|process| !process.is_wrapper())
    }

    /// Ids and births mean the same to two processes only if this is the same for both.
    pub fn scope() -> &'static str {
        system::scope()
    }

    /// Empty if the system does not say.
    pub fn command_line(&self) -> Vec<String> {
        system::command_line(self.pid)
    }

    /// A shell with no arguments is a person's.
    pub fn is_wrapper(&self) -> bool {
        let words = self.command_line();
        if is_shim(&words) {
            return true;
        }
        let [program, _, ..] = &words[..] else {
            return false;
        };
        program
            .rsplit('/')
            .next()
            .is_some_and(|name| WRAPPERS.contains(&name))
    }

    pub fn liveness(&self) -> Liveness {
        match system::look_up(self.pid) {
            Some(entry) if entry.process == *self && !entry.is_zombie => Liveness::Running,
            Some(_) => Liveness::Gone,
            None if self.id_is_free() => Liveness::Gone,
            None => Liveness::Unknown,
        }
    }

    fn id_is_free(&self) -> bool {
        let pid = self.pid.try_into().ok().and_then(Pid::from_raw);
        pid.is_none_or(|pid| test_kill_process(pid) == Err(Errno::SRCH))
    }
}
