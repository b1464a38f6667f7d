//! The file of a backup: a tar archive of the log, the key and the keyring, and last the SHA-256 of
//! all those. It never holds votes, which must not go back in time, nor the index, which is rebuilt.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use parlor_platform::files::{create_private, private_file};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// What it holds besides the log.
const FILES: [&str; 5] = ["key", "keyring", "format", "listen.json", "repaired"];
const CHECKSUM: &str = "sha256";

/// Passes bytes through, and hashes them.
struct HashingReader<'a, R> {
    inner: R,
    hash: &'a mut Sha256,
}

impl<R: Read> Read for HashingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.hash.update(&buffer[..len]);
        Ok(len)
    }
}

/// The files of a node's folder that belong in a backup, in order.
pub fn contents(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = log_segments(folder)?;
    // The keyring comes after the log, so that it is never the older of the two.
    let present = FILES.into_iter().filter(|name| folder.join(name).exists());
    names.extend(present.map(str::to_owned));
    Ok(names)
}

/// A node that has never run has none.
fn log_segments(folder: &Path) -> io::Result<Vec<String>> {
    let files = match fs::read_dir(folder.join("log")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?,
    };
    let mut names = Vec::new();
    for file in files {
        names.push(format!("log/{}", file?.file_name().to_string_lossy()));
    }
    names.retain(|name| is_log_segment(name));
    names.sort();
    Ok(names)
}

fn is_log_segment(name: &str) -> bool {
    let position = name
        .strip_prefix("log/")
        .and_then(|name| name.strip_suffix(".log"));
    position.is_some_and(|position| u64::from_str_radix(position, 16).is_ok())
}

/// Writes the file `to` whole or not at all, and returns its size.
pub fn pack(folder: &Path, names: &[String], to: &Path) -> io::Result<u64> {
    let to = std::path::absolute(to)?;
    let parent = to.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut archive = tar::Builder::new(NamedTempFile::new_in(parent)?);
    let mut hash = Sha256::new();
    for name in names {
        let file = File::open(folder.join(name))?;
        let size = file.metadata()?.len();
        // A running node's file may grow or shrink meanwhile, and the archive has been told its size.
        let inner = file.chain(io::repeat(0)).take(size);
        hash.update(name);
        append(
            &mut archive,
            name,
            size,
            HashingReader {
                inner,
                hash: &mut hash,
            },
        )?;
    }
    let checksum = hash.finalize();
    append(&mut archive, CHECKSUM, checksum.len() as u64, &checksum[..])?;

    let mut file = archive.into_inner()?;
    file.flush()?;
    file.as_file().sync_all()?;
    let size = file.persist_noclobber(&to)?.metadata()?.len();
    File::open(parent)?.sync_all()?;
    Ok(size)
}

fn append(
    archive: &mut tar::Builder<NamedTempFile>,
    name: &str,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o600);
    archive.append_data(&mut header, name, content)
}

/// Fills the new folder `into`, and checks all that it wrote.
pub fn unpack(from: &Path, into: &Path) -> io::Result<()> {
    let invalid = || io::Error::other("it is cut off, damaged, or not a backup of Parlor's");
    let mut archive = tar::Archive::new(File::open(from)?);
    let mut hash = Sha256::new();
    create_private(&into.join("log"))?;
    for entry in archive.entries()? {
        let mut entry = entry.map_err(|_| invalid())?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if name == CHECKSUM {
            let mut recorded = [0; 32];
            entry.read_exact(&mut recorded).map_err(|_| invalid())?;
            if hash.finalize()[..] != recorded {
                break;
            }
            File::open(into.join("log"))?.sync_all()?;
            return File::open(into)?.sync_all();
        }
        if !is_log_segment(&name) && !FILES.contains(&name.as_str()) {
            break;
        }
        hash.update(&name);
        write_new(
            &into.join(name),
            HashingReader {
                inner: entry,
                hash: &mut hash,
            },
        )?;
    }
    Err(invalid())
}

/// Only this user can read the file.
fn write_new(path: &Path, mut content: impl Read) -> io::Result<()> {
    let mut file = private_file().write(true).create_new(true).open(path)?;
    io::copy(&mut content, &mut file)?;
    file.sync_all()
}
