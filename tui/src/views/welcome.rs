//! What a newcomer sees, and what to do next.

use ratatui::layout::{Constraint::Length, Rect};

use super::canvas::Canvas;
use crate::{
    keys::{Action, Ask},
    state::UiState,
    styling::{ACCENT, BOLD, DIM, PICKED, PLAIN, Row, row, span, wrap},
};

const WIDTH: u16 = 66;

fn step(key: &str, words: &str, ask: Ask) -> (Row, Option<Action>) {
    let key = span(format!(" {key} "), ACCENT.patch(PICKED).bold());
    (
        Row::from(vec![key, span(format!("  {words}"), PLAIN)]),
        Some(Action::Ask(ask)),
    )
}

fn centred(canvas: &mut Canvas, area: Rect, paragraphs: Vec<(Row, Option<Action>)>) {
    let width = WIDTH.min(area.width);
    let rows = paragraphs.into_iter().flat_map(|(text, action)| {
        wrap(text, width.into())
            .into_iter()
            .chain([Row::default()])
            .map(move |row| (row, action))
    });
    let rows: Vec<_> = rows.collect();
    for (place, (row, action)) in area
        .centered(Length(width), Length(rows.len() as u16))
        .rows()
        .zip(rows)
    {
        canvas.rows(place, [row]);
        action
            .into_iter()
            .for_each(|action| canvas.target(place, action));
    }
}

pub fn draw(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let about = format!(
        "Here you and your coding agents, on any machines, work in encrypted rooms. Node `{}` is in none yet.",
        ui.node.name
    );
    let paragraphs = vec![
        (row("Welcome to Parlor", BOLD), None),
        (row(about, PLAIN), None),
        step("n", "Make a new room", Ask::Create),
        step("j", "Join one with a ticket", Ask::Join),
        step(
            "f",
            "Show your fingerprint, for others to trust",
            Ask::Fingerprint,
        ),
        (
            row("To watch it work first, quit and run `parlor demo`.", DIM),
            None,
        ),
    ];
    centred(canvas, area, paragraphs);
}

pub fn empty_room(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let mut paragraphs = vec![(row("There is nothing to read here yet.", BOLD), None)];
    if let Some(room) = ui.room
        && ui.overview.members().len() == 1
    {
        paragraphs.extend([
            step("Esc i", "Invite another machine", Ask::Invite),
            (
                row("To bring in an agent of this machine, run:", PLAIN),
                None,
            ),
            (
                row(
                    format!("parlor agent setup claude --room {}", room.short()),
                    ACCENT,
                ),
                None,
            ),
        ]);
    }
    centred(canvas, area, paragraphs);
}
