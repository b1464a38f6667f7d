//! Writes a file that is someone else's, so that it stays the same file to all who use it.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use parlor_platform::{
    files::{MetadataExt, chown, fchown, private_folder},
    this_process,
};
use tempfile::NamedTempFile;

/// Puts a whole new file in its place where it can, so that no reader and no crash meets half of one.
pub fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let target = path.canonicalize()?;
    let old = fs::metadata(&target)?;
    // A new file would part it from its other names.
    if old.nlink() > 1 {
        return write_in_place(&target, content);
    }
    match replace(&target, content, &old) {
        Err(error) if forbids_replacing(&error) => write_in_place(&target, content),
        replaced => replaced,
    }
}

/// The file is a mount point, or its folder is closed to us, or we cannot give a file to its owner.
pub fn forbids_replacing(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        ResourceBusy | CrossesDevices | PermissionDenied | ReadOnlyFilesystem | InvalidInput
    )
}

fn replace(target: &Path, content: &[u8], old: &Metadata) -> io::Result<()> {
    let mut new = NamedTempFile::new_in(folder_of(target)?)?;
    fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
    new.as_file().set_permissions(old.permissions())?;
    new.write_all(content)?;
    new.as_file().sync_all()?;
    new.persist(target)?;
    sync_folder_of(target)
}

/// It is not emptied first, so that the old content can be put back even on a full disk.
fn write_in_place(target: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(target)?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}

/// The folders that `path` needs and that do not exist, the innermost first.
pub fn missing_folders(path: &Path) -> Vec<PathBuf> {
    path.ancestors()
        .skip(1)
        .take_while(|folder| !folder.exists())
        .map(Path::to_owned)
        .collect()
}

/// Makes a file, and the folders for it, that only their owner can read.
pub fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    for folder in missing_folders(path).iter().rev() {
        private_folder().create(folder)?;
        give_to_folders_owner(folder)?;
        sync_folder_of(folder)?;
    }
    let mut new = NamedTempFile::new_in(folder_of(path)?)?;
    give_to_folders_owner(new.path())?;
    new.write_all(content)?;
    new.as_file().sync_all()?;
    new.persist_noclobber(path)?;
    sync_folder_of(path)
}

/// What root makes in a user's home, as under `sudo`, must be readable to that user's harness.
fn give_to_folders_owner(path: &Path) -> io::Result<()> {
    let folder = fs::metadata(folder_of(path)?)?;
    if !this_process::is_root() || folder.uid() == 0 {
        return Ok(());
    }
    match chown(path, Some(folder.uid()), Some(folder.gid())) {
        // A folder that is shared with a container's host may decide its owners by itself.
        Err(error) if forbids_replacing(&error) => Ok(()),
        given => given,
    }
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    path.parent().ok_or(ErrorKind::InvalidInput.into())
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(folder_of(path)?)?.sync_all()
}
