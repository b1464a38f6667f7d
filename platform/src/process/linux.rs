//! Processes as `/proc` shows them.

use std::{fs, sync::LazyLock};

use parlor_crypto::Hash;

use super::{Entry, Process};

pub fn look_up(pid: u32) -> Option<Entry> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The fields after the program's name, which may hold anything.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    Some(Entry {
        process: Process {
            pid,
            birth: fields.get(19)?.parse().ok()?,
        },
        parent: fields.get(1)?.parse().ok()?,
        is_zombie: *fields.first()? == "Z",
    })
}

pub fn command_line(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line)
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

/// Births count from the boot, and each container has ids of its own.
pub fn scope() -> &'static str {
    static SCOPE: LazyLock<String> = LazyLock::new(|| {
        let boot = crate::boot::name().unwrap_or_default();
        let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        let hash = Hash::of(format!("{boot}{}", namespace.display()).as_bytes());
        hash.to_string()[..16].to_owned()
    });
    &SCOPE
}
