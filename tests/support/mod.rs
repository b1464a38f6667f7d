//! Runs the binary as a user would, with an empty environment and a throw-away home.

pub mod impostor;
mod node;
mod outcome;

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

pub use node::{Frozen, Home, Node};
pub use outcome::{Outcome, Running};

pub const PARLOR: &str = env!("CARGO_BIN_EXE_parlor");
/// The title of the room that [`room`] and [`team`] found.
pub const ROOM: &str = "work";

/// The program to run: the one that cargo built, unless `PARLOR_PROGRAM` names another.
pub fn program_under_test() -> PathBuf {
    match std::env::var_os("PARLOR_PROGRAM") {
        Some(named) => std::path::absolute(named).unwrap(),
        None => PARLOR.into(),
    }
}

/// Asks until there is an answer. The limit is generous, since it is reached only when a test fails.
#[track_caller]
pub fn eventually<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(Instant::now() < deadline, "never happened: {what}");
        thread::sleep(Duration::from_millis(15));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// Nodes on separate homes in a room that the first founded. Nobody trusts anybody.
pub fn room<const N: usize>(names: [&str; N]) -> [Node; N] {
    let nodes = names.map(Node::new);
    nodes[0].ok(&["room", "create", ROOM]);
    nodes[1..]
        .iter()
        .for_each(|node| node.join(&nodes[0], "member"));
    nodes
}

/// A [`room`] in which each trusts each under its name, and all are connected and in step.
pub fn team<const N: usize>(names: [&str; N]) -> [Node; N] {
    let nodes = room(names);
    trust_all(&nodes.each_ref());
    nodes
}

pub fn trust_all(nodes: &[&Node]) {
    for node in nodes {
        nodes
            .iter()
            .filter(|other| other.fingerprint != node.fingerprint)
            .for_each(|other| node.trust(other));
    }
    for (node, other) in nodes
        .iter()
        .flat_map(|node| nodes.iter().map(move |other| (node, other)))
    {
        until("trust arrives", || {
            node.member(other)
                .is_some_and(|other| other["trusts_me"] == true)
        });
    }
    in_step(nodes);
}

pub fn start_all(nodes: &[&Node]) {
    nodes.iter().for_each(|node| node.start());
}

pub fn stop_all(nodes: &[&Node]) {
    nodes.iter().for_each(|node| node.stop());
}

/// Starts any that are stopped, and waits until each of `nodes` has all that the others have.
pub fn in_step(nodes: &[&Node]) {
    start_all(nodes);
    let sees_all = |node: &&Node| {
        nodes.iter().all(|other| {
            node.member(other)
                .is_some_and(|other| other["in_step"] == true)
        })
    };
    until("all are in step", || nodes.iter().all(sees_all));
}

/// Every regular file under `folder`.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let inside = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    inside
        .flat_map(|path| {
            if path.is_file() {
                vec![path]
            } else {
                files_under(&path)
            }
        })
        .collect()
}

/// The files under `folder` that hold `text`.
pub fn files_holding(folder: &Path, text: impl AsRef<[u8]>) -> Vec<PathBuf> {
    let text = text.as_ref();
    let holds = |path: &PathBuf| {
        std::fs::read(path).is_ok_and(|bytes| bytes.windows(text.len()).any(|part| part == text))
    };
    files_under(folder).into_iter().filter(holds).collect()
}
