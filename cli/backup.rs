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
            Self::Backup { file } => {
                let size = backup::save(&dir, &file)?;
                let key = if dir.vault()?.is_protected() {
                    "under its passphrase"
                } else {
                    "with no passphrase, so keep it as you would the key"
                };
                app.out.done(&json!({ "size": size }), |_| {
                    format!(
                        "Wrote {} to {}. It holds the node's key {key}.",
                        HumanBytes(size),
                        file.display()
                    )
                })
            }
            Self::Restore { file } => restore(app, &dir, &file),
            Self::Repair => {
                let passphrase = current_passphrase(app, &dir)?;
                let broken = backup::repair(&dir)?;
                app.client()?.attach(passphrase.as_deref())?;
                let found = match broken {
                    0 => "No entry is damaged.".to_owned(),
                    _ => format!(
                        "{} of the log are damaged, and were copied to {}.",
                        HumanBytes(broken),
                        dir.file("damaged").display()
                    ),
                };
                app.out.done(&json!({ "damaged": broken }), |_| {
                    format!("{found} The index is rebuilt, and the node fetches what it lacks from other members: see `{} room status ROOM`.", dir.command())
                })
            }
        }
    }
}

fn restore(app: &App, dir: &NodeDir, file: &Path) -> Result<()> {
    let keyring = backup::restore(dir, file)?;
    let vault = dir.vault()?;
    let (fingerprint, protected) = (vault.public.fingerprint(), vault.is_protected());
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
         Stop it wherever else it runs, then start it with `{parlor} node attach`. Its tickets are void.",
        dir.name
    );
    if !on_hold.is_empty() {
        text += &format!(
            "\nIts trust in {} is on hold. For members of its rooms that ends once it has caught up with all of them. If you have \
             removed any of them since the backup, run `{parlor} trust remove ALIAS` first. To end the hold yourself, \
             run `{parlor} trust confirm`.",
            listed(on_hold.iter().cloned())
        );
    }
    app.out.done(
        &json!({ "fingerprint": fingerprint, "protected": protected, "on_hold": on_hold }),
        |_| text,
    )
}
