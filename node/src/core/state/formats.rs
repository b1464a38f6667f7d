//! Which format a room is in, while its members upgrade one by one.

use parlor_api::{Result, fail, reasons::RoomReason, text};
use parlor_crypto::PublicKey;
use parlor_sync::FORMAT;

use super::{Room, State};

impl Room {
    /// The other members that have not announced support for this version's format.
    pub fn left_behind(&self) -> impl Iterator<Item = PublicKey> {
        let supports = |member: &PublicKey| {
            self.presence(member)
                .is_some_and(|found| found.format() >= FORMAT)
        };
        self.members()
            .keys()
            .copied()
            .filter(move |member| *member != self.me && !supports(member))
    }

    /// Whether every member has announced support. It stops being so when an older node joins.
    pub fn is_upgraded(&self) -> bool {
        self.joining.is_none() && self.left_behind().next().is_none()
    }

    /// Whether an extension may be written: it would leave nobody behind who is not left behind already.
    pub fn may_extend(&self) -> bool {
        self.extended_from.is_some() || self.is_upgraded()
    }
}

impl State {
    /// Fails unless the room can take an extension. `what` names the act, such as "redacting a note".
    pub fn require_upgraded(&self, room: &Room, what: &str) -> Result<()> {
        if !room.may_extend() {
            fail!(RoomReason::NeedsUpgrade {
                room: room.id,
                what: what.to_owned(),
                members: self.names_left_behind(room)
            });
        }
        Ok(())
    }

    /// What a person should know about the versions in a room.
    pub fn format_problems(&self, room: &Room) -> Vec<String> {
        let mut problems = Vec::new();
        if room.newer_content > 0 {
            problems.push(format!(
                "A later version of Parlor wrote parts of {} here. This node keeps them and passes them on. \
                 Upgrade it to read them.",
                text::count(room.newer_content, "record")
            ));
        }
        let has_spoken = |member: PublicKey| room.presence(&member).is_some();
        if room.extended_from.is_some() && room.left_behind().any(has_spoken) {
            problems.push(format!(
                "The room has moved to a newer format. Nothing more reaches {} until Parlor is upgraded there.",
                self.names_left_behind(room)
            ));
        }
        problems
    }

    fn names_left_behind(&self, room: &Room) -> String {
        text::listed(room.left_behind().map(|member| self.who(member).name()))
    }
}
