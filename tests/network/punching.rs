//! Hole punching, whatever the order of events, and what the log says when it fails.

use crate::{lab::*, scene::*, support::*};

/// The order of a machine whose disk is slower than its network.
#[test]
fn hole_is_punched_when_the_relay_was_connected_before_it_was_admitted() {
    let internet = Switch::new();
    let sites = [1, 2].map(|number| internet.site(number, Nat::PreservesPorts));
    let a = sites[0].machine("a", 10);
    let b = sites[1].machine("b", 20);
    let relay = internet.public("relay", 9);
    relay.ok(&["node", "network", "--port", "4001"]);
    let mut attach = a.command(&["node", "attach", "--json"]);
    Outcome::of(attach.env("PARLOR_LOG", "parlor_node::net=trace")).data();
    a.ok(&["room", "create", ROOM]);
    let ticket = a.ticket(&["--role", "relay", "--at", "198.51.100.9:4001"]);
    until(
        "the relay has said, over QUIC and TCP, where it sees the issuer",
        || a.log().matches("observed_addr").count() >= 2,
    );
    relay.ok(&["room", "join", &ticket]);
    in_step_with(&a, &relay);
    b.join(&a, "member");
    until("a hole is punched", || path(&a, &b) == "direct");
}

#[test]
fn both_ends_log_where_a_punch_got_no_answer() {
    let Apart { a, b, .. } = &Apart::new(Nat::RandomPorts);
    for (node, other_router) in [(a, "/ip4/198.51.100.2/tcp/"), (b, "/ip4/198.51.100.1/tcp/")] {
        until("the cause is logged", || {
            let parts = ["hole punch failed", other_router, "quic-v1: no answer"];
            node.log()
                .lines()
                .any(|line| parts.iter().all(|part| line.contains(part)))
        });
    }
}
