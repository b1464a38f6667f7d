//! The part of `agent setup` that takes the harness's node into a room: joining, binding and trust.

use parlor_api::{
    Client, NodeDir, Result,
    repository::Repository,
    rooms::{Bind, RoomName, Roster, Status},
    text::printable,
    workflows::{
        joining::{WayIn, remaining_gaps},
        trusting::{NeighbourTrust, trust_neighbour},
    },
};
use parlor_crypto::Fingerprint;

use super::as_operator;
use crate::{app::App, input, remedies, trust};

/// The room that the node is to enter, and how.
pub struct Entry(WayIn);

/// A node that has just joined a room, and the operator who is asked about it.
struct Newcomer<'a> {
    app: &'a App,
    client: Client,
    room: RoomName,
    /// The operator has agreed to everything beforehand.
    yes: bool,
}

impl Entry {
    /// It changes nothing, so that a mistyped room stops the setup before it starts.
    pub fn find(
        app: &App,
        dir: &NodeDir,
        room: Option<String>,
        ticket: Option<String>,
    ) -> Result<Option<Self>> {
        let way_in = match (room, ticket) {
            (Some(room), _) => WayIn::find(&as_operator(app, dir.clone()), &room)?,
            (None, Some(ticket)) => WayIn::Ticket(input::text(ticket)?),
            (None, None) => return Ok(None),
        };
        Ok(Some(Self(way_in)))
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
        let room = self.0.join(&mut client)?;
        let mut newcomer = Newcomer {
            app,
            client,
            room,
            yes,
        };
        newcomer.offer_binding()?;
        trust::review(app, &mut newcomer.client, yes)?;
        let awaited = newcomer.have_neighbours_trust_it(advice)?;
        let gaps = remaining_gaps(&mut newcomer.client, newcomer.room.room, &awaited)?;
        advice.extend(gaps.into_iter().map(|gap| gap.advice));
        Ok(newcomer.room)
    }
}

impl Newcomer<'_> {
    fn agrees(&self, question: &str) -> Result<bool> {
        Ok(self.yes || input::confirm(question)?)
    }

    /// Offers to bind the room to the repository that the command runs in, unless it is bound there.
    fn offer_binding(&mut self) -> Result<()> {
        let folder = self.client.caller.folder.as_deref();
        let Some(repository) = folder.and_then(Repository::around) else {
            return Ok(());
        };
        let room = &self.room;
        let here = self.client.call(&Status { room: ".".into() });
        if here.is_ok_and(|here| here.summary.name.room == room.room) {
            return Ok(());
        }
        let place = printable(&repository.root.to_string_lossy());
        if self.agrees(&format!(
            "Have room {room} reach this agent only in {place}?"
        ))? {
            self.client.call(&Bind {
                room: room.room.to_string(),
                folder: repository.root,
                bound: true,
            })?;
            self.app.out.hint(format!(
                "Room {room} now reaches this agent only where it is bound: {place}"
            ));
        }
        Ok(())
    }

    /// Asks about each node of this machine that is trusted and does not trust back. Returns those
    /// that now do.
    fn have_neighbours_trust_it(&mut self, advice: &mut Vec<String>) -> Result<Vec<Fingerprint>> {
        let roster = Roster {
            room: self.room.room.to_string(),
        };
        let mut trusting = Vec::new();
        for member in self.client.call(&roster)?.members {
            if member.trusted
                && !member.trusts_me
                && let Some(dir) = self.client.dir.home.node_with(member.who.fingerprint)
                && self.have_one_trust_it(dir, advice)?
            {
                trusting.push(member.who.fingerprint);
            }
        }
        Ok(trusting)
    }

    fn have_one_trust_it(&self, dir: NodeDir, advice: &mut Vec<String>) -> Result<bool> {
        let own = &self.client.dir.name;
        let other = dir.name.clone();
        let question = format!(
            "Have node `{other}` trust `{own}`, which opens to it all that it writes and wrote in \
             rooms they share?"
        );
        if !self.agrees(&question)? {
            return Ok(false);
        }
        match trust_neighbour(&mut as_operator(self.app, dir), own, &self.client.dir) {
            Ok(NeighbourTrust::Added(_) | NeighbourTrust::AlreadyThere) => {
                self.app
                    .out
                    .hint(format!("Node `{other}` now trusts `{own}`."));
                return Ok(true);
            }
            Ok(NeighbourTrust::Removed) => {
                advice.push(format!("Node `{other}` has removed its trust in `{own}`."))
            }
            Err(error) => advice.push(remedies::describe(&error)),
        }
        Ok(false)
    }
}
