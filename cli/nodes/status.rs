//! How nodes and their connections read as text.

use parlor_api::{
    Caller, Client, Home, Result,
    nodes::{Network, NodeStatus, PeerStatus},
};
use serde_json::json;

use crate::{
    app::App,
    table::{table, yes_no},
};

/// `parlor node list`. It starts no daemon.
pub fn list(app: &App) -> Result<()> {
    let mut nodes = Vec::new();
    let mut rows = Vec::new();
    for dir in Home::locate()?.nodes() {
        let vault = dir.vault()?;
        let running = Client::new(dir.clone(), Caller::terminal()).is_running()?;
        let fingerprint = vault.public.fingerprint();
        let protected = vault.is_protected();
        nodes.push(json!({
            "name": dir.name,
            "fingerprint": fingerprint,
            "running": running,
            "protected": protected,
        }));
        rows.push([
            dir.name,
            yes_no(running),
            yes_no(protected),
            fingerprint.to_string(),
        ]);
    }
    app.out.done(&json!({ "nodes": nodes }), |_| {
        if rows.is_empty() {
            "No nodes yet. `parlor node id` makes your own.".to_owned()
        } else {
            table(["NODE", "RUNNING", "PASSPHRASE", "FINGERPRINT"], rows)
        }
    })
}

pub fn describe(status: &NodeStatus) -> String {
    let NodeStatus {
        name,
        fingerprint,
        version,
        pid,
        ..
    } = status;
    let network = describe_network(&status.network);
    let addresses = status.addresses.join("\n  ");
    let rows: Vec<_> = status
        .peers
        .iter()
        .chain(&status.away)
        .map(peer_row)
        .collect();
    let peers = if rows.is_empty() {
        "It shares no room with another node.".to_owned()
    } else {
        table(["PEER", "PATH", "ADDRESS"], rows)
    };
    format!(
        "Node `{name}`, parlor {version}, pid {pid}\n{fingerprint}\n\n\
         {network}\nMembers dial it at:\n  {addresses}\n\n{peers}"
    )
}

fn peer_row(peer: &PeerStatus) -> [String; 3] {
    let name = peer
        .alias
        .clone()
        .unwrap_or_else(|| peer.fingerprint.short());
    let address = peer.reach.address.clone().unwrap_or_default();
    [name, peer.reach.to_string(), address]
}

pub fn describe_network(network: &Network) -> String {
    let port = network.port;
    let listening = match network.fixed_port {
        Some(fixed) if fixed != port => {
            format!("Listening on port {port}, since {fixed} was taken when it started")
        }
        _ => format!("Listening on port {port}"),
    };
    if network.announce.is_empty() {
        format!("{listening}.")
    } else {
        format!(
            "{listening}, and announcing {}.",
            network.announce.join(", ")
        )
    }
}
