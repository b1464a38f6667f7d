//! What Parlor itself has to tell a session. Each feature says what is so now; each is told once.

use parlor_sync::RoomId;

use super::Session;
use crate::{
    api::sessions::Notice,
    node::Node,
    state::{Note, State, Table},
};

/// By session and notice.
const TOLD: Table<()> = Table::new("told");

/// Each is called with the state unlocked, on every hook, so it must be quick.
type Source = fn(&Node, &Session, &[RoomId]) -> Vec<Notice>;

const SOURCES: &[Source] =
    &[crate::claims::notices, crate::replication::notices, crate::workplace::notices, unreadable];

pub fn untold(node: &Node, session: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let mut notices: Vec<Notice> = SOURCES.iter().flat_map(|source| source(node, session, rooms)).collect();
    let state = node.lock();
    notices.retain(|notice| TOLD.get(&state, &key(&state, &session.id, &notice.key)).is_none());
    notices
}

pub fn told(state: &State, session: &str, notice: &str) -> Note {
    TOLD.put(state, &key(state, session, notice), &())
}

fn key(state: &State, session: &str, notice: &str) -> Vec<u8> {
    [state.blind(session), state.blind(notice)].concat()
}

fn unreadable(node: &Node, _: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let state = node.lock();
    let mut notices = Vec::new();
    for room in rooms.iter().filter_map(|id| state.find_room(*id)) {
        let gaps = room.waiting.keys().filter_map(|author| state.gap(room, *author));
        notices.extend(gaps.filter(|gap| gap.messages > 0 && !(gap.trusted && gap.trusts_me)).map(|gap| {
            Notice {
                key: format!(
                    "unreadable {} {} {} {}",
                    room.id, gap.who.fingerprint, gap.trusted, gap.trusts_me
                ),
                text: format!("For your operator, in {}: {}", state.name(room), gap.advice),
            }
        }));
    }
    notices
}
