//! What is taken back stays taken back: trust, membership and tickets, also across a restore.

mod members;
mod passphrases;
mod restores;
mod tickets;
mod trust;

use serde_json::Value;

use crate::support::*;

/// Runs a command on `node`'s machine with no `--node`, as a person usually does.
fn on_machine(node: &Node, words: &[&str]) -> Outcome {
    Outcome::of(node.home.parlor(words).arg("--json"))
}

/// The field `name` of each object in `list`, sorted.
fn each(list: &Value, name: &str) -> Vec<String> {
    let values = list
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[name].as_str().unwrap().to_owned());
    let mut values: Vec<String> = values.collect();
    values.sort();
    values
}

fn trusted_by(node: &Node) -> Vec<String> {
    each(&node.ok(&["trust", "list"])["trusted"], "alias")
}

fn import(node: &Node, file: &str) -> Value {
    Outcome::fed(&mut node.command(&["trust", "import", "-", "--json"]), file).data()
}

/// A line of a team's file.
fn line(node: &Node) -> String {
    format!("{} {}\n", node.name, node.fingerprint)
}
