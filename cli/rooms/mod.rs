//! `parlor room`: rooms themselves, and their members.

mod wording;

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Subcommand;
use parlor_api::{
    Code, Error, Explain, Result, fail,
    reasons::{Reason, RoomReason},
    rooms::{
        Bind, Create, Invite, Join, Leave, List, ListTickets, RemoveMember, Revoke, RoomName,
        Roster, Set, SetRole, Status, Upgrade,
    },
};
use parlor_sync::{Agreement, Role};
pub use wording::roster;

use crate::{
    app::App,
    input::{self, one_of},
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
        match self {
            Self::Create {
                title,
                description,
                agreement,
            } => create(app, title, description, agreement),
            Self::Invite {
                room,
                role,
                ttl,
                uses,
                at,
            } => invite(
                app,
                &Invite {
                    room,
                    role,
                    ttl,
                    uses,
                    at,
                },
            ),
            Self::Tickets { room } => app.answer(&ListTickets { room }, wording::tickets),
            Self::Revoke { room, ticket } => {
                let ticket = input::text(ticket)?;
                app.answer(&Revoke { room, ticket }, wording::revoked)
            }
            Self::Join {
                ticket,
                timeout,
                all_nodes,
            } => join(app, ticket, timeout, all_nodes),
            Self::List { all } => list(app, all),
            Self::Status { room } => crate::status::run(app, room),
            Self::Roster { room } => app.answer(&Roster { room }, roster),
            Self::Leave { room } => app.answer(&Leave { room }, wording::role_changed),
            Self::Remove {
                room,
                who,
                with_agents,
                only,
            } => remove(app, room, who, with_agents, only),
            Self::Role { room, who, role } => {
                app.answer(&SetRole { room, who, role }, wording::role_changed)
            }
            Self::Upgrade { room, force } => {
                app.answer(&Upgrade { room, force }, wording::upgraded)
            }
            Self::Set {
                room,
                title,
                description,
                retention,
                yes,
            } => {
                let description = description.map(input::text).transpose()?;
                let call = Set {
                    room,
                    title,
                    description,
                    retention,
                    erase: yes,
                };
                set(app, call)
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

fn create(
    app: &App,
    title: String,
    description: Option<String>,
    agreement: Agreement,
) -> Result<()> {
    let call = Create {
        title,
        description: description.map(input::text).transpose()?,
        agreement,
    };
    app.answer(&call, |name| {
        let parlor = app.parlor();
        let id = name.room.short();
        if is_title_shared(app, name) {
            app.out.hint(format!(
                "Another room has the same title, so name each by its id, or run \
                 `{parlor} room set {id} --title TITLE`."
            ));
        }
        format!("Created room {name}. Make a ticket with `{parlor} room invite {id}`.")
    })
}

fn is_title_shared(app: &App, name: &RoomName) -> bool {
    let room = name.title.clone();
    let by_title = app
        .client()
        .and_then(|mut client| client.call(&Status { room }));
    by_title.is_err_and(|error| error.code == Code::Ambiguous)
}

fn invite(app: &App, call: &Invite) -> Result<()> {
    app.answer(call, |invited| {
        app.out.hint(invited.what_it_opens());
        invited.ticket.clone()
    })
}

fn join(app: &App, ticket: String, timeout: Duration, all_nodes: bool) -> Result<()> {
    app.require_operator()?;
    let ticket = input::text(ticket)?;
    let call = Join { ticket, timeout };
    app.on_nodes(all_nodes, |client| {
        let joined = client.call(&call)?;
        let text = wording::joined(&joined);
        Ok((joined, text))
    })
}

fn list(app: &App, all: bool) -> Result<()> {
    app.answer(&List { all }, |found| {
        if !found.rooms.is_empty() {
            return wording::rooms(&found.rooms);
        }
        if parlor_hooks::identity::is_agent() {
            let why = "No room reaches this session. Either its node is in none, or each is bound \
                       to another repository. The operator joins and binds rooms.";
            return why.to_owned();
        }
        let parlor = app.parlor();
        format!("No rooms yet. Run `{parlor} room create TITLE` or `{parlor} room join TICKET`.")
    })
}

fn remove(app: &App, room: String, who: String, with_agents: bool, only: bool) -> Result<()> {
    let with_agents = match (with_agents, only) {
        (true, _) => Some(true),
        (_, true) => Some(false),
        _ => None,
    };
    let call = RemoveMember {
        room,
        who,
        with_agents,
    };
    app.answer(&call, wording::removed)
}

/// At a terminal, it asks before a retention erases anything.
fn set(app: &App, mut call: Set) -> Result<()> {
    let changed = |name: &RoomName| format!("Changed room {name}.");
    let can_ask = !app.out.json && io::stdin().is_terminal();
    match app.answer(&call, changed) {
        Err(error) if can_ask && would_erase(&error) => {
            if !input::confirm(&format!("Careful: {error} Go ahead?"))? {
                fail!(Refused, "nothing was changed.");
            }
            call.erase = true;
            app.answer(&call, changed)
        }
        done => done,
    }
}

fn would_erase(error: &Error) -> bool {
    matches!(
        error.reason.as_deref(),
        Some(Reason::Room(RoomReason::RetentionWouldErase { .. }))
    )
}

fn bind(app: &App, room: String, dir: &Path, bound: bool) -> Result<()> {
    let folder = std::path::absolute(dir).explain(Code::Usage, "name a folder")?;
    let call = Bind {
        room,
        folder,
        bound,
    };
    app.answer(&call, wording::bound)
}
