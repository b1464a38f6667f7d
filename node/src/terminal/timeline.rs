//! As much of a room as a screen can show.

use itertools::Itertools;
use parlor_api::{
    DeliveryPosition, Result,
    terminal::{Entry, Speaker, Speakers, Timeline, TimelinePage},
};

use super::unseen;
use crate::{
    core::{Context, List, Room, Row, State},
    store::Order,
};

const MAX_REACH: usize = 300;
/// How much of a message, and of the one that it replies to, a timeline has, in bytes.
const TEXT: usize = 4000;
const QUOTED: usize = 300;
const COUNTED_REPLIES: usize = 99;
/// How many of the latest messages say which sessions are about.
const RECENT: usize = 100;

pub fn page(
    cx: &Context,
    Timeline {
        room,
        around,
        reach,
    }: Timeline,
) -> Result<TimelinePage> {
    let state = cx.node.lock();
    let room = state.room(room)?;
    let rows = state.rows(room);
    let reach = reach.min(MAX_REACH);
    let mut found: Vec<Row> = rows
        .timeline(None, around, Order::Backward)
        .take(reach)
        .collect();
    found.reverse();
    let mut newer = false;
    if around.is_some() {
        let mut rest = rows.timeline(found.last().map(|row| row.id.short()), None, Order::Forward);
        found.extend(rest.by_ref().take(reach));
        newer = rest.next().is_some();
    }
    Ok(TimelinePage {
        entries: found
            .iter()
            .map(|row| entry(&state, room, row))
            .try_collect()?,
        newer,
        latest: rows
            .deliveries(DeliveryPosition::default(), false, Order::Backward)
            .next()
            .map(|last| last.position),
        first_unseen: unseen::first(&state, room, &cx.caller)?,
    })
}

fn entry(state: &State, room: &Room, row: &Row) -> Result<Entry> {
    let rows = state.rows(room);
    let message = state.view(room, row, TEXT)?;
    let question = message.re.and_then(|re| rows.message(re));
    Ok(Entry {
        question: question
            .map(|row| state.view(room, &row, QUOTED))
            .transpose()?,
        replies: rows.replies(message.id).take(COUNTED_REPLIES).count(),
        unread: !message.to.is_empty() && rows.is_on(List::Unread, message.id),
        message,
    })
}

pub fn speakers(cx: &Context, Speakers { room }: Speakers) -> Result<Vec<Speaker>> {
    let state = cx.node.lock();
    let room = state.room(room)?;
    let mut speakers: Vec<Speaker> = Vec::new();
    for row in state
        .rows(room)
        .timeline(None, None, Order::Backward)
        .take(RECENT)
    {
        let message = state.view(room, &row, 0)?;
        let who = message.from();
        if speakers.iter().all(|speaker| speaker.who != who) {
            speakers.push(Speaker {
                who,
                ts: message.ts,
            });
        }
    }
    Ok(speakers)
}
