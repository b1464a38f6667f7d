//! Tells a node's folder from a copy of it, by the inode and birth time of its `votes` folder.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{Code, Explain, Result, clock::Time, home::create_private, write_atomically};

pub struct Provenance {
    /// Names this one store of votes.
    pub voter: u64,
    /// The folder is new, or was copied or restored since the daemon last ran in it.
    pub is_new: bool,
    folder: PathBuf,
}

impl Provenance {
    /// Empties `folder` if it is a copy: votes that went back in time must never be cast again.
    pub fn examine(folder: &Path) -> Result<Self> {
        let examine = || {
            create_private(folder)?;
            let recorded = fs::read_to_string(folder.join("voter")).unwrap_or_default();
            let voter = recorded.strip_prefix(&stamp(folder)?).and_then(|voter| voter.trim().parse().ok());
            if voter.is_none() {
                fs::remove_dir_all(folder)?;
                create_private(folder)?;
            }
            let (is_new, voter) = (voter.is_none(), voter.unwrap_or_else(parlor_crypto::random));
            io::Result::Ok(Self { voter, is_new, folder: folder.to_owned() })
        };
        examine().explain(Code::Storage, format_args!("cannot use {}", folder.display()))
    }

    /// Call it once the log has recorded what follows from `is_new`.
    pub fn adopt(&self) -> Result<()> {
        let stamp = stamp(&self.folder).explain(Code::Storage, self.folder.display())?;
        write_atomically(&self.folder.join("voter"), format!("{stamp}{}\n", self.voter).as_bytes())
    }
}

fn stamp(folder: &Path) -> io::Result<String> {
    let folder = fs::metadata(folder)?;
    Ok(format!("{} {} ", folder.ino(), folder.created().map_or(0, |born| Time::from(born).0)))
}
