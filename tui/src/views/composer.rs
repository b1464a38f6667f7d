//! The box that a message is written in. Its edge says who will be addressed, and how.

use parlor_api::{rooms::Member, text::count};
use parlor_sync::Role;
use ratatui::layout::Rect;

use super::{
    canvas::{Canvas, take_bottom, take_top},
    message,
};
use crate::{
    composer::Composer,
    keys::Action,
    state::UiState,
    styling::{ACCENT, BAD, BOLD, DIM, PICKED, PLAIN, Row, name, row, span},
};

const MOST_ROWS: usize = 8;
const MOST_COMPLETIONS: usize = 6;

/// Takes its place from the foot of `area`, and returns it.
pub fn draw(ui: &mut UiState, canvas: &mut Canvas, area: &mut Rect) -> Rect {
    let focused = ui.is_following();
    let role = ui
        .room_index()
        .and_then(|index| ui.overview.rooms[index].role);
    let (composer, overview) = ui.composer();
    let most = MOST_ROWS.min(usize::from(area.height) / 3).max(1);
    let height = composer
        .editor
        .lay_out(usize::from(area.width) - 4, most)
        .0
        .len();
    let place = take_bottom(area, height + 2 + usize::from(composer.re.is_some()));

    let title = title(composer, overview.members(), height);
    let edge = match (focused, composer.urgent) {
        (false, _) => DIM,
        (true, true) => BAD,
        (true, false) => ACCENT,
    };
    let mut inside = canvas.boxed(place, title, edge);
    if let Some(question) = &composer.re {
        canvas.rows(
            take_top(&mut inside, 1),
            [message::quotation(Some(question))],
        );
    }
    canvas.editor(inside, &composer.editor, &hint(role, focused), focused);
    if !focused {
        canvas.target(place, Action::Back);
    }
    place
}

/// `height` is how many rows of the text are shown.
fn title(composer: &Composer, members: &[Member], height: usize) -> Row {
    let mut title = row(" to ", DIM);
    let (recipients, _) = composer.address(members);
    title.push_span(match (&recipients[..], &composer.re) {
        ([], Some(question)) => name(&question.from()),
        ([], None) => span("everyone", PLAIN),
        (to, _) => span(to.join(", "), BOLD),
    });
    title.extend(message::tags(
        composer.urgent,
        composer.kind.unwrap_or("info"),
    ));
    let lines = composer.editor.text().lines().count();
    if lines > height {
        title.push_span(span(format!(" · {}", count(lines, "line")), DIM));
    }
    title.push_span(" ");
    title
}

/// What an empty composer says.
fn hint(role: Option<Role>, focused: bool) -> String {
    match role {
        None => "This node is still joining".to_owned(),
        Some(role @ (Role::Observer | Role::Relay)) => {
            format!("As {role} this node cannot write here")
        }
        Some(_) if focused => "Write a message. @name says who should act".to_owned(),
        Some(_) => "Esc to write".to_owned(),
    }
}

/// The names that the `@word` at the cursor may become, above the composer at `writing`.
pub fn completions(ui: &mut UiState, canvas: &mut Canvas, writing: Rect) {
    let names = ui.completions();
    let pick = ui.composer().0.pick;
    let Some(widest) = names.iter().map(|name| row(name, PLAIN).width()).max() else {
        return;
    };
    let shown = names
        .len()
        .min(MOST_COMPLETIONS)
        .min(usize::from(writing.y).saturating_sub(2));
    let width = (widest as u16 + 5).min(writing.width);
    let height = shown as u16 + 2;
    let place = Rect {
        y: writing.y.saturating_sub(height),
        width,
        height,
        ..writing
    };
    let inside = canvas.boxed(place, Row::default(), DIM);
    let listed = names
        .iter()
        .enumerate()
        .skip((pick + 1).saturating_sub(shown));
    for (place, (index, name)) in inside.rows().zip(listed) {
        canvas.rows(
            place,
            [row(
                format!("@{name}"),
                if index == pick { PICKED } else { PLAIN },
            )],
        );
        canvas.target(place, Action::Pick(index));
    }
}
