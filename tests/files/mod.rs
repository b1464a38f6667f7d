//! Files beside the room.

mod addressed;
mod confinement;
mod folders;
mod hostile;
mod liar;
mod offers;
mod transfers;

use std::{fs, path::PathBuf};

use parlor_crypto::Hash;
use serde_json::Value;

use crate::support::*;

/// Bytes that differ from chunk to chunk, so that one out of place shows.
fn content(len: usize) -> Vec<u8> {
    let block: Vec<u8> = (0..=255u8)
        .flat_map(|seed| Hash::of(&[seed]).0)
        .skip(1)
        .collect();
    let mut bytes = block.repeat(len / block.len() + 1);
    bytes.truncate(len);
    bytes
}

impl Node {
    /// A path in the folder where this node's commands run.
    fn path(&self, name: &str) -> PathBuf {
        self.home.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file and offers it. Returns the offer's id.
    #[track_caller]
    fn offer(&self, name: &str, bytes: impl AsRef<[u8]>, options: &[&str]) -> String {
        fs::write(self.path(name), bytes).unwrap();
        self.send(name, options).data()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn send(&self, path: &str, options: &[&str]) -> Outcome {
        self.run(&[&["room", "send", ROOM, path], options].concat())
    }

    /// `room get` into the folder `in`.
    fn get(&self, offer: &str, options: &[&str]) -> Outcome {
        self.run(&[&["room", "get", ROOM, offer, "--dir", "in"], options].concat())
    }

    fn offers(&self) -> Vec<Value> {
        self.ok(&["room", "files", ROOM, "--all"])["files"]
            .as_array()
            .unwrap()
            .clone()
    }

    #[track_caller]
    fn sees(&self, id: &str, state: &str) {
        until(&format!("{} lists {id} as {state}", self.name), || {
            self.offers()
                .iter()
                .any(|offer| offer["id"] == id && offer["state"] == state)
        });
    }

    /// The names in the folder `in`, hidden ones too.
    fn received(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("in")).into_iter().flatten();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// How many bytes the hidden files in `in` hold.
    fn partial_len(&self) -> u64 {
        let hidden = self
            .received()
            .into_iter()
            .filter(|name| name.starts_with('.'));
        hidden
            .filter_map(|name| Some(self.path("in").join(name).metadata().ok()?.len()))
            .sum()
    }

    /// The snapshots and copies that the node keeps.
    fn stored_blobs(&self) -> Vec<PathBuf> {
        files_under(&self.dir().join("files"))
    }
}

/// What is in the file that a `get` gave.
#[track_caller]
fn fetched(outcome: &Outcome) -> Vec<u8> {
    fs::read(outcome.data()["path"].as_str().unwrap()).unwrap()
}
