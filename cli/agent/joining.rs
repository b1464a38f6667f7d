//! The part of `agent setup` that takes the harness's node into a room: joining, binding and trust.

use std::time::{Duration, Instant};

use parlor_api::{
    Client, Code, NodeDir, Result,
    repository::Repository,
    rooms::{Bind, Invite, Join, RoomName, Roster, Status},
    trust::{Add, Import},
};
use parlor_sync::Role;

use super::as_operator;
use crate::{app::App, input, trust};

const JOIN_TIME: Duration = Duration::from_secs(20);
/// How long a neighbour's new trust gets to arrive, before what is still missing is reported.
const SETTLE_TIME: Duration = Duration::from_secs(3);

/// How the node gets in.
pub enum Entry {
    Ticket(String),
    /// An admin on this machine invites it.
    Invited(Box<Client>, RoomName),
    Already(RoomName),
}

impl Entry {
    /// It changes nothing, so that a mistyped room stops the setup before it starts.
    pub fn find(
        app: &App,
        dir: &NodeDir,
        room: Option<String>,
        ticket: Option<String>,
    ) -> Result<Option<Self>> {
        let Some(room) = room else {
            return Ok(ticket.map(input::text).transpose()?.map(Self::Ticket));
        };
        let mut nodes = dir.home.nodes();
        // The person's word for a room means the person's room.
        nodes.sort_by_key(|node| (node.name != NodeDir::DEFAULT, node.name != dir.name));
        let mut failure = None;
        let mut meant: Option<RoomName> = None;
        for node in nodes {
            let (is_own, mut client) = (node.name == dir.name, as_operator(app, node));
            let room = meant
                .as_ref()
                .map_or_else(|| room.clone(), |name| name.room.to_string());
            match client.call(&Status { room }).map(|status| status.summary) {
                Ok(found) if is_own && found.role.is_some() => {
                    return Ok(Some(Self::Already(found.name)));
                }
                Ok(found) if found.role >= Some(Role::Admin) => {
                    return Ok(Some(Self::Invited(client.into(), found.name)));
                }
                Ok(found) => meant = Some(found.name),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        Err(match (meant, failure) {
            (Some(name), _) => Code::Forbidden.error(format_args!(
                "no node of this machine is an admin of {name}. Get a ticket from one, and give it with --ticket."
            )),
            (None, Some(error)) => error,
            (None, None) => Code::NotFound.error("this machine has no room yet. Run `parlor room create TITLE`, or give --ticket."),
        })
    }

    /// Adds to `advice` what the operator still has to do.
    pub fn enter(
        self,
        app: &App,
        dir: &NodeDir,
        yes: bool,
        advice: &mut Vec<String>,
    ) -> Result<RoomName> {
        let mut client = as_operator(app, dir.clone());
        let name = self.join(&mut client)?;
        let agree = |question: String| Result::<bool>::Ok(yes || input::confirm(&question)?);
        if let Some(repository) = client.caller.folder.as_deref().and_then(Repository::around)
            && !client
                .call(&Status {
                    room: ".".to_owned(),
                })
                .is_ok_and(|here| here.summary.name.room == name.room)
        {
            let place = parlor_api::text::printable(&repository.root.to_string_lossy());
            if agree(format!(
                "Have room {name} reach this agent only in {place}?"
            ))? {
                client.call(&Bind {
                    room: name.room.to_string(),
                    folder: repository.root,
                    bound: true,
                })?;
                app.out.hint(format!(
                    "Room {name} now reaches this agent only where it is bound: {place}"
                ));
            }
        }
        trust::review(app, &mut client, yes)?;
        let roster = Roster {
            room: name.room.to_string(),
        };
        let mut awaited = Vec::new();
        for member in client
            .call(&roster)?
            .members
            .iter()
            .filter(|member| member.trusted && !member.trusts_me)
        {
            if let Some(neighbour) = trust::neighbour(&dir.home, member.who.fingerprint)
                && agree(format!(
                    "Have node `{}` trust `{}`, which opens to it all that it writes and wrote in rooms they share?",
                    neighbour.name, dir.name
                ))?
            {
                let add = Add {
                    alias: dir.name.clone(),
                    fingerprint: dir.vault()?.public.fingerprint(),
                };
                // As an import, so that setting a harness up again undoes no `trust remove`.
                match as_operator(app, neighbour.clone()).call(&Import { entries: vec![add] }) {
                    Ok(imported) if !imported.removed.is_empty() => {
                        advice.push(format!(
                            "Node `{}` has removed its trust in `{}`.",
                            neighbour.name, dir.name
                        ));
                    }
                    Ok(_) => {
                        app.out.hint(format!(
                            "Node `{}` now trusts `{}`.",
                            neighbour.name, dir.name
                        ));
                        awaited.push(member.who.fingerprint);
                    }
                    Err(error) => advice.push(error.message),
                }
            }
        }
        let deadline = Instant::now() + SETTLE_TIME;
        loop {
            let gaps = client.call(&roster)?.gaps;
            if Instant::now() > deadline
                || !gaps
                    .iter()
                    .any(|gap| awaited.contains(&gap.who.fingerprint))
            {
                advice.extend(gaps.into_iter().map(|gap| gap.advice));
                return Ok(name);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn join(self, client: &mut Client) -> Result<RoomName> {
        let ticket = match self {
            Self::Already(name) => return Ok(name),
            Self::Ticket(ticket) => ticket,
            Self::Invited(mut admin, name) => {
                let room = name.room.to_string();
                if client
                    .call(&Status { room: room.clone() })
                    .is_ok_and(|known| known.summary.role.is_some())
                {
                    return Ok(name);
                }
                admin
                    .call(&Invite {
                        room,
                        role: Role::Member,
                        ttl: 3 * JOIN_TIME,
                        uses: 1,
                        at: None,
                    })?
                    .ticket
            }
        };
        Ok(client
            .call(&Join {
                ticket,
                timeout: JOIN_TIME,
            })?
            .name)
    }
}
