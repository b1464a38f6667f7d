//! The little Markdown that agents rely on: fenced code, `code` and **bold**.

use parlor_api::text::printable_lines;
use ratatui::text::Span;

use crate::styling::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, Row, chop, prefixed, row, span, wrap};

const FENCE: &str = "```";

/// The rows of `text`, laid out only as they are asked for.
pub fn rows(text: &str, width: usize) -> impl Iterator<Item = Row> {
    let mut language: Option<String> = None;
    printable_lines(text).flat_map(move |line| {
        let fence = line
            .trim()
            .strip_prefix(FENCE)
            .filter(|rest| !rest.contains('`'));
        match (fence, &language) {
            (Some(""), Some(_)) => {
                language = None;
                vec![row("└─", DIM)]
            }
            (Some(named), None) => {
                language = Some(named.to_owned());
                chop(row(format!("┌─ {named}"), DIM), width)
            }
            (_, Some(language)) => code(&line, language, width),
            (None, None) => wrap(inline(&line), width),
        }
    })
}

/// A line that is too long goes on behind a dotted edge, so that its break is not taken for the code's.
fn code(line: &str, language: &str, width: usize) -> Vec<Row> {
    let style = match (language, line.chars().next()) {
        ("diff" | "patch", Some('+')) => GOOD,
        ("diff" | "patch", Some('-')) => BAD,
        ("diff" | "patch", _) => PLAIN,
        _ => ACCENT,
    };
    let pieces = chop(row(line, style), width.saturating_sub(2))
        .into_iter()
        .enumerate();
    pieces
        .map(|(index, piece)| prefixed(span(if index == 0 { "│ " } else { "┊ " }, DIM), piece))
        .collect()
}

fn inline(line: &str) -> Row {
    let mut spans = Vec::new();
    for (is_code, part) in between(line, "`") {
        if is_code {
            spans.push(Span::styled(part.to_owned(), ACCENT));
        } else {
            let parts = between(part, "**").into_iter();
            spans.extend(parts.map(|(bold, part)| {
                Span::styled(part.to_owned(), if bold { BOLD } else { PLAIN })
            }));
        }
    }
    spans.into()
}

/// The parts of `text`, each with whether it stood between two marks. As in `src/**/a/**`, a mark that
/// does not start a word is only text.
fn between<'a>(mut text: &'a str, mark: &str) -> Vec<(bool, &'a str)> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once(mark)
        && let Some((inside, after)) = rest.split_once(mark)
        && (before.is_empty() || before.ends_with([' ', '(']))
        && inside.starts_with(|c| c != ' ' && (c != '/' || mark == "`"))
    {
        parts.extend([(false, before), (true, inside)]);
        text = after;
    }
    parts.push((false, text));
    parts
}
