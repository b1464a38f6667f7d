//! What Parlor itself has to tell a session. Each feature says what is so now; each is told once.

use parlor_api::sessions::Notice;
use parlor_sync::RoomId;

use super::{Session, reader::Reader};
use crate::core::{Node, State};

/// Each is called with the state unlocked, on every hook, so it must be quick.
type Source = fn(&Node, &Session, &[RoomId]) -> Vec<Notice>;

/// What cannot wait for the next turn: the agent may be working on something that it no longer holds.
const PRESSING: &[Source] = &[crate::claims::notices];
const OTHERS: &[Source] = &[crate::replication::notices, unreadable];

/// Without `everything`, only the pressing ones.
pub fn untold(
    node: &Node,
    session: &Session,
    reader: &Reader,
    rooms: &[RoomId],
    everything: bool,
) -> Vec<Notice> {
    let sources = PRESSING.iter().chain(if everything { OTHERS } else { &[] });
    let mut notices: Vec<Notice> = sources
        .flat_map(|source| source(node, session, rooms))
        .collect();
    if everything {
        // There can be very many of these, so they are sifted before they are worded.
        let was_told = |state: &State, key: &str| reader.was_told(state, key);
        notices.extend(crate::inbox::reminders(node, session, rooms, &was_told));
        notices.extend(crate::tasks::notices(node, session, rooms, &was_told));
    }
    let state = node.lock();
    notices.retain(|notice| !reader.was_told(&state, &notice.key));
    notices
}

fn unreadable(node: &Node, _: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let state = node.lock();
    let mut notices = Vec::new();
    for room in rooms.iter().filter_map(|id| state.find_room(*id)) {
        let gaps = state.gaps_hiding_messages(room).into_iter();
        notices.extend(
            gaps.filter(|gap| !(gap.trusted && gap.trusts_me))
                .map(|gap| Notice {
                    key: format!(
                        "unreadable {} {} {} {}",
                        room.id, gap.who.fingerprint, gap.trusted, gap.trusts_me
                    ),
                    text: format!("For your operator, in {}: {}", state.name(room), gap.advice),
                }),
        );
    }
    notices
}
