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

/// Some rows of a column: `values` values follow, and they stand `repeats` times. A run of nulls or of
/// booleans has no values.
struct Run {
    values: u64,
    repeats: u64,
}

/// Returns the change's message.
pub fn check(change: &[u8]) -> Result<&[u8], BadChange> {
    let mut input = open_chunk(change)?;
    let message = read_header(&mut input)?;
    let mut columns = Vec::new();
    for _ in 0..input.unsigned()? {
        let specification = input.unsigned()?;
        let len = input.unsigned()?;
        columns.push((specification, len));
    }
    for (specification, len) in columns {
        check_column(specification, Reader(input.take(len)?))?;
    }
    Ok(message)
}

/// The content of the chunk that holds a change.
fn open_chunk(change: &[u8]) -> Result<Reader<'_>, BadChange> {
    let mut input = Reader(change);
    let _magic_and_checksum = input.take(8)?;
    match input.take(1)? {
        [CHANGE_CHUNK] => Ok(Reader(input.prefixed()?)),
        [COMPRESSED_CHUNK] => Err(BadChange::Compressed),
        _ => Err(BadChange::Malformed),
    }
}

/// Reads all that comes before the columns, and returns the message in it.
fn read_header<'a>(input: &mut Reader<'a>) -> Result<&'a [u8], BadChange> {
    let dependencies = input.unsigned()?;
    input.take(dependencies.saturating_mul(32))?;
    let _actor = input.prefixed()?;
    let _number = input.unsigned()?;
    let _first_operation = input.unsigned()?;
    let _time = input.signed()?;
    let message = input.prefixed()?;
    for _other_actor in 0..input.unsigned()? {
        input.prefixed()?;
    }
    Ok(message)
}

fn check_column(specification: u64, mut column: Reader) -> Result<(), BadChange> {
    if specification & DEFLATED != 0 {
        return Err(BadChange::Compressed);
    }
    let kind = specification & 0b111;
    let mut rows = 0u64;
    let mut weight = 0u64;
    while kind != RAW && !column.0.is_empty() {
        let Run { values, repeats } = read_run(kind, &mut column)?;
        rows = rows.saturating_add(repeats.saturating_mul(values.max(1)));
        for _ in 0..values {
            let each = read_weight(kind, &mut column)?;
            weight = weight.saturating_add(each.saturating_mul(repeats));
        }
    }
    let max_weight = if kind == GROUP {
        MAX_OPERATIONS
    } else {
        MAX_STRINGS
    };
    if rows > MAX_OPERATIONS || weight > max_weight {
        return Err(BadChange::TooManyOperations);
    }
    Ok(())
}

fn read_run(kind: u64, column: &mut Reader) -> Result<Run, BadChange> {
    let length = if kind == BOOLEAN { 0 } else { column.signed()? };
    Ok(match length {
        0 => Run {
            values: 0,
            repeats: column.unsigned()?,
        },
        1.. => Run {
            values: 1,
            repeats: length.unsigned_abs(),
        },
        _ => Run {
            values: length.unsigned_abs(),
            repeats: 1,
        },
    })
}

/// Reads one value, and returns what it stands for: the rows of a group, or the bytes of a string.
fn read_weight(kind: u64, column: &mut Reader) -> Result<u64, BadChange> {
    match kind {
        GROUP => column.unsigned(),
        STRING => column.prefixed().map(|string| string.len() as u64),
        DELTA => column.signed().map(|_| 0),
        _ => column.unsigned().map(|_| 0),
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
