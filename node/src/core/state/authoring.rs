//! Signs and commits this node's own entries.

use parlor_api::{Code, Explain, Result, fail, reasons::RoomReason};
use parlor_sync::{EntryId, Record, Role, RoomId};

use super::{Change, Group, LocalRecord, Room, State, StoredEntry};

/// A record, and the sealed body that it names if any.
pub type Draft = (Record, Option<Vec<u8>>);

impl State {
    /// This node's role in a room, if it is at least `needs`.
    pub fn require(&self, room: &Room, needs: Role) -> Result<Role> {
        let id = room.id.short();
        match room.role() {
            Some(role) if role >= needs => Ok(role),
            Some(role) => fail!(
                Forbidden,
                "this node's role in room {id} is {role}, and this takes {needs}. Ask one who has that role."
            ),
            None if room.joining.is_some() => fail!(RoomReason::StillJoining { room: room.id }),
            None => fail!(
                Forbidden,
                "this node is no longer a member of room {id}. Ask an admin for a new ticket."
            ),
        }
    }

    /// Signs `drafts` as this node's next entries. Commit the result before signing any more.
    pub fn sign(&self, room: &Room, drafts: Vec<Draft>) -> Result<Group> {
        self.require(room, Role::Relay)?;
        let (records, bodies): (Vec<_>, Vec<_>) = drafts.into_iter().unzip();
        let refused = "the room does not allow that";
        let entries = room
            .replica
            .write(&self.identity, self.now().0, records)
            .unwrap_or(Ok(Vec::new()));
        let entries = entries.explain(Code::TooLarge, refused)?;
        room.replica
            .authorise(&self.rows(room), &entries)
            .explain(Code::Forbidden, refused)?;
        let items = entries
            .into_iter()
            .zip(bodies)
            .map(|(entry, body)| StoredEntry::new(entry, body, true))
            .collect();
        Ok(Group {
            room: room.id,
            local: true,
            items,
        })
    }

    /// Signs and commits one entry, and `local_records` with it.
    pub fn write(
        &mut self,
        room: RoomId,
        draft: Draft,
        local_records: Vec<LocalRecord>,
    ) -> Result<EntryId> {
        let group = self.sign(self.room(room)?, vec![draft])?;
        let id = group.items[0].entry.id;
        self.commit(Change {
            local_records,
            group: Some(group),
        })
        .map(|()| id)
    }
}
