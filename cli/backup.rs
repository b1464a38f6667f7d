//! `parlor node backup|restore|repair`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use indicatif::HumanBytes;
use parlor_api::{Home, NodeDir, Result, text::listed};
use parlor_node::backup;
use serde_json::json;

use crate::{app::App, nodes::current_passphrase};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write this node's key, keyring and rooms to one file
    #[command(after_help = "Example:\n  parlor node backup parlor.backup")]
    Backup { file: PathBuf },
    /// Bring a node back from a backup. It catches up with its rooms by itself
    #[command(after_help = "Example:\n  parlor --node claude node restore claude.backup")]
    Restore { file: PathBuf },
    /// Set aside what is damaged in the store, and fetch it again from other members
    Repair,
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        app.require_operator()?;
        // Not by way of a client, which would make a `default` node.
        let dir = Home::locate()?.node(app.asked.node.as_deref().unwrap_or(NodeDir::DEFAULT))?;
        match self {
            Self::Backup { file } => save(app, &dir, &file),
            Self::Restore { file } => restore(app, &dir, &file),
            Self::Repair => repair(app, &dir),
        }
    }
}

fn save(app: &App, dir: &NodeDir, file: &Path) -> Result<()> {
    let size = backup::save(dir, file)?;
    let key = if dir.vault()?.is_protected() {
        "under its passphrase"
    } else {
        "with no passphrase, so keep it as you would the key"
    };
    let text = format!(
        "Wrote {} to {}. It holds the node's key {key}.",
        HumanBytes(size),
        file.display()
    );
    app.out.done(&json!({ "size": size }), |_| text)
}

fn restore(app: &App, dir: &NodeDir, file: &Path) -> Result<()> {
    let keyring = backup::restore(dir, file)?;
    let vault = dir.vault()?;
    let fingerprint = vault.public.fingerprint();
    let protected = vault.is_protected();
    let mut on_hold: Vec<String> = keyring
        .entries()
        .map(|(_, trusted)| trusted.alias.clone())
        .collect();
    on_hold.sort();

    let parlor = dir.command();
    let key = if protected {
        "protected by a passphrase"
    } else {
        "with no passphrase"
    };
    let mut text = format!(
        "Restored node `{}`, {key}: {fingerprint}\n\
         Stop it wherever else it runs, then start it with `{parlor} node attach`. Its tickets are \
         void.",
        dir.name
    );
    if !on_hold.is_empty() {
        text += &about_hold(&parlor, &on_hold);
    }
    let data = json!({ "fingerprint": fingerprint, "protected": protected, "on_hold": on_hold });
    app.out.done(&data, |_| text)
}

fn about_hold(parlor: &str, aliases: &[String]) -> String {
    format!(
        "\nIts trust in {} is on hold. For members of its rooms that ends once it has caught up \
         with all of them. If you have removed any of them since the backup, run \
         `{parlor} trust remove ALIAS` first. To end the hold yourself, run `{parlor} trust confirm`.",
        listed(aliases.iter().cloned())
    )
}

fn repair(app: &App, dir: &NodeDir) -> Result<()> {
    let passphrase = current_passphrase(app, dir)?;
    let damaged = backup::repair(dir)?;
    app.client()?.attach(passphrase.as_deref())?;
    let found = match damaged {
        0 => "No entry is damaged.".to_owned(),
        _ => format!(
            "{} of the log are damaged, and were copied to {}.",
            HumanBytes(damaged),
            dir.file("damaged").display()
        ),
    };
    let text = format!(
        "{found} The index is rebuilt, and the node fetches what it lacks from other members: see \
         `{} room status ROOM`.",
        dir.command()
    );
    app.out.done(&json!({ "damaged": damaged }), |_| text)
}
