//! The hidden file that a `get` fills, beside where the result is to be. The next `get` goes on with it.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    thread,
};

use rustix::fs::OFlags;

use super::{
    Each,
    disk::{Spool, cannot_read, cannot_write},
    meter::{Meter, TICK},
    offers::Found,
    sealed::CHUNK,
    verify::Sink,
};
use crate::{Result, api::files::Phase};

/// How the name of every unfinished file starts.
pub const PREFIX: &str = ".parlor-";
/// Past this, a file reuses its own pages of the cache, which is quicker than pushing out everything else.
const CACHED: u64 = 64 << 20;

/// It is locked for as long as this lives.
pub struct Partial {
    pub path: PathBuf,
    pub spool: Spool,
}

impl Partial {
    /// Waits for any other `get` of the same bytes into `folder`.
    pub fn open(folder: &Path, offer: &Found, meter: &Meter) -> Result<Self> {
        let path = path(folder, offer);
        loop {
            if let Some(file) = lock(&path).map_err(cannot_write(&path))? {
                return Ok(Self { spool: Spool::new(file, CACHED).map_err(cannot_write(&path))?, path });
            }
            meter.at(Phase::Waiting, 0)?;
            thread::sleep(TICK / 10);
        }
    }

    /// Removes what is left of an offer that can no longer be completed.
    pub fn forget(folder: &Path, offer: &Found) {
        let path = path(folder, offer);
        if path.exists()
            && let Ok(Some(_locked)) = lock(&path)
        {
            _ = fs::remove_file(&path);
        }
    }

    pub fn remove(self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Named after the hash, so that a new offer of the same bytes resumes too.
fn path(folder: &Path, offer: &Found) -> PathBuf {
    folder.join(format!("{PREFIX}{}.part", &offer.view.file.sha256[..32]))
}

/// `None` while another holds it.
fn lock(path: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    options.read(true).write(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32);
    let (file, fresh) = match options.clone().create_new(true).open(path) {
        Err(taken) if taken.kind() == ErrorKind::AlreadyExists => match options.open(path) {
            Err(gone) if gone.kind() == ErrorKind::NotFound => return Ok(None),
            opened => (opened?, false),
        },
        created => (created?, true),
    };
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        locked => locked?,
    }
    // Whoever held it may have given it its final name meanwhile.
    let held = file.metadata()?;
    if !path.symlink_metadata().is_ok_and(|named| named.ino() == held.ino()) {
        return Ok(None);
    }
    let ours = held.is_file() && held.nlink() == 1 && held.uid() == rustix::process::geteuid().as_raw();
    if fresh || ours { Ok(Some(file)) } else { Err(io::Error::other("something else has that name")) }
}

impl Sink for Partial {
    fn replay(&mut self, each: Each) -> Result<()> {
        let len = self.spool.len();
        let mut buffer = vec![0; len.min(CHUNK as u64) as usize];
        (0..len).step_by(CHUNK).try_for_each(|offset| {
            let piece = &mut buffer[..(len - offset).min(CHUNK as u64) as usize];
            self.spool.file.read_exact_at(piece, offset).map_err(cannot_read(&self.path))?;
            each(piece)
        })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.spool.append(bytes).map_err(cannot_write(&self.path))
    }

    fn clear(&mut self) -> Result<()> {
        self.spool.truncate(0).map_err(cannot_write(&self.path))
    }
}
