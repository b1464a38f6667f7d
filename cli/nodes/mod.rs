//! `parlor node`.

mod moving;
mod service;

use std::{io::IsTerminal, path::PathBuf};

use clap::Subcommand;
use parlor_api::{
    Caller, Client, Code, Home, NodeDir, Result, Unlock, fail,
    nodes::{Configure, Network, NodeStatus, Status},
};
use parlor_node::daemon;
use serde_json::json;

use crate::{
    app::App,
    input,
    table::{table, yes_no},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a new identity on this machine
    #[command(after_help = "Example:\n  parlor node create claude")]
    Create {
        name: String,
        /// Protect its key with a passphrase, which is asked for. --passphrase-file does so with the one in the file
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
    /// Show the daemon's addresses, and how each member is reached or why it is not
    Status,
    /// Show or set the node's port and the public address that it tells members
    #[command(
        after_help = "Example:\n  parlor node network --port 4001 --announce relay.example.org"
    )]
    Network {
        /// Listen on this port, for UDP and TCP. With 0 the node chooses
        #[arg(long)]
        port: Option<u16>,
        /// Tell members to dial HOST, HOST:PORT or a multiaddr. Repeat it for several
        #[arg(long, value_name = "ADDRESS")]
        announce: Vec<String>,
        /// Announce only the machine's own addresses again
        #[arg(long, conflicts_with = "announce")]
        no_announce: bool,
    },
    /// Print a systemd or launchd unit that keeps this node running
    #[command(
        after_help = "Example:\n  parlor node service > ~/.config/systemd/user/parlor-default.service"
    )]
    Service {
        /// The default is this machine's
        #[arg(long, value_enum)]
        manager: Option<service::Manager>,
    },
    /// Set, change or remove the passphrase
    Passphrase {
        /// Read the new passphrase from this file instead of asking
        #[arg(long, value_name = "FILE", conflicts_with = "remove")]
        new_file: Option<PathBuf>,
        /// Keep the key with no passphrase
        #[arg(long)]
        remove: bool,
    },
    /// Move this machine's nodes to another folder or disk, with their votes and claims
    #[command(after_help = "Example:\n  parlor node move /mnt/data/parlor")]
    Move {
        /// A new or empty folder
        dir: PathBuf,
    },
    #[command(flatten)]
    Backup(crate::backup::Command),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Create { name, passphrase } => {
                // The variable is set for a whole shell, to unlock whichever nodes are protected.
                create(app, &name, passphrase || app.typed_passphrase_file)
            }
            Self::Id => {
                let fingerprint = app.client()?.dir.vault()?.public.fingerprint();
                app.out.done(&json!({ "fingerprint": fingerprint }), |_| {
                    fingerprint.to_string()
                })
            }
            Self::List => list(app),
            Self::Move { dir } => moving::run(app, &dir),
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
                    format!(
                        "Node `{name}` {}.",
                        if stopped {
                            "has stopped"
                        } else {
                            "was not running"
                        }
                    )
                })
            }
            Self::Run { background: true } => daemon::run_in_background(app.client()?.dir),
            Self::Run { background: false } => {
                let dir = app.client()?.dir;
                daemon::run(
                    dir.clone(),
                    Unlock::Passphrase(current_passphrase(app, &dir)?),
                    true,
                    || {},
                )
            }
            Self::Status => app.answer(&Status, describe),
            Self::Network {
                port,
                announce,
                no_announce,
            } => {
                let announce = (no_announce || !announce.is_empty()).then_some(announce);
                if port.is_none() && announce.is_none() {
                    return app
                        .out
                        .done(&app.client()?.call(&Status)?.network, settings);
                }
                app.answer(&Configure { port, announce }, settings)
            }
            Self::Service { manager } => service::print(app, manager),
            Self::Passphrase { new_file, remove } => {
                app.require_operator()?;
                let dir = app.client()?.dir;
                let identity = match dir.unlock(current_passphrase(app, &dir)?.as_deref()) {
                    Err(error) if error.code == Code::Locked => fail!(
                        Locked,
                        "changing the passphrase of node `{}` takes the present one, which is missing or wrong. \
                         Type it at a terminal, or give it with --passphrase-file.",
                        dir.name
                    ),
                    unlocked => unlocked?,
                };
                dir.protect(
                    &identity,
                    (!remove)
                        .then(|| new_passphrase(new_file.as_ref()))
                        .transpose()?
                        .as_deref(),
                )?;
                let now = if remove {
                    "has no passphrase now"
                } else {
                    "will need the new passphrase when it next starts"
                };
                app.out.done(&json!({ "protected": !remove }), |_| {
                    format!("Node `{}` {now}.", dir.name)
                })
            }
        }
    }
}

fn create(app: &App, name: &str, protect: bool) -> Result<()> {
    app.require_operator()?;
    let dir = Home::locate()?.node(name)?;
    let passphrase = (protect && !dir.exists())
        .then(|| new_passphrase(app.asked.passphrase_file.as_ref()))
        .transpose()?;
    if !dir.create(passphrase.as_deref())? {
        fail!(
            Exists,
            "node `{name}` exists already. `{} node id` prints its fingerprint.",
            dir.command()
        );
    }
    let fingerprint = dir.vault()?.public.fingerprint();
    let key = if protect {
        "protected by the passphrase"
    } else {
        "with no passphrase"
    };
    app.out.hint(format!(
        "Created node `{name}`, {key}. Act as it with `{} ...`. Its fingerprint:",
        dir.command()
    ));
    app.out.done(
        &json!({ "name": name, "fingerprint": fingerprint, "protected": protect }),
        |_| fingerprint.to_string(),
    )
}

fn list(app: &App) -> Result<()> {
    let (mut nodes, mut rows) = (Vec::new(), Vec::new());
    for dir in Home::locate()?.nodes() {
        let (vault, running) = (
            dir.vault()?,
            Client::new(dir.clone(), Caller::terminal()).is_running()?,
        );
        let (fingerprint, protected) = (vault.public.fingerprint(), vault.is_protected());
        nodes.push(json!({ "name": dir.name, "fingerprint": fingerprint, "running": running, "protected": protected }));
        rows.push([
            dir.name,
            yes_no(running),
            yes_no(protected),
            fingerprint.to_string(),
        ]);
    }
    app.out
        .done(&json!({ "nodes": nodes }), |_| match rows.len() {
            0 => "No nodes yet. `parlor node id` makes your own.".to_owned(),
            _ => table(["NODE", "RUNNING", "PASSPHRASE", "FINGERPRINT"], rows),
        })
}

fn describe(status: &NodeStatus) -> String {
    let NodeStatus {
        name,
        fingerprint,
        version,
        pid,
        addresses,
        peers,
        away,
        network,
    } = status;
    let peers = peers.iter().chain(away).map(|peer| {
        [
            peer.alias
                .clone()
                .unwrap_or_else(|| peer.fingerprint.short()),
            peer.reach.to_string(),
            peer.reach.address.clone().unwrap_or_default(),
        ]
    });
    let peers = if peers.clone().next().is_none() {
        "It shares no room with another node.".to_owned()
    } else {
        table(["PEER", "PATH", "ADDRESS"], peers)
    };
    format!(
        "Node `{name}`, parlor {version}, pid {pid}\n{fingerprint}\n\n{}\nMembers dial it at:\n  {}\n\n{peers}",
        settings(network),
        addresses.join("\n  ")
    )
}

fn settings(
    Network {
        port,
        fixed_port,
        announce,
    }: &Network,
) -> String {
    let listening = match fixed_port {
        Some(fixed) if fixed != port => {
            format!("Listening on port {port}, since {fixed} was taken when it started")
        }
        _ => format!("Listening on port {port}"),
    };
    match &announce[..] {
        [] => format!("{listening}."),
        _ => format!("{listening}, and announcing {}.", announce.join(", ")),
    }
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

pub fn new_passphrase(file: Option<&PathBuf>) -> Result<String> {
    let passphrase = file.map_or_else(
        || input::passphrase("New passphrase: "),
        |file| Unlock::passphrase_in(file),
    )?;
    if passphrase.trim().is_empty() {
        fail!(
            Usage,
            "the passphrase is empty. Type one at a terminal, or give it in a file."
        );
    }
    if file.is_none()
        && std::io::stdin().is_terminal()
        && input::passphrase("Once more: ")? != passphrase
    {
        fail!(
            Usage,
            "the two passphrases differ, and nothing was changed. Try again."
        );
    }
    Ok(passphrase)
}
