//! Measures a change before Automerge decodes it: its columns are run-length encoded, so a hundred
//! bytes can stand for a million operations. The layout is that of Automerge's binary format.

use super::{BadChange, MAX_DOCUMENT};

/// Enough to replace every character of the longest text.
const MAX_OPERATIONS: u64 = 2 * MAX_DOCUMENT as u64 + 1024;
/// For all the strings of one column, repeats included.
const MAX_STRINGS: u64 = 1024 * 1024;

const CHANGE_CHUNK: u8 = 1;
const COMPRESSED_CHUNK: u8 = 2;
const DEFLATED: u64 = 0b1000;
// The low three bits of a column's specification.
const GROUP: u64 = 0;
const DELTA: u64 = 3;
const BOOLEAN: u64 = 4;
const STRING: u64 = 5;
const RAW: u64 = 7;

struct Reader<'a>(&'a [u8]);

/// Returns the change's message.
pub fn check(change: &[u8]) -> Result<&[u8], BadChange> {
    let mut input = Reader(change);
    let _magic_and_checksum = input.take(8)?;
    match input.take(1)? {
        [CHANGE_CHUNK] => {}
        [COMPRESSED_CHUNK] => return Err(BadChange::Compressed),
        _ => return Err(BadChange::Malformed),
    }
    let mut input = Reader(input.prefixed()?);
    let dependencies = input.unsigned()?;
    input.take(dependencies.saturating_mul(32))?;
    let _actor_number_start_time = (
        input.prefixed()?,
        input.unsigned()?,
        input.unsigned()?,
        input.signed()?,
    );
    let message = input.prefixed()?;
    for _other_actor in 0..input.unsigned()? {
        input.prefixed()?;
    }
    let mut columns = Vec::new();
    for _ in 0..input.unsigned()? {
        columns.push((input.unsigned()?, input.unsigned()?));
    }
    columns
        .into_iter()
        .try_for_each(|(spec, len)| check_column(spec, Reader(input.take(len)?)))?;
    Ok(message)
}

fn check_column(spec: u64, mut column: Reader) -> Result<(), BadChange> {
    if spec & DEFLATED != 0 {
        return Err(BadChange::Compressed);
    }
    let kind = spec & 0b111;
    // `weight` is what the values themselves stand for: rows of a group, or bytes of a string.
    let (mut rows, mut weight) = (0u64, 0u64);
    while kind != RAW && !column.0.is_empty() {
        let (values, repeats) = match kind {
            BOOLEAN => (0, column.unsigned()?),
            _ => match column.signed()? {
                0 => (0, column.unsigned()?),
                run @ 1.. => (1, run.unsigned_abs()),
                literals => (literals.unsigned_abs(), 1),
            },
        };
        rows = rows.saturating_add(repeats.saturating_mul(values.max(1)));
        for _ in 0..values {
            let each = match kind {
                GROUP => column.unsigned()?,
                STRING => column.prefixed()?.len() as u64,
                DELTA => column.signed().map(|_| 0)?,
                _ => column.unsigned().map(|_| 0)?,
            };
            weight = weight.saturating_add(each.saturating_mul(repeats));
        }
    }
    let heaviest = if kind == GROUP {
        MAX_OPERATIONS
    } else {
        MAX_STRINGS
    };
    if rows > MAX_OPERATIONS || weight > heaviest {
        Err(BadChange::TooManyOperations)
    } else {
        Ok(())
    }
}

impl<'a> Reader<'a> {
    fn unsigned(&mut self) -> Result<u64, BadChange> {
        leb128::read::unsigned(&mut self.0).map_err(|_| BadChange::Malformed)
    }

    fn signed(&mut self) -> Result<i64, BadChange> {
        leb128::read::signed(&mut self.0).map_err(|_| BadChange::Malformed)
    }

    fn take(&mut self, len: u64) -> Result<&'a [u8], BadChange> {
        usize::try_from(len)
            .ok()
            .and_then(|len| self.0.split_off(..len))
            .ok_or(BadChange::Malformed)
    }

    fn prefixed(&mut self) -> Result<&'a [u8], BadChange> {
        let len = self.unsigned()?;
        self.take(len)
    }
}
