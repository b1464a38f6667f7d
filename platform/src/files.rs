//! Files and folders that only their owner can use.

use std::{
    fs::{DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use crate::pinned;

/// Makes a folder, and those above it, that only this user can enter. Their names are on disk after it.
pub fn create_private(folder: &Path) -> io::Result<()> {
    // In a daemon whose folder has been moved, this would make it again at the old place.
    pinned::check()?;
    let missing: Vec<&Path> = folder
        .ancestors()
        .take_while(|above| !above.exists())
        .collect();
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    missing
        .iter()
        .filter_map(|made| made.parent())
        .try_for_each(|parent| File::open(parent)?.sync_all())?;
    pinned::check()
}
