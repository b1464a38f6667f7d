//! Keeps a daemon from writing anywhere but in the folder that it started in.
//!
//! The daemon holds some files open and finds others by their path. Once the folder has been renamed,
//! removed or replaced, the two are different places, and what it wrote by path would be lost. So from
//! then on such writes fail, and the daemon exits as if killed, which its log is made to survive. The
//! next command starts one in the right place.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process,
    sync::OnceLock,
    thread,
    time::Duration,
};

use rustix::fs::{AtFlags, unlinkat};

use crate::{Code, Explain, NodeDir, Result, api::wire::SOCKET};

/// How soon a daemon that gets no command notices.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

struct Pinned {
    path: PathBuf,
    folder: File,
}

static PINNED: OnceLock<Pinned> = OnceLock::new();

/// Makes this process the daemon of the folder that `dir` leads to now.
pub fn pin(dir: &NodeDir) -> Result<()> {
    let path = dir.path();
    let folder = File::open(&path).explain(Code::Storage, format_args!("cannot open {}", path.display()))?;
    PINNED.get_or_init(|| Pinned { path, folder });
    thread::spawn(|| {
        loop {
            thread::sleep(LOOK_AGAIN);
            exit_if_moved(|| {});
        }
    });
    Ok(())
}

impl Pinned {
    fn has_moved(&self) -> bool {
        match (fs::metadata(&self.path), self.folder.metadata()) {
            (Ok(named), Ok(held)) => (named.dev(), named.ino()) != (held.dev(), held.ino()),
            (Err(error), _) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
            (Ok(_), Err(_)) => false,
        }
    }
}

/// Never fails outside a daemon.
pub fn check() -> io::Result<()> {
    if PINNED.get().is_some_and(Pinned::has_moved) {
        return Err(io::Error::other(
            "the node's folder was moved while its daemon ran; run the command again",
        ));
    }
    Ok(())
}

/// By the time of `last_words`, no new caller can reach this daemon.
pub fn exit_if_moved(last_words: impl FnOnce()) {
    let Some(pinned) = PINNED.get().filter(|pinned| pinned.has_moved()) else { return };
    tracing::warn!("stopping, since the node's folder has been moved");
    _ = unlinkat(&pinned.folder, SOCKET, AtFlags::empty());
    last_words();
    process::exit(0)
}
