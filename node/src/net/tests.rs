use std::time::Duration;

use parlor_api::nodes::{Configure, Path, Status};

use crate::testing::{TestNode, team, until};

#[test]
fn time_when_a_member_was_last_in_step_follows_the_nodes_clock() {
    let [a, b] = team(["a", "b"]);
    let before = a.node().clock.date();
    let year = Duration::from_secs(365 * 86_400);
    a.advance(year);
    let _b = b.restart();
    until("it was in step a year on", || {
        let peers = a.call(&Status).unwrap().peers;
        peers
            .iter()
            .any(|peer| peer.reach.last_in_step > Some(before.plus(year / 2)))
    });
}

#[test]
fn member_that_stops_is_away_with_the_cause() {
    let [a, b] = team(["a", "b"]);
    let key = b.node().me;
    assert_eq!(a.node().net.reach(&key).path, Some(Path::Direct));
    drop(b);
    until("it is away, and why is known", || {
        let reach = a.node().net.reach(&key);
        reach.path.is_none() && reach.problem.is_some()
    });
}

#[test]
fn announced_address_comes_first_and_outlasts_a_restart() {
    let a = TestNode::start("a");
    let announced = "/dns/localhost/tcp/4001";
    let announce = Some(vec![announced.to_owned()]);
    a.call(&Configure {
        port: None,
        announce,
    })
    .unwrap();
    let a = a.restart();
    until("it is published", || {
        let addresses = a.call(&Status).unwrap().addresses;
        addresses.first().is_some_and(|first| first == announced)
    });
}
