//! `parlor room`: rooms themselves, and their members.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::Duration,
};

use clap::Subcommand;
use parlor_api::{
    Code, Explain, Result, Who, fail,
    rooms::{
        Bind, Create, Invite, Invited, Join, Leave, List, ListTickets, Member, Members, OpenTicket,
        RemoveMember, RemovedMember, Revoke, RoleChanged, RoomName, RoomSummary, Roster, Set,
        SetRole, Status, Tickets, Upgrade, Upgraded,
    },
    text::{count, listed, printable},
};
use parlor_sync::{Agreement, Role};

use crate::{
    app::App,
    input::{self, one_of},
    table::{table, yes_no},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Found a room
    #[command(after_help = "Example:\n  parlor room create launch --description 'Ship version 2'")]
    Create {
        title: String,
        /// What the room is for, or `-` for standard input
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// Who must answer before a claim is granted
        #[arg(long, default_value = "majority", value_parser = one_of::<Agreement>(&["majority", "all"]))]
        agreement: Agreement,
    },
    /// Make a ticket with which another node can join
    #[command(after_help = "Example:\n  parlor room invite launch --uses 3 --ttl 2h")]
    Invite {
        room: String,
        /// An observer reads and does not write. A relay stores, forwards and votes, and reads nothing
        #[arg(long, default_value = "member", value_parser = one_of::<Role>(&["member", "admin", "observer", "relay"]))]
        role: Role,
        /// How long the ticket lasts
        #[arg(long, default_value = "24h", value_parser = input::duration)]
        ttl: Duration,
        /// How many nodes can join with it
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        uses: u32,
        /// Dial the joiner at this address, for when only the joiner can be reached
        #[arg(long, value_name = "ADDRESS")]
        at: Option<String>,
    },
    /// List this node's tickets by which someone can still join
    Tickets { room: String },
    /// Take back a ticket that this node made. Whoever has joined by it stays
    #[command(after_help = "Example:\n  parlor room revoke launch 3f9a01c2d4")]
    Revoke {
        room: String,
        /// Its id as `room tickets` shows it, the ticket itself, or `-` for standard input
        #[arg(value_name = "ID")]
        ticket: String,
    },
    /// Join a room. The node that made the ticket must be running
    #[command(after_help = "Example:\n  parlor room join ticket1...")]
    Join {
        /// The ticket, or `-` for standard input
        ticket: String,
        /// How long to wait for the ticket's issuer
        #[arg(long, default_value = "20s", value_parser = input::duration)]
        timeout: Duration,
        /// Join with every node of this machine. The ticket needs as many uses
        #[arg(long)]
        all_nodes: bool,
    },
    /// List this node's rooms
    List {
        /// Also those that it has left or was removed from
        #[arg(long)]
        all: bool,
    },
    /// Show how a room stands
    Status { room: String },
    /// List a room's members, and who trusts whom
    Roster { room: String },
    /// Leave a room. What this node could read stays readable
    Leave { room: String },
    /// Remove a member, with their agents if it is a person's own node, and void the room's tickets
    Remove {
        room: String,
        who: String,
        /// Also remove the agents' nodes on its machine, whatever kind of node it is
        #[arg(long, conflicts_with = "only")]
        with_agents: bool,
        /// Remove no other node
        #[arg(long)]
        only: bool,
    },
    /// Change a member's role
    #[command(after_help = "Example:\n  parlor room role launch laptop admin")]
    Role {
        room: String,
        who: String,
        #[arg(value_parser = one_of::<Role>(&["member", "admin", "observer", "relay"]))]
        role: Role,
    },
    /// Check that every member runs a version with the room's latest format
    Upgrade {
        room: String,
        /// Go on without those that do not. Nothing more reaches them until they upgrade
        #[arg(long)]
        force: bool,
    },
    /// Change a room's settings
    #[command(group(clap::ArgGroup::new("settings").required(true).multiple(true)))]
    Set {
        room: String,
        #[arg(long, group = "settings")]
        title: Option<String>,
        /// What the room is for, or `-` for standard input
        #[arg(long, group = "settings", value_name = "TEXT")]
        description: Option<String>,
        /// Erase messages and offers once they are this old, such as 30d, on every member. 0 keeps them for ever
        #[arg(long, group = "settings", value_name = "DURATION", value_parser = retention)]
        retention: Option<Duration>,
        /// Do not ask before erasing the messages that are already past the retention
        #[arg(long, short)]
        yes: bool,
    },
    /// Have a room reach agents only in this repository, and be `.` there
    Bind {
        room: String,
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Undo `bind`. A room that is bound nowhere reaches agents everywhere
    Unbind {
        room: String,
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        let text = |argument: Option<String>| argument.map(input::text).transpose();
        match self {
            Self::Create { title, description, agreement } => app
                .answer(&Create { title, description: text(description)?, agreement }, |name| {
                    created(app, name)
                }),
            Self::Invite { room, role, ttl, uses, at } => {
                app.answer(&Invite { room, role, ttl, uses, at }, |invited| {
                    app.out.hint(what_it_opens(invited));
                    invited.ticket.clone()
                })
            }
            Self::Upgrade { room, force } => app.answer(&Upgrade { room, force }, upgraded),
            Self::Tickets { room } => app.answer(&ListTickets { room }, tickets),
            Self::Revoke { room, ticket } => app
                .answer(&Revoke { room, ticket: input::text(ticket)? }, |revoked| {
                    format!("Revoked ticket {}. Whoever has joined by it stays a member.", revoked.id)
                }),
            Self::Join { ticket, timeout, all_nodes } => {
                app.require_operator()?;
                let join = Join { ticket: input::text(ticket)?, timeout };
                app.on_nodes(all_nodes, |client| {
                    let joined = client.call(&join)?;
                    let advice: String = joined.gaps.iter().map(|gap| format!("\n{}", gap.advice)).collect();
                    let text = format!("Joined room {} as {}.{advice}", joined.name, joined.role);
                    Ok((joined, text))
                })
            }
            Self::List { all } => app.answer(&List { all }, |found| match found.rooms.len() {
                0 if parlor_hooks::identity::is_agent() => {
                    "No room reaches this session. Either its node is in none, or each is bound to another \
                     repository. The operator joins and binds rooms."
                        .to_owned()
                }
                0 => format!(
                    "No rooms yet. Run `{0} room create TITLE` or `{0} room join TICKET`.",
                    app.parlor()
                ),
                _ => table(
                    ["ROOM", "TITLE", "ROLE", "ONLINE", "MESSAGES", "UNREADABLE"],
                    found.rooms.iter().map(listing),
                ),
            }),
            Self::Status { room } => crate::status::run(app, room),
            Self::Roster { room } => app.answer(&Roster { room }, roster),
            Self::Leave { room } => app.answer(&Leave { room }, reseated),
            Self::Remove { room, who, with_agents, only } => {
                let with_agents = (with_agents || only).then_some(with_agents);
                app.answer(&RemoveMember { room, who, with_agents }, removed)
            }
            Self::Role { room, who, role } => app.answer(&SetRole { room, who, role }, reseated),
            Self::Set { room, title, description, retention, yes } => {
                set(app, Set { room, title, description: text(description)?, retention, erase: yes })
            }
            Self::Bind { room, dir } => bind(app, room, &dir, true),
            Self::Unbind { room, dir } => bind(app, room, &dir, false),
        }
    }
}

/// A bare number would be seconds, which whoever means days cannot take back.
fn retention(text: &str) -> Result<Duration, String> {
    match input::duration(text)? {
        span if !span.is_zero() && text.parse::<f64>().is_ok() => Err(format!(
            "a retention needs a unit, such as {text}d for days or {text}h for hours"
        )),
        span => Ok(span),
    }
}

fn set(app: &App, call: Set) -> Result<()> {
    let changed = |name: &RoomName| format!("Changed room {name}.");
    match app.answer(&call, changed) {
        Err(mut error) if error.code == Code::Refused => {
            if app.out.json || !io::stdin().is_terminal() {
                error.message += " Nothing was changed. To go ahead, add --yes.";
                return Err(error);
            }
            if !input::confirm(&format!("Careful: {error} Go ahead?"))? {
                fail!(Refused, "nothing was changed.");
            }
            app.answer(
                &Set {
                    erase: true,
                    ..call
                },
                changed,
            )
        }
        done => done,
    }
}

fn created(app: &App, name: &RoomName) -> String {
    let (parlor, id) = (app.parlor(), name.room.short());
    let by_title = app.client().and_then(|mut client| {
        client.call(&Status {
            room: name.title.clone(),
        })
    });
    if by_title.is_err_and(|error| error.code == Code::Ambiguous) {
        app.out.hint(format!(
            "Another room has the same title, so name each by its id, or run `{parlor} room set {id} --title TITLE`."
        ));
    }
    format!("Created room {name}. Make a ticket with `{parlor} room invite {id}`.")
}

fn bind(app: &App, room: String, dir: &PathBuf, bound: bool) -> Result<()> {
    let folder = std::path::absolute(dir).explain(Code::Usage, "name a folder")?;
    app.answer(
        &Bind {
            room,
            folder,
            bound,
        },
        |now| match &now.folders[..] {
            [] => format!("Room {} reaches this node's agents everywhere.", now.name),
            folders => {
                let folders = listed(
                    folders
                        .iter()
                        .map(|folder| printable(&folder.to_string_lossy())),
                );
                format!(
                    "Room {} reaches this node's agents only in: {folders}",
                    now.name
                )
            }
        },
    )
}

pub fn what_it_opens(
    Invited {
        name,
        role,
        uses,
        expires,
        ..
    }: &Invited,
) -> String {
    let opens = match role {
        Role::Relay => {
            "A relay sees who is in the room, who wrote when and how much, and who trusts whom. It can read nothing."
        }
        _ => {
            "A member sees the title, who is in the room, who wrote when and how much, and who trusts whom. It reads \
             an author, history included, only when the two trust each other; nodes that already do can read at once."
        }
    };
    format!(
        "This ticket lets {} join {name} as {role}, until {expires}.\n{opens}\n\
         Send it privately. There, while this node is running: parlor room join TICKET",
        count(*uses, "node")
    )
}

fn upgraded(
    Upgraded {
        name,
        format,
        left_behind,
    }: &Upgraded,
) -> String {
    if left_behind.is_empty() {
        return format!("Every member of {name} supports format {format}.");
    }
    let names = listed(left_behind.iter().map(|member| member.name()));
    format!(
        "{name} is in format {format}. Nothing more reaches {names} until Parlor is upgraded there."
    )
}

fn tickets(Tickets { name, tickets }: &Tickets) -> String {
    if tickets.is_empty() {
        return format!("Nobody can join room {name} by a ticket of this node.");
    }
    let row = |OpenTicket {
                   id,
                   role,
                   uses_left,
                   expires,
               }: &OpenTicket| {
        [
            id.clone(),
            role.to_string(),
            uses_left.to_string(),
            expires.to_string(),
        ]
    };
    table(
        ["ID", "ROLE", "USES LEFT", "EXPIRES"],
        tickets.iter().map(row),
    )
}

fn listing(room: &RoomSummary) -> [String; 6] {
    let role = room.role.map_or(
        if room.joining { "joining" } else { "former" }.to_owned(),
        |role| role.to_string(),
    );
    let online = format!("{}/{}", room.online, room.member_count);
    [
        room.name.room.short(),
        room.name.title.clone(),
        role,
        online,
        room.total.to_string(),
        room.unreadable.to_string(),
    ]
}

pub fn roster(Members { members, gaps }: &Members) -> String {
    let row = |member: &Member| {
        let trust = |yes| {
            if member.who.is_self() || member.role == Role::Relay {
                "-".to_owned()
            } else {
                yes_no(yes)
            }
        };
        let link = if member.who.is_self() {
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
    };
    let advice: String = gaps.iter().map(|gap| format!("\n{}", gap.advice)).collect();
    table(
        ["MEMBER", "ROLE", "TRUSTED", "TRUSTS ME", "LINK"],
        members.iter().map(row),
    ) + &advice
}

fn reseated(
    RoleChanged {
        name,
        member,
        role,
        advice,
    }: &RoleChanged,
) -> String {
    let what = match role {
        Some(role) => format!("{member} is now {role} in room {name}."),
        None if member.is_self() => {
            format!("Left room {name}. What this node could read stays readable.")
        }
        None => format!(
            "Removed {member} from room {name}. Once a member has heard, it cannot read what that member writes."
        ),
    };
    advice
        .iter()
        .fold(what, |text, advice| text + "\n" + advice)
}

fn removed(
    RemovedMember {
        removal,
        agents,
        staying,
        voided_tickets,
    }: &RemovedMember,
) -> String {
    let mut lines = vec![reseated(removal)];
    if !agents.is_empty() {
        lines.push(format!(
            "Also removed, as the agents on its machine: {}.",
            listed(agents.iter().map(Who::name))
        ));
    }
    if !staying.is_empty() {
        lines.push(format!(
            "Still in the room, on the same machine: {}.",
            listed(staying.iter().map(Who::name))
        ));
    }
    if *voided_tickets > 0 {
        lines.push(format!(
            "Every earlier ticket is void, which includes {} of this node. Make new ones for whoever has yet to join.",
            count(*voided_tickets, "ticket")
        ));
    }
    lines.join("\n")
}
