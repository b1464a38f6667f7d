use std::time::Duration;

use parlor_api::{Code, rooms::Join};

use super::*;

fn standing(node: &Node) -> Vec<String> {
    each(&node.ok(&["room", "tickets", ROOM])["tickets"], "id")
}

#[test]
fn revoked_ticket_admits_nobody() {
    let [a] = room(["a"]);
    let [b, c] = ["b", "c"].map(Node::new);
    let invited = a.ok(&["room", "invite", ROOM, "--uses", "3", "--role", "observer"]);
    let [id, ticket] = ["id", "ticket"].map(|field| invited[field].as_str().unwrap());
    a.ticket(&["--ttl", "0.001"]);
    b.ok(&["room", "join", ticket]);
    let listed = a.ok(&["room", "tickets", ROOM])["tickets"].take();
    assert_eq!(standing(&a), [id]);
    assert_eq!(
        (&listed[0]["uses_left"], &listed[0]["role"]),
        (&2.into(), &"observer".into())
    );
    assert!(!listed.to_string().contains("ticket1"));

    a.run(&["room", "revoke", ROOM, "0000"]).refused(6, id);
    a.ok(&["room", "revoke", ROOM, id]);
    let by_text = a.ticket(&[]);
    a.ok(&["room", "revoke", ROOM, &by_text]);
    a.kill();
    assert_eq!(standing(&a), [""; 0]);
    for ticket in [ticket, &by_text] {
        c.run(&["room", "join", ticket]).refused(6, "void");
    }
    assert!(a.member(&b).is_some());
}

#[test]
fn removal_voids_every_earlier_ticket_for_good_and_leaving_voids_none() {
    let [a, admin, leaver, x] = room(["a", "admin", "leaver", "x"]);
    a.ok(&["room", "role", ROOM, &admin.fingerprint, "admin"]);
    in_step(&[&a, &admin, &leaver, &x]);
    let tickets = [&a, &admin].map(|issuer| issuer.ticket(&["--uses", "5"]));
    leaver.ok(&["room", "leave", ROOM]);
    until("it has left", || a.member(&leaver).is_none());
    assert_eq!(standing(&a).len(), 1);

    // The other issuer first hears of the removal when the removed node is already back.
    admin.stop();
    assert_eq!(
        a.ok(&["room", "remove", ROOM, &x.fingerprint])["voided_tickets"],
        1
    );
    until("it is told", || {
        x.ok(&["room", "status", ROOM])["role"].is_null()
    });
    x.join(&a, "member");
    in_step(&[&a, &admin]);
    let again = x.home.node("again");
    for ticket in &tickets {
        again.run(&["room", "join", ticket]).refused(6, "void");
    }
    assert_eq!([standing(&a), standing(&admin)], [[""; 0]; 2]);
}

/// Each attempt opens a stream as a stranger, and one of those is cut off with its connection.
#[test]
fn joiner_that_is_cut_off_is_not_told_that_the_issuer_has_another_version() {
    let [a] = room(["a"]);
    let expired = a.ticket(&["--ttl", "0.001"]);
    let b = Node::new("b");
    b.start();
    let mut client = b.client();
    for attempt in 0..100 {
        let join = Join {
            ticket: expired.clone(),
            timeout: Duration::from_secs(30),
        };
        let error = client.call(&join).map(drop).unwrap_err();
        assert_eq!(error.code, Code::Forbidden, "attempt {attempt}: {error}");
    }
}
