//! Draws the UI state. Nothing here asks the daemon, and the work follows the screen's size, not the room's.

mod bars;
mod canvas;
mod claims;
mod composer;
mod dialog;
mod files;
mod inbox;
mod list;
pub mod markup;
mod members;
pub mod message;
mod sidebar;
mod tasks;
mod timeline;
mod welcome;

use std::time::Duration;

use canvas::Canvas;
pub use canvas::Drawn;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Position, Rect},
};

use super::{
    dialogs::Dialog,
    state::{Tab, UiState},
    styling::{BAD, DIM, prose},
};

const SMALLEST: (u16, u16) = (30, 10);
/// From these widths on there is room for the rooms and members, and for the claims and tasks too.
const WITH_SIDEBAR: u16 = 72;
const WITH_SUMMARY: u16 = 116;
/// How often ages such as `5m` are brought up to date.
const AGEING: Duration = Duration::from_secs(60);

/// Returns where the cursor is, if anything is being typed.
pub fn draw(ui: &mut UiState, buffer: &mut Buffer) -> Option<Position> {
    let screen = buffer.area;
    let drawn = Drawn {
        height: screen.height.into(),
        stale_in: Some(AGEING),
        ..Drawn::default()
    };
    let mut canvas = Canvas {
        buffer,
        drawn,
        cursor: None,
    };
    if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
        canvas.rows(
            screen,
            prose(
                "The window is too small. ^C quits.",
                DIM,
                screen.width.into(),
            ),
        );
    } else {
        frame(ui, &mut canvas, screen);
    }
    ui.drawn = canvas.drawn;
    canvas.cursor
}

fn frame(ui: &mut UiState, canvas: &mut Canvas, mut screen: Rect) {
    let title = canvas::take_top(&mut screen, 1);
    let keys = canvas::take_bottom(&mut screen, 1);
    bars::title(ui, canvas, title);
    bars::status(ui, canvas, &mut screen);
    if let Some(Dialog::Page(page)) = &mut ui.dialog {
        dialog::page(page, canvas, screen);
    } else if ui.room.is_none() {
        welcome::draw(ui, canvas, screen);
    } else {
        room(ui, canvas, screen);
    }
    if let Some(Dialog::Form(form)) = &ui.dialog {
        dialog::form(form, canvas, screen);
    }
    bars::keys(ui, canvas, keys);
}

fn room(ui: &mut UiState, canvas: &mut Canvas, mut area: Rect) {
    bars::tabs(ui, canvas, canvas::take_top(&mut area, 2));
    let left = if area.width >= WITH_SIDEBAR {
        (area.width / 6).clamp(18, 26)
    } else {
        0
    };
    let right = if area.width >= WITH_SUMMARY && ui.tab == Tab::Timeline {
        area.width / 4
    } else {
        0
    };
    let [left, main, right] = Layout::horizontal([
        Constraint::Length(left),
        Constraint::Fill(1),
        Constraint::Length(right),
    ])
    .areas(area);
    sidebar::rooms_and_members(ui, canvas, left);
    sidebar::summary(ui, canvas, right);
    let main = main.inner(Margin::new(1, 0));
    if let Some((_, error)) = ui.overview.failures.iter().find(|(tab, _)| *tab == ui.tab) {
        return canvas.rows(main, prose(&ui.describe(error), BAD, main.width.into()));
    }
    match ui.tab {
        Tab::Timeline => timeline::draw(ui, canvas, main),
        Tab::Members => members::draw(ui, canvas, main),
        Tab::Claims => claims::draw(ui, canvas, main),
        Tab::Tasks => tasks::draw(ui, canvas, main),
        Tab::Files => files::draw(ui, canvas, main),
        Tab::Inbox => inbox::draw(ui, canvas, main),
        Tab::Search => inbox::search(ui, canvas, main),
    }
    ui.top = canvas.drawn.top;
}
