//! Text that is being typed, of one line or many.

use parlor_api::text::printable;
use ratatui::{
    crossterm::event::{Event, KeyEvent},
    layout::Position,
};
use tui_input::{Input, InputRequest, backend::crossterm::to_input_request};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Only this many bytes on each side of the cursor are laid out, so that a huge paste slows no key.
const NEAR: usize = 4096;

#[derive(Default)]
pub struct Editor(Input);

impl Editor {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Input::new(text.into()))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    /// The text before the cursor, and after it.
    pub fn halves(&self) -> (&str, &str) {
        let at = self
            .text()
            .char_indices()
            .nth(self.0.cursor())
            .map(|(at, _)| at);
        self.text().split_at(at.unwrap_or(self.text().len()))
    }

    pub fn press(&mut self, key: KeyEvent) {
        let (before, after) = self.halves();
        let to = match to_input_request(&Event::Key(key)) {
            Some(InputRequest::GoToStart) => self.0.cursor() - last_line(before).chars().count(),
            Some(InputRequest::GoToEnd) => self.0.cursor() + first_line(after).chars().count(),
            request => {
                return request
                    .into_iter()
                    .for_each(|request| _ = self.0.handle(request));
            }
        };
        self.0.handle(InputRequest::SetCursor(to));
    }

    pub fn insert(&mut self, text: &str) {
        self.replace_before(0, text);
    }

    /// Puts `text` in place of the last `bytes` before the cursor.
    pub fn replace_before(&mut self, bytes: usize, text: &str) {
        let (before, after) = self.halves();
        let before = before[..before.len() - bytes].to_owned() + text;
        let cursor = before.chars().count();
        self.0 = Input::new(before + after).with_cursor(cursor);
    }

    /// Moves a line up or down. Returns whether there was one.
    pub fn change_line(&mut self, up: bool) -> bool {
        let ((before, after), length) = (self.halves(), |line: &str| line.chars().count());
        let column = length(last_line(before));
        let to = if up {
            let above = before
                .rsplit_once('\n')
                .map(|(above, _)| length(last_line(above)));
            above.map(|above| self.0.cursor() - column - 1 - above.saturating_sub(column))
        } else {
            let below = after.split_once('\n');
            below.map(|(rest, below)| {
                self.0.cursor() + length(rest) + 1 + length(first_line(below)).min(column)
            })
        };
        to.map(|to| self.0.handle(InputRequest::SetCursor(to)))
            .is_some()
    }

    /// At most `height` rows of `width` columns around the cursor, and where it is among them.
    pub fn lay_out(&self, width: usize, height: usize) -> (Vec<String>, Position) {
        let (before, after) = self.halves();
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(NEAR))..];
        let after = parlor_api::text::clip(after, NEAR);
        let mut page = Rows {
            rows: vec![String::new()],
            used: 0,
            width: width.max(2),
        };
        page.add(before);
        if page.used >= page.width {
            page.add("\n");
        }
        let x = page.used;
        let y = page.rows.len() - 1;
        page.add(after);
        let top = (y + 1).saturating_sub(height.max(1));
        (
            page.rows.into_iter().skip(top).take(height).collect(),
            Position::new(x as u16, (y - top) as u16),
        )
    }
}

struct Rows {
    rows: Vec<String>,
    used: usize,
    width: usize,
}

impl Rows {
    fn add(&mut self, text: &str) {
        for grapheme in text.graphemes(true) {
            let shown = match grapheme {
                "\n" => String::new(),
                "\t" => "    ".to_owned(),
                _ => printable(grapheme),
            };
            if grapheme == "\n" || self.used + shown.width() > self.width {
                self.rows.push(String::new());
                self.used = 0;
            }
            self.used += shown.width();
            self.rows
                .last_mut()
                .into_iter()
                .for_each(|row| row.push_str(&shown));
        }
    }
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or(text)
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursor_keeps_its_column_between_lines_and_counts_wide_characters() {
        let mut editor = Editor::new("first\n漢\nabc");
        assert!(editor.change_line(true));
        assert_eq!(editor.lay_out(20, 5).1, Position::new(2, 1));
        assert!(editor.change_line(true) && !editor.change_line(true));
        assert_eq!(editor.halves().0, "f");
        assert!(
            editor.change_line(false) && editor.change_line(false) && !editor.change_line(false)
        );
        assert_eq!(editor.halves().1, "bc");
        assert_eq!(
            editor.lay_out(20, 2),
            (vec!["漢".to_owned(), "abc".to_owned()], Position::new(1, 1))
        );
    }
}
