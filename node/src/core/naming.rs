//! What `ROOM` and `WHO` stand for.

use itertools::Itertools;
use parlor_api::{Caller, Code, Explain, Result, Who, fail, rooms::RoomName, text};
use parlor_crypto::{Fingerprint, PublicKey};

use crate::core::{Room, State};

/// `parlor1` and enough after it that nobody means another member by chance.
const SHORTEST_FINGERPRINT: usize = 15;

impl State {
    pub fn name(&self, room: &Room) -> RoomName {
        RoomName {
            room: room.id,
            title: self.title(room),
        }
    }

    /// The room with this id, title or start of an id, or for `.` the caller's own.
    pub fn resolve(&self, caller: &Caller, name: &str) -> Result<&Room> {
        let name = if name == "." {
            caller.room.as_deref().unwrap_or(name)
        } else {
            name
        }
        .trim();
        let visible = || {
            self.rooms()
                .filter(|room| !caller.agent || self.reaches(room, caller))
        };
        let lower = name.to_lowercase();
        let matches = |room: &&Room| match name {
            "." => self.is_bound_here(room, caller),
            _ => self.title(room).to_lowercase() == lower,
        };
        // An id comes first, and so does the short form of one that Parlor prints: no title can pose as that.
        let by_id = |shortest| {
            visible()
                .filter(|room| lower.len() >= shortest && room.id.to_string().starts_with(&lower))
                .collect()
        };
        let mut found: Vec<&Room> = by_id(10);
        if found.is_empty() {
            found = visible().filter(matches).collect();
        }
        if found.is_empty() {
            found = by_id(1);
        }
        if found.is_empty() {
            self.check_bindings(caller)?;
        }
        if found.iter().any(|room| room.role().is_some()) {
            found.retain(|room| room.role().is_some());
        }
        let names = |rooms: &mut dyn Iterator<Item = &Room>| {
            text::listed(rooms.map(|room| self.name(room).to_string()))
        };
        let current = || names(&mut visible().filter(|room| room.role().is_some()));
        match found[..] {
            [room] => Ok(room),
            [] if name == "." => fail!(
                NotFound,
                "no room is bound to this folder. Name one ({}), or {} `{} room bind ROOM`.",
                current(),
                if caller.agent {
                    "have the operator run"
                } else {
                    "run"
                },
                self.dir.command()
            ),
            [] => fail!(
                NotFound,
                "node `{}` has no room {}. Its rooms: {}.{}",
                self.dir.name,
                text::quote(name),
                current(),
                self.elsewhere(caller)
            ),
            _ => fail!(
                Ambiguous,
                "{} could be {}. Give the id.",
                text::quote(name),
                names(&mut found.iter().copied())
            ),
        }
    }

    /// Where else a room that was not found may be.
    fn elsewhere(&self, caller: &Caller) -> String {
        if caller.agent {
            return " A room that is bound to another repository does not reach this session."
                .to_owned();
        }
        let nodes = self.dir.home.nodes().into_iter().map(|dir| dir.name);
        let others = nodes.filter(|name| *name != self.dir.name).collect_vec();
        if others.is_empty() {
            return String::new();
        }
        format!(
            " If it is a room of another node of this machine ({}), add --node NAME.",
            text::listed(others)
        )
    }

    /// The member, and the session if one is named, that `ALIAS[/SESSION]` or the like stands for.
    pub fn resolve_member(&self, room: &Room, who: &str) -> Result<(PublicKey, Option<String>)> {
        self.resolve_among(room.members().keys().copied().collect(), who)
    }

    /// The node that `who` stands for, among all that are or were members.
    pub fn resolve_ever_member(&self, room: &Room, who: &str) -> Result<PublicKey> {
        Ok(self
            .resolve_among(room.replica.membership().ever().unique().collect(), who)?
            .0)
    }

    fn resolve_among(
        &self,
        nodes: Vec<PublicKey>,
        who: &str,
    ) -> Result<(PublicKey, Option<String>)> {
        let who = who.trim().trim_start_matches('@');
        let (name, session) = who
            .split_once('/')
            .map_or((who, None), |(name, session)| (name, Some(session)));
        let lower = name.to_lowercase();
        let exact = if lower == Who::SELF {
            Some(self.me.fingerprint())
        } else {
            self.keyring.find(name)
        };
        let is_meant = |node: &&PublicKey| match exact {
            Some(exact) => node.fingerprint() == exact,
            None => {
                lower.len() >= SHORTEST_FINGERPRINT
                    && node.fingerprint().to_string().starts_with(&lower)
            }
        };
        match nodes.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [node] => Ok((
                *node,
                session
                    .filter(|session| !session.is_empty())
                    .map(str::to_owned),
            )),
            [] => {
                if lower.starts_with("parlor1") && lower.len() > 40 {
                    name.parse::<Fingerprint>()
                        .explain(Code::Usage, "copy the fingerprint again")?;
                }
                let members = text::listed(nodes.iter().map(|node| self.who(*node).name()));
                fail!(
                    NotFound,
                    "no member of the room is called {}. Its members: {members}.",
                    text::quote(name)
                )
            }
            _ => fail!(
                Ambiguous,
                "several members' fingerprints start with {name}. Give the whole one."
            ),
        }
    }
}
