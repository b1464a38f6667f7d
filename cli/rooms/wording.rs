//! What the commands on rooms and their members print for a person.

use parlor_api::{
    Who,
    rooms::{
        Bound, Joined, Member, Members, OpenTicket, RemovedMember, RoleChanged, RoomSummary,
        Tickets, Upgraded,
    },
    text::{count, listed, printable},
    trust::Gap,
};
use parlor_sync::Role;

use crate::table::{table, yes_no};

fn names(members: &[Who]) -> String {
    listed(members.iter().map(Who::name))
}

/// A further line for each.
fn advice(gaps: &[Gap]) -> String {
    gaps.iter().map(|gap| format!("\n{}", gap.advice)).collect()
}

pub fn joined(Joined { name, role, gaps }: &Joined) -> String {
    format!("Joined room {name} as {role}.{}", advice(gaps))
}

pub fn bound(Bound { name, folders }: &Bound) -> String {
    if folders.is_empty() {
        return format!("Room {name} reaches this node's agents everywhere.");
    }
    let folders = folders
        .iter()
        .map(|folder| printable(&folder.to_string_lossy()));
    format!(
        "Room {name} reaches this node's agents only in: {}",
        listed(folders)
    )
}

pub fn upgraded(upgraded: &Upgraded) -> String {
    let Upgraded { name, format, .. } = upgraded;
    if upgraded.left_behind.is_empty() {
        return format!("Every member of {name} supports format {format}.");
    }
    format!(
        "{name} is in format {format}. Nothing more reaches {} until Parlor is upgraded there.",
        names(&upgraded.left_behind)
    )
}

pub fn tickets(Tickets { name, tickets }: &Tickets) -> String {
    if tickets.is_empty() {
        return format!("Nobody can join room {name} by a ticket of this node.");
    }
    table(
        ["ID", "ROLE", "USES LEFT", "EXPIRES"],
        tickets.iter().map(ticket_row),
    )
}

fn ticket_row(ticket: &OpenTicket) -> [String; 4] {
    [
        ticket.id.clone(),
        ticket.role.to_string(),
        ticket.uses_left.to_string(),
        ticket.expires.to_string(),
    ]
}

pub fn revoked(ticket: &OpenTicket) -> String {
    format!(
        "Revoked ticket {}. Whoever has joined by it stays a member.",
        ticket.id
    )
}

pub fn rooms(rooms: &[RoomSummary]) -> String {
    table(
        ["ROOM", "TITLE", "ROLE", "ONLINE", "MESSAGES", "UNREADABLE"],
        rooms.iter().map(room_row),
    )
}

fn room_row(room: &RoomSummary) -> [String; 6] {
    let role = match room.role {
        Some(role) => role.to_string(),
        None if room.joining => "joining".to_owned(),
        None => "former".to_owned(),
    };
    [
        room.name.room.short(),
        room.name.title.clone(),
        role,
        format!("{}/{}", room.online, room.member_count),
        room.total.to_string(),
        room.unreadable.to_string(),
    ]
}

pub fn roster(Members { members, gaps }: &Members) -> String {
    let headings = ["MEMBER", "ROLE", "TRUSTED", "TRUSTS ME", "LINK"];
    table(headings, members.iter().map(member_row)) + &advice(gaps)
}

fn member_row(member: &Member) -> [String; 5] {
    let is_self = member.who.is_self();
    let trust = |is_given| {
        if is_self || member.role == Role::Relay {
            "-".to_owned()
        } else {
            yes_no(is_given)
        }
    };
    let link = if is_self {
        "here".to_owned()
    } else {
        member.reach.to_string()
    };
    [
        member.who.name(),
        member.role.to_string(),
        trust(member.trusted),
        trust(member.trusts_me),
        link,
    ]
}

pub fn role_changed(change: &RoleChanged) -> String {
    let RoleChanged { name, member, .. } = change;
    let what = match change.role {
        Some(role) => format!("{member} is now {role} in room {name}."),
        None if member.is_self() => {
            format!("Left room {name}. What this node could read stays readable.")
        }
        None => format!(
            "Removed {member} from room {name}. Once a member has heard, it cannot read what that \
             member writes."
        ),
    };
    match &change.advice {
        Some(advice) => format!("{what}\n{advice}"),
        None => what,
    }
}

pub fn removed(removed: &RemovedMember) -> String {
    let mut text = role_changed(&removed.removal);
    if !removed.agents.is_empty() {
        let agents = names(&removed.agents);
        text += &format!("\nAlso removed, as the agents on its machine: {agents}.");
    }
    if !removed.staying.is_empty() {
        let staying = names(&removed.staying);
        text += &format!("\nStill in the room, on the same machine: {staying}.");
    }
    if removed.voided_tickets > 0 {
        text += &format!(
            "\nEvery earlier ticket is void, which includes {} of this node. Make new ones for \
             whoever has yet to join.",
            count(removed.voided_tickets, "ticket")
        );
    }
    text
}
