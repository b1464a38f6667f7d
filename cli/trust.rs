//! `parlor trust`.

use clap::Subcommand;
use parlor_node::{
    Code, Explain, Result,
    api::trust::{Add, List, Remove, Rename, Trusted},
    text::listed,
};

use crate::{
    app::App,
    table::{table, yes_no},
};

#[derive(Subcommand)]
pub enum Command {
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
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Add { alias, fingerprint } => {
                let fingerprint = fingerprint.parse().explain(Code::Usage, "copy the fingerprint again from `parlor node id`")?;
                app.answer(&Add { alias, fingerprint }, |trusted| opened(app, trusted))
            }
            Self::Remove { alias } => app.answer(&Remove { alias }, |gone| {
                format!("{} can read nothing that this node writes from now on. What it could read stays readable.", gone.alias)
            }),
            Self::Rename { old, new } => app.answer(&Rename { old: old.clone(), new }, |now| format!("{old} is now called {}.", now.alias)),
            Self::List => app.answer(&List, |keyring| {
                let row = |one: &Trusted| [one.alias.clone(), yes_no(one.trusts_me), one.rooms.len().to_string(), one.fingerprint.to_string()];
                match keyring.trusted.len() {
                    0 => format!("This node trusts nobody yet. Run `{} trust add ALIAS FINGERPRINT`.", app.parlor()),
                    _ => table(["ALIAS", "TRUSTS ME", "SHARED ROOMS", "FINGERPRINT"], keyring.trusted.iter().map(row)),
                }
            }),
        }
    }
}

/// Says what the trust has opened.
fn opened(app: &App, Trusted { alias, rooms, trusts_me, .. }: &Trusted) -> String {
    let mut text = format!(
        "Trusted {alias}. This opens to it all that this node writes and has written, in every room that you share \
         (now: {}).",
        listed(rooms.iter().map(ToString::to_string))
    );
    if let (false, Ok(vault)) = (trusts_me, app.client().and_then(|client| client.dir.vault())) {
        text += &format!(
            "\nTo read each other, {alias} must also have run: parlor trust add ALIAS {}",
            vault.public.fingerprint()
        );
    }
    text
}
