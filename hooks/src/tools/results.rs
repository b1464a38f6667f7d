//! Keeps a tool's result within what a turn can take.

use std::time::Instant;

use parlor_api::{
    Client, Result,
    messages::{KeepArtifact, MessageView},
    rooms,
    text::{clip, quote, quote_within},
};

use crate::message_line::message_line;

/// The longest result, in bytes. A longer one becomes its first page and an artifact.
const MAX_RESULT: usize = 64_000;
const FIRST_PAGE: usize = 8_000;
const PAGE: usize = 48_000;
/// No line is longer, so that a page never has to start inside a quotation.
const MAX_LINE: usize = 8_000;
/// This much of any text fits a line, since a character is at most six times as long when quoted.
const MAX_PIECE: usize = MAX_LINE / 6 - 2;

/// `began` is when the work on `result` did.
pub fn bounded(client: &mut Client, result: String, began: Instant) -> Result<String> {
    if result.len() <= MAX_RESULT {
        return Ok(result);
    }
    let summary = whole_lines(&result, FIRST_PAGE).to_owned();
    let size = result.len();
    let id = client.call(&KeepArtifact {
        text: result,
        age: began.elapsed(),
    })?;
    Ok(format!(
        "{summary}That is the start of {size} bytes. For more, call `show` with id {id} and offset {}.",
        summary.len()
    ))
}

/// The page of a stashed result that starts at `offset`, or at the start of the line there.
pub fn page_of_result(result: &str, offset: usize) -> String {
    let start = clip(result, offset).rfind('\n').map_or(0, |end| end + 1);
    let page = whole_lines(&result[start..], PAGE);
    format!(
        "{}\n{page}{}",
        super::QUOTED,
        continuation(start + page.len(), result.len())
    )
}

/// The page of a peer's text that starts at `offset`, quoted a line at a time.
pub fn page_of_text(text: &str, offset: usize) -> String {
    let mut position = clip(text, offset).len();
    let mut page = String::new();
    while position < text.len() && page.len() < PAGE {
        let mut lines = clip(&text[position..], MAX_PIECE).split_inclusive('\n');
        let piece = lines.next().unwrap_or_default();
        page += &format!("{}\n", quote(piece));
        position += piece.len();
    }
    page + &continuation(position, text.len())
}

/// A peer's text in full, quoted a line at a time. A line that is too long comes in pieces, joined by `+`.
pub fn quoted_lines(text: &str) -> String {
    let mut lines = String::new();
    for mut rest in text.lines() {
        while !fits_a_line(rest) {
            let piece = clip(rest, MAX_PIECE);
            lines += &format!("  {} +\n", quote(piece));
            rest = &rest[piece.len()..];
        }
        lines += &format!("  {}\n", quote(rest));
    }
    lines
}

fn fits_a_line(text: &str) -> bool {
    let (_, is_whole) = quote_within(text, MAX_LINE);
    is_whole
}

/// Says how to get the next page, if there is one.
fn continuation(reached: usize, size: usize) -> String {
    if reached < size {
        format!("For more of the {size} bytes, call `show` again with offset {reached}.")
    } else {
        String::new()
    }
}

/// The first lines of `text` that fit in `limit` bytes, and at least one.
fn whole_lines(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let end = clip(text, limit)
        .rfind('\n')
        .or_else(|| text.find('\n'))
        .map_or(text.len(), |end| end + 1);
    &text[..end]
}

/// Messages as the hook shows them, each followed by the remark that comes with it.
pub fn rows<'a>(
    client: &mut Client,
    messages: impl IntoIterator<Item = (&'a MessageView, &'a str)>,
) -> Result<String> {
    let rooms = client.call(&rooms::List { all: true })?.rooms;
    let parlor = client.dir.command();
    let mut lines = String::new();
    for (message, remark) in messages {
        if let Some(room) = rooms.iter().find(|room| room.name.room == message.room) {
            let line = message_line(&parlor, &room.name, message, MAX_LINE);
            lines += &format!("{line}{remark}\n");
        }
    }
    if lines.is_empty() {
        return Ok("No messages.\n".to_owned());
    }
    Ok(format!("{}\n{lines}", super::QUOTED))
}
