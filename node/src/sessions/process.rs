//! Names a harness's process, so that its death is noticed and its children find their session.

use serde::{Deserialize, Serialize};

/// What a harness or its user may put between itself and a command.
const WRAPPERS: [&str; 10] = ["sh", "ash", "bash", "dash", "fish", "ksh", "zsh", "env", "nice", "timeout"];
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// Tells it from a later process with the same id.
    pub birth: u64,
}

struct Entry {
    process: Process,
    parent: u32,
}

impl Process {
    pub fn current() -> Option<Self> {
        look_up(std::process::id()).map(|entry| entry.process)
    }

    /// This process's parent, that one's parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        let parent = look_up(std::os::unix::process::parent_id());
        std::iter::successors(parent, |entry| look_up(entry.parent))
            .take(MAX_DEPTH)
            .map(|entry| entry.process)
    }

    /// The program that had this one run: the nearest ancestor that is not just passing a command on.
    pub fn harness() -> Option<Self> {
        Self::ancestors().find(|process| !is_wrapper(&command_line(process.pid)))
    }

    pub fn is_running(&self) -> bool {
        look_up(self.pid).is_some_and(|entry| entry.process == *self)
    }
}

/// A shell with no arguments is a person's.
fn is_wrapper(words: &[String]) -> bool {
    matches!(words, [program, _, ..] if program.rsplit('/').next().is_some_and(|name| WRAPPERS.contains(&name)))
}

/// `None` if it has exited, whether or not its parent has noticed.
#[cfg(target_os = "linux")]
fn look_up(pid: u32) -> Option<Entry> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The fields after the program's name, which may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let (state, parent, birth) =
        (fields.first()?, fields.get(1)?.parse().ok()?, fields.get(19)?.parse().ok()?);
    (*state != "Z").then_some(Entry { process: Process { pid, birth }, parent })
}

#[cfg(target_os = "linux")]
fn command_line(pid: u32) -> Vec<String> {
    let line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

#[cfg(not(target_os = "linux"))]
fn look_up(pid: u32) -> Option<Entry> {
    let fields = ps(pid, "state=,ppid=,lstart=");
    let [state, parent, started @ ..] = &fields[..] else { return None };
    let process = Process { pid, birth: crc32fast::hash(started.concat().as_bytes()).into() };
    (!state.starts_with('Z')).then_some(Entry { process, parent: parent.parse().ok()? })
}

#[cfg(not(target_os = "linux"))]
fn command_line(pid: u32) -> Vec<String> {
    ps(pid, "command=")
}

#[cfg(not(target_os = "linux"))]
fn ps(pid: u32, fields: &str) -> Vec<String> {
    let mut ps = std::process::Command::new("/bin/ps");
    let output = ps.env_clear().args(["-o", fields, "-p", &pid.to_string()]).output();
    let output = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).split_whitespace().map(str::to_owned).collect()
}
