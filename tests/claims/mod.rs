//! Claims between real daemons.

mod adopting;
mod guard;
mod handoffs;
mod holding;
mod homes;
mod newcomers;
mod notices;
mod paths;
mod spellings;
mod tasks;
mod voters;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::*;

/// A [`team`] in which all have become voters.
pub fn voting<const N: usize>(names: [&str; N]) -> [Node; N] {
    let nodes = team(names);
    nodes
        .iter()
        .for_each(|node| has_voters(node, &nodes.each_ref()));
    nodes
}

#[track_caller]
pub fn has_voters(node: &Node, voters: &[&Node]) {
    until("the voters are as expected", || {
        let voting = node.ok(&["room", "voters", ROOM]);
        let listed = voting["voters"].as_array().unwrap();
        let votes = |voter: &&Node| {
            listed
                .iter()
                .any(|row| row["fingerprint"] == voter.fingerprint && row["online"] == true)
        };
        voting["changing"] == false && listed.len() == voters.len() && voters.iter().all(votes)
    });
}

/// `room VERB ROOM WORDS`, with time to spare on a loaded machine unless the words set a limit.
fn words<'a>(verb: &'a str, words: &[&'a str]) -> Vec<&'a str> {
    let patience: &[&str] = if words.contains(&"--timeout") {
        &[]
    } else {
        &["--timeout", "30"]
    };
    [&["room", verb, ROOM], words, patience].concat()
}

fn act(node: &Node, verb: &str, rest: &[&str]) -> Outcome {
    node.run(&words(verb, rest))
}

fn act_in(node: &Node, folder: &Path, verb: &str, rest: &[&str]) -> Outcome {
    Outcome::of(
        node.command(&words(verb, rest))
            .arg("--json")
            .current_dir(folder),
    )
}

fn claim(node: &Node, work: &str, options: &[&str]) -> Outcome {
    act(node, "claim", &[&["--work", work], options].concat())
}

/// Repeats a command while it is not confirmed, as a short `--ttl` is not on a loaded machine.
#[track_caller]
pub fn settled(command: impl Fn() -> Outcome) -> Outcome {
    eventually("it is settled", || {
        Some(command()).filter(|outcome| outcome.code != Some(5))
    })
}

/// The claims, as the voters have just confirmed them.
fn board(node: &Node) -> Vec<Value> {
    eventually("the board is confirmed", || {
        let board = node.ok(&["room", "board", ROOM]);
        board["claims"]
            .as_array()
            .filter(|_| board["confirmed"] == true)
            .cloned()
    })
}

fn token(claim: &Value) -> u64 {
    claim["token"].as_u64().unwrap()
}

fn git_command(node: &Node, folder: &Path, words: &[&str]) -> std::process::Command {
    let mut git = node.home.program("git");
    git.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
    ])
    .args(words)
    .current_dir(folder);
    git
}

#[track_caller]
fn git(node: &Node, folder: &Path, words: &[&str]) {
    let outcome = Outcome::of(&mut git_command(node, folder, words));
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
}

/// A repository with one commit, of `src/main.rs`.
fn repository(node: &Node, name: &str) -> PathBuf {
    let root = node.home.path().join(name);
    std::fs::create_dir_all(root.join("src")).unwrap();
    std::fs::write(root.join("src/main.rs"), name).unwrap();
    for words in [
        &["init", "-b", "main"][..],
        &["add", "."],
        &["commit", "-m", name],
    ] {
        git(node, &root, words);
    }
    root
}

fn clone(node: &Node, origin: &Path) -> PathBuf {
    git(
        node,
        node.home.path(),
        &["clone", origin.to_str().unwrap(), "clone"],
    );
    node.home.path().join("clone")
}
