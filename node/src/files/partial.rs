//! The hidden file that a `get` fills, beside where the result is to be. The next `get` goes on with it.

use std::{
    ffi::{OsStr, OsString},
    fs::{File, TryLockError},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    thread,
};

use parlor_api::{Result, files::Phase};
use parlor_platform::{
    files::{FileExt, MetadataExt},
    open_folder::OpenFolder,
    this_process,
};

use super::{
    ByteConsumer,
    disk::{AppendFile, cannot_read, cannot_write},
    offers::RoomOffer,
    progress::{ProgressReporter, TICK},
    sealed::CHUNK,
    verify::Sink,
};

/// How the name of every unfinished file starts.
pub const PREFIX: &str = ".parlor-";
/// Past this, a file reuses its own pages of the cache, which is quicker than pushing out everything else.
const CACHED: u64 = 64 << 20;

/// It is locked for as long as this lives.
pub struct Partial<'a> {
    pub folder: &'a OpenFolder,
    pub name: OsString,
    pub path: PathBuf,
    pub output: AppendFile,
}

impl<'a> Partial<'a> {
    /// Waits for any other `get` of the same bytes into `folder`.
    pub fn open(
        folder: &'a OpenFolder,
        offer: &RoomOffer,
        reporter: &ProgressReporter,
    ) -> Result<Self> {
        let name = name_for(offer);
        let path = folder.path().join(&name);
        loop {
            if let Some(file) = lock(folder, &name).map_err(cannot_write(&path))? {
                let output = AppendFile::new(file, CACHED).map_err(cannot_write(&path))?;
                return Ok(Self {
                    folder,
                    name,
                    path,
                    output,
                });
            }
            reporter.at(Phase::Waiting, 0)?;
            thread::sleep(TICK / 10);
        }
    }

    /// Removes what is left of an offer that can no longer be completed.
    pub fn forget(folder: &Path, offer: &RoomOffer) {
        let name = name_for(offer);
        if let Ok(folder) = OpenFolder::open(folder)
            && folder.info(&name).is_ok()
            && let Ok(Some(_locked)) = lock(&folder, &name)
        {
            _ = folder.remove_file(&name);
        }
    }

    pub fn remove(self) {
        _ = self.folder.remove_file(&self.name);
    }
}

/// Named after the hash, so that a new offer of the same bytes resumes too.
fn name_for(offer: &RoomOffer) -> OsString {
    format!("{PREFIX}{}.part", &offer.view.file.sha256[..32]).into()
}

/// `None` while another holds it.
fn lock(folder: &OpenFolder, name: &OsStr) -> io::Result<Option<File>> {
    let (file, fresh) = match folder.create_file(name) {
        Err(taken) if taken.kind() == ErrorKind::AlreadyExists => match folder.edit_file(name) {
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
    if !folder
        .info(name)
        .is_ok_and(|named| named.inode == held.ino())
    {
        return Ok(None);
    }
    let ours = held.is_file() && held.nlink() == 1 && held.uid() == this_process::user_id();
    if fresh || ours {
        Ok(Some(file))
    } else {
        Err(io::Error::other("something else has that name"))
    }
}

impl Sink for Partial<'_> {
    fn replay(&mut self, consume: ByteConsumer) -> Result<()> {
        let len = self.output.len();
        let mut buffer = vec![0; len.min(CHUNK as u64) as usize];
        (0..len).step_by(CHUNK).try_for_each(|offset| {
            let piece = &mut buffer[..(len - offset).min(CHUNK as u64) as usize];
            self.output
                .file
                .read_exact_at(piece, offset)
                .map_err(cannot_read(&self.path))?;
            consume(piece)
        })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.output.append(bytes).map_err(cannot_write(&self.path))
    }

    fn clear(&mut self) -> Result<()> {
        self.output.truncate(0).map_err(cannot_write(&self.path))
    }
}
