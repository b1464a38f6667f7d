//! Keeps enough of the disk for revoking, removing and erasing.
//!
//! Parlor's own writes stop short of a full disk, the least needed first. Against other programs there is a
//! file that only holds space, and that is given up when nothing else is left.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use parlor_platform::files::{DiskSpace, allocate, disk_space};

const MIB: u64 = 1024 * 1024;
const FILE: &str = "reserve";
const FILE_SIZE: u64 = MIB;

/// The size of a disk and what is free on it, in bytes.
#[derive(Clone, Copy)]
pub struct Space {
    pub free: u64,
    pub total: u64,
}

/// How much a write is needed, the least first.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    /// Messages and edits.
    Content,
    /// Other members' entries that have no body, which may be removals or redactions.
    Membership,
    /// Cursors and the like.
    Bookkeeping,
    /// What this node's operator takes back, and what follows from it.
    Essential,
}

pub struct Reserve {
    folder: PathBuf,
    is_held: bool,
    disk_size: Option<u64>,
}

impl Space {
    /// `None` if the file system does not say.
    pub fn at(path: &Path) -> Option<Self> {
        let DiskSpace { free, total } = disk_space(path)?;
        Some(Self { free, total })
    }

    /// How much a write of this priority must leave free.
    pub fn kept_from(self, priority: Priority) -> u64 {
        let most = (self.total / 16).clamp(2 * MIB, 64 * MIB);
        match priority {
            Priority::Content => most,
            Priority::Membership => most / 2,
            Priority::Bookkeeping => FILE_SIZE,
            Priority::Essential => 0,
        }
    }
}

impl Reserve {
    pub fn new(folder: PathBuf) -> Self {
        let disk_size = Space::at(&folder).map(|space| space.total);
        Self {
            folder,
            is_held: false,
            disk_size,
        }
    }

    pub fn disk_size(&self) -> Option<u64> {
        self.disk_size
    }

    /// Call it before a write of `len` bytes. It refuses the write, or frees space for it.
    pub fn admit(&mut self, priority: Priority, len: usize) -> io::Result<()> {
        let Some(space) = Space::at(&self.folder) else {
            return Ok(());
        };
        self.disk_size = Some(space.total);
        let left = space.free.saturating_sub(len as u64);
        if left < space.kept_from(priority) {
            let kept = space.kept_from(priority) / MIB;
            let cause = format!(
                "the last {kept} MiB of the disk are kept for revoking, removing and erasing"
            );
            return Err(io::Error::new(io::ErrorKind::StorageFull, cause));
        }
        if left < FILE_SIZE / 2 {
            _ = fs::remove_file(self.folder.join(FILE));
            self.is_held = false;
        } else if !self.is_held && left >= FILE_SIZE + space.kept_from(Priority::Content) {
            // It is tried once: some file systems cannot set space aside.
            self.is_held = true;
            if let Err(error) = self.hold() {
                tracing::warn!(%error, "cannot set disk space aside");
            }
        }
        Ok(())
    }

    fn hold(&self) -> io::Result<()> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(FILE))?;
        if file.metadata()?.len() < FILE_SIZE {
            allocate(&file, FILE_SIZE)?;
        }
        Ok(())
    }
}
