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
    Client, Code, Error, NodeDir, Result, fail,
    launch::{DAEMON_LOCK, START_LOCK, try_lock},
    text::{listed, quote},
};

/// How long a daemon that is starting or stopping is waited for.
const PATIENCE: Duration = Duration::from_secs(30);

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
    let mut others = if scope == Scope::Machine {
        acting.dir.home.nodes()
    } else {
        Vec::new()
    };
    others.retain(|dir| dir.name != acting.dir.name);
    let fingerprint = resolve(&acting.dir, &others, name)?;
    if acting.dir.vault()?.public.fingerprint() == fingerprint {
        fail!(
            Usage,
            "that is this node itself. Name one that `{} trust list` shows.",
            acting.dir.command()
        );
    }
    others.retain(|dir| {
        !dir.vault()
            .is_ok_and(|vault| vault.public.fingerprint() == fingerprint)
    });

    let call = Remove { fingerprint, scope };
    // The acting node is started if it can be, so that its rooms record the removal at once.
    let own = acting
        .clone()
        .call(&call)
        .or_else(|_| remove_on(acting, &acting.dir, &call));
    let rest = others
        .iter()
        .map(|dir| (dir, remove_on(acting, dir, &call)));
    let mut nodes = Vec::new();
    let mut failures = Vec::new();
    for (dir, outcome) in std::iter::once((&acting.dir, own)).chain(rest) {
        match outcome {
            Ok(result) => nodes.push(RemovalOnNode {
                node: dir.name.clone(),
                result,
            }),
            Err(error) => failures.push((dir, error)),
        }
    }
    match failures.first() {
        None => Ok(Removal {
            distrusted: nodes[0].result.clone(),
            nodes,
        }),
        Some((_, first)) => Err(incomplete(first.code, &failures, &nodes)),
    }
}

fn incomplete(code: Code, failures: &[(&NodeDir, Error)], done: &[RemovalOnNode]) -> Error {
    let causes = failures
        .iter()
        .map(|(dir, error)| format!("node `{}` may still trust it: {error}", dir.name));
    code.error(format_args!(
        "{}\nRun this again once that is mended. Nodes that no longer trust it: {}.",
        causes.collect::<Vec<_>>().join("\n"),
        listed(done.iter().map(|one| one.node.clone()))
    ))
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
        thread::sleep(Duration::from_millis(10));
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
