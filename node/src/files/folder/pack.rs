//! Reads what is to be sent.

use std::{
    fs::{self, File, Metadata},
    io::{ErrorKind, Read},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{FileTypeExt, MetadataExt, OpenOptionsExt},
    },
    path::Path,
};

use rustix::fs::OFlags;
use walkdir::WalkDir;

use super::{Entry, Kind, MAX_DEPTH, MAX_ENTRIES, stays_inside};
use crate::{
    Code, Error, Result,
    api::files::Phase,
    fail,
    files::{
        Each,
        disk::{cannot_read, shown},
        meter::Meter,
        sealed::CHUNK,
    },
    net::framing,
};

/// A file or a folder in which nothing was found that cannot be sent.
pub struct Source<'a> {
    path: &'a Path,
    pub is_folder: bool,
    /// How many bytes it would have given when it was surveyed.
    pub size: u64,
}

impl<'a> Source<'a> {
    /// `path` must not be a link.
    pub fn survey(path: &'a Path, meter: &Meter) -> Result<Self> {
        let found = path.symlink_metadata().map_err(cannot_read(path))?;
        if !found.is_dir() {
            return require_file(path, &found).map(|()| Self { path, is_folder: false, size: found.len() });
        }
        let mut size = 0;
        walk(path, |_, entry, found| {
            size += framing::encode(entry).len() as u64 + if found.is_file() { found.len() } else { 0 };
            meter.at(Phase::Copying, 0)
        })?;
        Ok(Self { path, is_folder: true, size })
    }

    pub fn read(&self, each: Each) -> Result<()> {
        let mut buffer = vec![0; CHUNK];
        if !self.is_folder {
            let found = self.path.symlink_metadata().map_err(cannot_read(self.path))?;
            return copy(self.path, &found, &mut buffer, each);
        }
        walk(self.path, |path, entry, found| {
            each(&framing::encode(entry))?;
            if found.is_file() { copy(path, found, &mut buffer, each) } else { Ok(()) }
        })
    }
}

/// In the order of names, so that the same folder always has the same hash.
fn walk(top: &Path, mut visit: impl FnMut(&Path, &Entry, &Metadata) -> Result<()>) -> Result<()> {
    let unreadable = |error: walkdir::Error| {
        let path = error.path().unwrap_or(top).to_owned();
        cannot_read(&path)(error.into_io_error().unwrap_or(ErrorKind::Other.into()))
    };
    for (count, item) in WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter().enumerate() {
        let item = item.map_err(unreadable)?;
        let (path, depth, found) = (item.path(), item.depth() - 1, item.metadata().map_err(unreadable)?);
        if count >= MAX_ENTRIES || depth > MAX_DEPTH {
            fail!(
                TooLarge,
                "a folder can hold {MAX_ENTRIES} entries, {MAX_DEPTH} deep, and {} has more. Send an archive of it.",
                shown(top)
            );
        }
        let kind = if found.is_dir() {
            Kind::Folder
        } else if found.is_symlink() {
            Kind::Link(link_target(path, depth)?.into())
        } else {
            require_file(path, &found)?;
            Kind::File { size: found.len(), executable: found.mode() & 0o100 != 0 }
        };
        visit(path, &Entry { depth, name: item.file_name().as_bytes().to_vec().into(), kind }, &found)?;
    }
    Ok(())
}

fn link_target(path: &Path, depth: usize) -> Result<Vec<u8>> {
    let target = fs::read_link(path).map_err(cannot_read(path))?;
    if !stays_inside(depth, target.as_os_str().as_bytes()) {
        fail!(
            Failed,
            "{} is a link to {}, which may lead outside the folder. Make it a plain relative link, remove it, \
             or send an archive.",
            shown(path),
            shown(&target)
        );
    }
    Ok(target.into_os_string().into_vec())
}

fn require_file(path: &Path, found: &Metadata) -> Result<()> {
    let what = match found.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_fifo() => "a pipe",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    fail!(
        Failed,
        "{} is {what}, and only files and folders can be sent. Save what it gives in a file.",
        shown(path)
    )
}

/// Gives as many bytes as the file had when it was `found`. One that grows meanwhile, as a log does, is fine.
fn copy(path: &Path, found: &Metadata, buffer: &mut [u8], each: Each) -> Result<()> {
    // A link or a pipe may have taken its place.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let mut file = File::options().read(true).custom_flags(flags).open(path).map_err(cannot_read(path))?;
    let mut left = found.len();
    while left > 0 {
        let piece = &mut buffer[..left.min(CHUNK as u64) as usize];
        match file.read_exact(piece) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(changed(path)),
            read => read.map_err(cannot_read(path))?,
        }
        each(piece)?;
        left -= piece.len() as u64;
    }
    // The kernel's own files claim to be empty.
    let hid_bytes = found.len() == 0 && file.read(buffer).is_ok_and(|len| len > 0);
    let after = file.metadata().map_err(cannot_read(path))?;
    let rewritten =
        after.len() <= found.len() && (hid_bytes || after.modified().ok() != found.modified().ok());
    if rewritten || after.ino() != found.ino() { Err(changed(path)) } else { Ok(()) }
}

fn changed(path: &Path) -> Error {
    Code::Failed.error(format_args!(
        "{} changed while it was being read, so nothing was offered. Try again, or send a copy of it.",
        shown(path)
    ))
}
