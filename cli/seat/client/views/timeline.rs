//! A room's messages, above the composer.

use std::collections::VecDeque;

use parlor_api::{seat::Seen, text::count};
use ratatui::layout::Rect;

use super::{
    canvas::{Canvas, rule, take_bottom, take_top},
    composer, message, welcome,
};
use crate::seat::client::{
    keys::Action,
    look::{ACCENT, BAD, PICKED, PLAIN, Row, WARN, prose, row},
    seat::{Seat, Tab},
};

/// From this height on, messages have a blank row between them.
const ROOMY: u16 = 20;

pub fn draw(seat: &mut Seat, canvas: &mut Canvas, mut area: Rect) {
    let writing = composer::draw(seat, canvas, &mut area);
    warn(seat, canvas, &mut area);
    match &seat.stretch {
        None => {}
        Some(Err(error)) => canvas.rows(area, prose(&error.message, BAD, area.width.into())),
        Some(Ok(stretch)) if stretch.entries.is_empty() => welcome::empty_room(seat, canvas, area),
        Some(Ok(_)) => messages(seat, canvas, area),
    }
    composer::completions(seat, canvas, writing);
}

/// One line on why there is less to read than there might be.
fn warn(seat: &Seat, canvas: &mut Canvas, area: &mut Rect) {
    let Some(status) = &seat.board.status else {
        return;
    };
    let strangers = status
        .members
        .gaps
        .iter()
        .filter(|gap| gap.who.alias.is_none())
        .count();
    let unreadable: u64 = status.members.gaps.iter().map(|gap| gap.messages).sum();
    let warning = match (strangers, unreadable) {
        (0, 0) => return,
        (0, unreadable) => format!(
            "! {} cannot be read yet. See Members.",
            count(unreadable, "message")
        ),
        (strangers, _) => format!(
            "! {} not trusted yet. Tab goes to Members.",
            count(strangers, "member")
        ),
    };
    let place = take_top(area, 1);
    canvas.rows(place, [row(warning, WARN)]);
    canvas.target(place, Action::Turn(Tab::Members));
}

fn messages(seat: &mut Seat, canvas: &mut Canvas, mut area: Rect) {
    let (picked, last) = (seat.index_of(seat.place.picked), seat.entries().len() - 1);
    let foot = picked.map(|_| take_bottom(&mut area, 1));
    let shown = lay_out(seat, area, picked);
    let (first, bottom) = (
        shown.front().map_or(0, |(at, _)| *at),
        shown.back().map_or(last, |(at, _)| *at),
    );
    let rows = shown
        .into_iter()
        .flat_map(|(index, rows)| rows.into_iter().map(move |row| (index, row)));
    let rows: Vec<(usize, Row)> = rows.collect();
    // What does not fit is cut from the top, unless that is where the picked message is.
    let cut = if picked == Some(first) {
        0
    } else {
        rows.len().saturating_sub(area.height.into())
    };
    let place = take_bottom(&mut area, rows.len());
    for (place, (index, row)) in place.rows().zip(rows.into_iter().skip(cut)) {
        canvas.rows(place, [row]);
        canvas.target(place, Action::PickMessage(seat.entries()[index].message.id));
    }

    let Some((room, Ok(stretch))) = seat.room.zip(seat.stretch.as_ref()) else {
        return;
    };
    let at_end = bottom == last && !stretch.newer;
    let unread = stretch.entries[first..=bottom]
        .iter()
        .filter(|entry| entry.unread);
    let read = unread.map(|entry| entry.message.id).collect();
    canvas.drawn.seen = Some(Seen {
        room,
        upto: stretch.latest.filter(|_| at_end),
        read,
    });
    canvas.drawn.page = bottom - first;
    if let Some(foot) = foot.filter(|_| !at_end) {
        canvas.rule(foot, row("↓ newer messages: End", ACCENT));
        canvas.target(foot, Action::Back);
    }
    seat.place.bottom = Some(stretch.entries[bottom].message.id);
}

/// The rows of just enough entries to fill `area`. The screen moves only as far as the pick makes it.
fn lay_out(seat: &Seat, area: Rect, picked: Option<usize>) -> VecDeque<(usize, Vec<Row>)> {
    let (height, count) = (usize::from(area.height), seat.entries().len());
    let rows = |index| (index, entry_rows(seat, index, area, picked == Some(index)));
    let used = |shown: &VecDeque<(usize, Vec<Row>)>| {
        shown.iter().map(|(_, rows)| rows.len()).sum::<usize>()
    };
    let anchor = picked.unwrap_or(count - 1);
    let mut shown = VecDeque::from([rows(anchor)]);
    let mut below = anchor + 1;
    while below <= seat.index_of(seat.place.bottom).unwrap_or(0) && picked.is_some() {
        let next = rows(below);
        if used(&shown) + next.1.len() > height {
            break;
        }
        shown.push_back(next);
        below += 1;
    }
    for index in (0..anchor).rev() {
        if used(&shown) >= height {
            break;
        }
        shown.push_front(rows(index));
    }
    // At the start of the room there is nothing above to fill the screen with.
    for next in (below..count).map(rows) {
        if used(&shown) + next.1.len() > height {
            break;
        }
        shown.push_back(next);
    }
    shown
}

fn entry_rows(seat: &Seat, index: usize, area: Rect, picked: bool) -> Vec<Row> {
    let (entry, width) = (&seat.entries()[index], usize::from(area.width));
    let mut rows = message::brief(
        entry,
        width,
        usize::from(area.height).saturating_sub(5).clamp(1, 14),
    );
    if picked {
        rows[0]
            .spans
            .iter_mut()
            .for_each(|span| span.style = PLAIN.patch(PICKED));
    }
    if seat.place.divider == Some(entry.message.id) && index > 0 {
        rows.insert(0, rule(row("new", WARN), WARN, width));
    } else if area.height >= ROOMY {
        rows.insert(0, Row::default());
    }
    rows
}
