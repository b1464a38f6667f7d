//! `parlor agent doctor`: each link between a harness and the other members, checked in turn.

mod guard;
mod harness;
mod node;
mod report;

use std::{collections::BTreeMap, path::PathBuf};

use parlor_api::{Home, Result};
use parlor_hooks::{Harness, identity, install::Settings};

use self::report::Report;
use crate::app::App;

/// Nodes by name, each with the passphrase file that its hooks are given.
type Nodes = BTreeMap<String, Option<PathBuf>>;

pub fn run(app: &App, room: Option<&str>) -> Result<()> {
    // An agent may look at its own node only.
    let agents_client = if identity::is_agent() {
        Some(app.client()?)
    } else {
        None
    };
    let asked = match &agents_client {
        Some(client) => Some(client.dir.name.as_str()),
        None => app.asked.node.as_deref(),
    };
    let mut report = Report::default();
    for (name, passphrase_file) in examine_harnesses(&mut report, asked)? {
        let mut client = match &agents_client {
            Some(client) => client.clone(),
            None => super::as_operator(app, Home::locate()?.node(&name)?),
        };
        // Only what the hook has can unlock the node for it.
        client.passphrase_file = passphrase_file.or(client.passphrase_file);
        node::examine(&mut report, client, room);
    }
    guard::examine(&mut report);
    report.finish(app)
}

/// Returns the nodes to examine next: those of the harnesses, or else the one that was asked for.
fn examine_harnesses(report: &mut Report, asked: Option<&str>) -> Result<Nodes> {
    let mut nodes = Nodes::new();
    for harness in Harness::all() {
        if let Some(launch) = harness::examine(report, &Settings::locate(harness)?, asked) {
            let passphrase_file = launch.env.get("PARLOR_PASSPHRASE_FILE").map(PathBuf::from);
            nodes.entry(launch.node).or_insert(passphrase_file);
        }
    }
    if !nodes.is_empty() {
        return Ok(nodes);
    }
    let mut setup = "parlor agent setup HARNESS".to_owned();
    if let Some(node) = asked {
        setup += &format!(" --node {node}");
        nodes.insert(node.to_owned(), None);
    }
    report.subject = "Harnesses".to_owned();
    let fix = format!("{setup}, with {}", Harness::choices());
    report.fail(
        "wiring",
        "none has Parlor's hooks in its user settings",
        fix,
    );
    Ok(nodes)
}
