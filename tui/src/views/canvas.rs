//! What a view draws on, and what the UI state learns from a frame.

use std::time::Duration;

use parlor_api::terminal::MarkSeen;
use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
    style::Style,
    widgets::{Block, BorderType, Clear, Padding, Widget},
};

use crate::{
    editor::Editor,
    keys::Action,
    styling::{DIM, PLAIN, Row, cut, row},
};

#[derive(Default)]
pub struct Drawn {
    /// What a click does where. Later ones lie on top.
    pub targets: Vec<(Rect, Action)>,
    /// When the frame will be out of date though nothing happens.
    pub stale_in: Option<Duration>,
    pub seen: Option<MarkSeen>,
    /// Of the whole screen.
    pub height: usize,
    /// How many items or rows make a page, and the first of a list's that is shown.
    pub page: usize,
    pub top: usize,
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub drawn: Drawn,
    pub cursor: Option<Position>,
}

impl Canvas<'_> {
    /// From the top of `area`, as many as fit.
    pub fn rows(&mut self, area: Rect, rows: impl IntoIterator<Item = Row>) {
        for (area, row) in area.rows().zip(rows) {
            cut(row, area.width.into()).render(area, self.buffer);
        }
    }

    pub fn target(&mut self, area: Rect, action: Action) {
        self.drawn.targets.push((area, action));
    }

    /// Draws `label` at the left of `area` if it fits, and leaves `area` as what is to its right.
    pub fn button(&mut self, area: &mut Rect, label: Row, action: Action) {
        let width = label.width() as u16;
        if width <= area.width {
            let place = Rect {
                width,
                height: 1,
                ..*area
            };
            self.rows(place, [label]);
            self.target(place, action);
            area.x += width;
            area.width -= width;
        }
    }

    /// A line across `area`, with `title` near its start.
    pub fn rule(&mut self, area: Rect, title: Row) {
        self.rows(area, [rule(title, DIM, area.width.into())]);
    }

    /// An empty box. Returns its inside.
    pub fn boxed(&mut self, area: Rect, title: Row, style: Style) -> Rect {
        let area = area.intersection(self.buffer.area);
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .padding(Padding::horizontal(1));
        let inside = block.inner(area);
        Clear.render(area, self.buffer);
        block
            .title(cut(title, inside.width.into()))
            .render(area, self.buffer);
        inside
    }

    /// The editor's text, or `hint` if it has none.
    pub fn editor(&mut self, area: Rect, editor: &Editor, hint: &str, focused: bool) {
        let (rows, cursor) = editor.lay_out(area.width.into(), area.height.into());
        if editor.text().is_empty() {
            self.rows(area, [row(hint, DIM)]);
        } else {
            self.rows(area, rows.iter().map(|text| row(text, PLAIN)));
        }
        if focused && !area.is_empty() {
            self.cursor = Some(Position::new(area.x + cursor.x, area.y + cursor.y));
        }
    }

    pub fn stale_in(&mut self, time: Duration) {
        self.drawn.stale_in = Some(self.drawn.stale_in.map_or(time, |sooner| sooner.min(time)));
    }
}

pub fn rule(title: Row, style: Style, width: usize) -> Row {
    let mut line = row("──", style);
    if title.width() > 0 {
        line.push_span(" ");
        line.extend(cut(title, width.saturating_sub(5)));
        line.push_span(" ");
    }
    line.extend(row("─".repeat(width.saturating_sub(line.width())), style));
    line
}

/// Cuts at most `height` rows off the top of `area`.
pub fn take_top(area: &mut Rect, height: usize) -> Rect {
    let taken = Rect {
        height: height.min(area.height.into()) as u16,
        ..*area
    };
    area.y += taken.height;
    area.height -= taken.height;
    taken
}

pub fn take_bottom(area: &mut Rect, height: usize) -> Rect {
    let height = height.min(area.height.into()) as u16;
    area.height -= height;
    Rect {
        y: area.bottom(),
        height,
        ..*area
    }
}
