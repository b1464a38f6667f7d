//! The lines on the node's socket, and the socket's address.

use std::{
    fs::{File, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    sync::OnceLock,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Error, NodeDir, time::Time};

pub const SOCKET: &str = "socket";
/// The longest path, in bytes, that is sure to fit a socket's address.
const MAX_SOCKET_PATH: usize = 99;
/// The longest request, in bytes: the longest message, were every character escaped, and as much again.
pub const MAX_REQUEST: u64 = 64 * 1024 * 1024;

/// The first line of a request. Its arguments are the second. It is the same in every version.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub build: Build,
    pub call: String,
    pub caller: Caller,
}

#[derive(Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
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
            let build = Self::of(&path, env!("CARGO_PKG_VERSION"));
            if IS_PARLOR.get().is_some() {
                build
            } else {
                Self {
                    path: String::new(),
                    ..build
                }
            }
        })
    }

    /// The program that is at `path` now.
    pub fn of(path: &Path, version: &str) -> Self {
        Self {
            version: version
                .split('.')
                .map(|part| part.parse().unwrap_or(0))
                .collect(),
            modified: path
                .metadata()
                .and_then(|file| file.modified())
                .map_or(0, |time| Time::from(time).0),
            path: path.to_str().unwrap_or_default().to_owned(),
        }
    }

    /// Whether a daemon of build `running` should make way for this: it is later, or has replaced it.
    pub fn supersedes(&self, running: &Self) -> bool {
        let later = (&self.version, self.modified) > (&running.version, running.modified);
        let on_disk = || {
            Path::new(&self.path)
                .metadata()
                .and_then(|file| file.modified())
                .map(|time| Time::from(time).0)
        };
        self != running
            && (later || self.path == running.path)
            && on_disk().is_ok_and(|time| time == self.modified)
    }
}

/// Runs `act` with the address of the node's socket, or with a shorter way to it if that is too long.
pub fn at_socket<T>(dir: &NodeDir, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let path = dir.file(SOCKET);
    if path.as_os_str().len() <= MAX_SOCKET_PATH {
        act(path)
    } else if cfg!(target_os = "linux") {
        through_descriptor(&dir.path(), act)
    } else {
        through_link(&dir.path(), act)
    }
}

fn through_descriptor<T>(
    folder: &Path,
    act: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let folder = File::open(folder)?;
    act(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into())
}

/// The link lasts only for the call, in a new folder in which no other user can replace it.
fn through_link<T>(folder: &Path, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let mut private = tempfile::Builder::new();
    private
        .prefix("parlor-")
        .permissions(Permissions::from_mode(0o700));
    let fits = |made: &tempfile::TempDir| {
        made.path().join("node").join(SOCKET).as_os_str().len() <= MAX_SOCKET_PATH
    };
    // A sandbox may allow only `TMPDIR`, which may itself be long.
    let private = match private.tempdir() {
        Ok(made) if fits(&made) => made,
        _ => private.tempdir_in("/tmp")?,
    };
    let link = private.path().join("node");
    symlink(folder, &link)?;
    act(link.join(SOCKET))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    #[test]
    fn link_leads_to_a_socket_whose_path_is_too_long_and_leaves_nothing_behind() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("x".repeat(150));
        std::fs::create_dir(&folder).unwrap();
        assert!(UnixListener::bind(folder.join(SOCKET)).is_err());

        let listener = through_link(&folder, UnixListener::bind).unwrap();
        let (_stream, used) =
            through_link(&folder, |path| Ok((UnixStream::connect(&path)?, path))).unwrap();
        listener.accept().unwrap();
        assert!(folder.join(SOCKET).exists());
        assert!(!used.ancestors().nth(2).unwrap().exists());
    }
}
