use std::{collections::BTreeMap, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fingerprint, FingerprintError};

const HEADER: &str = "# Parlor keyring 2: ALIAS FINGERPRINT SERIAL. Change it with `parlor trust`.";
const MAX_ALIAS: usize = 32;
/// Words that Parlor itself uses to say who is speaking.
const RESERVED: [&str; 4] = ["self", "you", "parlor", "operator"];

/// The words of the file: after a serial, in place of one, and in place of an alias.
const ON_HOLD: &str = "on-hold";
const REMOVED_FROM_NODE: &str = "removed-from-node";
const REMOVED_FROM_MACHINE: &str = "removed-from-machine";
const NO_ALIAS: &str = "-";

/// The nodes that one node trusts, under names that only it knows, and those whose trust was removed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keyring {
    trusted: BTreeMap<Fingerprint, Trusted>,
    removed: BTreeMap<Fingerprint, Removed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trusted {
    pub alias: String,
    /// Names this one act of trusting, so that its revocation outranks an older copy of the keyring.
    pub serial: u64,
    /// The trust may have been removed since this keyring was copied, so for now it opens nothing.
    pub on_hold: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Removed {
    /// What it was called, if it was ever trusted. The name is free for another node.
    pub alias: Option<String>,
    pub scope: Scope,
}

/// Which nodes a removal is for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Node,
    /// Every node of the machine, also those that are made later.
    Machine,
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
    /// Trusts a node, also one that was removed or is on hold. Returns whether anything changed: repeating
    /// an addition is not an error.
    pub fn add(&mut self, alias: &str, fingerprint: Fingerprint) -> Result<bool, KeyringError> {
        if self.find(alias) == Some(fingerprint) {
            return Ok(self.set_on_hold(&fingerprint, false));
        }
        self.insert(
            fingerprint,
            Trusted {
                alias: alias.to_owned(),
                serial: crate::random(),
                on_hold: false,
            },
        )?;
        self.removed.remove(&fingerprint);
        Ok(true)
    }

    /// Ends any trust in a node, and remembers that until it is added again.
    pub fn remove(&mut self, fingerprint: Fingerprint, scope: Scope) -> &Removed {
        let alias = self
            .trusted
            .remove(&fingerprint)
            .map(|trusted| trusted.alias);
        let removed = self
            .removed
            .entry(fingerprint)
            .or_insert(Removed { alias, scope });
        removed.scope = removed.scope.max(scope);
        removed
    }

    /// Returns whether anything changed.
    pub fn set_on_hold(&mut self, fingerprint: &Fingerprint, on_hold: bool) -> bool {
        let trusted = self.trusted.get_mut(fingerprint);
        trusted.is_some_and(|trusted| std::mem::replace(&mut trusted.on_hold, on_hold) != on_hold)
    }

    pub fn rename(&mut self, old: &str, new: &str) -> Result<Fingerprint, KeyringError> {
        let fingerprint = self
            .find(old)
            .ok_or_else(|| KeyringError::Unknown(old.to_owned()))?;
        if self.find(new) != Some(fingerprint) {
            self.check_free(new)?;
        }
        self.trusted
            .entry(fingerprint)
            .and_modify(|trusted| trusted.alias = new.to_owned());
        Ok(fingerprint)
    }

    /// Aliases match in any case, so `Desk` cannot pass for another node than `desk`.
    pub fn find(&self, alias: &str) -> Option<Fingerprint> {
        self.entries()
            .find(|(_, trusted)| same_alias(&trusted.alias, alias))
            .map(|(found, _)| *found)
    }

    /// The removed nodes that had this alias.
    pub fn find_removed(&self, alias: &str) -> impl Iterator<Item = Fingerprint> {
        self.removals()
            .filter(move |(_, removed)| {
                removed
                    .alias
                    .as_ref()
                    .is_some_and(|had| same_alias(had, alias))
            })
            .map(|(found, _)| *found)
    }

    /// The trust in a node, if it is in force.
    pub fn get(&self, fingerprint: &Fingerprint) -> Option<&Trusted> {
        self.entry(fingerprint).filter(|trusted| !trusted.on_hold)
    }

    /// The trust that is in force.
    pub fn iter(&self) -> impl Iterator<Item = (&Fingerprint, &Trusted)> {
        self.entries().filter(|(_, trusted)| !trusted.on_hold)
    }

    /// The trust in a node, in force or on hold.
    pub fn entry(&self, fingerprint: &Fingerprint) -> Option<&Trusted> {
        self.trusted.get(fingerprint)
    }

    /// All trust, in force or on hold.
    pub fn entries(&self) -> impl Iterator<Item = (&Fingerprint, &Trusted)> {
        self.trusted.iter()
    }

    pub fn on_hold(&self) -> impl Iterator<Item = (&Fingerprint, &Trusted)> {
        self.entries().filter(|(_, trusted)| trusted.on_hold)
    }

    pub fn removal(&self, fingerprint: &Fingerprint) -> Option<&Removed> {
        self.removed.get(fingerprint)
    }

    pub fn removals(&self) -> impl Iterator<Item = (&Fingerprint, &Removed)> {
        self.removed.iter()
    }

    fn insert(&mut self, fingerprint: Fingerprint, trusted: Trusted) -> Result<(), KeyringError> {
        self.check_free(&trusted.alias)?;
        if let Some(known) = self.entry(&fingerprint) {
            return Err(KeyringError::AlreadyTrusted(known.alias.clone()));
        }
        self.trusted.insert(fingerprint, trusted);
        Ok(())
    }

    fn check_free(&self, alias: &str) -> Result<(), KeyringError> {
        check_alias(alias)?;
        self.find(alias).map_or(Ok(()), |holder| {
            Err(KeyringError::AliasTaken(alias.to_owned(), holder))
        })
    }

    fn read_line(&mut self, line: &str) -> Result<(), KeyringError> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(()),
            [first, ..] if first.starts_with('#') => Ok(()),
            [alias, fingerprint, REMOVED_FROM_NODE] => {
                self.read_removal(alias, fingerprint, Scope::Node)
            }
            [alias, fingerprint, REMOVED_FROM_MACHINE] => {
                self.read_removal(alias, fingerprint, Scope::Machine)
            }
            [alias, fingerprint, serial] => self.read_trust(alias, fingerprint, serial, false),
            [alias, fingerprint, serial, ON_HOLD] => {
                self.read_trust(alias, fingerprint, serial, true)
            }
            _ => Err(KeyringError::Malformed),
        }
    }

    fn read_trust(
        &mut self,
        alias: &str,
        fingerprint: &str,
        serial: &str,
        on_hold: bool,
    ) -> Result<(), KeyringError> {
        let serial = u64::from_str_radix(serial, 16).map_err(|_| KeyringError::Malformed)?;
        self.insert(
            fingerprint.parse()?,
            Trusted {
                alias: alias.to_owned(),
                serial,
                on_hold,
            },
        )
    }

    fn read_removal(
        &mut self,
        alias: &str,
        fingerprint: &str,
        scope: Scope,
    ) -> Result<(), KeyringError> {
        let alias = (alias != NO_ALIAS).then(|| alias.to_owned());
        alias.as_deref().map(check_alias).transpose()?;
        self.removed
            .insert(fingerprint.parse()?, Removed { alias, scope });
        Ok(())
    }
}

fn same_alias(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

fn check_alias(alias: &str) -> Result<(), KeyringError> {
    let lower = alias.to_lowercase();
    let well_formed = alias.starts_with(char::is_alphanumeric)
        && alias.chars().count() <= MAX_ALIAS
        && alias
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if !well_formed || RESERVED.contains(&&*lower) || lower.starts_with("parlor1") {
        return Err(KeyringError::BadAlias(alias.to_owned()));
    }
    Ok(())
}

impl FromStr for Keyring {
    type Err = KeyringError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut keyring = Self::default();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            keyring
                .read_line(line)
                .map_err(|error| KeyringError::Line(index + 1, Box::new(error)))?;
        }
        // Where a file that was merged by hand says both, the removal stands.
        keyring
            .trusted
            .retain(|who, _| !keyring.removed.contains_key(who));
        Ok(keyring)
    }
}

impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        for (
            who,
            Trusted {
                alias,
                serial,
                on_hold,
            },
        ) in self.entries()
        {
            write!(f, "{alias} {who} {serial:016x}")?;
            if *on_hold {
                write!(f, " {ON_HOLD}")?;
            }
            writeln!(f)?;
        }
        for (who, Removed { alias, scope }) in self.removals() {
            let word = match scope {
                Scope::Node => REMOVED_FROM_NODE,
                Scope::Machine => REMOVED_FROM_MACHINE,
            };
            writeln!(f, "{} {who} {word}", alias.as_deref().unwrap_or(NO_ALIAS))?;
        }
        Ok(())
    }
}
