//! A removal that races the demotion of the admin who made it.

use crate::support::*;

/// Has `admin` remove `removed` while `founder` is away, and `founder` demote it while the others are.
fn race(founder: &Node, admin: &Node, removed: &Node, witnesses: &[&Node]) {
    let others = [&[admin, removed], witnesses].concat();
    founder.ok(&["room", "role", ROOM, "admin", "admin"]);
    in_step(&[&[founder], &others[..]].concat());
    founder.stop();
    admin.ok(&["room", "remove", ROOM, &removed.name]);
    until("the removal is known", || {
        witnesses
            .iter()
            .all(|witness| witness.member(removed).is_none())
    });
    stop_all(&others);
    founder.ok(&["room", "role", ROOM, "admin", "member"]);
    start_all(&others);
}

#[test]
fn witnessed_removal_stands_although_the_founder_demotes_its_admin() {
    let [founder, admin, witness, removed] = team(["founder", "admin", "witness", "removed"]);
    race(&founder, &admin, &removed, &[&witness]);
    witness.post("secret", &[]);
    founder.hears("secret");
    in_step(&[&founder, &admin, &witness]);
    for node in [&founder, &admin, &witness] {
        assert_eq!(node.member(&admin).unwrap()["role"], "member");
        until("the removal stands", || node.member(&removed).is_none());
    }
    assert!(!removed.texts().contains(&"secret".to_owned()));
}

#[test]
fn node_that_counted_a_removal_grants_nothing_until_a_new_admission() {
    let [founder, admin, removed] = team(["founder", "admin", "removed"]);
    race(&founder, &admin, &removed, &[]);
    until("the removal is undone", || admin.member(&removed).is_some());
    admin.post("secret", &[]);
    founder.hears("secret");
    until("it has the entry", || {
        removed.ok(&["room", "read", ROOM])["unreadable"] == 1
    });
    in_step(&[&founder, &admin, &removed]);
    assert!(!removed.texts().contains(&"secret".to_owned()));
    assert!(
        admin
            .text(&["room", "status", ROOM])
            .contains("gives it no keys")
    );

    founder.ok(&["room", "remove", ROOM, "removed"]);
    until("it hears of that", || {
        removed.ok(&["room", "status", ROOM])["role"].is_null()
    });
    removed.join(&founder, "member");
    removed.hears("secret");
}
