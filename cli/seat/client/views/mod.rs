//! Draws the seat. Nothing here asks the daemon, and the work follows the screen's size, not the room's.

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
    look::{BAD, DIM, prose},
    seat::{Seat, Tab},
};

const SMALLEST: (u16, u16) = (30, 10);
/// From these widths on there is room for the rooms and members, and for the claims and tasks too.
const WITH_SIDEBAR: u16 = 72;
const WITH_GLANCE: u16 = 116;
/// How often ages such as `5m` are brought up to date.
const AGEING: Duration = Duration::from_secs(60);

/// Returns where the cursor is, if anything is being typed.
pub fn draw(seat: &mut Seat, buffer: &mut Buffer) -> Option<Position> {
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
        frame(seat, &mut canvas, screen);
    }
    seat.drawn = canvas.drawn;
    canvas.cursor
}

fn frame(seat: &mut Seat, canvas: &mut Canvas, mut screen: Rect) {
    let (title, keys) = (
        canvas::take_top(&mut screen, 1),
        canvas::take_bottom(&mut screen, 1),
    );
    bars::title(seat, canvas, title);
    bars::status(seat, canvas, &mut screen);
    if let Some(Dialog::Page(page)) = &mut seat.dialog {
        dialog::page(page, canvas, screen);
    } else if seat.room.is_none() {
        welcome::draw(seat, canvas, screen);
    } else {
        room(seat, canvas, screen);
    }
    if let Some(Dialog::Form(form)) = &seat.dialog {
        dialog::form(form, canvas, screen);
    }
    bars::keys(seat, canvas, keys);
}

fn room(seat: &mut Seat, canvas: &mut Canvas, mut area: Rect) {
    bars::tabs(seat, canvas, canvas::take_top(&mut area, 2));
    let left = if area.width >= WITH_SIDEBAR {
        (area.width / 6).clamp(18, 26)
    } else {
        0
    };
    let right = if area.width >= WITH_GLANCE && seat.tab == Tab::Timeline {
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
    sidebar::rooms_and_members(seat, canvas, left);
    sidebar::glance(seat, canvas, right);
    let main = main.inner(Margin::new(1, 0));
    if let Some((_, error)) = seat.board.failures.iter().find(|(tab, _)| *tab == seat.tab) {
        return canvas.rows(main, prose(&error.message, BAD, main.width.into()));
    }
    match seat.tab {
        Tab::Timeline => timeline::draw(seat, canvas, main),
        Tab::Members => members::draw(seat, canvas, main),
        Tab::Claims => claims::draw(seat, canvas, main),
        Tab::Tasks => tasks::draw(seat, canvas, main),
        Tab::Files => files::draw(seat, canvas, main),
        Tab::Inbox => inbox::draw(seat, canvas, main),
        Tab::Search => inbox::search(seat, canvas, main),
    }
    seat.top = canvas.drawn.top;
}
