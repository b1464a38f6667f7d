//! The copies of a key that restores leave in a home.

use std::{
    fs::{self, DirEntry},
    io,
    path::{Path, PathBuf},
};

use parlor_crypto::{PublicKey, vault::Vault};
use zeroize::Zeroizing;

use crate::{Code, Explain, NodeDir, Result};

/// Starts the name of the temporary folder of a restore.
pub const UNPACKING: &str = ".restoring-";
/// The node's folder within that.
pub const UNPACKED: &str = "node";
/// Follows the node's name in that of the folder which a restore has replaced.
pub const SET_ASIDE: &str = "-before-";

/// Whose key a file holds.
pub fn owner_of(key_file: &Path) -> io::Result<PublicKey> {
    let text = Zeroizing::new(fs::read_to_string(key_file)?);
    let vault = Vault::parse(&text).map_err(io::Error::other)?;
    Ok(vault.public)
}

/// Deletes the copies of `dir`'s key from the folders that restores have set aside or left unfinished.
/// A passphrase that is set or changed later would not cover them.
pub fn remove_stray_keys(dir: &NodeDir) -> Result<()> {
    let owner = dir.vault()?.public;
    let nodes = dir.home.path().join("nodes");
    remove_keys_of(owner, &nodes).explain(
        Code::Storage,
        format_args!("cannot delete old copies of the key in {}", nodes.display()),
    )
}

fn remove_keys_of(owner: PublicKey, nodes: &Path) -> io::Result<()> {
    for entry in fs::read_dir(nodes)? {
        if let Some(key_file) = stray_key_file(&entry?)?
            && owner_of(&key_file).is_ok_and(|found| found == owner)
        {
            fs::remove_file(key_file)?;
        }
    }
    Ok(())
}

/// Where the key would be, if `entry` is a folder that a restore has left.
fn stray_key_file(entry: &DirEntry) -> io::Result<Option<PathBuf>> {
    // Through a link, that file could be the node's own.
    if !entry.file_type()?.is_dir() {
        return Ok(None);
    }
    let name = entry.file_name().to_string_lossy().into_owned();
    if name.starts_with(UNPACKING) {
        Ok(Some(entry.path().join(UNPACKED).join("key")))
    } else if name.starts_with('.') && name.contains(SET_ASIDE) {
        Ok(Some(entry.path().join("key")))
    } else {
        Ok(None)
    }
}
