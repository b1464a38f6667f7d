//! What `ROOM` and `WHO` stand for.

use itertools::Itertools;
use parlor_api::{
    Caller, Code, Error, Explain, Result, Who, fail,
    reasons::{Elsewhere, RoomReason},
    rooms::RoomName,
    text::{listed, quote},
};
use parlor_crypto::{Fingerprint, PublicKey};

use crate::core::{Room, State};

/// Stands for the room that is bound to the caller's folder.
const HERE: &str = ".";
/// The length of a room's id as Parlor prints it.
const SHORT_ROOM_ID: usize = 10;
/// `parlor1` and enough after it that nobody means another member by chance.
const SHORTEST_FINGERPRINT: usize = 15;
/// Anything longer was meant as a whole fingerprint.
const LONGEST_FINGERPRINT_START: usize = 40;

impl State {
    pub fn name(&self, room: &Room) -> RoomName {
        RoomName {
            room: room.id,
            title: self.title(room),
        }
    }

    /// The operator sees every room, and an agent those that reach it.
    pub fn is_visible_to(&self, room: &Room, caller: &Caller) -> bool {
        !caller.agent || self.reaches(room, caller)
    }

    /// The room with this id, title or start of an id, or for `.` the caller's own.
    pub fn resolve(&self, caller: &Caller, name: &str) -> Result<&Room> {
        let name = match &caller.room {
            Some(own) if name == HERE => own.trim(),
            _ => name.trim(),
        };
        let mut found = self.rooms_called(caller, name);
        // A room that this node has left counts only if no other fits.
        if found.iter().any(|room| room.role().is_some()) {
            found.retain(|room| room.role().is_some());
        }
        match found[..] {
            [room] => Ok(room),
            [] => {
                self.check_bindings(caller)?;
                Err(self.no_such_room(caller, name))
            }
            _ => {
                let rooms = listed(found.iter().map(|room| self.name(room).to_string()));
                fail!(Ambiguous, "{} could be {rooms}. Give the id.", quote(name))
            }
        }
    }

    fn rooms_called(&self, caller: &Caller, name: &str) -> Vec<&Room> {
        let name = name.to_lowercase();
        let visible = || self.rooms().filter(|room| self.is_visible_to(room, caller));
        let by_id = || {
            visible()
                .filter(|room| room.id.to_string().starts_with(&name))
                .collect_vec()
        };
        // An id as Parlor prints it comes first, so that no title can pose as one.
        if name.len() >= SHORT_ROOM_ID {
            let found = by_id();
            if !found.is_empty() {
                return found;
            }
        }
        let has_name = |room: &&Room| match name.as_str() {
            HERE => self.is_bound_here(room, caller),
            _ => self.title(room).to_lowercase() == name,
        };
        let found = visible().filter(has_name).collect_vec();
        if found.is_empty() && !name.is_empty() {
            by_id()
        } else {
            found
        }
    }

    fn no_such_room(&self, caller: &Caller, name: &str) -> Error {
        let rooms = self
            .rooms()
            .filter(|room| room.role().is_some() && self.is_visible_to(room, caller))
            .map(|room| self.name(room))
            .collect();
        if name == HERE {
            return RoomReason::NoneBoundHere {
                rooms,
                caller_is_agent: caller.agent,
            }
            .into();
        }
        Error::from(RoomReason::UnknownRoom {
            node: self.dir.name.clone(),
            name: name.to_owned(),
            rooms,
            elsewhere: self.elsewhere(caller),
        })
    }

    fn elsewhere(&self, caller: &Caller) -> Elsewhere {
        if caller.agent {
            return Elsewhere::OtherRepository;
        }
        let nodes = self.dir.home.nodes().into_iter().map(|dir| dir.name);
        let others = nodes.filter(|name| *name != self.dir.name).collect_vec();
        if others.is_empty() {
            Elsewhere::Nowhere
        } else {
            Elsewhere::OtherNodes(others)
        }
    }

    /// The member, and the session if one is named, that `ALIAS[/SESSION]` or the like stands for.
    pub fn resolve_member(&self, room: &Room, who: &str) -> Result<(PublicKey, Option<String>)> {
        let (name, session) = split_off_session(who);
        let members = room.members().keys().copied().collect_vec();
        Ok((
            self.node_called(&members, name)?,
            session.map(str::to_owned),
        ))
    }

    /// The node that `who` stands for, among all that are or were members.
    pub fn resolve_ever_member(&self, room: &Room, who: &str) -> Result<PublicKey> {
        let (name, _) = split_off_session(who);
        let members = room.replica.membership().ever().unique().collect_vec();
        self.node_called(&members, name)
    }

    /// `name` is `self`, an alias, or the start of a fingerprint.
    fn node_called(&self, nodes: &[PublicKey], name: &str) -> Result<PublicKey> {
        let lower = name.to_lowercase();
        let by_alias = match lower.as_str() {
            Who::SELF => Some(self.me.fingerprint()),
            _ => self.keyring.find(name),
        };
        let is_meant = |node: &&PublicKey| match by_alias {
            Some(fingerprint) => node.fingerprint() == fingerprint,
            None => {
                lower.len() >= SHORTEST_FINGERPRINT
                    && node.fingerprint().to_string().starts_with(&lower)
            }
        };
        match nodes.iter().filter(is_meant).collect_vec()[..] {
            [node] => Ok(*node),
            [] => {
                if lower.starts_with("parlor1") && lower.len() > LONGEST_FINGERPRINT_START {
                    name.parse::<Fingerprint>()
                        .explain(Code::Usage, "copy the fingerprint again")?;
                }
                let members = listed(nodes.iter().map(|node| self.who(*node).name()));
                fail!(
                    NotFound,
                    "no member of the room is called {}. Its members: {members}.",
                    quote(name)
                )
            }
            _ => fail!(
                Ambiguous,
                "several members' fingerprints start with {name}. Give the whole one."
            ),
        }
    }
}

/// The parts of `[@]NAME[/SESSION]`.
fn split_off_session(who: &str) -> (&str, Option<&str>) {
    let who = who.trim().trim_start_matches('@');
    match who.split_once('/') {
        None => (who, None),
        Some((name, "")) => (name, None),
        Some((name, session)) => (name, Some(session)),
    }
}
