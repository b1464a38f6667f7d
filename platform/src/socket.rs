//! Sockets between the programs of one machine, at paths of any length.

pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::{
    ffi::OsStr,
    fs::{File, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
};
use tempfile::TempDir;

/// The longest path, in bytes, that is sure to fit a socket's address.
const MAX_PATH: usize = 99;
const LINK: &str = "folder";

pub fn connect(path: &Path) -> io::Result<Stream> {
    with_address(path, Stream::connect)
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    with_address(path, Listener::bind)
}

/// Whether a sandbox refused the connection, and not the socket's permissions.
pub fn is_forbidden_by_sandbox(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::PERM)
}

/// Returns once either end has closed the connection.
pub fn wait_for_hang_up(stream: &Stream) {
    // On macOS any data that arrives uses up a `poll`'s watch, so there a new one is set up each
    // second.
    let renewal = Timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    let timeout = if cfg!(target_os = "linux") {
        None
    } else {
        Some(&renewal)
    };
    while matches!(
        poll(&mut [PollFd::new(stream, PollFlags::HUP)], timeout),
        Ok(0) | Err(Errno::INTR)
    ) {}
}

/// Runs `act` with `path`, or with a shorter way to it if that is too long.
fn with_address<T>(path: &Path, act: fn(PathBuf) -> io::Result<T>) -> io::Result<T> {
    if fits(path) {
        return act(path.to_owned());
    }
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    if cfg!(target_os = "linux") {
        let folder = File::open(folder)?;
        act(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
    } else {
        let holder = link_to(folder, name)?;
        act(holder.path().join(LINK).join(name))
    }
}

/// A new folder that holds a link to `folder`, where no other user can replace it.
fn link_to(folder: &Path, socket_name: &OsStr) -> io::Result<TempDir> {
    let mut private = tempfile::Builder::new();
    private.prefix("parlor-");
    private.permissions(Permissions::from_mode(0o700));
    // A sandbox may allow only `TMPDIR`, which may itself be long.
    let holder = match private.tempdir() {
        Ok(holder) if fits(&holder.path().join(LINK).join(socket_name)) => holder,
        _ => private.tempdir_in("/tmp")?,
    };
    symlink(std::path::absolute(folder)?, holder.path().join(LINK))?;
    Ok(holder)
}

fn fits(path: &Path) -> bool {
    path.as_os_str().len() <= MAX_PATH
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_leads_to_a_socket_whose_path_is_too_long_and_takes_nothing_with_it() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("x".repeat(150));
        std::fs::create_dir(&folder).unwrap();
        let path = folder.join("socket");
        assert!(Listener::bind(&path).is_err());

        let holder = link_to(&folder, "socket".as_ref()).unwrap();
        let listener = Listener::bind(holder.path().join(LINK).join("socket")).unwrap();
        drop(holder);
        let _stream = connect(&path).unwrap();
        listener.accept().unwrap();
    }
}
