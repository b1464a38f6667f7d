//! The rows at the top and the foot of the screen.

use parlor_api::Code;
use ratatui::{
    layout::{Margin, Rect},
    style::Style,
};

use super::{
    canvas::{Canvas, take_bottom},
    files,
    members::is_stranger,
};
use crate::{
    dialogs::Dialog,
    keys::{Action, Scope},
    state::{Tab, UiState},
    styling::{ACCENT, BAD, BOLD, DIM, PICKED, PLAIN, Row, WARN, prose, row, span, spread},
};

const NOTICE_ROWS: usize = 4;
const TRANSFER_ROWS: usize = 3;

pub fn title(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let mut left = Row::from(vec![
        span(" parlor ", ACCENT.patch(PICKED).bold()),
        " ".into(),
    ]);
    let mut right = Row::default();
    if let Some(room) = ui.room_index().map(|index| &ui.overview.rooms[index]) {
        left.push_span(span(&room.name.title, BOLD));
        let purpose = ui
            .overview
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
    if ui.lost.is_some() {
        right = row(" stopped · ", BAD);
    }
    right.push_span(span(format!("{} ", ui.node.name), DIM));
    canvas.rows(area, [spread(left, right, area.width.into())]);
}

/// Two rows: the names, and a line that is heavy under the open one.
pub fn tabs(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let full_width: usize = Tab::ALL
        .iter()
        .map(|tab| tab_label(ui, *tab, false).width())
        .sum();
    let short = full_width > area.width.into();
    let mut names = area;
    let mut line = Row::default();
    for tab in Tab::ALL {
        let label = tab_label(ui, tab, short);
        let width = label.width() - usize::from(!short);
        line.push_span(if tab == ui.tab {
            span("━".repeat(width), ACCENT)
        } else {
            span("─".repeat(width), DIM)
        });
        line.push_span(span("─".repeat(label.width() - width), DIM));
        canvas.button(&mut names, label, Action::SwitchTab(tab));
    }
    let rest = usize::from(area.width).saturating_sub(line.width());
    line.push_span(span("─".repeat(rest), DIM));
    canvas.rows(take_bottom(&mut { area }, 1), [line]);
}

/// A `short` label has no count, and only two letters unless its tab is open.
fn tab_label(ui: &UiState, tab: Tab, short: bool) -> Row {
    let is_open = tab == ui.tab;
    let name = format!("{tab:?}");
    let name = if short && !is_open { &name[..2] } else { &name };
    let mut label = row(
        format!(" {name} "),
        if is_open { ACCENT.bold() } else { PLAIN },
    );
    if short {
        return label;
    }
    let (count, style) = tab_count(ui, tab);
    if count > 0 {
        let or_more = if tab == Tab::Inbox && ui.overview.inbox_has_more {
            "+"
        } else {
            ""
        };
        label.push_span(span(format!("{count}{or_more} "), style));
    }
    label.push_span(span(" ", PLAIN));
    label
}

fn tab_count(ui: &UiState, tab: Tab) -> (usize, Style) {
    let overview = &ui.overview;
    match tab {
        Tab::Members => {
            let strangers = overview
                .members()
                .iter()
                .filter(|member| is_stranger(member));
            (strangers.count(), WARN.bold())
        }
        Tab::Claims => (overview.claims.len(), DIM),
        Tab::Tasks => (overview.open_tasks, DIM),
        Tab::Inbox => (overview.inbox.len(), WARN.bold()),
        Tab::Timeline | Tab::Files | Tab::Search => (0, DIM),
    }
}

/// Takes from the foot of `area` what notices and transfers need.
pub fn status(ui: &UiState, canvas: &mut Canvas, area: &mut Rect) {
    let width = usize::from(area.width) - 2;
    let transfers = ui.transfers.values().take(TRANSFER_ROWS);
    let mut rows: Vec<Row> = transfers
        .map(|transfer| files::progress(transfer, width))
        .collect();
    rows.extend(ui.lost.iter().flat_map(|error| match error.code {
        Code::Unreachable => prose(
            "The node is not running. Your draft is kept. ^R starts it.",
            BAD,
            width,
        ),
        _ => prose(&ui.describe(error), BAD, width),
    }));
    rows.extend(
        ui.notice
            .iter()
            .flat_map(|(text, style)| prose(text, *style, width))
            .take(NOTICE_ROWS),
    );
    let height = rows.len().min(usize::from(area.height) / 2);
    canvas.rows(take_bottom(area, height).inner(Margin::new(1, 0)), rows);
}

/// As many of the keys that apply as fit. Each can be clicked.
pub fn keys(ui: &mut UiState, canvas: &mut Canvas, mut area: Rect) {
    let scopes = ui.scopes();
    if ui.dialog.is_none() {
        let help = key_label(if ui.is_typing_text() { "F1" } else { "?" }, "keys");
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
    let applies = |action: Action| match (&ui.dialog, action) {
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
        let label = key_label(keys[0], words);
        if label.width() > area.width.into() {
            break;
        } else if !shown.contains(action) {
            shown.push(*action);
            canvas.button(&mut area, label, *action);
        }
    }
}

fn key_label(key: &str, words: &str) -> Row {
    Row::from(vec![
        span(format!(" {key} "), ACCENT.bold()),
        span(format!("{words} "), DIM),
    ])
}
