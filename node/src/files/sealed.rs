//! A file that the node keeps, sealed so that it can be read and continued from any chunk.
//!
//! Each [`CHUNK`] bytes, and the fewer at the end, are stored as AES-256-GCM ciphertext, then the tag, then
//! a random nonce. The chunk's number is the associated data, and each file has a key of its own.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use aws_lc_rs::aead::{AES_256_GCM, Aad, MAX_TAG_LEN, NONCE_LEN, Nonce, RandomizedNonceKey};
use parlor_api::Result;
use parlor_crypto::SealingKey;
use parlor_platform::files::FileExt;

use super::{
    ByteConsumer,
    disk::{AppendFile, cannot_write, sync_folder},
    verify::Sink,
};

pub const CHUNK: usize = 256 * 1024;
const OVERHEAD: usize = MAX_TAG_LEN + NONCE_LEN;
const STORED_CHUNK: u64 = (CHUNK + OVERHEAD) as u64;

fn cipher(key: &SealingKey) -> io::Result<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, key.expose()).map_err(io::Error::other)
}

fn open_chunk(
    file: &File,
    key: &RandomizedNonceKey,
    number: u64,
    len: usize,
    chunk: &mut Vec<u8>,
) -> io::Result<()> {
    chunk.resize(len + OVERHEAD, 0);
    file.read_exact_at(chunk, number * STORED_CHUNK)?;
    let (sealed, nonce) = chunk.split_at_mut(len + MAX_TAG_LEN);
    Nonce::try_assume_unique_for_key(nonce)
        .and_then(|nonce| key.open_in_place(nonce, Aad::from(number.to_be_bytes()), sealed))
        .map_err(|_| io::Error::other("it has been altered"))?;
    chunk.truncate(len);
    Ok(())
}

pub struct Reader {
    file: File,
    key: RandomizedNonceKey,
    size: u64,
}

impl Reader {
    pub fn open(path: &Path, key: &SealingKey, size: u64) -> io::Result<Self> {
        Ok(Self {
            file: File::open(path)?,
            key: cipher(key)?,
            size,
        })
    }

    /// The bytes from `offset` to the end of its chunk, in the buffer `chunk`. None at the end of the file.
    pub fn read(&self, offset: u64, mut chunk: Vec<u8>) -> io::Result<Vec<u8>> {
        if offset >= self.size {
            return Ok(Vec::new());
        }
        let number = offset / CHUNK as u64;
        let skip = offset % CHUNK as u64;
        let len = (self.size - (offset - skip)).min(CHUNK as u64) as usize;
        open_chunk(&self.file, &self.key, number, len, &mut chunk)?;
        chunk.drain(..skip as usize);
        Ok(chunk)
    }
}

pub struct Writer {
    path: PathBuf,
    output: AppendFile,
    key: RandomizedNonceKey,
    pending: Vec<u8>,
}

impl Writer {
    /// If the file exists, [`replay`](Sink::replay) it before writing.
    pub fn open(path: &Path, key: &SealingKey) -> Result<Self> {
        let open = || {
            let file = File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)?;
            let pending = Vec::with_capacity(CHUNK + OVERHEAD);
            Ok(Self {
                path: path.to_owned(),
                output: AppendFile::new(file, u64::MAX)?,
                key: cipher(key)?,
                pending,
            })
        };
        open().map_err(cannot_write(path))
    }

    /// The file and its name are on disk after this.
    pub fn finish(mut self) -> Result<()> {
        let last = if self.pending.is_empty() {
            Ok(())
        } else {
            self.seal()
        };
        last.and_then(|()| self.output.file.sync_all())
            .and_then(|()| self.path.parent().map_or(Ok(()), sync_folder))
            .map_err(cannot_write(&self.path))
    }

    fn seal(&mut self) -> io::Result<()> {
        let number = Aad::from((self.output.len() / STORED_CHUNK).to_be_bytes());
        let nonce = self
            .key
            .seal_in_place_append_tag(number, &mut self.pending)
            .map_err(io::Error::other)?;
        self.pending.extend(nonce.as_ref());
        self.output.append(&self.pending)?;
        self.pending.clear();
        Ok(())
    }
}

impl Sink for Writer {
    /// Keeps the whole chunks up to the first that does not open.
    fn replay(&mut self, consume: ByteConsumer) -> Result<()> {
        let mut number = 0;
        let mut chunk = Vec::new();
        while open_chunk(&self.output.file, &self.key, number, CHUNK, &mut chunk).is_ok() {
            consume(&chunk)?;
            number += 1;
        }
        self.output
            .truncate(number * STORED_CHUNK)
            .map_err(cannot_write(&self.path))
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(CHUNK - self.pending.len()));
            self.pending.extend_from_slice(now);
            if self.pending.len() == CHUNK {
                self.seal().map_err(cannot_write(&self.path))?;
            }
            bytes = later;
        }
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        self.pending.clear();
        self.output.truncate(0).map_err(cannot_write(&self.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(folder: &Path) -> (PathBuf, SealingKey, Vec<u8>) {
        let path = folder.join("sealed");
        let key = SealingKey::generate();
        let content: Vec<u8> = (0..3 * CHUNK + 7).map(|at| (at % 251) as u8).collect();
        let mut writer = Writer::open(&path, &key).unwrap();
        content
            .chunks(100_003)
            .for_each(|piece| writer.write(piece).unwrap());
        writer.finish().unwrap();
        (path, key, content)
    }

    #[test]
    fn it_reads_back_from_any_offset() {
        let folder = tempfile::tempdir().unwrap();
        let (path, key, content) = stored(folder.path());
        let reader = Reader::open(&path, &key, content.len() as u64).unwrap();
        for offset in [0, 1, CHUNK - 1, CHUNK, 3 * CHUNK + 6, content.len()] {
            let end = (offset + 1).next_multiple_of(CHUNK).min(content.len());
            assert!(
                reader.read(offset as u64, vec![1; 9]).unwrap() == content[offset..end],
                "from {offset}"
            );
        }
    }

    #[test]
    fn a_chunk_out_of_place_does_not_open_and_writing_resumes_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let (path, key, content) = stored(folder.path());
        let mut bytes = std::fs::read(&path).unwrap();
        bytes.copy_within(..STORED_CHUNK as usize, STORED_CHUNK as usize);
        std::fs::write(&path, bytes).unwrap();
        let reader = Reader::open(&path, &key, content.len() as u64).unwrap();
        assert!(reader.read(CHUNK as u64, Vec::new()).is_err());

        let mut writer = Writer::open(&path, &key).unwrap();
        let mut replayed = 0;
        let mut count = |chunk: &[u8]| {
            replayed += chunk.len();
            Ok(())
        };
        writer.replay(&mut count).unwrap();
        assert_eq!(replayed, CHUNK);
        writer
            .write(&content[replayed..])
            .and_then(|()| writer.finish())
            .unwrap();
        assert!(reader.read(CHUNK as u64, vec![1; 9]).unwrap() == content[CHUNK..2 * CHUNK]);
    }
}
