//! Backing a node up, restoring it and repairing it. These work on its folder, and need no daemon.

mod archive;
mod restore;

use std::{
    fs::{self, File},
    io,
    path::Path,
    thread,
    time::Duration,
};

use parlor_api::{
    Caller, Client, Code, Explain, NodeDir, Result, fail,
    launch::{DAEMON_LOCK, START_LOCK, try_lock},
};
pub use restore::restore;

const STOP_ATTEMPTS: usize = 100;
const STOP_PAUSE: Duration = Duration::from_millis(50);

/// Writes a backup, and returns its size. The node may be running, since any start of a log is a log.
pub fn save(dir: &NodeDir, to: &Path) -> Result<u64> {
    dir.vault()?;
    if to.exists() {
        fail!(
            Exists,
            "{} exists, and a backup overwrites nothing. Choose another name.",
            to.display()
        );
    }
    let log = dir.file("log");
    let names = archive::contents(&dir.path())
        .explain(Code::Storage, format_args!("cannot read {}", log.display()))?;
    archive::pack(&dir.path(), &names, to)
        .explain(Code::Storage, format_args!("cannot write {}", to.display()))
}

/// Sets aside what is broken in the log, and has the next start rebuild the index, which also finds
/// damaged bodies. Returns how many bytes were broken.
pub fn repair(dir: &NodeDir) -> Result<u64> {
    dir.vault()?;
    let _stopped = stop(dir)?;
    let broken = crate::core::set_damage_aside(dir)?;
    match fs::remove_dir_all(dir.file("index")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).explain(Code::Storage, "cannot remove the index")
        }
        _ => Ok(broken),
    }
}

/// Stops the daemon, and keeps any from starting for as long as the result is held.
pub(crate) fn stop(dir: &NodeDir) -> Result<[File; 2]> {
    for _ in 0..STOP_ATTEMPTS {
        let start_lock = try_lock(dir, START_LOCK)?;
        Client::new(dir.clone(), Caller::terminal()).detach()?;
        let daemon_lock = try_lock(dir, DAEMON_LOCK)?;
        if let Some(locks) = start_lock.zip(daemon_lock) {
            return Ok(locks.into());
        }
        thread::sleep(STOP_PAUSE);
    }
    fail!(
        Failed,
        "the daemon of node `{}` keeps running. Stop the service that starts it, and try again.",
        dir.name
    )
}
