//! Keeps a daemon from writing anywhere but in the folder that it started in.
//!
//! The daemon holds some files open and finds others by their path. Once the folder has been renamed,
//! removed or replaced, the two are different places, and what it wrote by path would be lost. So from
//! then on such writes fail.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::OnceLock,
};

use rustix::fs::{AtFlags, unlinkat};

pub struct Pinned {
    path: PathBuf,
    folder: File,
}

static PINNED: OnceLock<Pinned> = OnceLock::new();

/// Ties this process to the folder that `path` leads to now.
pub fn pin(path: PathBuf) -> io::Result<()> {
    let folder = File::open(&path)?;
    PINNED.get_or_init(|| Pinned { path, folder });
    Ok(())
}

/// The pinned folder, if its path no longer leads to it.
pub fn moved() -> Option<&'static Pinned> {
    PINNED.get().filter(|pinned| pinned.has_moved())
}

/// Never fails outside a daemon.
pub fn check() -> io::Result<()> {
    if moved().is_some() {
        return Err(io::Error::other(
            "the node's folder was moved while its daemon ran; run the command again",
        ));
    }
    Ok(())
}

impl Pinned {
    /// Removes a file from the folder, wherever that is now.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(unlinkat(&self.folder, name, AtFlags::empty())?)
    }

    fn has_moved(&self) -> bool {
        match (fs::metadata(&self.path), self.folder.metadata()) {
            (Ok(named), Ok(held)) => (named.dev(), named.ino()) != (held.dev(), held.ino()),
            (Err(error), _) => {
                matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
            }
            (Ok(_), Err(_)) => false,
        }
    }
}
