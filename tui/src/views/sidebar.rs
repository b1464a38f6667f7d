//! The columns beside the open view.

use parlor_api::{
    rooms::{Member, RoomName},
    terminal::MANY_UNREAD,
};
use ratatui::{
    layout::Rect,
    widgets::{Block, Borders, Padding, Widget},
};

use super::{
    canvas::{Canvas, take_top},
    claims, members, tasks,
};
use crate::{
    keys::Action,
    state::{Tab, UiState},
    styling::{ACCENT, BOLD, DIM, PLAIN, Row, WARN, name, prefixed, row, span, spread},
};

fn column(canvas: &mut Canvas, area: Rect, border: Borders) -> Rect {
    let block = Block::new()
        .borders(border)
        .border_style(DIM)
        .padding(Padding::horizontal(1));
    let inside = block.inner(area);
    block.render(area, canvas.buffer);
    inside
}

/// A heading and what fits of `rows` in `height`, which a click takes to `tab`.
fn section(canvas: &mut Canvas, area: &mut Rect, tab: Tab, height: u16, mut rows: Vec<Row>) {
    let room = usize::from(height).saturating_sub(1);
    if rows.len() > room {
        rows.truncate(room.saturating_sub(1));
        rows.push(row("…", DIM));
    }
    rows.insert(0, row(format!("{tab:?}").to_uppercase(), DIM));
    let place = take_top(area, rows.len() + 1);
    canvas.rows(place, rows);
    canvas.target(place, Action::SwitchTab(tab));
}

pub fn rooms_and_members(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let mut area = column(canvas, area, Borders::RIGHT);
    let rooms = &ui.overview.rooms;
    let width = usize::from(area.width);
    let shown = usize::from(area.height / 2).max(1);
    canvas.rows(take_top(&mut area, 1), [row("ROOMS", DIM)]);
    // The open room and the one after it stay in view.
    let first = (ui.room_index().unwrap_or(0) + 2)
        .min(rooms.len())
        .saturating_sub(shown);
    for (index, room) in rooms.iter().enumerate().skip(first).take(shown) {
        let place = take_top(&mut area, 1);
        canvas.rows(place, [room_row(ui, &room.name, width)]);
        canvas.target(place, Action::Room(index));
    }
    take_top(&mut area, 1);
    let height = area.height;
    let members = ui.overview.members().iter().take(height.into());
    let rows = members.map(|member| member_row(member, width)).collect();
    section(canvas, &mut area, Tab::Members, height, rows);
}

fn room_row(ui: &UiState, room: &RoomName, width: usize) -> Row {
    let is_open = Some(room.room) == ui.room;
    let is_being_read = is_open && ui.is_following() && ui.focused;
    let unseen = match ui.overview.unseen.iter().find(|(id, _)| *id == room.room) {
        Some((_, count)) if !is_being_read => *count,
        _ => 0,
    };
    let mut badge = Row::default();
    if ui
        .overview
        .inbox
        .iter()
        .any(|owed| owed.message.room == room.room)
    {
        badge.push_span(span("@", WARN.bold()));
    }
    match unseen {
        0 => {}
        MANY_UNREAD => badge.push_span(span(format!("{}+", MANY_UNREAD - 1), BOLD)),
        count => badge.push_span(span(count.to_string(), BOLD)),
    }
    let (marker, style) = match (is_open, unseen) {
        (true, _) => ("▸ ", ACCENT.bold()),
        (false, 0) => ("  ", PLAIN),
        (false, _) => ("  ", BOLD),
    };
    spread(
        prefixed(span(marker, ACCENT), row(&room.title, style)),
        badge,
        width,
    )
}

fn member_row(member: &Member, width: usize) -> Row {
    let left = Row::from(vec![
        members::presence(member),
        " ".into(),
        name(&member.who),
    ]);
    let warning = if members::reads_both_ways(member) {
        ""
    } else {
        "!"
    };
    spread(left, row(warning, WARN.bold()), width)
}

/// Who is on what, beside the timeline of a wide screen.
pub fn summary(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let mut area = column(canvas, area, Borders::LEFT);
    let overview = &ui.overview;
    let width = usize::from(area.width);
    let height = area.height;
    let mut rows = Vec::new();
    for claim in overview.claims.iter().take(usize::from(height) / 2) {
        rows.push(spread(
            claims::work(ui, claim),
            claims::time_left(claim, canvas),
            width,
        ));
        rows.push(prefixed("  ".into(), claims::holder(claim)));
    }
    let or_none = |rows: Vec<Row>| {
        if rows.is_empty() {
            vec![row("none", DIM)]
        } else {
            rows
        }
    };
    section(canvas, &mut area, Tab::Claims, height / 2, or_none(rows));
    let rows = overview.tasks.iter().take(height.into()).map(|task| {
        spread(
            tasks::titled(task),
            task.assignee.iter().map(name).collect(),
            width,
        )
    });
    let rows = rows.collect();
    let height = area.height;
    section(canvas, &mut area, Tab::Tasks, height, or_none(rows));
}
