//! Keys and backups are known by how they start, whatever they are called.

use std::{
    fs::File,
    io::{self, Read},
    sync::LazyLock,
};

use regex::bytes::RegexSet;

use super::Secret;

/// Enough for a chain of certificates with its key at the end.
const EXAMINED: u64 = 16 * 1024;

/// Each asks for a part of the key itself, so that source code which only names a format passes.
const PATTERNS: [(&str, Secret); 5] = [
    // PEM and PGP, also inside a JSON string.
    (
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+([A-Za-z-]+: .*\s+)*[A-Za-z0-9+/]{40}",
        Secret::Credential,
    ),
    (r"\APuTTY-User-Key-File-[0-9]", Secret::Credential),
    (r"AGE-SECRET-KEY-1[0-9A-Z]{58}", Secret::Credential),
    (r"parlor-key-[0-9]+ [0-9a-f]{64} ", Secret::Credential),
    // A tar archive whose first entry is a node's log or key.
    (
        r"\A(log/[0-9a-f]+\.log|key)\x00[\x00-\xff]{200,260}ustar",
        Secret::Backup,
    ),
];

pub fn secret_in(file: File) -> io::Result<Option<Secret>> {
    static SET: LazyLock<Result<RegexSet, regex::Error>> =
        LazyLock::new(|| RegexSet::new(PATTERNS.map(|(pattern, _)| format!("(?-u){pattern}"))));
    let set = SET
        .as_ref()
        .map_err(|error| io::Error::other(error.clone()))?;
    let mut start = Vec::new();
    file.take(EXAMINED).read_to_end(&mut start)?;
    // The last, since a backup holds a key too.
    Ok(set
        .matches(&start)
        .iter()
        .next_back()
        .map(|index| PATTERNS[index].1))
}
