use serde_json::json;

use crate::support::*;

#[test]
fn members_who_joined_through_a_third_read_each_other_while_it_is_away() {
    let [a, b] = room(["a", "b"]);
    in_step(&[&a, &b]);
    // B never hears of C from A.
    b.stop();
    let c = Node::new("c");
    c.join(&a, "member");
    a.stop();
    b.trust(&c);
    c.trust(&b);
    b.post("from b", &[]);
    c.post("from c", &[]);
    c.hears("from b");
    b.hears("from c");
}

#[test]
fn member_carries_entries_and_grants_between_two_that_are_never_up_together() {
    let [a, b, carrier] = room(["a", "b", "carrier"]);
    in_step(&[&a, &b, &carrier]);
    b.trust(&a);
    b.stop();
    a.trust(&b);
    a.post("by way of the carrier", &["--wait", "30"]);
    a.stop();
    b.hears("by way of the carrier");
    assert_eq!(carrier.texts(), [""; 0]);
}

#[test]
fn posts_made_apart_end_in_one_order_and_a_moved_node_is_found_again() {
    let [a, b] = team(["a", "b"]);
    b.stop();
    a.post("a while apart", &[]);
    a.stop();
    Outcome::of(
        b.command(&["node", "attach", "--json"])
            .env("PARLOR_LISTEN", "/ip4/127.0.0.2/tcp/0"),
    )
    .data();
    b.post("b while apart", &[]);
    in_step(&[&a, &b]);
    assert_eq!(
        [a.texts(), b.texts()],
        [["a while apart", "b while apart"]; 2]
    );
}

#[test]
fn each_transport_works_alone() {
    for listen in ["/ip4/127.0.0.1/tcp/0", "/ip4/127.0.0.1/udp/0/quic-v1"] {
        let [a, b] = ["a", "b"].map(Node::new);
        [&a, &b].into_iter().for_each(|node| {
            Outcome::of(
                node.command(&["room", "list", "--json"])
                    .env("PARLOR_LISTEN", listen),
            )
            .data();
        });
        a.ok(&["room", "create", ROOM]);
        b.join(&a, "member");
        let peer = &b.ok(&["node", "status"])["peers"][0];
        assert_eq!(
            (
                &peer["path"],
                peer["address"].as_str().unwrap().contains("quic")
            ),
            (&json!("direct"), listen.contains("quic"))
        );
    }
}

#[test]
fn frozen_member_slows_nobody_else() {
    let [a, b, slow] = team(["a", "b", "slow"]);
    let frozen = slow.freeze();
    // Far more than its buffers take.
    a.post_all((0..30).map(|_| json!({ "text": "x".repeat(1 << 20) })));
    a.post("still moving", &["--to", "b", "--wait", "30"]);
    Node::new("late").join(&a, "member");
    b.hears("still moving");
    drop(frozen);
    until("it catches up", || {
        slow.ok(&["room", "read", ROOM, "--limit", "0"])["total"] == 31
    });
}

#[test]
fn spent_expired_and_cut_off_tickets_are_refused_with_the_cause() {
    let [a] = room(["a"]);
    let [b, c] = ["b", "c"].map(Node::new);
    let ticket = a.ticket(&[]);
    let brief = a.ticket(&["--ttl", "0.001"]);
    c.run(&["room", "join", &ticket[..ticket.len() - 9]])
        .refused(2, "cut off");
    c.run(&["room", "join", "hello"]).refused(2, "not a ticket");
    c.run(&["room", "join", &brief]).refused(6, "expired");
    b.ok(&["room", "join", &ticket]);
    b.ok(&["room", "join", &ticket]);
    a.kill();
    c.run(&["room", "join", &ticket, "--timeout", "0.3"])
        .refused(5, "does not answer");
    a.start();
    c.run(&["room", "join", &ticket]).refused(6, "spent");
    assert_eq!(c.ok(&["room", "list", "--all"])["rooms"], json!([]));
}

#[test]
fn removed_member_is_told_and_comes_back_only_by_a_new_ticket() {
    let [a, b] = team(["a", "b"]);
    let earlier = a.ticket(&["--uses", "5"]);
    a.post("before", &["--wait", "30"]);
    b.stop();
    a.ok(&["room", "remove", ROOM, "b"]);
    a.post("meanwhile", &[]);
    until("it is told", || {
        b.ok(&["room", "status", ROOM])["role"].is_null()
    });
    b.run(&["room", "post", ROOM, "let me in"])
        .refused(6, "no longer a member");
    assert_eq!(b.texts(), ["before"]);
    b.run(&["room", "join", &earlier]).refused(6, "was removed");
    b.join(&a, "member");
    b.hears("meanwhile");
    b.post("back", &[]);
    a.hears("back");
}

#[test]
fn newcomer_gets_the_rest_from_another_member_when_its_issuer_freezes() {
    let [a, b] = team(["a", "b"]);
    a.post_all((0..20_000).map(|number| serde_json::json!({ "text": number.to_string() })));
    let c = Node::new("c");
    c.trust(&a);
    a.trust(&c);
    in_step(&[&a, &b]);
    let _joining = Running::start(&mut c.command(&["room", "join", &a.ticket(&[])]));
    until("the other has its grant and its role", || {
        b.member(&c).is_some() && a.member(&b).unwrap()["in_step"] == true
    });
    let total = || c.run(&["room", "read", ROOM, "--limit", "1"]);
    until("some has come", || {
        Some(total()).is_some_and(|read| read.code == Some(0) && read.data()["total"] != 0)
    });
    let _frozen = a.freeze();
    until("all has come", || total().data()["total"] == 20_000);
}

#[test]
fn roles_decide_who_may_do_what() {
    let [a, b, c] = team(["a", "b", "c"]);
    b.run(&["room", "invite", ROOM])
        .refused(6, "this takes admin");
    b.run(&["room", "set", ROOM, "--title", "mine"])
        .refused(6, "this takes admin");
    a.run(&["room", "leave", ROOM]).refused(6, "WHO admin");
    a.ok(&["room", "role", ROOM, "b", "admin"]);
    in_step(&[&a, &b, &c]);
    b.run(&["room", "remove", ROOM, "a"]).refused(6, "founder");
    b.run(&["room", "role", ROOM, "c", "admin"])
        .refused(6, "this takes founder");
    b.ok(&["room", "role", ROOM, "c", "observer"]);
    b.post("observe this", &[]);
    c.hears("observe this");
    c.run(&["room", "post", ROOM, "may I?"])
        .refused(6, "role in room");
    c.ok(&["room", "leave", ROOM]);
    until("the others hear of it", || {
        a.member(&c).is_none() && b.member(&c).is_none()
    });
    assert_eq!(c.ok(&["room", "list"])["rooms"], json!([]));
}

#[test]
fn descriptions_edited_apart_merge() {
    let [a, b] = team(["a", "b"]);
    a.ok(&["room", "role", ROOM, "b", "admin"]);
    a.ok(&["room", "set", ROOM, "--description", "Ship on Friday"]);
    in_step(&[&a, &b]);
    b.stop();
    a.ok(&[
        "room",
        "set",
        ROOM,
        "--description",
        "Ship version 2 on Friday",
    ]);
    a.stop();
    b.ok(&["room", "set", ROOM, "--description", "Ship on Monday"]);
    in_step(&[&a, &b]);
    assert_eq!(
        [a, b].map(|node| node.ok(&["room", "status", ROOM])["description"].take()),
        ["Ship version 2 on Monday"; 2]
    );
}

#[test]
fn room_is_named_by_id_prefix_title_or_binding() {
    let [a] = room(["a"]);
    let id = a.room_id().to_string();
    a.run(&["room", "status", "."])
        .refused(6, "no room is bound");
    a.ok(&["room", "bind", ROOM]);
    for name in [&id, &id[..4], "WORK", "."] {
        assert_eq!(a.ok(&["room", "status", name])["room"], id);
    }
    a.run(&["room", "status", "zoo"])
        .refused(6, "Its rooms: \"work\"");
    a.ok(&["room", "create", ROOM]);
    a.run(&["room", "status", ROOM]).refused(6, &id[..10]);
}

#[cfg(target_os = "linux")]
#[test]
fn folder_whose_real_name_is_not_utf8_is_not_bound() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};

    let [a] = room(["a"]);
    let real = a.home.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let link = a.home.path().join("link");
    std::fs::create_dir(&real)
        .and_then(|()| symlink(&real, &link))
        .unwrap();
    let bind = parlor_api::rooms::Bind {
        room: ROOM.into(),
        folder: link,
        bound: true,
    };
    assert_eq!(
        a.client().call(&bind).err().map(|error| error.code),
        Some(parlor_api::Code::Usage)
    );
}

#[test]
fn new_rooms_tasks_can_be_read_at_once() {
    use parlor_api::{rooms::Create, workplace::ListTasks};

    let a = Node::new("a");
    a.start();
    let mut client = a.client();
    for number in 0..20 {
        let room = format!("room {number}");
        client
            .call(&Create {
                title: room.clone(),
                description: None,
                agreement: Default::default(),
            })
            .unwrap();
        client
            .call(&ListTasks {
                room,
                ..ListTasks::default()
            })
            .unwrap();
    }
}
