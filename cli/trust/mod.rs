//! `parlor trust`.

mod review;
mod team_file;
mod wording;

use clap::{Args, Subcommand};
use parlor_api::{
    Call, Client, Code, Explain, NodeDir, Result,
    trust::{self, Add, Confirm, Keyring, List, Rename},
};
use parlor_crypto::Scope;
pub use review::review;

use crate::app::App;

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
            Command::Add { alias, fingerprint } => add(app, all, alias, &fingerprint),
            Command::Remove { alias } => remove(app, all, &alias),
            Command::Rename { old, new } => {
                let text = format!("{old} is now called {new}.");
                answer(app, all, &Rename { old, new }, |_, _| text.clone())
            }
            Command::List => answer(app, all, &List, wording::keyring),
            Command::Confirm => answer(app, all, &Confirm, wording::confirmed),
            Command::Review => app.on_nodes(all, |client| review_and_report(app, client)),
            Command::Export { machine } => team_file::export(app, machine),
            Command::Import { file } => team_file::import(app, file, all),
        }
    }
}

/// Makes one call as the acting node, or as `all` nodes, and prints each reply.
fn answer<C: Call>(
    app: &App,
    all: bool,
    call: &C,
    word: impl Fn(&NodeDir, &C::Reply) -> String,
) -> Result<()> {
    app.on_nodes(all, |client| {
        let reply = client.call(call)?;
        let text = word(&client.dir, &reply);
        Ok((reply, text))
    })
}

fn add(app: &App, all: bool, alias: String, fingerprint: &str) -> Result<()> {
    let fingerprint = fingerprint.parse().explain(
        Code::Usage,
        "copy the fingerprint again from `parlor node id`",
    )?;
    let call = Add { alias, fingerprint };
    app.on_nodes(all, |client| {
        if all && client.dir.vault()?.public.fingerprint() == fingerprint {
            return Ok((None, "That is this node.".to_owned()));
        }
        let trusted = client.call(&call)?;
        let text = wording::added(&trusted) + &wording::still_needed(&client.dir, &trusted)?;
        Ok((Some(trusted), text))
    })
}

fn remove(app: &App, all: bool, alias: &str) -> Result<()> {
    // PARLOR_NODE is set for a whole shell, and should not narrow a removal unnoticed.
    let scope = if app.typed_node && !all {
        Scope::Node
    } else {
        Scope::Machine
    };
    let removal = trust::remove(&app.client()?, alias, scope)?;
    app.out.done(&removal, wording::removed)
}

fn review_and_report(app: &App, client: &mut Client) -> Result<(Keyring, String)> {
    let trusted = review(app, client, false)?;
    let mut text = format!("Newly trusted: {}.", wording::aliases(&trusted));
    for node in &trusted {
        text += &wording::still_needed(&client.dir, node)?;
    }
    let removed = Vec::new();
    Ok((Keyring { trusted, removed }, text))
}
