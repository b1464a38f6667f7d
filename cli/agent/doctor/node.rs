//! The checks on one node and its rooms.

use std::time::{Duration, Instant};

use parlor_api::{Client, Code, Result, nodes, rooms, text::count};
use parlor_sync::Role;

use super::{Report, Verdict};

/// How long a daemon that the check itself started gets to find its peers.
const CONNECT_TIME: Duration = Duration::from_secs(3);

pub fn examine(report: &mut Report, mut client: Client, room: Option<&str>) {
    let parlor = client.dir.command();
    report.subject = format!("Node `{}`", client.dir.name);
    let connected_by = Instant::now()
        + if client.is_running().unwrap_or(true) {
            Duration::ZERO
        } else {
            CONNECT_TIME
        };
    match client.call(&nodes::Status) {
        Ok(status) => report.ok(
            "daemon",
            format_args!("Parlor {}, process {}", status.version, status.pid),
        ),
        Err(error) => {
            let (check, fix) = match error.code {
                Code::Locked => ("lock", format!("{parlor} node attach")),
                Code::Sandbox => ("sandbox", "run this check outside the sandbox".to_owned()),
                Code::NotFound => ("daemon", format!("parlor node create {}", client.dir.name)),
                _ => ("daemon", format!("{parlor} node run, which shows its log")),
            };
            return report.fail(check, error, fix);
        }
    }
    match (
        client.dir.vault().is_ok_and(|vault| vault.is_protected()),
        &client.passphrase_file,
    ) {
        (false, _) => report.ok("lock", "it has no passphrase"),
        (true, Some(_)) => report.ok("lock", "a passphrase file unlocks it"),
        (true, None) => report.note(
            "lock",
            format_args!("unlocked; after a restart it needs `{parlor} node attach`"),
        ),
    }
    let join = format!("{parlor} room join TICKET, or parlor agent setup HARNESS --room ROOM");
    let rooms = match room {
        Some(room) => Ok(vec![room.to_owned()]),
        None => client.call(&rooms::List { all: false }).map(|found| {
            found
                .rooms
                .iter()
                .map(|room| room.name.room.to_string())
                .collect()
        }),
    };
    let examined = rooms.and_then(|rooms| {
        if rooms.is_empty() {
            report.fail("membership", "it is in no room", &join);
        }
        rooms
            .into_iter()
            .try_for_each(|room| examine_room(report, &mut client, room, connected_by))
    });
    if let Err(error) = examined {
        report.fail("membership", error, join);
    }
}

fn examine_room(
    report: &mut Report,
    client: &mut Client,
    room: String,
    connected_by: Instant,
) -> Result<()> {
    let (parlor, call) = (client.dir.command(), rooms::Status { room });
    let mut status = client.call(&call)?;
    while status.summary.online < status.summary.member_count && Instant::now() < connected_by {
        std::thread::sleep(Duration::from_millis(50));
        status = client.call(&call)?;
    }
    let (name, id) = (&status.summary.name, status.summary.name.room.short());
    match status.summary.role {
        Some(role) if role >= Role::Member => {
            report.ok("membership", format_args!("{role} of {name}"))
        }
        Some(role) => report.note(
            "membership",
            format_args!("{role} of {name}, so it cannot write there"),
        ),
        None => report.fail(
            "membership",
            format_args!("not a member of {name} now"),
            format_args!("{parlor} room join TICKET"),
        ),
    }
    let mut agent = client.clone();
    (agent.caller.agent, agent.caller.session) = (true, "doctor".to_owned());
    if agent
        .call(&rooms::Roster { room: id.clone() })
        .is_err_and(|error| error.code == Code::NotFound)
    {
        report.note(
            "binding",
            format_args!(
                "{name} does not reach agents in this folder; `{parlor} room bind {id}` adds it"
            ),
        );
    }
    let (gaps, members) = (&status.members.gaps, &status.members.members);
    let others: Vec<_> = members
        .iter()
        .filter(|member| !member.who.is_self())
        .collect();
    for gap in gaps {
        let detail = match (gap.trusted, gap.trusts_me) {
            (false, false) => "and this node do not trust each other",
            (false, true) => "is not trusted by this node",
            (true, false) => "does not trust this node",
            (true, true) => "has written what has not all arrived",
        };
        report.fail("trust", format_args!("{} {detail}", gap.who), &gap.advice);
    }
    if gaps.is_empty() {
        let readers = others
            .iter()
            .filter(|member| member.trusted && member.trusts_me)
            .count();
        report.ok(
            "trust",
            format_args!("both ways with {}", count(readers, "member")),
        );
    }
    // One member that is away is a laptop asleep. With all away, nothing gets in or out.
    let away = if others.iter().any(|member| member.online) {
        Verdict::Note
    } else {
        Verdict::Fail
    };
    for member in others {
        let fix = format!(
            "have its owner run `parlor node attach`; `{parlor} room status {id}` has more"
        );
        let verdict = if member.online { Verdict::Ok } else { away };
        report.add(
            "reachability",
            verdict,
            format_args!("{}: {}", member.who, member.reach),
            (!member.online).then_some(fix),
        );
    }
    status
        .problems
        .iter()
        .for_each(|problem| report.note("room", problem));
    Ok(())
}
