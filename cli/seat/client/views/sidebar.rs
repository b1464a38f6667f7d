//! The columns beside the open view.

use parlor_api::seat::MANY_UNREAD;
use ratatui::{
    layout::Rect,
    widgets::{Block, Borders, Padding, Widget},
};

use super::{
    canvas::{Canvas, take_top},
    claims, members, tasks,
};
use crate::seat::client::{
    keys::Action,
    look::{ACCENT, BOLD, DIM, PLAIN, Row, WARN, name, prefixed, row, span, spread},
    seat::{Seat, Tab},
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
    canvas.target(place, Action::Turn(tab));
}

pub fn rooms_and_members(seat: &Seat, canvas: &mut Canvas, area: Rect) {
    let (mut area, board) = (column(canvas, area, Borders::RIGHT), &seat.board);
    let (width, shown) = (usize::from(area.width), usize::from(area.height / 2).max(1));
    canvas.rows(take_top(&mut area, 1), [row("ROOMS", DIM)]);
    let first = (seat.room_index().unwrap_or(0) + 2)
        .min(board.rooms.len())
        .saturating_sub(shown);
    for (index, room) in board.rooms.iter().enumerate().skip(first).take(shown) {
        let (id, open) = (room.name.room, Some(room.name.room) == seat.room);
        let unseen = board
            .unseen
            .iter()
            .find(|(room, _)| *room == id)
            .map_or(0, |(_, count)| *count);
        let unseen = if open && seat.is_following() && seat.focused {
            0
        } else {
            unseen
        };
        let mut badge = Row::default();
        badge.extend(
            board
                .inbox
                .iter()
                .any(|owed| owed.message.room == id)
                .then(|| span("@", WARN.bold())),
        );
        badge.extend(match unseen {
            0 => None,
            MANY_UNREAD => Some(span(format!("{}+", MANY_UNREAD - 1), BOLD)),
            count => Some(span(count.to_string(), BOLD)),
        });
        let style = if open {
            ACCENT.bold()
        } else if unseen > 0 {
            BOLD
        } else {
            PLAIN
        };
        let title = prefixed(
            span(if open { "▸ " } else { "  " }, ACCENT),
            row(&room.name.title, style),
        );
        let place = take_top(&mut area, 1);
        canvas.rows(place, [spread(title, badge, width)]);
        canvas.target(place, Action::Room(index));
    }
    take_top(&mut area, 1);
    let rows = board
        .members()
        .iter()
        .take(area.height.into())
        .map(|member| {
            let left = Row::from(vec![
                members::presence(member),
                " ".into(),
                name(&member.who),
            ]);
            spread(
                left,
                row(
                    if members::reads_both_ways(member) {
                        ""
                    } else {
                        "!"
                    },
                    WARN.bold(),
                ),
                width,
            )
        });
    let (rows, height) = (rows.collect(), area.height);
    section(canvas, &mut area, Tab::Members, height, rows);
}

/// Who is on what, beside the timeline of a wide screen.
pub fn glance(seat: &Seat, canvas: &mut Canvas, area: Rect) {
    let (mut area, board) = (column(canvas, area, Borders::LEFT), &seat.board);
    let (width, height) = (usize::from(area.width), area.height);
    let mut rows = Vec::new();
    for claim in board.claims.iter().take(usize::from(height) / 2) {
        rows.push(spread(
            claims::work(seat, claim),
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
    let rows = board.tasks.iter().take(height.into()).map(|task| {
        spread(
            tasks::titled(task),
            task.assignee.iter().map(name).collect(),
            width,
        )
    });
    let (rows, height) = (rows.collect(), area.height);
    section(canvas, &mut area, Tab::Tasks, height, or_none(rows));
}
