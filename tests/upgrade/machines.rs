//! Machines that run the last release until they are upgraded.

use std::path::PathBuf;

use crate::support::*;

/// A node on a machine of its own that has the last release.
pub fn released(name: &str) -> Node {
    let program =
        std::env::var_os("PARLOR_RELEASED").expect("PARLOR_RELEASED is not set: run .ci/upgrade");
    let home = Home::new();
    home.install(PathBuf::from(program));
    home.node(name)
}

/// A [`team`] of machines that all have the last release.
pub fn released_team<const N: usize>(names: [&str; N]) -> [Node; N] {
    let nodes = names.map(released);
    nodes[0].ok(&["room", "create", ROOM]);
    nodes[1..]
        .iter()
        .for_each(|node| node.join(&nodes[0], "member"));
    trust_all(&nodes.each_ref());
    nodes
}

/// Gives a machine the present program. Its running daemon makes way at the next command.
pub fn upgrade(node: &Node) {
    node.home.install(PathBuf::from(PARLOR));
    assert_eq!(
        node.ok(&["node", "status"])["version"],
        env!("CARGO_PKG_VERSION")
    );
    let format = std::fs::read_to_string(node.dir().join("format")).unwrap();
    assert_ne!(format.trim(), "parlor-store-1");
}
