//! Files and folders: keeping them private, getting them onto the disk, and the space that is left.

/// What std has for files on Unix, and Parlor uses as it is. Another system must supply the same.
pub use std::os::unix::{
    ffi::{OsStrExt, OsStringExt},
    fs::{FileExt, MetadataExt, PermissionsExt, chown, fchown, symlink},
};
use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

pub use rustix::fs::{FileType, Mode};

use crate::pinned;

/// In bytes.
pub struct DiskSpace {
    pub free: u64,
    pub total: u64,
}

/// Makes folders that only this user can enter.
pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// If these options create a file, only this user can read it.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Makes a folder, and those above it, that only this user can enter. Their names are on disk after
/// it.
pub fn create_private(folder: &Path) -> io::Result<()> {
    // In a daemon whose folder has been moved, this would make it again at the old place.
    pinned::check()?;
    let missing: Vec<&Path> = folder
        .ancestors()
        .take_while(|above| !above.exists())
        .collect();
    private_folder().recursive(true).create(folder)?;
    missing
        .iter()
        .filter_map(|made| made.parent())
        .try_for_each(|parent| File::open(parent)?.sync_all())?;
    pinned::check()
}

/// `None` if the file system does not say.
pub fn disk_space(path: &Path) -> Option<DiskSpace> {
    let disk = rustix::fs::statvfs(path).ok()?;
    if disk.f_blocks == 0 {
        return None;
    }
    Some(DiskSpace {
        free: disk.f_bavail.saturating_mul(disk.f_frsize),
        total: disk.f_blocks.saturating_mul(disk.f_frsize),
    })
}

/// Takes the disk's space for the first `size` bytes of `file`.
pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    Ok(rustix::fs::fallocate(
        file,
        rustix::fs::FallocateFlags::empty(),
        0,
        size,
    )?)
}

/// From `offset` on, starts writing the pages that are dirty, without waiting, and drops the
/// others.
#[cfg(target_os = "linux")]
pub fn start_writing_back(file: &File, offset: u64) {
    _ = rustix::fs::fadvise(file, offset, None, rustix::fs::Advice::DontNeed);
}

/// This system takes no such advice.
#[cfg(not(target_os = "linux"))]
pub fn start_writing_back(_file: &File, _offset: u64) {}

/// Syncs `entries`, and then the open `folder` that they lie under.
pub fn sync_tree(folder: &File, entries: &[PathBuf]) -> io::Result<()> {
    // From so many entries on, syncing their whole file system is quicker.
    #[cfg(target_os = "linux")]
    if entries.len() >= 64 {
        return Ok(rustix::fs::syncfs(folder)?);
    }
    for entry in entries {
        rustix::fs::fsync(File::open(entry)?)?;
    }
    // On macOS only this one has the drive empty its cache, for all of them.
    folder.sync_all()
}
