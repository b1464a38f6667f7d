//! Ports, announced addresses, tickets that dial the joiner, and being cut off. What takes a real network
//! is in `network/`.

#[cfg(target_os = "linux")]
mod descriptors;
mod frames;
mod service;

use std::net::{TcpListener, UdpSocket};

use serde_json::json;

use crate::support::*;

/// Below the ports that the kernel hands out, so that no other test's daemon is given it meanwhile.
fn free_port() -> u16 {
    eventually("a port is free", || {
        let at = ("127.0.0.1", rand::random_range(10_000..32_000));
        (TcpListener::bind(at).is_ok() && UdpSocket::bind(at).is_ok()).then_some(at.1)
    })
}

#[test]
fn node_that_is_cut_off_says_since_when_in_status_and_once_in_the_hook() {
    let [a, b] = ["a", "b"].map(Node::new);
    b.ok(&["node", "network", "--port", &free_port().to_string()]);
    a.ok(&["room", "create", ROOM]);
    b.join(&a, "member");
    trust_all(&[&a, &b]);
    assert!(!a.hook("s").contains("cut off"));
    b.stop();
    let told = eventually("the hook tells", || {
        Some(a.hook("s")).filter(|told| !told.is_empty())
    });
    let away = a.ok(&["node", "status"])["away"][0].clone();
    let since = format!("cut off since {}", away["last_in_step"].as_str().unwrap());
    assert!(told.contains(&since), "{told}");
    assert_eq!(a.hook("s"), "");
    until("the cause is named", || {
        a.ok(&["node", "status"])["away"][0]["problem"] == "nothing listens at its address"
    });

    a.stop();
    until("it is remembered", || {
        a.text(&["room", "status", ROOM]).contains(&since)
    });
    assert!(a.text(&["node", "status"]).contains("away, last in step"));
    in_step(&[&a, &b]);
    assert_eq!(a.ok(&["room", "status", ROOM])["problems"], json!([]));
}

#[test]
fn chosen_port_and_announced_name_take_effect_at_once_and_last() {
    let [a, b] = team(["a", "b"]);
    let port = free_port().to_string();
    a.ok(&[
        "node",
        "network",
        "--port",
        &port,
        "--announce",
        "localhost",
    ]);
    let addresses = || a.ok(&["node", "status"])["addresses"].clone();
    let moved = || {
        addresses().to_string().matches(&format!("/{port}")).count() == 4
            && addresses()[4].is_null()
    };
    until("it listens there, and nowhere else", moved);
    assert_eq!(addresses()[1], format!("/dns/localhost/tcp/{port}"));
    a.post("moved", &[]);
    b.hears("moved");
    a.stop();
    until("it listens there again", moved);

    b.run(&["node", "network", "--port", &port])
        .refused(6, "choose a port other than");
    b.run(&["node", "network", "--announce", "http://a"])
        .refused(2, "is not an address");
    a.stop();
    let _taken = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    assert!(
        a.text(&["node", "network"])
            .contains(&format!("since {port} was taken"))
    );
    in_step(&[&a, &b]);
}

#[test]
fn issuer_dials_the_joiner_at_the_address_given_also_after_a_restart() {
    let ([a], relay) = (room(["a"]), Node::new("relay"));
    let invite = |options: &[&str]| a.run(&[&["room", "invite", ROOM, "--at"], options].concat());
    invite(&["localhost"]).refused(2, "Write HOST:PORT");
    invite(&["localhost:1", "--uses", "2"]).refused(2, "names one joiner");
    let at = format!("localhost:{}", free_port());
    let ticket = a.ticket(&["--role", "relay", "--at", &at]);
    a.stop();
    relay
        .run(&["room", "join", &ticket, "--timeout", "1"])
        .refused(5, "has not reached this machine");
    // Now no address in the ticket leads to its issuer.
    Outcome::of(
        a.command(&["node", "attach", "--json"])
            .env("PARLOR_LISTEN", "/ip4/127.0.0.2/tcp/0"),
    )
    .data();
    relay.ok(&["room", "join", &ticket]);
    assert_eq!(relay.ok(&["node", "network"])["announce"], json!([at]));
}

#[test]
fn node_whose_listening_settings_are_damaged_does_not_start() {
    let a = Node::new("a");
    a.start();
    a.stop();
    let settings = a.dir().join("listen.json");
    std::fs::write(&settings, "{\"listen\":").unwrap();
    a.run(&["node", "attach"]).refused(6, "listen.json");
    std::fs::remove_file(settings).unwrap();
    a.start();
}
