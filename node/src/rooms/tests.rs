use std::time::Duration;

use parlor_api::{
    Result,
    reasons::{Reason, RoomReason},
    rooms::{Invite, Join, Leave, ListTickets, RemoveMember, Status},
};
use parlor_sync::Role;

use crate::testing::{ROOM, TestNode, team};

const HOUR: Duration = Duration::from_secs(3600);

fn ticket(issuer: &TestNode) -> String {
    let invite = Invite {
        room: ROOM.into(),
        role: Role::Member,
        ttl: HOUR,
        uses: 5,
        at: None,
    };
    issuer.call(&invite).unwrap().ticket
}

fn join(node: &TestNode, ticket: String) -> Result<()> {
    let timeout = Duration::from_secs(60);
    node.call(&Join { ticket, timeout }).map(drop)
}

fn open_tickets(issuer: &TestNode) -> usize {
    let listed = issuer.call(&ListTickets { room: ROOM.into() });
    listed.unwrap().tickets.len()
}

fn reason<T>(result: Result<T>) -> RoomReason {
    match result.map(drop).unwrap_err().reason.map(|reason| *reason) {
        Some(Reason::Room(reason)) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn ticket_expires_by_its_issuers_clock() {
    let [a] = team(["a"]);
    let ticket = ticket(&a);
    a.advance(HOUR / 2);
    assert_eq!(open_tickets(&a), 1);
    a.advance(HOUR);
    assert_eq!(open_tickets(&a), 0);
    let error = join(&TestNode::start("b"), ticket).unwrap_err();
    assert!(error.message.contains("has expired"), "{error}");
}

#[test]
fn removal_voids_only_the_tickets_before_it() {
    let [a, _b] = team(["a", "b"]);
    let earlier = ticket(&a);
    let removal = RemoveMember {
        room: ROOM.into(),
        who: "b".into(),
        with_agents: None,
    };
    assert_eq!(a.call(&removal).unwrap().voided_tickets, 1);
    let c = TestNode::start("c");
    assert!(join(&c, earlier).unwrap_err().message.contains("void"));
    join(&c, ticket(&a)).unwrap();
}

#[test]
fn founder_cannot_leave_members_with_no_admin() {
    let [a, _b] = team(["a", "b"]);
    let leaving = a.call(&Leave { room: ROOM.into() });
    assert!(matches!(reason(leaving), RoomReason::LastAdmin { .. }));
}

#[test]
fn room_is_found_by_title_or_id_and_a_miss_lists_the_rooms() {
    let [a] = team(["a"]);
    let find = |name: &str| a.call(&Status { room: name.into() });
    let id = find(" WORK ").unwrap().summary.name.room;
    assert_eq!(find(&id.to_string()[..4]).unwrap().summary.name.room, id);
    assert!(matches!(
        reason(find(".")),
        RoomReason::NoneBoundHere { .. }
    ));
    assert!(matches!(reason(find("")), RoomReason::UnknownRoom { rooms, .. } if rooms.len() == 1));
}
