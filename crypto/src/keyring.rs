use std::{collections::BTreeMap, fmt, str::FromStr};

use crate::{Fingerprint, FingerprintError};

const HEADER: &str = "# Parlor keyring 1: ALIAS FINGERPRINT SERIAL. Change it with `parlor trust`.";
const MAX_ALIAS: usize = 32;
/// Words that Parlor itself uses to say who is speaking.
const RESERVED: [&str; 4] = ["self", "you", "parlor", "operator"];

/// The nodes that one node trusts, under names that only it knows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keyring(BTreeMap<Fingerprint, Trusted>);

#[derive(Clone, Debug, PartialEq)]
pub struct Trusted {
    pub alias: String,
    /// Names this one act of trusting, so that its revocation outranks an older copy of the keyring.
    pub serial: u64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum KeyringError {
    #[error(
        "{0:?} cannot be an alias: use up to {MAX_ALIAS} letters, digits, `-`, `_` and `.`, starting with a \
         letter or digit, and none of self, you, parlor, operator"
    )]
    BadAlias(String),
    #[error("the alias `{0}` already names {1}")]
    AliasTaken(String, Fingerprint),
    #[error("that node is already trusted as `{0}`")]
    AlreadyTrusted(String),
    #[error("no trusted node is called {0:?}")]
    Unknown(String),
    #[error(transparent)]
    Fingerprint(#[from] FingerprintError),
    #[error("expected ALIAS FINGERPRINT SERIAL")]
    Malformed,
    #[error("line {0}: {1}")]
    Line(usize, Box<KeyringError>),
}

impl Keyring {
    /// Returns whether anything changed: repeating an addition is not an error.
    pub fn add(&mut self, alias: &str, fingerprint: Fingerprint) -> Result<bool, KeyringError> {
        if self.find(alias) == Some(fingerprint) {
            return Ok(false);
        }
        self.insert(alias, fingerprint, crate::random()).map(|()| true)
    }

    pub fn remove(&mut self, fingerprint: &Fingerprint) -> Option<Trusted> {
        self.0.remove(fingerprint)
    }

    pub fn rename(&mut self, old: &str, new: &str) -> Result<Fingerprint, KeyringError> {
        let fingerprint = self.find(old).ok_or_else(|| KeyringError::Unknown(old.to_owned()))?;
        if self.find(new) != Some(fingerprint) {
            self.check_free(new)?;
        }
        self.0.entry(fingerprint).and_modify(|trusted| trusted.alias = new.to_owned());
        Ok(fingerprint)
    }

    /// Aliases match in any case, so `Desk` cannot pass for another node than `desk`.
    pub fn find(&self, alias: &str) -> Option<Fingerprint> {
        let alias = alias.to_lowercase();
        self.iter().find(|(_, trusted)| trusted.alias.to_lowercase() == alias).map(|(found, _)| *found)
    }

    pub fn get(&self, fingerprint: &Fingerprint) -> Option<&Trusted> {
        self.0.get(fingerprint)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Fingerprint, &Trusted)> {
        self.0.iter()
    }

    fn insert(&mut self, alias: &str, fingerprint: Fingerprint, serial: u64) -> Result<(), KeyringError> {
        self.check_free(alias)?;
        if let Some(trusted) = self.get(&fingerprint) {
            return Err(KeyringError::AlreadyTrusted(trusted.alias.clone()));
        }
        self.0.insert(fingerprint, Trusted { alias: alias.to_owned(), serial });
        Ok(())
    }

    fn check_free(&self, alias: &str) -> Result<(), KeyringError> {
        let lower = alias.to_lowercase();
        let well_formed = alias.starts_with(char::is_alphanumeric)
            && alias.chars().count() <= MAX_ALIAS
            && alias.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !well_formed || RESERVED.contains(&&*lower) || lower.starts_with("parlor1") {
            return Err(KeyringError::BadAlias(alias.to_owned()));
        }
        self.find(alias).map_or(Ok(()), |holder| Err(KeyringError::AliasTaken(alias.to_owned(), holder)))
    }

    fn read_line(&mut self, line: &str) -> Result<(), KeyringError> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(()),
            [first, ..] if first.starts_with('#') => Ok(()),
            [alias, fingerprint, serial] => {
                let serial = u64::from_str_radix(serial, 16).map_err(|_| KeyringError::Malformed)?;
                self.insert(alias, fingerprint.parse()?, serial)
            }
            _ => Err(KeyringError::Malformed),
        }
    }
}

impl FromStr for Keyring {
    type Err = KeyringError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut keyring = Self::default();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            keyring.read_line(line).map_err(|error| KeyringError::Line(index + 1, Box::new(error)))?;
        }
        Ok(keyring)
    }
}

impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        self.iter().try_for_each(|(who, entry)| writeln!(f, "{} {who} {:016x}", entry.alias, entry.serial))
    }
}
