//! Creating a room, inviting to it, and joining one.

use std::time::Duration;

use parlor_api::{
    Code, Explain,
    rooms::{Create, Invite, Invited, Join},
};
use parlor_sync::{Agreement, Role, RoomId};
use serde::{Deserialize, de::value::StringDeserializer};

use super::{
    Form, Page,
    form::{Field, duration, given},
};
use crate::{
    Wording,
    jobs::{Job, Outcome},
    styling::{ACCENT, PLAIN, Row, chop, prose, row},
};

const JOIN_TIMEOUT: Duration = Duration::from_secs(20);

pub fn create() -> Form {
    let fields = [
        Field::required("Title", "such as launch"),
        Field::optional("Purpose", "optional"),
    ];
    Form::new("New room", fields, |[title, description]| {
        let create = Create {
            title,
            description: given(description),
            agreement: Agreement::default(),
        };
        Ok(Job::new(move |client| {
            let name = client.call(&create)?;
            Ok(Outcome::Entered(name.room, format!("Created room {name}.")))
        }))
    })
}

pub fn join() -> Form {
    let form = Form::new(
        "Join a room",
        [Field::required("Ticket", "paste it here")],
        |[ticket]| {
            Ok(Job::new(move |client| {
                let joined = client.call(&Join {
                    ticket,
                    timeout: JOIN_TIMEOUT,
                })?;
                Ok(Outcome::Entered(
                    joined.name.room,
                    format!("Joined room {} as {}.", joined.name, joined.role),
                ))
            }))
        },
    );
    form.saying("An admin of the room makes the ticket. That node must be running now.")
}

pub fn invite(room: RoomId, wording: Wording) -> Form {
    const ROLES: &str = "member, admin, observer or relay";
    let fields = [
        Field::required("Role", ROLES).holding("member"),
        Field::required("Nodes", "how many may join with it").holding("1"),
        Field::required("Lasts", "such as 2h or 7d").holding("24h"),
    ];
    let form = Form::new("Invite", fields, move |[role, uses, ttl]| {
        let role = Role::deserialize(StringDeserializer::<serde::de::value::Error>::new(role));
        let invite = Invite {
            room: room.to_string(),
            role: role.map_err(|_| Code::Usage.error(format_args!("The role is {ROLES}.")))?,
            uses: uses
                .parse::<std::num::NonZero<u32>>()
                .explain(Code::Usage, "give a number of nodes")?
                .get(),
            ttl: duration(ttl)?.unwrap_or_default(),
            at: None,
        };
        Ok(Job::new(move |client| {
            Ok(Outcome::Page(ticket(client.call(&invite)?, wording)))
        }))
    });
    form.saying(format!(
        "Makes a ticket with which another node joins as {ROLES}."
    ))
}

fn ticket(invited: Invited, wording: Wording) -> Page {
    Page::new("Ticket", Some(invited.ticket.clone()), move |width| {
        let about = prose(&(wording.ticket)(&invited), PLAIN, width);
        [
            chop(row(&invited.ticket, ACCENT), width),
            vec![Row::default()],
            about,
        ]
        .concat()
    })
}
