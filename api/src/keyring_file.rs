//! The keyring on disk. It is not sealed, so trust can be removed from a node that is locked.

use std::{fs, io};

use parlor_crypto::Keyring;

use crate::{Code, Explain, NodeDir, Result, write_atomically};

const FILE: &str = "keyring";

impl NodeDir {
    pub fn keyring(&self) -> Result<Keyring> {
        let path = self.file(FILE);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Keyring::default()),
            read => read.explain(Code::Storage, path.display())?,
        };
        text.parse()
            .explain(Code::Storage, format_args!("correct {}", path.display()))
    }

    /// Only for whoever holds the daemon's lock.
    pub fn write_keyring(&self, keyring: &Keyring) -> Result<()> {
        write_atomically(&self.file(FILE), keyring.to_string().as_bytes())
    }
}
