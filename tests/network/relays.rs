//! Members that carry circuits, and the blind relay.

use crate::{lab::*, scene::*, support::*};

#[test]
fn blind_relay_serves_two_laptops_that_are_never_online_together() {
    let Apart { a, b, relay, .. } = &Apart::new(Nat::RandomPorts);
    [a, b].iter().for_each(|laptop| has_voters(laptop, 3));
    b.stop();
    a.post("a confidential remark", &[]);
    claim(a, "confidential-work").data();
    offer(a, "confidential-plan.bin", 3_000_000);
    a.ok(&["room", "set", ROOM, "--title", "confidential title"]);
    a.ok(&["room", "set", "confidential title", "--title", ROOM]);
    in_step_with(a, relay);
    a.stop();

    b.hears("a confidential remark");
    in_step_with(b, relay);
    assert_eq!(claim(b, "confidential-work").code, Some(1));
    claim(b, "other-confidential-work").data();
    b.run(&["room", "get", ROOM, "confidential-plan.bin"])
        .refused(5, "away");
    b.post("a confidential reply", &[]);
    in_step_with(b, relay);
    b.stop();

    a.hears("a confidential reply");
    assert_eq!(claim(a, "other-confidential-work").code, Some(1));
    relay.stop();
    assert_eq!(
        files_holding(relay.home.path(), "confidential"),
        [] as [std::path::PathBuf; 0]
    );
    assert!(
        !files_holding(relay.home.path(), "listening").is_empty(),
        "the search reads the log"
    );
}

#[test]
fn ordinary_member_that_can_be_reached_relays_also_for_a_ticket() {
    let internet = Switch::new();
    let sites = [1, 2].map(|number| internet.site(number, Nat::RandomPorts));
    let a = sites[0].machine("a", 10);
    let b = sites[1].machine("b", 10);
    let server = internet.public("server", 9);
    server.ok(&["room", "create", ROOM]);
    a.join(&server, "admin");
    b.join(&a, "member");
    trust_all(&[&a, &b, &server]);
    work_together(&a, &b);
    assert_eq!(path(&a, &b), "relayed");
}

#[test]
fn relay_that_knows_only_its_private_address_is_reached_at_the_one_it_was_invited_at() {
    let internet = Switch::new();
    let sites = [1, 2, 3].map(|number| internet.site(number, Nat::RandomPorts));
    let a = sites[0].machine("a", 10);
    let b = sites[1].machine("b", 20);
    let relay = sites[2].machine("relay", 30);
    sites[2].forward(4001, 30);
    a.ok(&["room", "create", ROOM]);
    let ticket = a.ticket(&["--role", "relay"]);
    relay
        .run(&["room", "join", &ticket, "--timeout", "1"])
        .refused(5, "--at HOST:PORT");
    relay.ok(&[
        "room",
        "join",
        &a.ticket(&["--role", "relay", "--at", "198.51.100.3:4001"]),
    ]);
    relay.stop();
    relay.start();
    in_step_with(&a, &relay);
    b.join(&a, "member");
    trust_all(&[&a, &b]);
    assert!(address(&b, &relay).starts_with("/ip4/198.51.100.3/"));
}

#[test]
fn node_behind_a_forwarded_port_learns_its_public_address_and_one_behind_nat_does_not() {
    let internet = Switch::new();
    let sites = [1, 2].map(|number| internet.site(number, Nat::PreservesPorts));
    let open = sites[0].machine("open", 10);
    let closed = sites[1].machine("closed", 20);
    let server = internet.public("server", 9);
    sites[0].forward(4001, 10);
    open.ok(&["node", "network", "--port", "4001"]);
    gather(&[&server, &closed, &open]);
    let addresses = |node: &Node| node.ok(&["node", "status"])["addresses"].to_string();
    until("a member has dialled it back", || {
        addresses(&open).contains("/ip4/198.51.100.1/")
    });
    assert!(!addresses(&closed).contains("198.51.100"));
}

#[test]
fn ticket_of_an_issuer_with_many_addresses_still_leads_through_the_relay() {
    let Apart { a, sites, .. } = &Apart::new(Nat::RandomPorts);
    a.host
        .sh("for n in $(seq 40); do ip addr add 2001:db8::$n/64 dev eth0; done");
    until("it publishes all that it may", || {
        a.ok(&["node", "status"])["addresses"][31].is_string()
    });
    sites[1].machine("c", 30).join(a, "member");
}

/// The steps of "Only an HTTP proxy gets out" in `docs/connecting.md`.
#[test]
fn machine_behind_an_http_proxy_joins_and_works_through_a_tunnel_to_the_relay() {
    let Apart { a, internet, .. } = &Apart::new(Nat::RandomPorts);
    let office = internet.site(3, Nat::RandomPorts);
    let proxy = Host::new();
    office.plug(&proxy, 2);
    let proxy_home = proxy.home();
    std::fs::write(
        proxy_home.path().join("settings"),
        "Listen 192.168.1.2\nPort 3128\nTimeout 600\n",
    )
    .unwrap();
    let _proxy = Running::start(
        proxy_home
            .program("tinyproxy")
            .args(["-d", "-c", "settings"]),
    );

    let c = office.machine("c", 30);
    c.host.sh("ip route del default");
    let ends = [
        "TCP-LISTEN:4001,bind=127.0.0.1,fork,reuseaddr",
        "PROXY:192.168.1.2:198.51.100.9:4001,proxyport=3128",
    ];
    let _tunnel = Running::start(c.home.program("socat").args(ends));
    c.join(a, "member");
    trust_all(&[a, &c]);
    work_together(a, &c);
}
