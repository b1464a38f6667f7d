//! What Parlor itself has to tell a session. Each feature says what is so now, and each notice is told once.

use parlor_api::sessions::Notice;
use parlor_sync::RoomId;

use super::{Session, SessionsState, delivery::Scope, progress::Progress};
use crate::core::{Node, State};

/// Gives a feature's notices for a session, about the rooms that reach it.
///
/// It is called with the state unlocked, on every hook, so it must be quick. Its last argument says whether
/// the notice with a key has been told, so that a source with very many need not word those.
type NoticeSource = fn(&Node, &Session, &[RoomId], &dyn Fn(&State, &str) -> bool) -> Vec<Notice>;

/// The features that have notices. The daemon lists them, so that this module imports none.
pub struct NoticeSources {
    /// For what cannot wait for the next turn, such as the loss of a claim.
    pub pressing: &'static [NoticeSource],
    pub at_start_of_turn: &'static [NoticeSource],
}

pub fn untold(
    node: &Node,
    session: &Session,
    progress: &Progress,
    rooms: &[RoomId],
    scope: Scope,
) -> Vec<Notice> {
    let sources = &node.feature::<SessionsState>().notice_sources;
    let was_told = |state: &State, key: &str| progress.was_told(state, key);
    let mut notices = Vec::new();
    for source in sources.pressing {
        notices.extend(source(node, session, rooms, &was_told));
    }
    if scope == Scope::Everything {
        notices.extend(about_missing_trust(node, rooms));
        for source in sources.at_start_of_turn {
            notices.extend(source(node, session, rooms, &was_told));
        }
    }
    let state = node.lock();
    notices.retain(|notice| !was_told(&state, &notice.key));
    notices
}

/// A notice for each member whose messages cannot be read, since one side does not trust the other.
fn about_missing_trust(node: &Node, rooms: &[RoomId]) -> Vec<Notice> {
    let state = node.lock();
    let mut notices = Vec::new();
    for room in rooms.iter().filter_map(|id| state.find_room(*id)) {
        for gap in state.gaps_hiding_messages(room) {
            if gap.trusted && gap.trusts_me {
                continue;
            }
            notices.push(Notice {
                key: format!(
                    "unreadable {} {} {} {}",
                    room.id, gap.who.fingerprint, gap.trusted, gap.trusts_me
                ),
                text: format!("For your operator, in {}: {}", state.name(room), gap.advice),
            });
        }
    }
    notices
}
