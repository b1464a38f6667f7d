//! A file of slots of one size, each of which holds a page of the index.

use std::{fs::File, io, path::Path};

use parlor_platform::files::FileExt;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The size of a slot, in bytes.
pub const CAPACITY: usize = 4096;

pub struct PageFile(File);

/// Where a page is.
#[derive(Clone, Serialize, Deserialize)]
pub enum PageLocation {
    Slot {
        number: u64,
        len: u16,
        crc: u32,
    },
    /// One that is too large for a slot is its own spot.
    Inline(ByteBuf),
}

/// The slots that hold no page: these, and all from `end` on.
#[derive(Default, Serialize, Deserialize)]
pub struct FreeSlots {
    free: Vec<u64>,
    end: u64,
}

impl FreeSlots {
    pub fn free(&mut self, location: &PageLocation) {
        if let PageLocation::Slot { number, .. } = location {
            self.free.push(*number);
        }
    }

    fn take(&mut self) -> u64 {
        self.free.pop().unwrap_or_else(|| {
            self.end += 1;
            self.end - 1
        })
    }
}

impl PageFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .map(Self)
    }

    pub fn put(&self, page: &[u8], free_slots: &mut FreeSlots) -> io::Result<PageLocation> {
        if page.len() > CAPACITY {
            return Ok(PageLocation::Inline(ByteBuf::from(page)));
        }
        let number = free_slots.take();
        self.0.write_all_at(page, number * CAPACITY as u64)?;
        Ok(PageLocation::Slot {
            number,
            len: page.len() as u16,
            crc: crc32fast::hash(page),
        })
    }

    pub fn get(&self, location: &PageLocation) -> io::Result<Vec<u8>> {
        match *location {
            PageLocation::Inline(ref page) => Ok(page.to_vec()),
            PageLocation::Slot { number, len, crc } => {
                let mut page = vec![0; len.into()];
                self.0.read_exact_at(&mut page, number * CAPACITY as u64)?;
                if crc32fast::hash(&page) == crc {
                    Ok(page)
                } else {
                    Err(io::Error::other("a page is damaged"))
                }
            }
        }
    }
}
