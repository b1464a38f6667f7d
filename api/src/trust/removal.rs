//! Removing a trust from one node or from every node of a machine, whether they run, are stopped or are locked.

use std::{
    thread,
    time::{Duration, Instant},
};

use itertools::Itertools;
use parlor_crypto::{Fingerprint, Keyring, Scope};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Distrusted, Remove, Trusted};
use crate::{
    Client, Error, NodeDir, Result, fail,
    launch::{DAEMON_LOCK, START_LOCK, try_lock},
    reasons::TrustReason,
    text::{listed, quote},
};

/// How long a daemon that is starting or stopping is waited for.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_millis(10);

#[derive(Serialize, JsonSchema)]
pub struct Removal {
    /// As the acting node saw it.
    #[serde(flatten)]
    pub distrusted: Distrusted,
    pub nodes: Vec<RemovalOnNode>,
}

#[derive(Serialize, JsonSchema)]
pub struct RemovalOnNode {
    pub node: String,
    pub result: Distrusted,
}

/// Removes the trust in the node that has the alias or fingerprint `name`. A node that fails does not stop
/// the others, and the whole is safe to repeat.
pub fn remove(acting: &Client, name: &str, scope: Scope) -> Result<Removal> {
    if acting.caller.agent {
        return Err(crate::operator_only());
    }
    let mut others = match scope {
        Scope::Machine => acting.dir.home.nodes(),
        Scope::Node => Vec::new(),
    };
    others.retain(|dir| dir.name != acting.dir.name);
    let fingerprint = resolve(&acting.dir, &others, name)?;
    if acting.dir.vault()?.public.fingerprint() == fingerprint {
        return Err(Error::from(TrustReason::RemovingSelf).on_node(&acting.dir.name));
    }
    if let Some(removed) = acting.dir.home.node_with(fingerprint) {
        others.retain(|dir| dir.name != removed.name);
    }

    let call = Remove { fingerprint, scope };
    // The acting node is started if it can be, so that its rooms record the removal at once.
    let own = acting.clone().call(&call);
    let own = own.or_else(|_| remove_on(acting, &acting.dir, &call));
    let mut outcomes = vec![(acting.dir.name.clone(), own)];
    for dir in others {
        let outcome = remove_on(acting, &dir, &call);
        outcomes.push((dir.name, outcome));
    }
    sum_up(outcomes)
}

/// The acting node comes first. If several failed, the cause is that of the first.
fn sum_up(outcomes: Vec<(String, Result<Distrusted>)>) -> Result<Removal> {
    let mut nodes = Vec::new();
    let mut failed = Vec::new();
    let mut first_error = None;
    for (node, outcome) in outcomes {
        match outcome {
            Ok(result) => nodes.push(RemovalOnNode { node, result }),
            Err(error) => {
                first_error.get_or_insert(error.on_node(&node));
                failed.push(node);
            }
        }
    }
    if let Some(error) = first_error {
        return Err(error.within(format_args!(
            "these nodes may still trust it: {}. These no longer do: {}. Run this again once the \
             cause is mended",
            listed(failed),
            listed(nodes.into_iter().map(|done| done.node))
        )));
    }
    Ok(Removal {
        distrusted: nodes[0].result.clone(),
        nodes,
    })
}

/// The acting node's own alias comes first, since aliases are local. One that it has removed comes last.
fn resolve(acting: &NodeDir, others: &[NodeDir], name: &str) -> Result<Fingerprint> {
    let own = acting.keyring()?;
    if let Some(found) = own.find(name).or(name.parse().ok()) {
        return Ok(found);
    }
    // A keyring that cannot be read is reported when its turn comes.
    let keyrings: Vec<Keyring> = others.iter().filter_map(|dir| dir.keyring().ok()).collect();
    let mut found: Vec<Fingerprint> = keyrings
        .iter()
        .filter_map(|keyring| keyring.find(name))
        .unique()
        .collect();
    if found.is_empty() {
        found = own.find_removed(name).collect();
    }
    match found[..] {
        [only] => Ok(only),
        [] => {
            let aliases = std::iter::once(&own)
                .chain(&keyrings)
                .flat_map(Keyring::entries);
            let aliases = listed(aliases.map(|(_, trusted)| trusted.alias.clone()).unique());
            fail!(
                NotFound,
                "no trusted node is called {}. Trusted: {aliases}.",
                quote(name)
            )
        }
        _ => {
            let found = listed(found.iter().map(ToString::to_string));
            fail!(
                Ambiguous,
                "{} could be {found}. Give the fingerprint.",
                quote(name)
            )
        }
    }
}

/// Asks the node's daemon. If none runs it changes the keyring itself, which the daemon obeys when it starts.
fn remove_on(acting: &Client, dir: &NodeDir, call: &Remove) -> Result<Distrusted> {
    let mut client = acting.clone();
    client.dir = dir.clone();
    client.starts = false;
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if client.is_running()? {
            let outcome = client.call(call);
            // A daemon may stop meanwhile, as one does that makes way for a newer program.
            if outcome.is_ok() || client.is_running()? {
                return outcome;
            }
        }
        if let Some(_starting) = try_lock(dir, START_LOCK)?
            && let Some(_only_daemon) = try_lock(dir, DAEMON_LOCK)?
        {
            return remove_from_file(dir, call);
        }
        thread::sleep(RETRY_AFTER);
    }
    fail!(
        Unreachable,
        "its daemon neither answers nor stops. Its log is {}.",
        dir.file("daemon.log").display()
    )
}

fn remove_from_file(dir: &NodeDir, &Remove { fingerprint, scope }: &Remove) -> Result<Distrusted> {
    let mut keyring = dir.keyring()?;
    let alias = keyring
        .remove(fingerprint, scope)
        .alias
        .clone()
        .unwrap_or_else(|| fingerprint.short());
    dir.write_keyring(&keyring)?;
    let former = Trusted {
        alias,
        fingerprint,
        rooms: Vec::new(),
        trusts_me: false,
        on_hold: false,
    };
    Ok(Distrusted {
        former,
        still_trusted: Vec::new(),
    })
}
