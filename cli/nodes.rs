//! `parlor node`.

use std::{io::IsTerminal, path::PathBuf};

use clap::Subcommand;
use parlor_node::{
    Home, NodeDir, Result,
    api::{
        Caller, Client, Unlock,
        nodes::{NodeStatus, Status},
    },
    daemon, fail,
};
use serde_json::json;

use crate::{
    app::App,
    input,
    table::{table, yes_no},
};

#[derive(Subcommand)]
pub enum Command {
    /// Make a new identity on this machine
    #[command(after_help = "Example:\n  parlor node create claude")]
    Create {
        name: String,
        /// Protect its key with a passphrase, which is asked for or read from --passphrase-file
        #[arg(long)]
        passphrase: bool,
    },
    /// Print this node's fingerprint, for others to trust
    Id,
    /// List the nodes on this machine
    List,
    /// Start the daemon, and unlock the node. Any command that needs it does the former
    Attach,
    /// Stop the daemon
    Detach,
    /// Run the daemon in the foreground
    Run {
        #[arg(long, hide = true)]
        background: bool,
    },
    /// Show the daemon's addresses and who is connected
    Status,
    /// Set, change or remove the passphrase
    Passphrase {
        /// Read the new passphrase from this file instead of asking
        #[arg(long, value_name = "FILE", conflicts_with = "remove")]
        new_file: Option<PathBuf>,
        /// Keep the key with no passphrase
        #[arg(long)]
        remove: bool,
    },
    #[command(flatten)]
    Backup(crate::backup::Command),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Create { name, passphrase } => create(app, &name, passphrase),
            Self::Id => {
                let fingerprint = app.client()?.dir.vault()?.public.fingerprint();
                app.out.done(&json!({ "fingerprint": fingerprint }), |_| fingerprint.to_string())
            }
            Self::List => list(app),
            Self::Backup(command) => command.run(app),
            Self::Attach => {
                let mut client = app.client()?;
                if !client.is_running()? {
                    client.attach(current_passphrase(app, &client.dir)?.as_deref())?;
                }
                app.out.done(&client.call(&Status)?, |status| {
                    format!("Node `{}` is running (pid {}).", status.name, status.pid)
                })
            }
            Self::Detach => {
                app.require_operator()?;
                let mut client = app.client()?;
                client.dir.vault()?;
                let (stopped, name) = (client.detach()?, client.dir.name);
                app.out.done(&json!({ "stopped": stopped }), |_| {
                    format!("Node `{name}` {}.", if stopped { "has stopped" } else { "was not running" })
                })
            }
            Self::Run { background: true } => daemon::run_in_background(app.client()?.dir),
            Self::Run { background: false } => {
                let dir = app.client()?.dir;
                daemon::run(dir.clone(), Unlock::Passphrase(current_passphrase(app, &dir)?), true, || {})
            }
            Self::Status => app.answer(&Status, describe),
            Self::Passphrase { new_file, remove } => {
                app.require_operator()?;
                let dir = app.client()?.dir;
                let identity = dir.unlock(current_passphrase(app, &dir)?.as_deref())?;
                dir.protect(
                    &identity,
                    (!remove).then(|| new_passphrase(new_file.as_ref())).transpose()?.as_deref(),
                )?;
                let now = if remove {
                    "has no passphrase now"
                } else {
                    "will need the new passphrase when it next starts"
                };
                app.out.done(&json!({ "protected": !remove }), |_| format!("Node `{}` {now}.", dir.name))
            }
        }
    }
}

fn create(app: &App, name: &str, protect: bool) -> Result<()> {
    app.require_operator()?;
    let dir = Home::locate()?.node(name)?;
    let passphrase =
        (protect && !dir.exists()).then(|| new_passphrase(app.asked.passphrase_file.as_ref())).transpose()?;
    if !dir.create(passphrase.as_deref())? {
        fail!(Exists, "node `{name}` exists already. `{} node id` prints its fingerprint.", dir.command());
    }
    let fingerprint = dir.vault()?.public.fingerprint();
    app.out.hint(format!("Created node `{name}`. Act as it with `{} ...`. Its fingerprint:", dir.command()));
    app.out.done(&json!({ "name": name, "fingerprint": fingerprint }), |_| fingerprint.to_string())
}

fn list(app: &App) -> Result<()> {
    let (mut nodes, mut rows) = (Vec::new(), Vec::new());
    for dir in Home::locate()?.nodes() {
        let (vault, running) = (dir.vault()?, Client::new(dir.clone(), Caller::terminal()).is_running()?);
        let (fingerprint, protected) = (vault.public.fingerprint(), vault.is_protected());
        nodes.push(json!({ "name": dir.name, "fingerprint": fingerprint, "running": running, "protected": protected }));
        rows.push([dir.name, yes_no(running), yes_no(protected), fingerprint.to_string()]);
    }
    app.out.done(&json!({ "nodes": nodes }), |_| match rows.len() {
        0 => "No nodes yet. `parlor node id` makes your own.".to_owned(),
        _ => table(["NODE", "RUNNING", "PASSPHRASE", "FINGERPRINT"], rows),
    })
}

fn describe(status: &NodeStatus) -> String {
    let NodeStatus { name, fingerprint, version, pid, addresses, peers } = status;
    let peers = peers.iter().map(|peer| {
        [
            peer.alias.clone().unwrap_or_else(|| peer.fingerprint.short()),
            peer.reach.to_string(),
            peer.reach.address.clone().unwrap_or_default(),
        ]
    });
    let peers = if peers.len() == 0 {
        "No member of its rooms is connected.".to_owned()
    } else {
        table(["PEER", "PATH", "ADDRESS"], peers)
    };
    format!(
        "Node `{name}`, parlor {version}, pid {pid}\n{fingerprint}\n\nListening on:\n  {}\n\n{peers}",
        addresses.join("\n  ")
    )
}

/// What unlocks the node: nothing if it is not protected.
pub fn current_passphrase(app: &App, dir: &NodeDir) -> Result<Option<String>> {
    match &app.asked.passphrase_file {
        _ if !dir.vault()?.is_protected() => Ok(None),
        Some(file) => Unlock::passphrase_in(file).map(Some),
        None if parlor_hooks::identity::is_agent() => Ok(None),
        None => input::passphrase(&format!("Passphrase of node `{}`: ", dir.name))
            .map(|typed| Some(typed).filter(|typed| !typed.is_empty())),
    }
}

fn new_passphrase(file: Option<&PathBuf>) -> Result<String> {
    let passphrase =
        file.map_or_else(|| input::passphrase("New passphrase: "), |file| Unlock::passphrase_in(file))?;
    if passphrase.trim().is_empty() {
        fail!(Usage, "the passphrase is empty. Type one at a terminal, or give it in a file.");
    }
    if file.is_none() && std::io::stdin().is_terminal() && input::passphrase("Once more: ")? != passphrase {
        fail!(Usage, "the two passphrases differ, and nothing was changed. Try again.");
    }
    Ok(passphrase)
}
