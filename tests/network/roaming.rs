//! Sleep, silence and changes of address.

use std::{thread, time::Duration};

use serde_json::json;

use crate::{lab::*, scene::*, support::*};

#[test]
fn laptop_that_sleeps_and_wakes_on_another_network_catches_up_unaided() {
    let Apart {
        a,
        b,
        relay,
        internet,
        ..
    } = &Apart::new(Nat::RandomPorts);
    let asleep = b.freeze();
    b.host.drop_incoming("");
    b.host.drop_outgoing();
    a.post("while you slept", &[]);
    until("the others give it up", || {
        path(a, b).is_empty() && relay.ok(&["node", "status"])["away"] != json!([])
    });
    let elsewhere = internet.site(3, Nat::RandomPorts);
    elsewhere.plug(&b.host, 77);
    b.host.heal();
    drop(asleep);
    b.hears("while you slept");
    work_together(b, a);
}

/// TCP, since the peer would hold a dead connection of that kind for half a minute.
#[test]
fn running_node_whose_address_changes_does_not_wait_for_a_time_out() {
    let internet = Switch::new();
    let sites = [1, 2].map(|number| internet.site(number, Nat::PreservesPorts));
    sites.iter().for_each(Site::block_udp);
    let server = internet.public("server", 9);
    let laptop = sites[0].machine("laptop", 10);
    gather(&[&server, &laptop]);
    sites[1].plug(&laptop.host, 11);
    server.post("follow me", &["--wait", "8"]);
    assert!(address(&server, &laptop).starts_with("/ip4/198.51.100.2/"));
}

#[test]
fn node_whose_traffic_is_dropped_says_since_when_and_recovers() {
    let lan = Switch::new();
    let a = lan.machine("a", "10.1.0.1/24");
    let b = lan.machine("b", "10.1.0.2/24");
    gather(&[&a, &b]);
    assert!(!b.hook("s").contains("cut off"));
    [&a, &b]
        .iter()
        .for_each(|machine| machine.host.drop_incoming("iifname eth0"));
    a.post("unheard", &[]);
    until("the hook tells", || {
        b.hook("s").contains("cut off since 20")
    });
    let status = || b.text(&["room", "status", ROOM]);
    assert!(status().contains("cut off since 20"));
    until("the cause is named", || {
        status().contains("none of its addresses answers")
    });
    [&a, &b].iter().for_each(|machine| machine.host.heal());
    until("the hook has the message", || {
        b.hook("s").contains("unheard")
    });
    assert!(!status().contains("cut off"));
}

#[test]
fn relayed_path_that_sat_idle_past_every_time_out_carries_a_message_and_a_large_file() {
    let forgetful = |site: &Site| {
        site.router.sh(
            "cd /proc/sys/net/netfilter; for kind in udp_timeout udp_timeout_stream \
                        tcp_timeout_established; do echo 20 > nf_conntrack_$kind; done",
        );
    };
    let Apart { a, b, .. } = &Apart::with(Nat::RandomPorts, forgetful);
    // The longest is the two minutes after which libp2p ends a circuit by default.
    for _ in 0..26 {
        thread::sleep(Duration::from_secs(5));
        assert_eq!(path(a, b), "relayed");
    }
    a.post("still there?", &["--to", "b", "--wait", "10"]);
    pass_file(a, b, "large.bin", 50_000_000);
}
