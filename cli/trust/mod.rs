//! `parlor trust`.

mod review;
mod sharing;

use std::collections::BTreeMap;

use clap::{Args, Subcommand};
use parlor_api::{
    Client, Code, Explain, Home, NodeDir, Result,
    text::{listed, printable},
    trust,
    trust::{Add, Confirm, Keyring, List, Removal, Removed, Rename, Trusted},
};
use parlor_crypto::{Fingerprint, Scope};
pub use review::review;

use crate::{
    app::App,
    table::{table, yes_no},
};

#[derive(Args)]
pub struct Trust {
    /// Apply the command to every node of this machine
    #[arg(long, global = true)]
    all_nodes: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Let a node read all that this one writes and wrote in the rooms they share, and read it in turn
    #[command(
        after_help = "Get the fingerprint from the node's owner, who prints it with `parlor node id`.\n\n\
                            Example:\n  parlor trust add laptop parlor1..."
    )]
    Add {
        /// Your own name for it. Nobody else sees it
        alias: String,
        fingerprint: String,
    },
    /// Stop reading a node, and keep from it all that is written here from now on
    #[command(
        after_help = "It applies to every node of this machine, unless --node names one. No import undoes it."
    )]
    Remove {
        /// An alias or a fingerprint
        alias: String,
    },
    /// Change your name for a node
    Rename { old: String, new: String },
    /// List the nodes that this one trusts, and those whose trust was removed
    List,
    /// After a restore, put the trust that is on hold in force without waiting for every member
    Confirm,
    /// Ask about each member of this node's rooms that it does not trust yet
    Review,
    /// Print `ALIAS FINGERPRINT` for each node of this machine
    #[command(after_help = "Example:\n  parlor trust export >> team.txt")]
    Export {
        /// What to call this machine in the aliases of its nodes [default: its host name]
        #[arg(long = "as", value_name = "NAME")]
        machine: Option<String>,
    },
    /// Trust every node in a file of `ALIAS FINGERPRINT` lines, but for those whose trust was removed
    #[command(after_help = "Example:\n  parlor trust import team.txt --all-nodes")]
    Import {
        /// The file, or `-` for standard input
        file: String,
    },
}

impl Trust {
    pub fn run(self, app: &App) -> Result<()> {
        let all = self.all_nodes;
        if all || !matches!(self.command, Command::List | Command::Export { .. }) {
            app.require_operator()?;
        }
        match self.command {
            Command::Add { alias, fingerprint } => {
                let fingerprint = fingerprint.parse().explain(
                    Code::Usage,
                    "copy the fingerprint again from `parlor node id`",
                )?;
                app.on_nodes(all, |client| {
                    if all && client.dir.vault()?.public.fingerprint() == fingerprint {
                        return Ok((None, "That is this node.".to_owned()));
                    }
                    let trusted = client.call(&Add {
                        alias: alias.clone(),
                        fingerprint,
                    })?;
                    let text = opened(&trusted) + &still_needed(client, &trusted)?;
                    Ok((Some(trusted), text))
                })
            }
            Command::Remove { alias } => {
                // PARLOR_NODE is set for a whole shell, and should not narrow a removal unnoticed.
                let scope = if app.typed_node && !all {
                    Scope::Node
                } else {
                    Scope::Machine
                };
                app.out
                    .done(&trust::remove(&app.client()?, &alias, scope)?, closed)
            }
            Command::Confirm => app.on_nodes(all, |client| {
                let confirmed = client.call(&Confirm)?;
                let aliases = listed(confirmed.trusted.iter().map(|one| one.alias.clone()));
                let text = format!(
                    "No longer on hold: {aliases}.{}",
                    passed_over(client, &confirmed)
                );
                Ok((confirmed, text))
            }),
            Command::Rename { old, new } => app.on_nodes(all, |client| {
                Ok((
                    client.call(&Rename {
                        old: old.clone(),
                        new: new.clone(),
                    })?,
                    format!("{old} is now called {new}."),
                ))
            }),
            Command::List => app.on_nodes(all, |client| {
                let keyring = client.call(&List)?;
                let text = listing(client, &keyring);
                Ok((keyring, text))
            }),
            Command::Review => app.on_nodes(all, |client| {
                let trusted = review(app, client, false)?;
                let needed: String = trusted
                    .iter()
                    .map(|one| still_needed(client, one))
                    .collect::<Result<_>>()?;
                let text = format!(
                    "Newly trusted: {}.{needed}",
                    listed(trusted.iter().map(|one| one.alias.clone()))
                );
                Ok((
                    Keyring {
                        trusted,
                        removed: Vec::new(),
                    },
                    text,
                ))
            }),
            Command::Export { machine } => sharing::export(app, machine),
            Command::Import { file } => sharing::import(app, file, all),
        }
    }
}

fn listing(client: &Client, keyring: &Keyring) -> String {
    let parlor = client.dir.command();
    let row = |one: &Trusted| {
        [
            one.alias.clone(),
            yes_no(one.trusts_me),
            one.rooms.len().to_string(),
            one.fingerprint.to_string(),
        ]
    };
    let mut text = match keyring.trusted.len() {
        0 => format!("This node trusts nobody yet. Run `{parlor} trust add ALIAS FINGERPRINT`."),
        _ => table(
            ["ALIAS", "TRUSTS ME", "SHARED ROOMS", "FINGERPRINT"],
            keyring.trusted.iter().map(row),
        ),
    };
    let on_hold: Vec<String> = keyring
        .trusted
        .iter()
        .filter(|one| one.on_hold)
        .map(|one| one.alias.clone())
        .collect();
    if !on_hold.is_empty() {
        text += &format!(
            "\nOn hold since the restore: {}. Remove any that you no longer trust, then run `{parlor} trust confirm`.",
            listed(on_hold)
        );
    }
    if !keyring.removed.is_empty() {
        text += &format!(
            "\nRemoved: {}.",
            listed(keyring.removed.iter().map(name_of))
        );
    }
    text
}

fn name_of(removed: &Removed) -> String {
    removed
        .alias
        .as_deref()
        .map_or_else(|| removed.fingerprint.short(), printable)
}

/// A further line for each node that was left untrusted because its trust was removed.
fn passed_over(client: &Client, keyring: &Keyring) -> String {
    let line = |removed: &Removed| {
        format!(
            "\nNot trusted, since its trust was removed: {}. To trust it after all, run `{} trust add ALIAS {}`.",
            name_of(removed),
            client.dir.command(),
            removed.fingerprint
        )
    };
    keyring.removed.iter().map(line).collect()
}

/// Says what a removal has closed, and what it has not.
fn closed(Removal { distrusted, nodes }: &Removal) -> String {
    let alias = &distrusted.former.alias;
    let mut text = format!(
        "{alias} can read nothing that these nodes write from now on: {}. What it could read stays readable.",
        listed(nodes.iter().map(|one| one.node.clone()))
    );
    let beside = nodes.iter().flat_map(|one| &one.result.still_trusted);
    let beside: BTreeMap<_, _> = beside
        .rev()
        .map(|who| (who.fingerprint, who.name()))
        .collect();
    if !beside.is_empty() {
        text += &format!(
            "\nStill trusted, on the same machine as {alias}: {}.",
            listed(beside.into_values())
        );
    }
    text
}

/// Says what the trust has opened.
fn opened(Trusted { alias, rooms, .. }: &Trusted) -> String {
    format!(
        "Trusted {alias}. This opens to it all that this node writes and has written, in every room that you share (now: {}).",
        listed(rooms.iter().map(ToString::to_string))
    )
}

/// A further line, if the trust is not yet returned.
fn still_needed(
    client: &Client,
    Trusted {
        alias, trusts_me, ..
    }: &Trusted,
) -> Result<String> {
    if *trusts_me {
        return Ok(String::new());
    }
    let own = client.dir.vault()?.public.fingerprint();
    Ok(format!(
        "\nTo read each other, {alias} must also have run: parlor trust add ALIAS {own}"
    ))
}

/// The node of this machine that has `fingerprint`.
pub fn neighbour(home: &Home, fingerprint: Fingerprint) -> Option<NodeDir> {
    home.nodes().into_iter().find(|dir| {
        dir.vault()
            .is_ok_and(|vault| vault.public.fingerprint() == fingerprint)
    })
}
