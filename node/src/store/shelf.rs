//! A file of slots of one size, each of which holds a page of the index.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The size of a slot, in bytes.
pub const CAPACITY: usize = 4096;

pub struct Shelf(File);

/// Where a page is.
#[derive(Clone, Serialize, Deserialize)]
pub enum Spot {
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
pub struct Vacancies {
    free: Vec<u64>,
    end: u64,
}

impl Vacancies {
    pub fn free(&mut self, spot: &Spot) {
        if let Spot::Slot { number, .. } = spot {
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

impl Shelf {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().read(true).write(true).create(true).truncate(false).open(path).map(Self)
    }

    pub fn put(&self, page: &[u8], vacancies: &mut Vacancies) -> io::Result<Spot> {
        if page.len() > CAPACITY {
            return Ok(Spot::Inline(ByteBuf::from(page)));
        }
        let number = vacancies.take();
        self.0.write_all_at(page, number * CAPACITY as u64)?;
        Ok(Spot::Slot { number, len: page.len() as u16, crc: crc32fast::hash(page) })
    }

    pub fn get(&self, spot: &Spot) -> io::Result<Vec<u8>> {
        match *spot {
            Spot::Inline(ref page) => Ok(page.to_vec()),
            Spot::Slot { number, len, crc } => {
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
