//! A room's messages, above the composer.

use std::collections::VecDeque;

use parlor_api::{terminal::MarkSeen, text::count};
use ratatui::layout::Rect;

use super::{
    canvas::{Canvas, rule, take_bottom, take_top},
    composer, message, welcome,
};
use crate::{
    keys::Action,
    state::{Tab, UiState},
    styling::{ACCENT, BAD, PICKED, PLAIN, Row, WARN, prose, row},
};

/// From this height on, messages have a blank row between them.
const ROOMY: u16 = 20;

pub fn draw(ui: &mut UiState, canvas: &mut Canvas, mut area: Rect) {
    let writing = composer::draw(ui, canvas, &mut area);
    warn(ui, canvas, &mut area);
    match &ui.timeline {
        None => {}
        Some(Err(error)) => canvas.rows(area, prose(&ui.describe(error), BAD, area.width.into())),
        Some(Ok(timeline)) if timeline.entries.is_empty() => welcome::empty_room(ui, canvas, area),
        Some(Ok(_)) => messages(ui, canvas, area),
    }
    composer::completions(ui, canvas, writing);
}

/// One line on why there is less to read than there might be.
fn warn(ui: &UiState, canvas: &mut Canvas, area: &mut Rect) {
    let Some(status) = &ui.overview.status else {
        return;
    };
    let strangers = status
        .members
        .gaps
        .iter()
        .filter(|gap| !gap.trusted)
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
    canvas.target(place, Action::SwitchTab(Tab::Members));
}

fn messages(ui: &mut UiState, canvas: &mut Canvas, mut area: Rect) {
    let picked = ui.index_of(ui.position.picked);
    let last = ui.entries().len() - 1;
    let foot = picked.map(|_| take_bottom(&mut area, 1));
    let shown = lay_out(ui, area, picked);
    let first = shown.front().map_or(0, |(at, _)| *at);
    let bottom = shown.back().map_or(last, |(at, _)| *at);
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
        canvas.target(place, Action::PickMessage(ui.entries()[index].message.id));
    }

    let Some((room, Ok(timeline))) = ui.room.zip(ui.timeline.as_ref()) else {
        return;
    };
    let at_end = bottom == last && !timeline.newer;
    let unread = timeline.entries[first..=bottom]
        .iter()
        .filter(|entry| entry.unread);
    let read = unread.map(|entry| entry.message.id).collect();
    canvas.drawn.seen = Some(MarkSeen {
        room,
        upto: if at_end { timeline.latest } else { None },
        read,
    });
    canvas.drawn.page = bottom - first;
    if let Some(foot) = foot
        && !at_end
    {
        canvas.rule(foot, row("↓ newer messages: End", ACCENT));
        canvas.target(foot, Action::Back);
    }
    ui.position.bottom = Some(timeline.entries[bottom].message.id);
}

/// The rows of just enough entries to fill `area`. The screen moves only as far as the pick makes it.
fn lay_out(ui: &UiState, area: Rect, picked: Option<usize>) -> VecDeque<(usize, Vec<Row>)> {
    let height = usize::from(area.height);
    let count = ui.entries().len();
    let rows = |index| (index, entry_rows(ui, index, area, picked == Some(index)));
    let used = |shown: &VecDeque<(usize, Vec<Row>)>| {
        shown.iter().map(|(_, rows)| rows.len()).sum::<usize>()
    };
    let anchor = picked.unwrap_or(count - 1);
    let mut shown = VecDeque::from([rows(anchor)]);
    let mut below = anchor + 1;
    while below <= ui.index_of(ui.position.bottom).unwrap_or(0) && picked.is_some() {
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

fn entry_rows(ui: &UiState, index: usize, area: Rect, picked: bool) -> Vec<Row> {
    let entry = &ui.entries()[index];
    let width = usize::from(area.width);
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
    if ui.position.divider == Some(entry.message.id) && index > 0 {
        rows.insert(0, rule(row("new", WARN), WARN, width));
    } else if area.height >= ROOMY {
        rows.insert(0, Row::default());
    }
    rows
}
