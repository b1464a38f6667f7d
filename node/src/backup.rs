//! `node backup`, `restore` and `repair`. They work on the node's folder, and need no daemon.
//!
//! A backup is a tar archive of the key, the keyring and the log, and last the SHA-256 of all those. It
//! never holds votes, which must not go back in time, nor the index, which is rebuilt.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use itertools::Itertools;
use parlor_api::{
    Caller, Client, Code, Explain, NodeDir, Result, fail,
    key_copies::{UNPACKED, owner_of, remove_stray_keys},
    launch::{DAEMON_LOCK, START_LOCK, try_lock},
    time::Time,
    write_atomically,
};
use parlor_crypto::{Keyring, PublicKey};
use parlor_platform::files::create_private;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

const FILES: [&str; 5] = ["key", "keyring", "format", "listen.json", "repaired"];
const CHECKSUM: &str = "sha256";

/// Passes bytes through, and hashes them.
struct Hashing<'a, R>(R, &'a mut Sha256);

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|read| self.1.update(&buffer[..*read]))
    }
}

/// Writes a backup, also of a node that is running: any start of its log is a log. Returns its size.
pub fn save(dir: &NodeDir, to: &Path) -> Result<u64> {
    dir.vault()?;
    if to.exists() {
        fail!(
            Exists,
            "{} exists, and a backup overwrites nothing. Choose another name.",
            to.display()
        );
    }
    let log = dir.file("log");
    let mut names =
        segments(&log).explain(Code::Storage, format_args!("cannot read {}", log.display()))?;
    // The keyring comes after the log, so that it is never the older of the two.
    names.extend(
        FILES
            .into_iter()
            .filter(|name| dir.file(name).exists())
            .map(str::to_owned),
    );
    let save = || {
        let to = std::path::absolute(to)?;
        let folder = to.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut archive, mut hash) = (
            tar::Builder::new(tempfile::NamedTempFile::new_in(folder)?),
            Sha256::new(),
        );
        let mut add = |name: &str, size: u64, content: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_size(size);
            header.set_mode(0o600);
            archive.append_data(&mut header, name, content)
        };
        for name in names {
            let file = File::open(dir.file(&name))?;
            let size = file.metadata()?.len();
            hash.update(&name);
            add(
                &name,
                size,
                &mut Hashing(file.chain(io::repeat(0)).take(size), &mut hash),
            )?;
        }
        add(CHECKSUM, 32, &mut &hash.finalize()[..])?;
        let mut file = archive.into_inner()?;
        file.flush()?;
        file.as_file().sync_all()?;
        let size = file.persist_noclobber(&to)?.metadata()?.len();
        File::open(folder)?.sync_all().map(|()| size)
    };
    save().explain(Code::Storage, format_args!("cannot write {}", to.display()))
}

/// The log's files in order, as a backup names them. A node that has never run has none.
fn segments(log: &Path) -> io::Result<Vec<String>> {
    let files = match fs::read_dir(log) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?.collect::<io::Result<Vec<_>>>()?,
    };
    let names = files
        .iter()
        .map(|file| format!("log/{}", file.file_name().to_string_lossy()));
    Ok(names.filter(|name| is_segment(name)).sorted().collect())
}

fn is_segment(name: &str) -> bool {
    let start = name
        .strip_prefix("log/")
        .and_then(|name| name.strip_suffix(".log"));
    start.is_some_and(|start| u64::from_str_radix(start, 16).is_ok())
}

/// Makes `dir` the node in the backup, and returns its keyring. If `dir` is that node already, its key and
/// keyring stay as they are now, and the rest of its folder is kept beside the new one.
pub fn restore(dir: &NodeDir, from: &Path) -> Result<Keyring> {
    let nodes = dir.home.path().join("nodes");
    let unpacked = create_private(&nodes).and_then(|()| {
        tempfile::Builder::new()
            .prefix(".restoring-")
            .tempdir_in(&nodes)
    });
    let unpacked = unpacked.explain(
        Code::Storage,
        format_args!("cannot write in {}", nodes.display()),
    )?;
    let folder = unpacked.path().join(UNPACKED);
    let unusable = format!("nothing was restored: cannot use {}", from.display());
    unpack(from, &folder).explain(Code::Storage, &unusable)?;
    let public = owner_of(&folder.join("key")).explain(Code::Storage, &unusable)?;
    check_identity(dir, public)?;

    let _stopped = dir.path().exists().then(|| stop(dir)).transpose()?;
    // The present key file may have a passphrase that the backup's lacks, and the keyring later removals.
    for (name, is_sound) in [
        ("key", dir.vault().is_ok()),
        ("keyring", dir.keyring().is_ok()),
    ] {
        if is_sound && dir.file(name).exists() {
            let present =
                fs::read(dir.file(name)).explain(Code::Storage, dir.file(name).display())?;
            write_atomically(&folder.join(name), &Zeroizing::new(present))?;
        }
    }
    let swap = || {
        if dir.path().exists() {
            fs::rename(
                dir.path(),
                nodes.join(format!(".{}-before-{}", dir.name, Time::now().0)),
            )?;
        }
        fs::rename(&folder, dir.path())?;
        File::open(&nodes)?.sync_all()
    };
    swap().explain(
        Code::Storage,
        format_args!("cannot replace {}", dir.path().display()),
    )?;
    remove_stray_keys(dir)?;
    dir.keyring()
}

/// Checks that the identity `public` may live in `dir`.
fn check_identity(dir: &NodeDir, public: PublicKey) -> Result<()> {
    let has_it = |other: &NodeDir| other.vault().is_ok_and(|vault| vault.public == public);
    if let Some(other) = dir
        .home
        .nodes()
        .iter()
        .find(|other| other.name != dir.name && has_it(other))
    {
        fail!(
            Exists,
            "that backup is of node `{}`, and one identity must not run twice. Restore it with `--node {0}`.",
            other.name
        );
    }
    if dir.vault().is_ok_and(|vault| vault.public != public) {
        fail!(
            Exists,
            "node `{}` is another identity than the one in the backup. Restore it under a new name, with --node NAME.",
            dir.name
        );
    }
    Ok(())
}

fn unpack(from: &Path, into: &Path) -> io::Result<()> {
    let (mut archive, mut hash) = (tar::Archive::new(File::open(from)?), Sha256::new());
    let invalid = || io::Error::other("it is cut off, damaged, or not a backup of Parlor's");
    create_private(&into.join("log"))?;
    for entry in archive.entries()? {
        let mut entry = entry.map_err(|_| invalid())?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if name == CHECKSUM {
            let mut recorded = [0; 32];
            entry.read_exact(&mut recorded).map_err(|_| invalid())?;
            [into, &into.join("log")]
                .into_iter()
                .try_for_each(|folder| File::open(folder)?.sync_all())?;
            return if hash.finalize()[..] == recorded {
                Ok(())
            } else {
                Err(invalid())
            };
        }
        if !(is_segment(&name) || FILES.contains(&name.as_str())) {
            return Err(invalid());
        }
        hash.update(&name);
        let mut file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(into.join(name))?;
        io::copy(&mut Hashing(entry, &mut hash), &mut file)?;
        file.sync_all()?;
    }
    Err(invalid())
}

/// Sets aside what is broken in the log, and has the next start rebuild the index, which also finds
/// damaged bodies. Returns how many bytes were broken.
pub fn repair(dir: &NodeDir) -> Result<u64> {
    dir.vault()?;
    let _stopped = stop(dir)?;
    let broken = crate::core::set_damage_aside(dir)?;
    match fs::remove_dir_all(dir.file("index")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).explain(Code::Storage, "cannot remove the index")
        }
        _ => Ok(broken),
    }
}

/// Stops the daemon, and keeps any from starting for as long as the result is held.
pub(crate) fn stop(dir: &NodeDir) -> Result<[File; 2]> {
    for _ in 0..100 {
        let starting = try_lock(dir, START_LOCK)?;
        Client::new(dir.clone(), Caller::terminal()).detach()?;
        if let Some(locks) = starting.zip(try_lock(dir, DAEMON_LOCK)?) {
            return Ok(locks.into());
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    fail!(
        Failed,
        "the daemon of node `{}` keeps running. Stop the service that starts it, and try again.",
        dir.name
    )
}
