//! Making a node's folder from a backup.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use parlor_api::{
    Code, Explain, NodeDir, Result, fail,
    key_copies::{SET_ASIDE, UNPACKED, UNPACKING, owner_of, remove_stray_keys},
    reasons::TrustReason,
    write_atomically,
};
use parlor_crypto::{Keyring, PublicKey};
use parlor_platform::files::create_private;
use tempfile::TempDir;
use zeroize::Zeroizing;

use super::{archive, stop};
use crate::core::{Clock, SystemClock};

/// Makes `dir` the node in the backup, and returns its keyring. If `dir` is that node already, its
/// key and keyring stay as they are now, and the rest of its folder is kept beside the new one.
pub fn restore(dir: &NodeDir, from: &Path) -> Result<Keyring> {
    let nodes = dir.home.path().join("nodes");
    let temporary = temporary_folder(&nodes).explain(
        Code::Storage,
        format_args!("cannot write in {}", nodes.display()),
    )?;
    let unpacked = temporary.path().join(UNPACKED);
    let unusable = format!("nothing was restored: cannot use {}", from.display());
    archive::unpack(from, &unpacked).explain(Code::Storage, &unusable)?;
    let identity = owner_of(&unpacked.join("key")).explain(Code::Storage, &unusable)?;
    check_identity(dir, identity)?;

    let _stopped = if dir.path().exists() {
        Some(stop(dir)?)
    } else {
        None
    };
    // The present key file may have a passphrase that the backup's lacks, and the keyring later removals.
    if dir.vault().is_ok() {
        keep_present(dir, "key", &unpacked)?;
    }
    if dir.file("keyring").exists() && dir.keyring().is_ok() {
        keep_present(dir, "keyring", &unpacked)?;
    }
    replace_folder(dir, &unpacked, &nodes).explain(
        Code::Storage,
        format_args!("cannot replace {}", dir.path().display()),
    )?;
    remove_stray_keys(dir)?;
    dir.keyring()
}

fn temporary_folder(nodes: &Path) -> io::Result<TempDir> {
    create_private(nodes)?;
    tempfile::Builder::new().prefix(UNPACKING).tempdir_in(nodes)
}

/// Checks that `identity` may live in `dir`.
fn check_identity(dir: &NodeDir, identity: PublicKey) -> Result<()> {
    if let Some(owner) = dir.home.node_with(identity.fingerprint())
        && owner.name != dir.name
    {
        fail!(TrustReason::BackupOfAnotherNode { node: owner.name });
    }
    if dir.vault().is_ok_and(|vault| vault.public != identity) {
        fail!(TrustReason::BackupOfAnotherIdentity {
            node: dir.name.clone()
        });
    }
    Ok(())
}

fn keep_present(dir: &NodeDir, name: &str, unpacked: &Path) -> Result<()> {
    let present = dir.file(name);
    let content = fs::read(&present).explain(Code::Storage, present.display())?;
    write_atomically(&unpacked.join(name), &Zeroizing::new(content))
}

fn replace_folder(dir: &NodeDir, unpacked: &Path, nodes: &Path) -> io::Result<()> {
    if dir.path().exists() {
        let set_aside = format!(".{}{SET_ASIDE}{}", dir.name, SystemClock.date().0);
        fs::rename(dir.path(), nodes.join(set_aside))?;
    }
    fs::rename(unpacked, dir.path())?;
    File::open(nodes)?.sync_all()
}
