//! `parlor node`.

mod moving;
mod passphrase;
mod service;
mod status;

use std::path::PathBuf;

use clap::Subcommand;
use parlor_api::{
    Home, Result, Unlock, fail,
    nodes::{Configure, Status},
};
use parlor_node::daemon;
pub use passphrase::{current_passphrase, new_passphrase};
use serde_json::json;

use crate::app::App;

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
            // The variable is set for a whole shell, to unlock whichever nodes are protected.
            Self::Create { name, passphrase } => {
                create(app, &name, passphrase || app.typed_passphrase_file)
            }
            Self::Id => print_fingerprint(app),
            Self::List => status::list(app),
            Self::Attach => attach(app),
            Self::Detach => detach(app),
            Self::Run { background: true } => daemon::run_in_background(app.client()?.dir),
            Self::Run { background: false } => run_in_foreground(app),
            Self::Status => app.answer(&Status, status::describe),
            Self::Network {
                port,
                announce,
                no_announce,
            } => {
                let changes_announced = no_announce || !announce.is_empty();
                network(
                    app,
                    Configure {
                        port,
                        announce: changes_announced.then_some(announce),
                    },
                )
            }
            Self::Service { manager } => service::print(app, manager),
            Self::Passphrase { new_file, remove } => {
                passphrase::change(app, new_file.as_ref(), remove)
            }
            Self::Move { dir } => moving::run(app, &dir),
            Self::Backup(command) => command.run(app),
        }
    }
}

fn create(app: &App, name: &str, protect: bool) -> Result<()> {
    app.require_operator()?;
    let dir = Home::locate()?.node(name)?;
    let parlor = dir.command();
    let passphrase = if protect && !dir.exists() {
        Some(new_passphrase(app.asked.passphrase_file.as_ref())?)
    } else {
        None
    };
    if !dir.create(passphrase.as_deref())? {
        fail!(
            Exists,
            "node `{name}` exists already. `{parlor} node id` prints its fingerprint."
        );
    }
    let fingerprint = dir.vault()?.public.fingerprint();
    let key = if protect {
        "protected by the passphrase"
    } else {
        "with no passphrase"
    };
    app.out.hint(format!(
        "Created node `{name}`, {key}. Act as it with `{parlor} ...`. Its fingerprint:"
    ));
    let data = json!({ "name": name, "fingerprint": fingerprint, "protected": protect });
    app.out.done(&data, |_| fingerprint.to_string())
}

fn print_fingerprint(app: &App) -> Result<()> {
    let fingerprint = app.client()?.dir.vault()?.public.fingerprint();
    let data = json!({ "fingerprint": fingerprint });
    app.out.done(&data, |_| fingerprint.to_string())
}

fn attach(app: &App) -> Result<()> {
    let mut client = app.client()?;
    if !client.is_running()? {
        let passphrase = current_passphrase(app, &client.dir)?;
        client.attach(passphrase.as_deref())?;
    }
    app.out.done(&client.call(&Status)?, |status| {
        format!("Node `{}` is running (pid {}).", status.name, status.pid)
    })
}

fn detach(app: &App) -> Result<()> {
    app.require_operator()?;
    let mut client = app.client()?;
    // Fails if there is no such node.
    client.dir.vault()?;
    let stopped = client.detach()?;
    let outcome = if stopped {
        "has stopped"
    } else {
        "was not running"
    };
    app.out.done(&json!({ "stopped": stopped }), |_| {
        format!("Node `{}` {outcome}.", client.dir.name)
    })
}

fn run_in_foreground(app: &App) -> Result<()> {
    let dir = app.client()?.dir;
    let unlock = Unlock::Passphrase(current_passphrase(app, &dir)?);
    daemon::run(dir, unlock, true, || {})
}

/// With nothing to change, shows the settings.
fn network(app: &App, change: Configure) -> Result<()> {
    if change.port.is_some() || change.announce.is_some() {
        return app.answer(&change, status::describe_network);
    }
    let network = app.client()?.call(&Status)?.network;
    app.out.done(&network, status::describe_network)
}
