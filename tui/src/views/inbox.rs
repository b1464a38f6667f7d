//! Messages picked out of the timeline: those that wait for the operator, and those that a search found.

use parlor_api::{messages::MessageView, workplace::Needs};
use ratatui::layout::{
    Constraint::{Fill, Length},
    Rect,
};

use super::{
    canvas::{Canvas, take_top},
    list::List,
    markup,
    message::gist,
    tasks,
};
use crate::{
    keys::Action,
    state::{Hit, Tab, UiState},
    styling::{ACCENT, BAD, DIM, PLAIN, Row, WARN, age, name, prefixed, row, span},
};

const PREVIEW_ROWS: usize = 7;

/// The start of the picked message, under the name of its room.
fn preview(ui: &UiState, area: Rect) -> Vec<Row> {
    let Some(message) = ui.message() else {
        return Vec::new();
    };
    let room = ui
        .overview
        .rooms
        .iter()
        .find(|room| room.name.room == message.room);
    let place = span(
        format!(" in {}", room.map_or("", |room| &room.name.title)),
        DIM,
    );
    let text = markup::rows(
        parlor_api::text::clip(&message.text, 4000),
        usize::from(area.width) - 2,
    );
    let text = text
        .take(PREVIEW_ROWS)
        .map(|row| prefixed(span("│ ", DIM), row));
    std::iter::once(Row::from(vec![name(&message.from()), place]))
        .chain(text)
        .collect()
}

fn cells(message: &MessageView) -> [Row; 3] {
    [
        name(&message.from()).into(),
        row(gist(message), PLAIN),
        row(age(message.ts), DIM),
    ]
}

pub fn draw(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let columns = [
        ("NEEDS", Length(7)),
        ("FROM", Length(10)),
        ("MESSAGE", Fill(1)),
        ("AGE", Length(4)),
    ];
    let empty = "Nothing waits for you, in any room.";
    let detail = preview(ui, area);
    List {
        items: &ui.overview.inbox,
        columns,
        empty,
        detail,
    }
    .draw(ui, canvas, area, |owed, _| {
        let need = match owed.owed {
            Needs::Answer => "answer",
            Needs::Ack => "ack",
            Needs::Read => "reading",
        };
        let need = if owed.message.urgent {
            row(format!("!{need}"), BAD.bold())
        } else {
            row(need, WARN)
        };
        let [from, text, age] = cells(&owed.message);
        [need, from, text, age]
    });
}

pub fn search(ui: &UiState, canvas: &mut Canvas, mut area: Rect) {
    let place = take_top(&mut area, 3);
    let hits = ui.hits();
    let title = match &ui.found {
        Some(Ok(found)) if found.more && !hits.is_empty() => " Search: the newest matches ",
        Some(Ok(found)) if found.left_out().is_some() => " Search: some of the matches ",
        _ => " Search ",
    };
    let inside = canvas.boxed(
        place,
        row(title, DIM),
        if ui.searching { ACCENT } else { DIM },
    );
    let typing = ui.searching && ui.dialog.is_none();
    canvas.editor(
        inside,
        &ui.search,
        "Words in this room's messages, tasks and notes",
        typing,
    );
    canvas.target(place, Action::SwitchTab(Tab::Search));
    let empty = match ui.search_result() {
        None => "",
        Some(Ok(_)) => "Nothing holds all of these words.",
        Some(Err(error)) => &ui.describe(error),
    };
    let columns = [("FROM", Length(10)), ("MATCH", Fill(1)), ("AGE", Length(4))];
    List {
        items: &hits,
        columns,
        empty,
        detail: preview(ui, area),
    }
    .draw(ui, canvas, area, |hit, _| match hit {
        Hit::Message(message) => cells(message),
        Hit::Task(task) => [row("task", DIM), tasks::titled(task), Row::default()],
        Hit::Note(note) => [
            row("note", DIM),
            row(format!("{}: {}", note.name, note.text), PLAIN),
            Row::default(),
        ],
    });
}
