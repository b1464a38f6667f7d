//! Styles, and text that fits. Only the terminal's own palette is used, on its own background, so the
//! client reads on light and dark alike; and nothing is said by colour alone.

use std::time::Duration;

use parlor_api::{
    Caller, Who,
    text::{printable, printable_lines},
    time::{Time, roughly},
};
use ratatui::{
    buffer::Buffer,
    style::{Color, Style},
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const PICKED: Style = Style::new().reversed();
pub const ACCENT: Style = Style::new().cyan();
pub const GOOD: Style = Style::new().green();
pub const WARN: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();

const VOICES: [Color; 4] = [Color::Magenta, Color::Green, Color::Blue, Color::Yellow];
/// More than any real character needs. A tower of accents would be drawn over the rows above.
const CELL_BYTES: usize = 32;
const SESSION_WIDTH: usize = 24;

pub type Row = Line<'static>;

/// Whoever wrote `text`, it is only text.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(printable(text.as_ref()), style)
}

pub fn row(text: impl AsRef<str>, style: Style) -> Row {
    span(text, style).into()
}

/// A member's own colour. The factor is one that gives each harness's name a different one.
pub fn name_style(who: &Who) -> Style {
    match &who.alias {
        _ if who.is_self() => ACCENT,
        Some(alias) => PLAIN.fg(VOICES[alias
            .bytes()
            .fold(0, |hash, byte| (hash * 63 + usize::from(byte)) % 251)
            % VOICES.len()]),
        None => PLAIN,
    }
}

pub fn name(who: &Who) -> Span<'static> {
    span(
        if who.is_self() {
            "you".to_owned()
        } else {
            who.name()
        },
        name_style(who).bold(),
    )
}

/// The name, and the session unless it is a person's.
pub fn speaker(who: &Who) -> Vec<Span<'static>> {
    let session = who
        .session
        .iter()
        .filter(|session| *session != Caller::TERMINAL);
    let session = session.map(|session| span(format!("/{}", label(session, SESSION_WIDTH)), DIM));
    std::iter::once(name(who)).chain(session).collect()
}

/// A peer's word among ours: short, and in quotes if it could pass for several.
pub fn label(text: &str, width: usize) -> String {
    let short = cut(row(text, PLAIN), width).to_string();
    if short.contains(char::is_whitespace) {
        format!("\"{}\"", short.replace('"', "'"))
    } else {
        short
    }
}

/// `now`, `5m`, `2h`.
pub fn age(time: Time) -> String {
    if time.elapsed() < Duration::from_secs(90) {
        "now".to_owned()
    } else {
        roughly(time.elapsed())
    }
}

/// `row` in at most `width` columns, with an ellipsis if anything is left out.
pub fn cut(row: Row, width: usize) -> Row {
    if row.width() <= width {
        return row;
    }
    let mut kept = Row::default();
    let mut room = width.saturating_sub(1);
    for span in row.spans {
        let (head, rest) = split_at_width(&span.content, room);
        room -= head.width().min(room);
        kept.push_span(Span::styled(head.to_owned(), span.style));
        if !rest.is_empty() {
            break;
        }
    }
    kept.push_span(span("…", DIM));
    kept
}

/// `left` and `right` at the two ends of `width` columns.
pub fn spread(left: Row, right: Row, width: usize) -> Row {
    let mut row = cut(left, width.saturating_sub(right.width() + 1));
    row.push_span(" ".repeat(width.saturating_sub(row.width() + right.width())));
    row.extend(right);
    row
}

pub fn prefixed(prefix: Span<'static>, mut row: Row) -> Row {
    row.spans.insert(0, prefix);
    row
}

fn split_at_width(text: &str, width: usize) -> (&str, &str) {
    let mut used = 0;
    let beyond = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > width
    });
    text.split_at(beyond.map_or(text.len(), |(at, _)| at))
}

/// Breaks `row` between words where it can.
pub fn wrap(row: Row, width: usize) -> Vec<Row> {
    fold(row, width, |c| c == ' ')
}

/// Breaks `row` only where the screen ends, as for code.
pub fn chop(row: Row, width: usize) -> Vec<Row> {
    fold(row, width, |_| false)
}

fn fold(row: Row, width: usize, breaks_after: fn(char) -> bool) -> Vec<Row> {
    // Two columns hold any character.
    let width = width.max(2);
    let mut rows = Vec::new();
    let mut current = Row::default();
    let mut used = 0;
    for span in &row.spans {
        for mut word in span.content.split_inclusive(breaks_after) {
            while !word.is_empty() {
                let (head, rest) = split_at_width(word, width.saturating_sub(used));
                let fits = rest.is_empty() || rest == " ";
                if fits || used == 0 {
                    let first = word.graphemes(true).next().unwrap_or(word);
                    let head = if head.is_empty() && !fits {
                        first
                    } else {
                        head
                    };
                    current.push_span(Span::styled(head.to_owned(), span.style));
                    used += if fits { word.width() } else { head.width() };
                    word = if fits { "" } else { &word[head.len()..] };
                }
                if !word.is_empty() {
                    rows.push(std::mem::take(&mut current));
                    used = 0;
                }
            }
        }
    }
    rows.push(current);
    rows
}

/// Text of several lines, wrapped.
pub fn prose(text: &str, style: Style, width: usize) -> Vec<Row> {
    printable_lines(text)
        .flat_map(|line| wrap(Span::styled(line, style).into(), width))
        .collect()
}

/// The last word on a frame, whichever view drew it: no cell acts on the terminal, and none has a colour
/// unless colour is wanted.
pub fn finish(frame: &mut Buffer, colour: bool) {
    for cell in &mut frame.content {
        let symbol = cell.symbol();
        let is_plain = symbol.len() == 1 && !symbol.starts_with(char::is_control);
        if !is_plain && (symbol.len() > CELL_BYTES || printable(symbol) != symbol) {
            cell.set_char(char::REPLACEMENT_CHARACTER);
        }
        if !colour {
            cell.fg = Color::Reset;
            cell.bg = Color::Reset;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn wrapped_text_fits_and_loses_only_spaces(text in "(a|word|  | |漢字|e\u{301}|🙂){0,60}", width in 2..40usize) {
            for rows in [wrap(row(&text, PLAIN), width), chop(row(&text, PLAIN), width)] {
                prop_assert!(rows.iter().all(|row| row.width() <= width));
                let joined: String = rows.iter().map(ToString::to_string).collect();
                prop_assert_eq!(joined.replace(' ', ""), text.replace(' ', ""));
            }
            prop_assert!(cut(row(&text, PLAIN), width).width() <= width);
        }
    }
}
