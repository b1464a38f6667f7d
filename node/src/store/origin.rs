//! Tells a node's folder from a copy of it, by the inode and birth time of its `votes` folder.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use parlor_api::{Code, Explain, Result, time::Time, write_atomically};
use parlor_platform::files::{MetadataExt, create_private};

/// While this file is among a room's votes, they are a copy, and must never be cast again.
pub const COPIED: &str = "copied";
const STAMP: &str = "voter";

pub struct Provenance {
    /// Names this one store of votes.
    pub voter: u64,
    /// The folder is new, or was copied or restored since the daemon last ran in it.
    pub is_new: bool,
    folder: PathBuf,
}

impl Provenance {
    /// If `folder` is a copy, marks each room's votes in it as [`COPIED`].
    pub fn examine(folder: &Path) -> Result<Self> {
        let examine = || {
            create_private(folder)?;
            let voter = stamped_voter(folder)?;
            if voter.is_none() {
                mark_copied(folder)?;
            }
            let is_new = voter.is_none();
            let voter = voter.unwrap_or_else(parlor_crypto::random);
            io::Result::Ok(Self {
                voter,
                is_new,
                folder: folder.to_owned(),
            })
        };
        examine().explain(
            Code::Storage,
            format_args!("cannot use {}", folder.display()),
        )
    }

    /// Call it once the log has recorded what follows from `is_new`.
    pub fn adopt(&self) -> Result<()> {
        write_stamp(&self.folder, self.voter)
    }

    /// Makes `copy` the original, and `original` a copy, so that at no time both can vote. No daemon may
    /// have run since the copy was made. A folder that was itself a copy has nothing to hand on.
    pub fn transfer(original: &Path, copy: &Path) -> Result<()> {
        let take = || {
            let voter = stamped_voter(original)?;
            if voter.is_some() {
                fs::remove_file(original.join(STAMP))?;
                File::open(original)?.sync_all()?;
            }
            io::Result::Ok(voter)
        };
        match take().explain(
            Code::Storage,
            format_args!("cannot use {}", original.display()),
        )? {
            Some(voter) => write_stamp(copy, voter),
            None => Ok(()),
        }
    }
}

/// `None` unless the stamp was written in this very folder.
fn stamped_voter(folder: &Path) -> io::Result<Option<u64>> {
    let Ok(recorded) = fs::read_to_string(folder.join(STAMP)) else {
        return Ok(None);
    };
    Ok(recorded
        .strip_prefix(&stamp(folder)?)
        .and_then(|voter| voter.trim().parse().ok()))
}

fn write_stamp(folder: &Path, voter: u64) -> Result<()> {
    let stamp = stamp(folder).explain(Code::Storage, folder.display())?;
    write_atomically(&folder.join(STAMP), format!("{stamp}{voter}\n").as_bytes())
}

fn stamp(folder: &Path) -> io::Result<String> {
    let folder = fs::metadata(folder)?;
    Ok(format!(
        "{} {} ",
        folder.ino(),
        folder.created().map_or(0, |born| Time::from(born).0)
    ))
}

fn mark_copied(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let room = entry?.path();
        if room.is_dir() {
            File::create(room.join(COPIED))?;
            File::open(&room)?.sync_all()?;
        }
    }
    Ok(())
}
