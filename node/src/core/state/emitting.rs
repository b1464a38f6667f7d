//! The events that a commit emits.

use parlor_api::events::Event;
use parlor_sync::{Record, RoomId};

use super::{Change, LocalRecord, State};

impl State {
    /// Emits what `change` says itself, and what applying it has led to.
    pub(super) fn emit_events(&mut self, change: &Change) {
        let mut events = std::mem::take(&mut self.new_events);
        events.extend(
            change
                .local_records
                .iter()
                .filter_map(event_of_local_record),
        );
        if let Some(group) = &change.group {
            let records = group.items.iter().map(|item| &item.entry.header.record);
            events.extend(records.filter_map(|record| event_of_record(group.room, record)));
        }
        events.into_iter().for_each(|event| self.events.emit(event));
    }
}

fn event_of_record(room: RoomId, record: &Record) -> Option<Event> {
    match record {
        Record::Finished(_) => Some(Event::TaskEnded { room }),
        _ if record.shapes_room() => Some(Event::Room { room }),
        // The rest have their event when their visibility changes.
        _ => None,
    }
}

fn event_of_local_record(record: &LocalRecord) -> Option<Event> {
    match *record {
        LocalRecord::Entered { room, .. }
        | LocalRecord::Synced(room)
        | LocalRecord::Dismissed(room, _) => Some(Event::Room { room }),
        LocalRecord::Read(room, _) | LocalRecord::Redated(room, _) => {
            Some(Event::Messages { room })
        }
        LocalRecord::Trusted(_) => Some(Event::Trust),
        _ => None,
    }
}
