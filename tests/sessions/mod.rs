//! Who a caller is, what a session is called, and how a hook shares its space.

mod callers;
mod names;
mod recipients;
mod sharing;
mod stand_in;

use std::{fs, path::PathBuf};

use crate::support::*;

/// A new repository on `node`'s machine, with `branch` checked out.
fn repository(node: &Node, name: &str, branch: &str, options: &[&str]) -> PathBuf {
    let path = node.home.path().join(name);
    fs::create_dir(&path).unwrap();
    let made = Outcome::of(
        node.home
            .program("git")
            .args(["init", "-qb", branch])
            .args(options)
            .arg(&path),
    );
    assert_eq!(made.code, Some(0), "{made:?}");
    path
}
