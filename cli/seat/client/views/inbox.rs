//! Messages picked out of the timeline: those that wait for the operator, and those that a search found.

use parlor_api::{messages::MessageView, workplace::Debt};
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
use crate::seat::client::{
    keys::Action,
    look::{ACCENT, BAD, DIM, PLAIN, Row, WARN, age, name, prefixed, row, span},
    seat::{Hit, Seat, Tab},
};

const PREVIEW_ROWS: usize = 7;

/// The start of the picked message, under the name of its room.
fn preview(seat: &Seat, area: Rect) -> Vec<Row> {
    let Some(message) = seat.message() else {
        return Vec::new();
    };
    let room = seat
        .board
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

pub fn draw(seat: &Seat, canvas: &mut Canvas, area: Rect) {
    let columns = [
        ("NEEDS", Length(7)),
        ("FROM", Length(10)),
        ("MESSAGE", Fill(1)),
        ("AGE", Length(4)),
    ];
    let (empty, detail) = ("Nothing waits for you, in any room.", preview(seat, area));
    List {
        items: &seat.board.inbox,
        columns,
        empty,
        detail,
    }
    .draw(seat, canvas, area, |owed, _| {
        let need = match owed.owed {
            Debt::Answer => "answer",
            Debt::Ack => "ack",
            Debt::Read => "reading",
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

pub fn search(seat: &Seat, canvas: &mut Canvas, mut area: Rect) {
    let (place, hits) = (take_top(&mut area, 3), seat.hits());
    let title = match &seat.found {
        Some(Ok(found)) if found.more && !hits.is_empty() => " Search: the newest matches ",
        Some(Ok(found)) if found.left_out().is_some() => " Search: some of the matches ",
        _ => " Search ",
    };
    let inside = canvas.boxed(
        place,
        row(title, DIM),
        if seat.searching { ACCENT } else { DIM },
    );
    let typing = seat.searching && seat.dialog.is_none();
    canvas.editor(
        inside,
        &seat.search,
        "Words in this room's messages, tasks and notes",
        typing,
    );
    canvas.target(place, Action::Turn(Tab::Search));
    let empty = match seat
        .found
        .as_ref()
        .filter(|_| !seat.search.text().trim().is_empty())
    {
        None => "",
        Some(Ok(_)) => "Nothing holds all of these words.",
        Some(Err(error)) => &error.message,
    };
    let columns = [("FROM", Length(10)), ("MATCH", Fill(1)), ("AGE", Length(4))];
    List {
        items: &hits,
        columns,
        empty,
        detail: preview(seat, area),
    }
    .draw(seat, canvas, area, |hit, _| match hit {
        Hit::Message(message) => cells(message),
        Hit::Task(task) => [row("task", DIM), tasks::titled(task), Row::default()],
        Hit::Note(note) => [
            row("note", DIM),
            row(format!("{}: {}", note.name, note.text), PLAIN),
            Row::default(),
        ],
    });
}
