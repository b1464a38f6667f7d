//! Rooms that span a test network.

use std::{fs, time::Duration};

use super::{Machine, Nat, Site, Switch};
use crate::support::{Node, ROOM, trust_all, until};

/// The first founds a room, the others join it, and each trusts each.
pub fn gather(nodes: &[&Node]) {
    nodes[0].ok(&["room", "create", ROOM]);
    nodes[1..]
        .iter()
        .for_each(|node| node.join(nodes[0], "member"));
    trust_all(nodes);
}

/// Two laptops behind routers of their own, in a room with a public relay.
pub struct Apart {
    pub a: Machine,
    pub b: Machine,
    pub relay: Machine,
    pub sites: [Site; 2],
    pub internet: Switch,
}

impl Apart {
    pub fn new(nat: Nat) -> Self {
        Self::with(nat, |_| ())
    }

    pub fn with(nat: Nat, prepare: impl Fn(&Site)) -> Self {
        let internet = Switch::new();
        let sites = [1, 2].map(|number| internet.site(number, nat));
        sites.iter().for_each(prepare);
        let a = sites[0].machine("a", 10);
        let b = sites[1].machine("b", 20);
        let relay = internet.public("relay", 9);
        a.ok(&["room", "create", ROOM]);
        relay.ok(&[
            "room",
            "join",
            &a.ticket(&["--role", "relay", "--at", "198.51.100.9:4001"]),
        ]);
        b.join(&a, "member");
        trust_all(&[&a, &b]);
        [&a, &b]
            .iter()
            .for_each(|laptop| in_step_with(laptop, &relay));
        Self {
            a,
            b,
            relay,
            sites,
            internet,
        }
    }
}

/// A relay cannot read the room's title, so only `node` is asked.
pub fn in_step_with(node: &Node, relay: &Node) {
    until("the relay is in step", || {
        node.member(relay)
            .is_some_and(|relay| relay["in_step"] == true)
    });
}

/// How long the daemon's threads have run.
pub fn processor_time(node: &Node) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{}/stat", node.pid().as_raw_nonzero())).unwrap();
    let ticks = stat
        .split_whitespace()
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().unwrap());
    Duration::from_millis(10 * ticks.sum::<u64>())
}
