use std::fs;

use parlor_sync::{Frame, Header, Item, Presence, Record};

use super::*;
use crate::support::impostor::Impostor;

/// Nodes of one machine that join `admin`'s room, and that `admin` trusts under their names.
fn machine<const N: usize>(admin: &Node, names: [&str; N]) -> [Node; N] {
    let home = Home::new();
    names.map(|name| admit(admin, home.node(name)))
}

fn admit(admin: &Node, node: Node) -> Node {
    node.join(admin, "member");
    admin.trust(&node);
    in_step(&[admin, &node]);
    node
}

fn members_of(node: &Node) -> Vec<String> {
    each(&node.ok(&["room", "roster", ROOM])["members"], "alias")
}

#[test]
fn removing_a_person_removes_and_names_their_agents_but_no_admin() {
    let [a] = room(["a"]);
    let [_person, codex, _deputy] = machine(&a, ["default", "codex", "deputy"]);
    a.ok(&["room", "role", ROOM, "deputy", "admin"]);
    codex.trust(&a);
    a.post("before", &[]);
    codex.hears("before");

    let said = a.text(&["room", "remove", ROOM, "default"]);
    assert!(
        said.contains("agents on its machine: codex.") && said.contains("same machine: deputy."),
        "{said}"
    );
    assert_eq!(members_of(&a), ["deputy", "self"]);
    a.post("after", &[]);
    until("the agent is told", || {
        codex.ok(&["room", "status", ROOM])["role"].is_null()
    });
    assert_eq!(codex.texts(), ["before"]);
}

#[test]
fn removing_an_agent_or_with_only_takes_one_node() {
    let [a] = room(["a"]);
    let _nodes = machine(&a, ["default", "claude", "codex"]);
    a.ok(&["room", "remove", ROOM, "claude"]);
    assert_eq!(members_of(&a), ["codex", "default", "self"]);
    a.ok(&["room", "remove", ROOM, "default", "--only"]);
    assert_eq!(members_of(&a), ["codex", "self"]);
}

#[test]
fn removal_never_takes_the_caller() {
    let [caller] = room(["caller"]);
    let _nodes = ["default", "codex"].map(|name| admit(&caller, caller.home.node(name)));
    let removal = caller.ok(&["room", "remove", ROOM, "default"]);
    assert_eq!(each(&removal["agents"], "alias"), ["codex"]);
    assert_eq!(members_of(&caller), ["self"]);
}

#[test]
fn removal_asks_when_two_people_claim_one_machine() {
    let [a] = room(["a"]);
    let [person, _codex] = machine(&a, ["default", "codex"]);
    let clone = Node::new("default");
    let home_id = |node: &Node| node.home.path().join("parlor/home-id");
    fs::copy(home_id(&person), home_id(&clone)).unwrap();
    clone.join(&a, "member");
    a.ok(&["trust", "add", "clone", &clone.fingerprint]);
    in_step(&[&a, &clone]);
    a.run(&["room", "remove", ROOM, "clone"])
        .refused(1, "--with-agents");
    assert_eq!(members_of(&a), ["clone", "codex", "default", "self"]);
    a.ok(&["room", "remove", ROOM, "default", "--with-agents"]);
    assert_eq!(members_of(&a), ["clone", "self"]);
}

/// Has `member` tell `admin` where it is as 0.1.0 does, with no word on whose node it is.
fn announce_no_kind(member: &Node, admin: &Node) {
    let room = admin.room_id();
    let identity = member.identity();
    member.stop();
    let mut impostor = Impostor::connect(member.identity(), admin, &[]);
    let mut wire = impostor.rooms();
    let stored = wire.pull(room);
    let mut own = stored
        .iter()
        .map(|(entry, _)| entry)
        .filter(|entry| entry.header.author == identity.public());
    let presence = own.clone().find_map(|entry| match &entry.header.record {
        Record::Presence(presence) => Some(Presence::new(presence.home, presence.voter)),
        _ => None,
    });
    let last = own.next_back().unwrap();
    let header = Header {
        previous: Some(last.id),
        heads: vec![],
        record: Record::Presence(presence.unwrap()),
        ..last.header.clone()
    };
    let entry = header.sign(&identity).unwrap();
    wire.send(&Frame::Entries {
        room,
        items: vec![Item {
            entry: entry.bytes().to_vec().into(),
            body: None,
        }],
    });
    while !matches!(wire.receive().unwrap(), Frame::Holds { ids, .. } if ids.contains(&entry.id)) {}
}

#[test]
fn removal_asks_about_a_member_that_does_not_say_whose_node_it_is() {
    let [a] = room(["a"]);
    let [person, _codex] = machine(&a, ["default", "codex"]);
    announce_no_kind(&person, &a);
    a.run(&["room", "remove", ROOM, "default"])
        .refused(1, "shares a machine with codex");
    a.ok(&["room", "remove", ROOM, "default", "--with-agents"]);
    assert_eq!(members_of(&a), ["self"]);
}

#[test]
fn nobody_is_advised_about_what_former_members_wrote() {
    let [a, left, removed] = room(["a", "left", "removed"]);
    for node in [&left, &removed] {
        node.trust(&a);
        node.post("unreadable", &["--to", "a", "--wait", "30"]);
    }
    assert!(a.hook("earlier").contains("cannot be read"));
    left.ok(&["room", "leave", ROOM]);
    a.ok(&["room", "remove", ROOM, &removed.fingerprint]);
    until("both are gone", || a.member(&left).is_none());

    let doctor = Outcome::of(&mut a.command(&["agent", "doctor"])).stdout;
    assert!(doctor.contains("trust"), "{doctor}");
    for said in [
        a.text(&["room", "read", ROOM]),
        a.text(&["room", "roster", ROOM]),
        a.hook("later"),
        doctor,
    ] {
        let names = |node: &Node| said.contains(&node.fingerprint[..19]);
        assert!(!names(&left) && !names(&removed), "{said}");
    }
    assert_eq!(a.ok(&["room", "read", ROOM])["unreadable"], 2);
}

#[test]
fn removing_trust_names_the_trusted_nodes_on_the_same_machine() {
    let [a] = room(["a"]);
    let _nodes = machine(&a, ["default", "codex"]);
    let said = a.text(&["trust", "remove", "default"]);
    assert!(
        said.contains("Still trusted, on the same machine as default: codex."),
        "{said}"
    );
}
