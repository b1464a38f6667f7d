//! `parlor trust`.

mod review;
mod sharing;

use clap::{Args, Subcommand};
use parlor_crypto::Fingerprint;
use parlor_node::{
    Code, Explain, Home, NodeDir, Result,
    api::{
        Client,
        trust::{Add, Keyring, List, Remove, Rename, Trusted},
    },
    text::listed,
};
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
    /// Stop reading a node, and keep from it all that this one writes from now on
    Remove { alias: String },
    /// Change your name for a node
    Rename { old: String, new: String },
    /// List the nodes that this one trusts
    List,
    /// Ask about each member of this node's rooms that it does not trust yet
    Review,
    /// Print `ALIAS FINGERPRINT` for this machine's nodes and those that this one trusts
    #[command(after_help = "Example:\n  parlor trust export >> team.txt")]
    Export {
        /// What to call this machine in the aliases of its nodes [default: its host name]
        #[arg(long = "as", value_name = "NAME")]
        machine: Option<String>,
    },
    /// Trust every node in a file of `ALIAS FINGERPRINT` lines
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
                let fingerprint = fingerprint
                    .parse()
                    .explain(Code::Usage, "copy the fingerprint again from `parlor node id`")?;
                app.on_nodes(all, |client| {
                    if all && client.dir.vault()?.public.fingerprint() == fingerprint {
                        return Ok((None, "That is this node.".to_owned()));
                    }
                    let trusted = client.call(&Add { alias: alias.clone(), fingerprint })?;
                    let text = opened(&trusted) + &still_needed(client, &trusted)?;
                    Ok((Some(trusted), text))
                })
            }
            Command::Remove { alias } => app.on_nodes(all, |client| {
                let gone = client.call(&Remove { alias: alias.clone() })?;
                let text = format!(
                    "{} can read nothing that this node writes from now on. \
                     What it could read stays readable.",
                    gone.alias
                );
                Ok((gone, text))
            }),
            Command::Rename { old, new } => app.on_nodes(all, |client| {
                Ok((
                    client.call(&Rename { old: old.clone(), new: new.clone() })?,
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
                let needed: String =
                    trusted.iter().map(|one| still_needed(client, one)).collect::<Result<_>>()?;
                let text = format!(
                    "Newly trusted: {}.{needed}",
                    listed(trusted.iter().map(|one| one.alias.clone()))
                );
                Ok((Keyring { trusted }, text))
            }),
            Command::Export { machine } => sharing::export(app, machine, all),
            Command::Import { file } => sharing::import(app, file, all),
        }
    }
}

fn listing(client: &Client, keyring: &Keyring) -> String {
    let row = |one: &Trusted| {
        [one.alias.clone(), yes_no(one.trusts_me), one.rooms.len().to_string(), one.fingerprint.to_string()]
    };
    match keyring.trusted.len() {
        0 => format!(
            "This node trusts nobody yet. Run `{} trust add ALIAS FINGERPRINT`.",
            client.dir.command()
        ),
        _ => table(["ALIAS", "TRUSTS ME", "SHARED ROOMS", "FINGERPRINT"], keyring.trusted.iter().map(row)),
    }
}

/// Says what the trust has opened.
fn opened(Trusted { alias, rooms, .. }: &Trusted) -> String {
    format!(
        "Trusted {alias}. This opens to it all that this node writes and has written, in every room that you share (now: {}).",
        listed(rooms.iter().map(ToString::to_string))
    )
}

/// A further line, if the trust is not yet returned.
fn still_needed(client: &Client, Trusted { alias, trusts_me, .. }: &Trusted) -> Result<String> {
    if *trusts_me {
        return Ok(String::new());
    }
    let own = client.dir.vault()?.public.fingerprint();
    Ok(format!("\nTo read each other, {alias} must also have run: parlor trust add ALIAS {own}"))
}

/// The node of this machine that has `fingerprint`.
pub fn neighbour(home: &Home, fingerprint: Fingerprint) -> Option<NodeDir> {
    home.nodes()
        .into_iter()
        .find(|dir| dir.vault().is_ok_and(|vault| vault.public.fingerprint() == fingerprint))
}
