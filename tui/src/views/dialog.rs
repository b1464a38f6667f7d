//! Forms and pages.

use ratatui::{
    layout::{Constraint::Length, Margin, Rect},
    widgets::{Clear, Widget},
};

use super::canvas::{Canvas, take_bottom, take_top};
use crate::{
    dialogs::{Form, Page},
    keys::Action,
    styling::{ACCENT, BAD, BOLD, DIM, Row, prose, row, span, wrap},
};

const FORM_WIDTH: u16 = 70;
const LABEL_WIDTH: u16 = 11;

pub fn form(form: &Form, canvas: &mut Canvas, screen: Rect) {
    // What lies behind it is out of reach, and has not been looked at.
    canvas.drawn.targets.clear();
    canvas.cursor = None;
    canvas.drawn.seen = None;
    canvas.buffer.set_style(screen, DIM.not_reversed());
    let width = FORM_WIDTH.min(screen.width);
    let inner = usize::from(width) - 4;
    let intro = intro_rows(form, inner);
    let foot = foot_rows(form, inner);
    let height = intro.len() + form.fields.len() + foot.len() + 2;
    let place = screen.centered(Length(width), Length(height as u16));
    Clear.render(
        place.outer(Margin::new(1, 0)).intersection(screen),
        canvas.buffer,
    );
    let mut inside = canvas.boxed(place, row(format!(" {} ", form.title), BOLD), ACCENT);

    // On a low screen the fields come first, then the error, then the introduction.
    let foot_height = foot
        .len()
        .min(usize::from(inside.height).saturating_sub(form.fields.len()));
    canvas.rows(take_bottom(&mut inside, foot_height), foot);
    let fields = take_bottom(&mut inside, form.fields.len());
    canvas.rows(inside, intro);
    draw_fields(form, canvas, fields);
}

fn intro_rows(form: &Form, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for paragraph in &form.intro {
        rows.extend(wrap(paragraph.clone(), width));
        rows.push(Row::default());
    }
    if form.fields.is_empty() {
        rows.pop();
    }
    rows
}

fn foot_rows(form: &Form, width: usize) -> Vec<Row> {
    let mut rows = prose(form.error.as_deref().unwrap_or_default(), BAD, width);
    if form.job.is_some() {
        rows.push(row("Working…", DIM));
    }
    if !rows.is_empty() {
        rows.insert(0, Row::default());
    }
    rows
}

fn draw_fields(form: &Form, canvas: &mut Canvas, area: Rect) {
    for (index, (place, field)) in area.rows().zip(&form.fields).enumerate() {
        let current = index == form.field;
        let label = format!("{} {}", if current { "▸" } else { " " }, field.label);
        canvas.rows(
            place,
            [row(label, if current { ACCENT.bold() } else { DIM })],
        );
        let answer = Rect {
            x: place.x + LABEL_WIDTH,
            width: place.width - LABEL_WIDTH,
            ..place
        };
        canvas.editor(
            answer,
            &field.editor,
            &field.hint,
            current && form.job.is_none(),
        );
        canvas.target(place, Action::Pick(index));
    }
}

/// It has no edges at its sides, so that its text can be selected and copied.
pub fn page(page: &mut Page, canvas: &mut Canvas, mut area: Rect) {
    let heading = take_top(&mut area, 1);
    let width = usize::from(area.width);
    let height = usize::from(area.height);
    let count = page.rows(width).len();
    let top = page.top.min(count.saturating_sub(height));
    page.top = top;
    canvas.drawn.page = height.saturating_sub(1);
    let mut title = row(&page.title, BOLD);
    if count > height {
        title.push_span(span(
            format!(" · {} to {} of {count}", top + 1, top + height),
            DIM,
        ));
    }
    canvas.rule(heading, title);
    canvas.rows(area, page.rows(width)[top..].iter().cloned());
}
