//! What the hook tells a session about replies that are overdue.

use std::{cell::LazyCell, time::Duration};

use parlor_api::{sessions::Notice, text::quote_within, time::roughly};
use parlor_sync::{Message, RoomId};

use super::listing::shown_row;
use crate::{
    core::{Delivery, List, Node, Room, Row, State},
    sessions::Session,
};

/// A reply is overdue after this long, unless its asker said when.
const USUAL_DUE: Duration = Duration::from_secs(600);
/// A reminder comes at each of these multiples of that time, and then no more.
const REMINDER_TIMES: [u32; 3] = [1, 4, 16];
/// How many reminders one hook gets from a room. The rest come with the next.
const MAX_PER_ROOM: usize = 20;
/// How many bytes of the question a reminder quotes.
const QUOTED: usize = 160;

/// `was_told` says whether the session has had the notice with a key.
pub fn reminders(
    node: &Node,
    session: &Session,
    rooms: &[RoomId],
    was_told: &dyn Fn(&State, &str) -> bool,
) -> Vec<Notice> {
    let state = node.lock();
    let addressee = LazyCell::new(|| session.addressee(&state));
    let mut notices = Vec::new();
    for room in rooms.iter().filter_map(|id| state.find_room(*id)) {
        let owed = state
            .rows(room)
            .list(List::Owed)
            .filter(|delivery| addressee.is_addressed(delivery));
        let due = owed.filter_map(|delivery| due_reminder(&state, room, session, &delivery));
        let untold = due.filter(|(key, _)| !was_told(&state, key));
        let worded = untold.filter_map(|(key, row)| {
            Some(Notice {
                key,
                text: word(&state, room, &row)?,
            })
        });
        notices.extend(worded.take(MAX_PER_ROOM));
    }
    notices
}

/// The key of the latest reminder that has come due, and the question's row. It opens no message.
fn due_reminder(
    state: &State,
    room: &Room,
    session: &Session,
    question: &Delivery,
) -> Option<(String, Row)> {
    let row = shown_row(state, room, question)?;
    // An answer would not reach an asker who has left.
    room.role_of(&room.replica.author(row.slot.origin))?;
    // A question from before the session began was in its briefing, and is timed from there.
    let waited = state.clock.since(row.time.max(session.started));
    let due = question.due.map_or(USUAL_DUE, Duration::from_millis);
    let number = REMINDER_TIMES
        .iter()
        .rposition(|times| waited > due.saturating_mul(*times))?;
    Some((format!("overdue {} {number}", question.id), row))
}

fn word(state: &State, room: &Room, row: &Row) -> Option<String> {
    let (message, asked_at) = state.message(room, row).ok()?;
    let asker = state.who(room.replica.author(row.slot.origin));
    let id = row.id.short();
    let room = room.id.short();
    let (wanted, command) = match message.kind.as_str() {
        Message::ASK => ("an answer", format!("post {room} --re {id} 'text'")),
        _ => ("an acknowledgement", format!("ack {room} {id}")),
    };
    let waited = roughly(state.clock.since(asked_at));
    let (text, _) = quote_within(&message.text, QUOTED);
    let parlor = state.dir.command();
    Some(format!(
        "{asker} has waited {waited} for {wanted} to {text}. Run `{parlor} room {command}`."
    ))
}
