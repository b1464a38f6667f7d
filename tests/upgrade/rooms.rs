//! Messages, claims, cursors, offers and membership across an upgrade.

use std::fs;

use crate::{machines::*, support::*};

/// Has each node post, and waits until all have read all.
fn all_talk(nodes: &[&Node], round: &str) {
    for speaker in nodes {
        let text = format!("{} in {round}", speaker.name);
        speaker.post(&text, &[]);
        nodes.iter().for_each(|listener| listener.hears(&text));
    }
}

fn problems(node: &Node) -> String {
    node.ok(&["room", "status", ROOM])["problems"].to_string()
}

#[test]
fn room_keeps_its_claims_cursors_and_offers_while_its_machines_upgrade_one_by_one() {
    let [a, b, c] = released_team(["a", "b", "c"]);
    let all = [&a, &b, &c];
    until("all vote", || {
        a.ok(&["room", "voters", ROOM])["voters"]
            .as_array()
            .unwrap()
            .len()
            == 3
    });
    a.ok(&["room", "claim", ROOM, "--work", "deploy", "--timeout", "60"]);
    fs::write(a.home.path().join("report"), "figures").unwrap();
    a.ok(&["room", "send", ROOM, "report"]);
    c.hook("s");

    for (step, upgraded) in all.into_iter().enumerate() {
        let told = format!("told {step}.");
        let untold = format!("untold {step}.");
        a.post(&told, &[]);
        c.hears(&told);
        assert!(c.hook("s").contains(&told));
        a.post(&untold, &[]);
        c.hears(&untold);

        upgrade(upgraded);
        let context = c.hook("s");
        assert!(
            context.contains(&untold) && !context.contains(&format!("\"{told}")),
            "{context}"
        );
        all_talk(&all, &step.to_string());
        for rival in [&b, &c] {
            rival
                .run(&["room", "claim", ROOM, "--work", "deploy", "--timeout", "60"])
                .refused(1, "deploy");
            rival.ok(&[
                "room",
                "claim",
                ROOM,
                "--work",
                &format!("{} {step}", rival.name),
                "--timeout",
                "60",
            ]);
            rival.ok(&[
                "room",
                "get",
                ROOM,
                "report",
                "--dir",
                &step.to_string(),
                "--timeout",
                "60",
            ]);
            let fetched = rival.home.path().join(step.to_string()).join("report");
            assert_eq!(fs::read_to_string(fetched).unwrap(), "figures");
        }
        c.hook("s");
    }
    in_step(&all);
    assert!(
        all.iter()
            .all(|node| node.texts() == a.texts() && !node.log().contains("is refused"))
    );
    a.ok(&["room", "release", ROOM, "deploy", "--timeout", "60"]);
    b.ok(&["room", "claim", ROOM, "--work", "deploy", "--timeout", "60"]);
}

#[test]
fn released_node_joins_a_room_of_the_present_version_and_admits_one_to_its_own() {
    for (founder, joiner) in [
        (Node::new("a"), released("b")),
        (released("a"), Node::new("b")),
    ] {
        founder.ok(&["room", "create", ROOM]);
        joiner.join(&founder, "member");
        trust_all(&[&founder, &joiner]);
        all_talk(&[&founder, &joiner], "a mixed room");
    }
}

#[test]
fn undone_removal_opens_nothing_in_a_mixed_room_and_stands_once_all_have_upgraded() {
    let [founder, admin, witness, removed] =
        released_team(["founder", "admin", "witness", "removed"]);
    upgrade(&witness);
    upgrade(&removed);
    founder.ok(&["room", "role", ROOM, "admin", "admin"]);
    in_step(&[&founder, &admin, &witness, &removed]);
    founder.stop();
    admin.ok(&["room", "remove", ROOM, "removed"]);
    until("the witness has the removal", || {
        witness.member(&removed).is_none()
    });
    stop_all(&[&admin, &witness, &removed]);
    founder.ok(&["room", "role", ROOM, "admin", "member"]);

    start_all(&[&admin, &witness, &removed]);
    until("the removal is undone", || {
        witness.member(&removed).is_some()
    });
    assert!(problems(&witness).contains("gives it no keys"));
    witness.post("secret", &[]);
    founder.hears("secret");
    until("it has the entry", || {
        removed.ok(&["room", "read", ROOM])["unreadable"] == 1
    });

    upgrade(&founder);
    upgrade(&admin);
    until("the removal stands", || {
        [&founder, &admin, &witness]
            .iter()
            .all(|node| node.member(&removed).is_none())
    });
    assert!(!removed.texts().contains(&"secret".to_owned()));
}

#[test]
fn node_that_is_left_behind_is_named_and_catches_up_after_its_upgrade() {
    let [a, b, late] = released_team(["a", "b", "late"]);
    upgrade(&a);
    upgrade(&b);
    in_step(&[&a, &b, &late]);
    a.run(&["room", "upgrade", ROOM]).refused(3, "late");
    b.run(&["room", "upgrade", ROOM, "--force"])
        .refused(6, "admin");
    a.ok(&["room", "upgrade", ROOM, "--force"]);
    a.post("after the move", &[]);
    b.hears("after the move");
    assert!(problems(&b).contains("Nothing more reaches late"));

    late.post("still heard", &[]);
    a.hears("still heard");
    assert!(
        !late.texts().contains(&"after the move".to_owned()) && !late.log().contains("is refused")
    );
    upgrade(&late);
    late.hears("after the move");
    until("nobody is named", || !problems(&b).contains("late"));
}
