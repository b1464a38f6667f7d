//! The copies of a key that restores leave in a home.

use std::{fs, io, path::Path};

use parlor_crypto::{PublicKey, vault::Vault};
use zeroize::Zeroizing;

use crate::{Code, Explain, NodeDir, Result};

/// The node's folder within the temporary one of a restore.
pub const UNPACKED: &str = "node";

/// Whose key a file holds.
pub fn owner_of(key_file: &Path) -> io::Result<PublicKey> {
    let text = Zeroizing::new(fs::read_to_string(key_file)?);
    Vault::parse(&text)
        .map(|vault| vault.public)
        .map_err(io::Error::other)
}

/// Deletes the copies of `dir`'s key from the folders that restores have set aside or left unfinished.
/// A passphrase that is set or changed later would not cover them.
pub fn remove_stray_keys(dir: &NodeDir) -> Result<()> {
    let public = dir.vault()?.public;
    let nodes = dir.home.path().join("nodes");
    let remove = || {
        for folder in fs::read_dir(&nodes)? {
            let folder = folder?;
            let name = folder.file_name().to_string_lossy().into_owned();
            let key_file = if name.starts_with(".restoring-") {
                folder.path().join(UNPACKED).join("key")
            } else if name.starts_with('.') && name.contains("-before-") {
                folder.path().join("key")
            } else {
                continue;
            };
            // Through a link, that file could be the node's own.
            if folder.file_type()?.is_dir()
                && owner_of(&key_file).is_ok_and(|owner| owner == public)
            {
                fs::remove_file(key_file)?;
            }
        }
        io::Result::Ok(())
    };
    remove().explain(
        Code::Storage,
        format_args!("cannot delete old copies of the key in {}", nodes.display()),
    )
}
