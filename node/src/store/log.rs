//! The append-only log: frames in segment files that are named by the position at which they start.
//!
//! A frame is a header (`PLR1`, a flag that it was synced, the lengths of its summary and its payload,
//! and a CRC-32 of its position, the header and the summary), the summary, and the payload. The payload is left to
//! its own hashes, so that a body in it can be overwritten.

use std::{
    collections::BTreeMap,
    fs::{self, File, OpenOptions},
    io,
    path::{Path, PathBuf},
};

use parlor_platform::files::{FileExt, create_private, private_file};

const MAGIC: &[u8; 4] = b"PLR1";
const HEADER: usize = 17;
const SEGMENT: u64 = 256 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// On disk before `append` returns.
    Synced,
    /// Survives the death of the process, and may be lost with the power.
    Buffered,
}

pub struct Log {
    folder: PathBuf,
    segments: BTreeMap<u64, File>,
    end: u64,
    /// Bytes past `end` that a failed append left and that could not be cut off yet.
    ragged: bool,
}

/// What lies at a position of the log.
pub enum Step {
    Frame {
        summary: Vec<u8>,
        payload: Vec<u8>,
        payload_at: u64,
        next: u64,
    },
    End,
    /// No whole frame starts here.
    Broken,
}

struct Header {
    synced: bool,
    summary: Vec<u8>,
    payload_len: usize,
}

impl Log {
    pub fn open(folder: &Path) -> io::Result<Self> {
        create_private(folder)?;
        let mut log = Self {
            folder: folder.to_owned(),
            segments: BTreeMap::new(),
            end: 0,
            ragged: false,
        };
        for file in fs::read_dir(folder)? {
            let name = file?.file_name();
            let start = name
                .to_str()
                .and_then(|name| u64::from_str_radix(name.strip_suffix(".log")?, 16).ok());
            start.map(|start| log.open_segment(start)).transpose()?;
        }
        if !log.segments.contains_key(&0) {
            log.open_segment(0)?;
        }
        let (start, last) = log.segment(u64::MAX)?;
        log.end = start + last.metadata()?.len();
        // What a killed daemon wrote and never synced is about to be relied on.
        log.sync()?;
        Ok(log)
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    /// Returns where the payload starts. After an error the log is as it was.
    pub fn append(
        &mut self,
        summary: &[u8],
        payload: &[u8],
        durability: Durability,
    ) -> io::Result<u64> {
        if self.ragged {
            self.cut(self.end)?;
        }
        if self.end - self.segment(self.end)?.0 >= SEGMENT {
            self.sync()?;
            self.open_segment(self.end)?;
        }
        let length = |part: &[u8]| {
            u32::try_from(part.len())
                .map(u32::to_le_bytes)
                .map_err(io::Error::other)
        };
        let synced = durability == Durability::Synced;
        let fields = [
            &MAGIC[..],
            &[synced.into()],
            &length(summary)?,
            &length(payload)?,
        ]
        .concat();
        let head = [&fields[..], &checksum(self.end, &fields, summary), summary].concat();
        let payload_at = self.end + head.len() as u64;
        let written = self
            .write(self.end, &head)
            .and_then(|()| self.write(payload_at, payload));
        let written = written.and_then(|()| if synced { self.sync() } else { Ok(()) });
        if let Err(error) = written {
            self.ragged = self.cut(self.end).is_err();
            return Err(error);
        }
        self.end = payload_at + payload.len() as u64;
        Ok(payload_at)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.segment(self.end)?.1.sync_data()
    }

    pub fn read(&self, at: u64, len: usize) -> io::Result<Vec<u8>> {
        let (start, file) = self.segment(at)?;
        let mut bytes = vec![0; len];
        file.read_exact_at(&mut bytes, at - start)?;
        Ok(bytes)
    }

    /// Overwrites these parts of payloads with zeros, durably.
    pub fn blank(&self, parts: &[(u64, u32)]) -> io::Result<()> {
        parts
            .iter()
            .try_for_each(|(at, len)| self.write(*at, &vec![0; *len as usize]))?;
        self.segments.values().try_for_each(File::sync_data)
    }

    /// Gives each of these frames another summary of the same length. A crash must not leave half of one, so
    /// each segment is replaced by a copy.
    pub fn rewrite_summaries(
        &mut self,
        frames: &[u64],
        rewrite: impl Fn(&[u8]) -> io::Result<Vec<u8>>,
    ) -> io::Result<()> {
        let mut by_segment = BTreeMap::<u64, Vec<u64>>::new();
        for &at in frames {
            by_segment.entry(self.segment(at)?.0).or_default().push(at);
        }
        let copy_path = self.folder.join("rewriting");
        for (start, frames) in by_segment {
            fs::copy(self.segment_path(start), &copy_path)?;
            let copy = OpenOptions::new().write(true).open(&copy_path)?;
            for at in frames {
                let old = self.header(at)?.ok_or(io::ErrorKind::InvalidData)?.summary;
                let new = rewrite(&old)?;
                if new.len() != old.len() {
                    return Err(io::ErrorKind::InvalidData.into());
                }
                let fields = self.read(at, HEADER - size_of::<u32>())?;
                copy.write_all_at(
                    &[&fields[..], &checksum(at, &fields, &new), &new].concat(),
                    at - start,
                )?;
            }
            copy.sync_all()?;
            fs::rename(&copy_path, self.segment_path(start))?;
            self.open_segment(start)?;
        }
        Ok(())
    }

    pub fn step(&self, at: u64) -> io::Result<Step> {
        if at >= self.end {
            return Ok(Step::End);
        }
        let Some(Header {
            summary,
            payload_len,
            ..
        }) = self.header(at)?
        else {
            return Ok(Step::Broken);
        };
        let payload_at = at + (HEADER + summary.len()) as u64;
        if self.available(at)? < payload_at - at + payload_len as u64 {
            return Ok(Step::Broken);
        }
        let payload = self.read(payload_at, payload_len)?;
        Ok(Step::Frame {
            summary,
            payload,
            payload_at,
            next: payload_at + payload_len as u64,
        })
    }

    /// Whether a broken frame at `at` can be the work of a crash: no synced frame comes after it.
    pub fn is_tail(&self, at: u64) -> io::Result<bool> {
        let mut next = self.next_frame(at)?;
        while let Some(at) = next {
            if self.header(at)?.is_some_and(|header| header.synced) {
                return Ok(false);
            }
            next = self.next_frame(at)?;
        }
        Ok(true)
    }

    /// Where the first frame after the one at `at` starts, even if that one is broken.
    pub fn next_frame(&self, mut at: u64) -> io::Result<Option<u64>> {
        // Not within a payload if that can be helped: a peer's body may look like a frame.
        at += self.header(at)?.map_or(1, |header| {
            HEADER + header.summary.len() + header.payload_len
        }) as u64;
        while at < self.end {
            let window = self.read(at, self.available(at)?.min(1 << 20) as usize)?;
            for offset in (0..window.len()).filter(|offset| window[*offset] == MAGIC[0]) {
                if self.header(at + offset as u64)?.is_some() {
                    return Ok(Some(at + offset as u64));
                }
            }
            let next_segment = self
                .segments
                .range(at + 1..)
                .next()
                .map_or(self.end, |(start, _)| *start);
            at = if window.is_empty() {
                next_segment
            } else {
                at + window.len() as u64
            };
        }
        Ok(None)
    }

    /// Drops everything from `at` on.
    pub fn cut(&mut self, at: u64) -> io::Result<()> {
        for start in self.segments.split_off(&(at + 1)).into_keys() {
            fs::remove_file(self.segment_path(start))?;
        }
        let (start, file) = self.segment(at)?;
        file.set_len(at - start)?;
        file.sync_all()?;
        (self.end, self.ragged) = (at, false);
        Ok(())
    }

    fn write(&self, at: u64, bytes: &[u8]) -> io::Result<()> {
        let (start, file) = self.segment(at)?;
        file.write_all_at(bytes, at - start)
    }

    fn header(&self, at: u64) -> io::Result<Option<Header>> {
        let Some(room) = self.available(at)?.checked_sub(HEADER as u64) else {
            return Ok(None);
        };
        let header = self.read(at, HEADER)?;
        let length =
            |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| header[at + byte])) as usize;
        let summary_len = length(5);
        let payload_len = length(9);
        if !header.starts_with(MAGIC) || summary_len as u64 > room {
            return Ok(None);
        }
        let summary = self.read(at + HEADER as u64, summary_len)?;
        let intact = header[13..] == checksum(at, &header[..13], &summary);
        Ok(intact.then_some(Header {
            synced: header[4] == 1,
            summary,
            payload_len,
        }))
    }

    /// How many bytes the segment that `at` falls in holds from there on.
    fn available(&self, at: u64) -> io::Result<u64> {
        let (start, file) = self.segment(at)?;
        Ok((start + file.metadata()?.len()).saturating_sub(at))
    }

    fn segment(&self, at: u64) -> io::Result<(u64, &File)> {
        let found = self
            .segments
            .range(..=at)
            .next_back()
            .map(|(start, file)| (*start, file));
        found.ok_or(io::ErrorKind::NotFound.into())
    }

    fn segment_path(&self, start: u64) -> PathBuf {
        self.folder.join(format!("{start:016x}.log"))
    }

    fn open_segment(&mut self, start: u64) -> io::Result<()> {
        let mut options = private_file();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .open(self.segment_path(start))?;
        File::open(&self.folder)?.sync_all()?;
        self.segments.insert(start, file);
        Ok(())
    }
}

fn checksum(at: u64, fields: &[u8], summary: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&at.to_le_bytes());
    crc.update(fields);
    crc.update(summary);
    crc.finalize().to_le_bytes()
}
