//! Processes as `proc_pidinfo` shows them, through `sysinfo`.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Entry, Process};

pub fn look_up(pid: u32) -> Option<Entry> {
    let system = snapshot(pid, ProcessRefreshKind::nothing())?;
    // A process that may not be inspected is listed with no start.
    let found = system
        .process(Pid::from_u32(pid))
        .filter(|found| found.start_time() > 0)?;
    Some(Entry {
        process: Process {
            pid,
            birth: found.start_time(),
        },
        parent: found.parent().map_or(0, Pid::as_u32),
        is_zombie: found.status() == ProcessStatus::Zombie,
    })
}

pub fn command_line(pid: u32) -> Vec<String> {
    let system = snapshot(
        pid,
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
    );
    let words = system
        .as_ref()
        .and_then(|system| system.process(Pid::from_u32(pid)))
        .map(sysinfo::Process::cmd)
        .unwrap_or_default();
    words
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

/// Births are seconds since 1970, so they stay apart across boots.
pub fn scope() -> &'static str {
    "machine"
}

fn snapshot(pid: u32, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    // The kernel has id 0, and is its own parent.
    if pid != 0 {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[Pid::from_u32(pid)]),
            false,
            details,
        );
    }
    Some(system)
}
