//! The rows at the top and the foot of the screen.

use parlor_api::Code;
use ratatui::layout::{Margin, Rect};

use super::{
    canvas::{Canvas, take_bottom},
    files,
};
use crate::seat::client::{
    dialogs::Dialog,
    keys::{Action, Scope},
    look::{ACCENT, BAD, BOLD, DIM, PICKED, PLAIN, Row, WARN, prose, row, span, spread},
    seat::{Seat, Tab},
};

const NOTICE_ROWS: usize = 4;
const TRANSFER_ROWS: usize = 3;

pub fn title(seat: &Seat, canvas: &mut Canvas, area: Rect) {
    let mut left = Row::from(vec![
        span(" parlor ", ACCENT.patch(PICKED).bold()),
        " ".into(),
    ]);
    let mut right = Row::default();
    if let Some(room) = seat.room_index().map(|index| &seat.board.rooms[index]) {
        left.push_span(span(&room.name.title, BOLD));
        let purpose = seat
            .board
            .status
            .as_ref()
            .and_then(|status| status.description.lines().next());
        left.extend(
            purpose.map(|purpose| span(format!("  {}", parlor_api::text::clip(purpose, 400)), DIM)),
        );
        right.push_span(span(
            format!(" {}/{} online · ", room.online, room.member_count),
            DIM,
        ));
    }
    if seat.lost.is_some() {
        right = row(" stopped · ", BAD);
    }
    right.push_span(span(format!("{} ", seat.node.name), DIM));
    canvas.rows(area, [spread(left, right, area.width.into())]);
}

/// Two rows: the names, and a line that is heavy under the open one.
pub fn tabs(seat: &Seat, canvas: &mut Canvas, area: Rect) {
    let board = &seat.board;
    let strangers = board
        .members()
        .iter()
        .filter(|member| super::members::is_stranger(member))
        .count();
    let badge = |tab| match tab {
        Tab::Members => (strangers, WARN.bold()),
        Tab::Claims => (board.claims.len(), DIM),
        Tab::Tasks => (board.open_tasks, DIM),
        Tab::Inbox => (board.inbox.len(), WARN.bold()),
        Tab::Timeline | Tab::Files | Tab::Search => (0, DIM),
    };
    let label = |tab: Tab, short: bool| {
        let (name, (count, style)) = (format!("{tab:?}"), badge(tab));
        let name = if short && tab != seat.tab {
            &name[..2]
        } else {
            &name
        };
        let mut label = row(
            format!(" {name} "),
            if tab == seat.tab {
                ACCENT.bold()
            } else {
                PLAIN
            },
        );
        let or_more = if tab == Tab::Inbox && board.inbox_has_more {
            "+"
        } else {
            ""
        };
        label.extend((count > 0 && !short).then(|| span(format!("{count}{or_more} "), style)));
        label.extend((!short).then(|| span(" ", PLAIN)));
        label
    };
    let short = Tab::ALL
        .iter()
        .map(|tab| label(*tab, false).width())
        .sum::<usize>()
        > area.width.into();
    let (mut names, mut line) = (area, Row::default());
    for tab in Tab::ALL {
        let label = label(tab, short);
        let width = label.width() - usize::from(!short);
        line.push_span(if tab == seat.tab {
            span("━".repeat(width), ACCENT)
        } else {
            span("─".repeat(width), DIM)
        });
        line.push_span(span("─".repeat(label.width() - width), DIM));
        canvas.button(&mut names, label, Action::Turn(tab));
    }
    line.push_span(span(
        "─".repeat(usize::from(area.width).saturating_sub(line.width())),
        DIM,
    ));
    canvas.rows(take_bottom(&mut { area }, 1), [line]);
}

/// Takes from the foot of `area` what notices and transfers need.
pub fn status(seat: &Seat, canvas: &mut Canvas, area: &mut Rect) {
    let width = usize::from(area.width) - 2;
    let transfers = seat.transfers.values().take(TRANSFER_ROWS);
    let mut rows: Vec<Row> = transfers
        .map(|transfer| files::progress(transfer, width))
        .collect();
    rows.extend(seat.lost.iter().flat_map(|error| match error.code {
        Code::Unreachable => prose(
            "The node is not running. Your draft is kept. ^R starts it.",
            BAD,
            width,
        ),
        _ => prose(&error.message, BAD, width),
    }));
    rows.extend(
        seat.notice
            .iter()
            .flat_map(|(text, style)| prose(text, *style, width))
            .take(NOTICE_ROWS),
    );
    let height = rows.len().min(usize::from(area.height) / 2);
    canvas.rows(take_bottom(area, height).inner(Margin::new(1, 0)), rows);
}

/// As many of the keys that apply as fit. Each can be clicked.
pub fn keys(seat: &mut Seat, canvas: &mut Canvas, mut area: Rect) {
    let label = |key: &str, words: &str| {
        Row::from(vec![
            span(format!(" {key} "), ACCENT.bold()),
            span(format!("{words} "), DIM),
        ])
    };
    let scopes = seat.scopes();
    if seat.dialog.is_none() {
        let help = label(if seat.is_typing_text() { "F1" } else { "?" }, "keys");
        area.width -= help.width() as u16;
        canvas.button(
            &mut Rect {
                x: area.right(),
                width: help.width() as u16,
                ..area
            },
            help,
            Action::Help,
        );
    }
    let applies = |action: Action| match (&seat.dialog, action) {
        (Some(Dialog::Page(page)), Action::Copy) => page.copy.is_some(),
        (Some(Dialog::Form(form)), Action::Move(_)) => form.fields.len() > 1,
        (_, action) => action != Action::Help,
    };
    let offered = scopes
        .iter()
        .take(2)
        .filter(|scope| matches!(scope, Scope::Browsing) || **scope == scopes[0]);
    let mut shown = Vec::new();
    for (keys, action, words) in offered
        .flat_map(|scope| scope.bindings())
        .filter(|(_, action, _)| applies(*action))
    {
        let label = label(keys[0], words);
        if label.width() > area.width.into() {
            break;
        } else if !shown.contains(action) {
            shown.push(*action);
            canvas.button(&mut area, label, *action);
        }
    }
}
