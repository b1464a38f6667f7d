//! In each layout a join, a message, a claim and a file succeed.

use std::thread;

use crate::{lab::*, scene::*, support::*};

#[test]
fn members_on_one_lan_find_each_other_after_every_address_has_changed() {
    let lan = Switch::new();
    let a = lan.machine("a", "10.1.0.1/24");
    let b = lan.machine("b", "10.1.0.2/24");
    gather(&[&a, &b]);
    for (machine, address) in [(&a, "10.2.0.7/24"), (&b, "10.2.0.8/24")] {
        machine.stop();
        machine.host.readdress(address);
    }
    in_step(&[&a, &b]);
    work_together(&a, &b);
    assert!(address(&a, &b).starts_with("/ip4/10.2.0.8/"));
}

#[test]
fn link_between_port_preserving_nats_ends_direct() {
    let Apart { a, b, relay, .. } = &Apart::new(Nat::PreservesPorts);
    until("a hole is punched", || {
        path(a, b) == "direct" && path(b, a) == "direct"
    });
    assert!(address(a, b).starts_with("/ip4/198.51.100.2/"));
    work_together(a, b);
    relay.stop();
    a.post("with no relay", &[]);
    b.hears("with no relay");
}

#[test]
fn link_between_random_port_nats_stays_relayed_and_carries_200_mb() {
    let Apart { a, b, relay, .. } = &Apart::new(Nat::RandomPorts);
    work_together(a, b);
    pass_file(b, a, "large.bin", 200_000_000);
    assert_eq!([path(a, b), path(b, a)], ["relayed"; 2]);
    assert!(relay.host.traffic() > 400_000_000);
    assert!(a.text(&["node", "status"]).contains("relayed"));
}

#[test]
fn tcp_serves_where_udp_is_blocked() {
    let Apart { a, b, relay, .. } = &Apart::with(Nat::PreservesPorts, Site::block_udp);
    work_together(a, b);
    assert_eq!(address(a, relay), "/ip4/198.51.100.9/tcp/4001");
}

#[test]
fn ipv6_alone_serves() {
    let lan = Switch::new();
    let a = lan.machine("a", "2001:db8::1/64");
    let b = lan.machine("b", "2001:db8::2/64");
    [&a, &b]
        .iter()
        .for_each(|machine| drop(machine.host.sh("ip addr del 127.0.0.1/8 dev lo")));
    gather(&[&a, &b]);
    work_together(&a, &b);
    assert!(address(&a, &b).starts_with("/ip6/2001:db8::2/"));
}

#[test]
fn many_ipv6_addresses_and_bridges_do_not_crowd_out_the_lan_and_the_vpn() {
    let lan = Switch::new();
    let a = lan.machine("a", "192.168.1.1/24");
    let b = lan.machine("b", "192.168.1.2/24");
    b.host.drop_incoming("udp dport 5353");
    a.host.sh(
        "for n in $(seq 40); do ip addr add 2001:db8::$n/64 dev eth0; ip addr add 172.18.$n.1/24 dev eth0; done
         ip addr add 100.64.0.7/32 dev eth0; ip addr add fd7a::7/128 dev eth0",
    );
    until("each network is published, for QUIC and TCP", || {
        let published = a.ok(&["node", "status"])["addresses"].to_string();
        let on_each = [
            "/192.168.1.1/",
            "/100.64.0.7/",
            "/fd7a::7/",
            "/127.0.0.1/",
            "/2001:db8::",
            "/172.18.",
        ];
        on_each
            .iter()
            .all(|host| published.matches(host).count() >= 2)
    });
    gather(&[&a, &b]);
}

#[test]
fn announced_name_is_dialled_from_a_machine_with_no_resolv_conf() {
    let internet = Switch::new();
    let site = internet.site(1, Nat::RandomPorts);
    let b = internet.public("b", 2);
    let a = site.machine("a", 10);
    site.forward(4001, 10);
    a.ok(&[
        "node",
        "network",
        "--port",
        "4001",
        "--announce",
        "office.test",
    ]);
    let start = "mount -t tmpfs none /etc; echo 198.51.100.1 office.test > /etc/hosts; parlor --node b node attach --json";
    Outcome::of(
        b.home
            .program("unshare")
            .args(["--mount", "sh", "-ec", start]),
    )
    .data();
    gather(&[&a, &b]);
    work_together(&a, &b);
}

#[test]
fn split_of_three_and_two_heals_to_equal_timelines_with_claims_only_on_the_larger_side() {
    let lan = Switch::new();
    let machines = [1, 2, 3, 4, 5]
        .map(|number| lan.machine(&format!("n{number}"), &format!("10.1.0.{number}/24")));
    let nodes = machines.each_ref().map(|machine| &machine.node);
    gather(&nodes);
    work_together(nodes[0], nodes[4]);
    // By themselves, only three machines vote.
    nodes[0].ok(&[
        "room",
        "voters",
        ROOM,
        "--timeout",
        "60",
        "--set",
        "self",
        "n2",
        "n3",
        "n4",
        "n5",
    ]);
    nodes.iter().for_each(|node| has_voters(node, 5));
    claim(nodes[0], "before").data();

    // The founder is on the smaller side.
    let (two, three) = machines.split_at(2);
    two.iter()
        .for_each(|machine| machine.host.drop_incoming("ip saddr 10.1.0.3-10.1.0.5"));
    three
        .iter()
        .for_each(|machine| machine.host.drop_incoming("ip saddr 10.1.0.1-10.1.0.2"));
    thread::scope(|scope| {
        for (place, node) in nodes.into_iter().enumerate() {
            scope.spawn(move || {
                (0..20).for_each(|number| {
                    drop(node.post(&format!("split {} {number}", node.name), &[]))
                });
                match place {
                    0 | 1 => {
                        assert_eq!(
                            node.run(&["room", "claim", ROOM, "--work", "contested"])
                                .code,
                            Some(5)
                        )
                    }
                    2 => drop(claim(node, "contested").data()),
                    _ => drop(claim(node, &node.name).data()),
                }
            });
        }
    });
    until("the split is noticed", || {
        path(nodes[0], nodes[4]).is_empty()
    });
    assert!(
        !nodes[0]
            .texts()
            .iter()
            .any(|text| text.starts_with("split n5"))
    );

    machines.iter().for_each(|machine| machine.host.heal());
    in_step(&nodes);
    until("the timelines are equal", || {
        nodes.iter().all(|node| node.texts() == nodes[0].texts())
    });
    assert_eq!(
        nodes[0]
            .texts()
            .iter()
            .filter(|text| text.starts_with("split"))
            .count(),
        100
    );
    assert_eq!(claim(nodes[0], "contested").code, Some(1));
}
