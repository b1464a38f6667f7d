//! What the tests set up and check again and again.

use std::{fs, io::Read};

use crate::support::*;

/// How `node` reaches `other`: `direct`, `relayed`, or nothing.
pub fn path(node: &Node, other: &Node) -> String {
    node.member(other).unwrap()["path"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

pub fn address(node: &Node, other: &Node) -> String {
    node.member(other).unwrap()["address"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// Waits until so many vote, with no change of voters under way.
#[track_caller]
pub fn has_voters(node: &Node, count: usize) {
    until("the voters are as expected", || {
        let voting = node.ok(&["room", "voters", ROOM]);
        voting["changing"] == false && voting["voters"].as_array().unwrap().len() == count
    });
}

/// Exit 5 means "not confirmed", and repeating the claim settles it.
#[track_caller]
pub fn claim(node: &Node, work: &str) -> Outcome {
    eventually("the claim is settled", || {
        Some(node.run(&["room", "claim", ROOM, "--work", work]))
            .filter(|outcome| outcome.code != Some(5))
    })
}

/// Offers a file of random bytes, and returns the bytes.
pub fn offer(from: &Node, name: &str, size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    fs::File::open("/dev/urandom")
        .unwrap()
        .take(size)
        .read_to_end(&mut bytes)
        .unwrap();
    fs::write(from.home.path().join(name), &bytes).unwrap();
    from.ok(&["room", "send", ROOM, name]);
    bytes
}

pub fn pass_file(from: &Node, to: &Node, name: &str, size: u64) {
    let bytes = offer(from, name, size);
    until("the offer arrives", || {
        to.ok(&["room", "files", ROOM]).to_string().contains(name)
    });
    let got = to.ok(&["room", "get", ROOM, name]);
    assert!(fs::read(to.home.path().join(got["path"].as_str().unwrap())).unwrap() == bytes);
}

/// A message each way, a claim that holds against the other, and a file.
pub fn work_together(a: &Node, b: &Node) {
    for (from, to) in [(a, b), (b, a)] {
        from.post(&format!("from {}", from.name), &[]);
        to.hears(&format!("from {}", from.name));
    }
    claim(a, "shared-task").data();
    assert_eq!(claim(b, "shared-task").code, Some(1));
    pass_file(a, b, "notes.bin", 3_000_000);
}
