//! Storing messages that are ready to go, whichever feature wrote them.

use parlor_api::Result;
use parlor_sync::{EntryId, Message, Record, Role, RoomId, encode};

use super::{Change, Group, LocalRecord, State};

impl State {
    /// Posts `messages`, with `records` in the same commit.
    pub fn post(
        &mut self,
        room: RoomId,
        messages: &[Message],
        records: Vec<LocalRecord>,
    ) -> Result<Vec<EntryId>> {
        let group = self.seal_messages(room, messages)?;
        let ids = group.items.iter().map(|item| item.entry.id).collect();
        self.commit(Change {
            local_records: records,
            group: Some(group),
        })?;
        Ok(ids)
    }

    /// Seals and signs `messages`. Commit the result before the lock is let go.
    pub fn seal_messages(&mut self, room: RoomId, messages: &[Message]) -> Result<Group> {
        self.require(self.room(room)?, Role::Member)?;
        let seal = self.sealer(room)?;
        let drafts = messages
            .iter()
            .map(|message| seal(&encode(message)))
            .map(|(sealed, body)| (Record::Message(sealed), Some(body)))
            .collect();
        self.sign(self.room(room)?, drafts)
    }
}
