//! Whether the node that `agent setup` makes gets a passphrase.
//!
//! A harness's node reads all that its neighbours write in their rooms. Beside a protected node, a plain one
//! would open that text to whoever copies the disk.

use clap::Args;
use parlor_api::{NodeDir, Result, fail};

use crate::{app::App, nodes::new_passphrase};

#[derive(Args)]
pub struct Choice {
    /// Protect the new node with a passphrase, which is asked for. --passphrase-file does so with the one in the file
    #[arg(long, conflicts_with = "no_passphrase")]
    passphrase: bool,
    /// Give the new node no passphrase, even though another node of this machine has one
    #[arg(long)]
    no_passphrase: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protection {
    Plain,
    Passphrase,
}

impl Choice {
    /// `None` for a node that exists. It changes nothing, and asks nothing.
    pub fn decide(&self, app: &App, dir: &NodeDir, may_ask: bool) -> Result<Option<Protection>> {
        if dir.exists() {
            if self.passphrase && !dir.vault()?.is_protected() {
                fail!(
                    Exists,
                    "node `{}` exists already. To protect it, run `{} node passphrase`.",
                    dir.name,
                    dir.command()
                );
            }
            return Ok(None);
        }
        if self.no_passphrase {
            return Ok(Some(Protection::Plain));
        }
        if self.passphrase || app.typed_passphrase_file {
            return Ok(Some(Protection::Passphrase));
        }
        let Some(neighbour) = dir.protected_neighbour() else {
            return Ok(Some(Protection::Plain));
        };
        if !may_ask && app.asked.passphrase_file.is_none() {
            fail!(
                Refused,
                "nothing was changed: node `{}` has a passphrase, and a new node with none would keep what they \
                 share readable on this disk. Give --passphrase or --passphrase-file to protect `{}` too, or \
                 --no-passphrase.",
                neighbour.name,
                dir.name
            );
        }
        Ok(Some(Protection::Passphrase))
    }
}

impl Protection {
    /// The new node's passphrase, from the passphrase file or else from the operator.
    pub fn passphrase(self, app: &App) -> Result<Option<String>> {
        match self {
            Self::Plain => Ok(None),
            Self::Passphrase => new_passphrase(app.asked.passphrase_file.as_ref()).map(Some),
        }
    }

    /// How it reads in the list of what setup will do.
    pub fn words(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Passphrase => ", with a passphrase (--no-passphrase leaves that out)",
        }
    }
}

/// What to tell the operator about how `dir` is protected, if anything.
pub fn advice(app: &App, dir: &NodeDir) -> Result<Option<String>> {
    let name = &dir.name;
    let parlor = dir.command();
    if dir.vault()?.is_protected() {
        let by_hand = format!("After a restart, unlock node `{name}` with `{parlor} node attach`.");
        return Ok(app.asked.passphrase_file.is_none().then_some(by_hand));
    }
    Ok(dir.protected_neighbour().map(|neighbour| {
        format!(
            "Node `{name}` has no passphrase, so what `{}` shares with it is readable on this disk. `{parlor} node \
             passphrase` sets one.",
            neighbour.name
        )
    }))
}
