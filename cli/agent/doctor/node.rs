//! The checks on one node and its rooms.

use std::time::{Duration, Instant};

use parlor_api::{
    Client, Code, Result, nodes,
    rooms::{self, Members, RoomName, RoomStatus, RoomSummary},
    text::count,
};
use parlor_sync::Role;

use super::{Report, report::Verdict};
use crate::remedies;

/// How long a daemon that the check itself started gets to find its peers.
const CONNECT_TIME: Duration = Duration::from_secs(3);

pub fn examine(report: &mut Report, mut client: Client, room: Option<&str>) {
    report.subject = format!("Node `{}`", client.dir.name);
    let mut connected_by = Instant::now();
    if matches!(client.is_running(), Ok(false)) {
        connected_by += CONNECT_TIME;
    }
    if !check_daemon(report, &mut client) {
        return;
    }
    check_lock(report, &client);
    if let Err(error) = examine_rooms(report, &mut client, room, connected_by) {
        report.fail(
            "membership",
            remedies::describe(&error),
            how_to_join(&client),
        );
    }
}

/// Returns whether the daemon answers.
fn check_daemon(report: &mut Report, client: &mut Client) -> bool {
    let error = match client.call(&nodes::Status) {
        Ok(status) => {
            report.ok(
                "daemon",
                format!("Parlor {}, process {}", status.version, status.pid),
            );
            return true;
        }
        Err(error) => error,
    };
    let parlor = client.dir.command();
    let (check, fix) = match error.code {
        Code::Locked => ("lock", format!("{parlor} node attach")),
        Code::Sandbox => ("sandbox", "run this check outside the sandbox".to_owned()),
        Code::NotFound => ("daemon", format!("parlor node create {}", client.dir.name)),
        _ => ("daemon", format!("{parlor} node run, which shows its log")),
    };
    report.fail(check, remedies::describe(&error), fix);
    false
}

fn check_lock(report: &mut Report, client: &Client) {
    if !client.dir.vault().is_ok_and(|vault| vault.is_protected()) {
        report.ok("lock", "it has no passphrase");
    } else if client.passphrase_file.is_some() {
        report.ok("lock", "a passphrase file unlocks it");
    } else {
        let parlor = client.dir.command();
        report.note(
            "lock",
            format!("unlocked; after a restart it needs `{parlor} node attach`"),
        );
    }
}

fn how_to_join(client: &Client) -> String {
    let parlor = client.dir.command();
    format!("{parlor} room join TICKET, or parlor agent setup HARNESS --room ROOM")
}

/// The room that was asked for, or else all of the node's.
fn examine_rooms(
    report: &mut Report,
    client: &mut Client,
    asked: Option<&str>,
    connected_by: Instant,
) -> Result<()> {
    let rooms = match asked {
        Some(room) => vec![room.to_owned()],
        None => {
            let listed = client.call(&rooms::List { all: false })?.rooms;
            listed
                .iter()
                .map(|room| room.name.room.to_string())
                .collect()
        }
    };
    if rooms.is_empty() {
        report.fail("membership", "it is in no room", how_to_join(client));
    }
    for room in rooms {
        let status = status_once_connected(client, room, connected_by)?;
        check_membership(report, client, &status.summary);
        check_binding(report, client, &status.summary.name);
        check_trust(report, &status.members);
        check_reachability(report, client, &status);
        for problem in &status.problems {
            report.note("room", problem);
        }
    }
    Ok(())
}

/// Waits for every member to be online, until `deadline` at most.
fn status_once_connected(
    client: &mut Client,
    room: String,
    deadline: Instant,
) -> Result<RoomStatus> {
    let call = rooms::Status { room };
    loop {
        let status = client.call(&call)?;
        if status.summary.online >= status.summary.member_count || Instant::now() >= deadline {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn check_membership(report: &mut Report, client: &Client, room: &RoomSummary) {
    let name = &room.name;
    match room.role {
        Some(role) if role >= Role::Member => report.ok("membership", format!("{role} of {name}")),
        Some(role) => report.note(
            "membership",
            format!("{role} of {name}, so it cannot write there"),
        ),
        None => {
            let fix = format!("{} room join TICKET", client.dir.command());
            report.fail("membership", format!("not a member of {name} now"), fix);
        }
    }
}

/// Asks for the room as an agent in this folder would.
fn check_binding(report: &mut Report, client: &Client, name: &RoomName) {
    let id = name.room.short();
    let mut agent = client.clone();
    agent.caller.agent = true;
    agent.caller.session = "doctor".to_owned();
    let roster = agent.call(&rooms::Roster { room: id.clone() });
    if roster.is_err_and(|error| error.code == Code::NotFound) {
        let bind = format!("{} room bind {id}", client.dir.command());
        report.note(
            "binding",
            format!("{name} does not reach agents in this folder; `{bind}` adds it"),
        );
    }
}

fn check_trust(report: &mut Report, roster: &Members) {
    for gap in &roster.gaps {
        let detail = match (gap.trusted, gap.trusts_me) {
            (false, false) => "and this node do not trust each other",
            (false, true) => "is not trusted by this node",
            (true, false) => "does not trust this node",
            (true, true) => "has written what has not all arrived",
        };
        report.fail("trust", format!("{} {detail}", gap.who), &gap.advice);
    }
    if roster.gaps.is_empty() {
        let mutual = others(roster).filter(|member| member.trusted && member.trusts_me);
        report.ok(
            "trust",
            format!("both ways with {}", count(mutual.count(), "member")),
        );
    }
}

fn check_reachability(report: &mut Report, client: &Client, status: &RoomStatus) {
    // One member that is away is a laptop asleep. With all away, nothing gets in or out.
    let anyone_is_online = others(&status.members).any(|member| member.online);
    let if_away = if anyone_is_online {
        Verdict::Note
    } else {
        Verdict::Fail
    };
    let id = status.summary.name.room.short();
    let more = format!("{} room status {id}", client.dir.command());
    for member in others(&status.members) {
        let detail = format!("{}: {}", member.who, member.reach);
        if member.online {
            report.ok("reachability", detail);
        } else {
            let fix = format!("have its owner run `parlor node attach`; `{more}` has more");
            report.add("reachability", if_away, detail, Some(fix));
        }
    }
}

fn others(roster: &Members) -> impl Iterator<Item = &rooms::Member> {
    roster.members.iter().filter(|member| !member.who.is_self())
}
