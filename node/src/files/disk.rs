//! Writing many bytes to a disk, and saying what went wrong with one.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::Path,
};

use parlor_api::{Code, Error, Result, fail, text};
use parlor_platform::files::{FileExt, start_writing_back};

use crate::store::{Priority, Space};

/// The disk is set to work after so many bytes, so that the sync at the end finds little left to do.
const STRIDE: u64 = 8 * 1024 * 1024;

/// A file that is written from front to back.
pub struct AppendFile {
    pub file: File,
    len: u64,
    handed_over: u64,
    /// How much of its start stays in the page cache once it is on the disk.
    cached: u64,
}

impl AppendFile {
    pub fn new(file: File, cached: u64) -> io::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self {
            file,
            len,
            handed_over: len,
            cached,
        })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.len)?;
        self.len += bytes.len() as u64;
        if self.len - self.handed_over >= STRIDE {
            start_writing_back(&self.file, self.handed_over.min(self.cached));
            self.handed_over = self.len;
        }
        Ok(())
    }

    pub fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.len = len;
        self.handed_over = len;
        self.file.set_len(len)
    }
}

/// Fails now what would fail only once the disk is down to its reserve. A disk that gives no figures passes.
pub fn require_space(folder: &Path, needed: u64) -> Result<()> {
    let usable = |space: Space| {
        space
            .free
            .saturating_sub(space.kept_from(Priority::Content))
    };
    match Space::at(folder).map(usable) {
        Some(free) if free < needed => fail!(
            Storage,
            "the disk of {} is too full: this takes {}, and {} are free. Free some space.",
            shown(folder),
            bytes(needed),
            bytes(free)
        ),
        _ => Ok(()),
    }
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let advice = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "The disk is full: free some space"
            }
            _ => "Check that folder, or choose another",
        };
        Code::Storage.error_from(
            &cause,
            format_args!("cannot write {}: {cause}. {advice}.", shown(path)),
        )
    }
}

pub fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| match cause.kind() {
        ErrorKind::NotFound => {
            Code::NotFound.error(format_args!("there is no {}. Check the path.", shown(path)))
        }
        _ => Code::Failed.error_from(
            &cause,
            format_args!(
                "cannot read {}: {cause}. Check the path and its permissions.",
                shown(path)
            ),
        ),
    }
}

/// A path for a message. A peer may have chosen part of it.
pub fn shown(path: &Path) -> String {
    text::quote(&path.to_string_lossy())
}

/// `900 B`, `1.5 MiB`.
pub fn bytes(count: u64) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB"]
        .into_iter()
        .zip([10, 20, 30, 40]);
    match units.rev().find(|(_, shift)| count >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", count as f64 / (1u64 << shift) as f64),
        None => format!("{count} B"),
    }
}
