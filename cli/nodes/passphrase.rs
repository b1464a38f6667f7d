//! Asking for a node's passphrase, and changing it.

use std::{io::IsTerminal, path::PathBuf};

use parlor_api::{Code, NodeDir, Result, Unlock, fail};
use serde_json::json;

use crate::{app::App, input};

/// `parlor node passphrase`.
pub fn change(app: &App, new_file: Option<&PathBuf>, remove: bool) -> Result<()> {
    app.require_operator()?;
    let dir = app.client()?.dir;
    let name = &dir.name;
    let identity = match dir.unlock(current_passphrase(app, &dir)?.as_deref()) {
        Err(error) if error.code == Code::Locked => fail!(
            Locked,
            "changing the passphrase of node `{name}` takes the present one, which is missing or wrong. \
             Type it at a terminal, or give it with --passphrase-file."
        ),
        unlocked => unlocked?,
    };
    let outcome = if remove {
        dir.protect(&identity, None)?;
        "has no passphrase now"
    } else {
        dir.protect(&identity, Some(&new_passphrase(new_file)?))?;
        "will need the new passphrase when it next starts"
    };
    app.out.done(&json!({ "protected": !remove }), |_| {
        format!("Node `{name}` {outcome}.")
    })
}

/// What unlocks the node: nothing if it is not protected. An agent is not asked.
pub fn current_passphrase(app: &App, dir: &NodeDir) -> Result<Option<String>> {
    if !dir.vault()?.is_protected() {
        return Ok(None);
    }
    if let Some(file) = &app.asked.passphrase_file {
        return Unlock::passphrase_in(file).map(Some);
    }
    if parlor_hooks::identity::is_agent() {
        return Ok(None);
    }
    let typed = input::passphrase(&format!("Passphrase of node `{}`: ", dir.name))?;
    Ok(if typed.is_empty() { None } else { Some(typed) })
}

pub fn new_passphrase(file: Option<&PathBuf>) -> Result<String> {
    let passphrase = match file {
        Some(file) => Unlock::passphrase_in(file)?,
        None => input::passphrase("New passphrase: ")?,
    };
    if passphrase.trim().is_empty() {
        fail!(
            Usage,
            "the passphrase is empty. Type one at a terminal, or give it in a file."
        );
    }
    let was_typed = file.is_none() && std::io::stdin().is_terminal();
    if was_typed && input::passphrase("Once more: ")? != passphrase {
        fail!(
            Usage,
            "the two passphrases differ, and nothing was changed. Try again."
        );
    }
    Ok(passphrase)
}
