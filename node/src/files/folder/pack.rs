//! Reads what is to be sent.

use std::{
    io::{ErrorKind, Read},
    path::Path,
};

use parlor_api::{Code, Error, Result, fail, files::Phase};
use parlor_platform::files::{FileType, MetadataExt, Mode, OsStrExt, OsStringExt};

use super::{Entry, Kind, MAX_DEPTH, MAX_ENTRIES, stays_inside};
use crate::{
    files::{
        ByteConsumer, confinement,
        confinement::{AllowedPaths, Selection, Walk},
        disk::{cannot_read, shown},
        progress::ProgressReporter,
        sealed::CHUNK,
    },
    net::framing,
};

/// A file or a folder in which nothing was found that cannot be sent.
pub struct Source<'a> {
    allowed: &'a AllowedPaths,
    top: confinement::Entry,
    selection: Selection,
    /// What it is offered as.
    pub name: String,
    /// How many bytes it would have given when it was surveyed.
    pub size: u64,
    /// How many of a folder's entries the selection left out then.
    pub left_out: usize,
}

impl<'a> Source<'a> {
    pub fn survey(
        allowed: &'a AllowedPaths,
        top: confinement::Entry,
        name: String,
        selection: Selection,
        reporter: &ProgressReporter,
    ) -> Result<Self> {
        let source = Self {
            allowed,
            size: top.info.size,
            top,
            selection,
            name,
            left_out: 0,
        };
        if !source.is_folder() {
            require_file(&source.top)?;
            return Ok(source);
        }
        let mut size = 0;
        let left_out = source.walk(|found, packed| {
            size += framing::encode(packed).len() as u64;
            if found.info.kind.is_file() {
                size += found.info.size;
            }
            reporter.at(Phase::Copying, 0)
        })?;
        Ok(Self {
            size,
            left_out,
            ..source
        })
    }

    pub fn is_folder(&self) -> bool {
        self.top.is_folder()
    }

    pub fn read(&self, consume: ByteConsumer) -> Result<()> {
        let mut buffer = vec![0; CHUNK];
        if !self.is_folder() {
            return copy(&self.top, &mut buffer, consume);
        }
        self.walk(|found, packed| {
            consume(&framing::encode(packed))?;
            if found.info.kind.is_file() {
                copy(found, &mut buffer, consume)
            } else {
                Ok(())
            }
        })?;
        Ok(())
    }

    /// Returns how many entries were left out.
    fn walk(
        &self,
        mut visit: impl FnMut(&confinement::Entry, &Entry) -> Result<()>,
    ) -> Result<usize> {
        let mut walk = Walk::new(self.allowed, &self.top, self.selection)?;
        for (count, item) in walk.by_ref().enumerate() {
            let (depth, found) = item?;
            if count >= MAX_ENTRIES || depth > MAX_DEPTH {
                fail!(
                    TooLarge,
                    "a folder can hold {MAX_ENTRIES} entries, {MAX_DEPTH} deep, and {} has more. Send an archive of it.",
                    shown(&self.top.path)
                );
            }
            let name = found.name.as_bytes().to_vec().into();
            visit(
                &found,
                &Entry {
                    depth,
                    name,
                    kind: kind_of(&found, depth)?,
                },
            )?;
        }
        Ok(walk.left_out)
    }
}

fn kind_of(found: &confinement::Entry, depth: usize) -> Result<Kind> {
    match found.info.kind {
        FileType::Directory => Ok(Kind::Folder),
        FileType::Symlink => Ok(Kind::Link(link_target(found, depth)?.into())),
        _ => {
            require_file(found)?;
            Ok(Kind::File {
                size: found.info.size,
                executable: found.info.mode.contains(Mode::XUSR),
            })
        }
    }
}

fn link_target(link: &confinement::Entry, depth: usize) -> Result<Vec<u8>> {
    let target = link
        .parent
        .folder
        .link_target(&link.name)
        .map_err(cannot_read(&link.path))?;
    if !stays_inside(depth, target.as_bytes()) {
        fail!(
            Failed,
            "{} is a link to {}, which may lead outside the folder. Make it a plain relative link, remove it, \
             or send an archive.",
            shown(&link.path),
            shown(target.as_ref())
        );
    }
    Ok(target.into_vec())
}

fn require_file(found: &confinement::Entry) -> Result<()> {
    let what = match found.info.kind {
        FileType::RegularFile => return Ok(()),
        FileType::Symlink => return Err(changed(&found.path)),
        FileType::Fifo => "a pipe",
        FileType::Socket => "a socket",
        _ => "a device",
    };
    fail!(
        Failed,
        "{} is {what}, and only files and folders can be sent. Save what it gives in a file.",
        shown(&found.path)
    )
}

/// Gives as many bytes as the file had when it was `found`. One that grows meanwhile, as a log does, is fine.
fn copy(found: &confinement::Entry, buffer: &mut [u8], consume: ByteConsumer) -> Result<()> {
    let path = &found.path;
    let size = found.info.size;
    let mut file = found.open().map_err(cannot_read(path))?;
    let before = file.metadata().map_err(cannot_read(path))?;
    if before.ino() != found.info.inode {
        return Err(changed(path));
    }
    let mut left = size;
    while left > 0 {
        let piece = &mut buffer[..left.min(CHUNK as u64) as usize];
        match file.read_exact(piece) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(changed(path)),
            read => read.map_err(cannot_read(path))?,
        }
        consume(piece)?;
        left -= piece.len() as u64;
    }
    // The kernel's own files claim to be empty.
    let hid_bytes = size == 0 && file.read(buffer).is_ok_and(|len| len > 0);
    let after = file.metadata().map_err(cannot_read(path))?;
    let rewritten =
        after.len() <= size && (hid_bytes || after.modified().ok() != before.modified().ok());
    if rewritten {
        Err(changed(path))
    } else {
        Ok(())
    }
}

fn changed(path: &Path) -> Error {
    Code::Failed.error(format_args!(
        "{} changed while it was being read, so nothing was offered. Try again, or send a copy of it.",
        shown(path)
    ))
}
