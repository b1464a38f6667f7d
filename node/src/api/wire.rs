//! The lines on the node's socket, and the socket's address.

use std::{
    fs::File,
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use serde::{Deserialize, Serialize};

use super::Caller;
use crate::{Error, NodeDir, clock::Time};

pub const SOCKET: &str = "socket";
/// The longest request, in bytes: the longest message, were every character escaped, and as much again.
pub const MAX_REQUEST: u64 = 64 * 1024 * 1024;

/// The first line of a request. Its arguments are the second. It is the same in every version.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub build: Build,
    pub call: String,
    pub caller: Caller,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Response<R, P> {
    Ok(R),
    Progress(P),
    Error(Error),
    /// Nothing was done: the daemon is making way for a newer one. Ask that.
    Upgrading,
}

static IS_PARLOR: OnceLock<()> = OnceLock::new();

/// Says that this program can run as the daemon. Any other that links this library starts `parlor` from
/// `PATH`, and never replaces a daemon.
pub fn declare_parlor() {
    IS_PARLOR.get_or_init(|| ());
}

/// Which program is speaking.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub version: Vec<u32>,
    /// When the file last changed, in microseconds.
    pub modified: u64,
    pub path: String,
}

impl Build {
    /// This program, as it was on disk when first asked.
    pub fn current() -> &'static Self {
        static CURRENT: OnceLock<Build> = OnceLock::new();
        CURRENT.get_or_init(|| {
            let path = std::env::current_exe().unwrap_or_default();
            let modified =
                path.metadata().and_then(|file| file.modified()).map_or(0, |time| Time::from(time).0);
            let version =
                env!("CARGO_PKG_VERSION").split('.').map(|part| part.parse().unwrap_or(0)).collect();
            Self {
                version,
                modified,
                path: path.to_str().filter(|_| IS_PARLOR.get().is_some()).unwrap_or_default().to_owned(),
            }
        })
    }

    /// Whether a daemon of build `running` should make way for this: it is later, or has replaced it.
    pub fn supersedes(&self, running: &Self) -> bool {
        let later = (&self.version, self.modified) > (&running.version, running.modified);
        let on_disk = || {
            Path::new(&self.path).metadata().and_then(|file| file.modified()).map(|time| Time::from(time).0)
        };
        self != running
            && (later || self.path == running.path)
            && on_disk().is_ok_and(|time| time == self.modified)
    }
}

/// Runs `act` with the address of the node's socket. An address holds about a hundred bytes, so on Linux
/// a longer one goes by way of a descriptor of the folder.
pub fn at_socket<T>(dir: &NodeDir, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let path = dir.file(SOCKET);
    if path.as_os_str().len() < 100 || !cfg!(target_os = "linux") {
        return act(path);
    }
    let folder = File::open(dir.path())?;
    act(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into())
}
