//! One message. Its heading starts at the edge and its text stands behind a bar, so that no line of text
//! can pass for the heading of another.

use indicatif::HumanBytes;
use parlor_api::{
    Who,
    messages::MessageView,
    terminal::Entry,
    text::{clip, count},
};
use parlor_sync::Message;

use super::markup;
use crate::styling::{
    ACCENT, BAD, DIM, GOOD, PICKED, PLAIN, Row, WARN, age, cut, label, name, name_style, prefixed,
    row, span, speaker, spread,
};

const NAMED_RECIPIENTS: usize = 3;

/// For the timeline, in at most `height` rows of text.
pub fn brief(entry: &Entry, width: usize, height: usize) -> Vec<Row> {
    let message = &entry.message;
    let inside = width.saturating_sub(2);
    let mut body = Vec::from_iter(
        message
            .re
            .map(|_| cut(quotation(entry.question.as_ref()), inside)),
    );
    let mut text = markup::rows(&message.text, inside);
    body.extend(text.by_ref().take(height));
    if text.next().is_some() || message.artifact.is_some() {
        body.push(row(
            format!(
                "… {} in all: pick it and press Enter",
                HumanBytes(message.size as u64)
            ),
            DIM,
        ));
    }
    let replies = match entry.replies {
        0 => String::new(),
        1 => "1 reply · ".to_owned(),
        many => format!("{many} replies · "),
    };
    assemble(message, replies + &age(message.ts), body, width)
}

pub fn whole(message: &MessageView, width: usize) -> Vec<Row> {
    let mut body: Vec<Row> = markup::rows(&message.text, width.saturating_sub(2)).collect();
    body.extend(message.artifact.map(|_| {
        row(
            format!("… the start of {}", count(message.size, "byte")),
            DIM,
        )
    }));
    let mut rows = assemble(message, message.ts.relative(), body, width);
    rows.extend([
        row(format!("  {}  {}", message.ts, message.id), DIM),
        Row::default(),
    ]);
    rows
}

fn assemble(message: &MessageView, when: String, mut body: Vec<Row>, width: usize) -> Vec<Row> {
    body.extend(message.file.as_ref().map(|file| {
        let kind = if file.folder { "folder" } else { "file" };
        let size = span(format!("  {kind}, {}", HumanBytes(file.size)), DIM);
        Row::from(vec![
            span("↓ ", ACCENT),
            span(label(&file.name, width / 2), ACCENT.underlined()),
            size,
        ])
    }));
    let is_mine = message.to.iter().any(Who::is_self);
    let bar = span(
        if is_mine { "┃ " } else { "│ " },
        if message.urgent {
            BAD
        } else {
            name_style(&message.from())
        },
    );
    let body = body.into_iter().map(|row| prefixed(bar.clone(), row));
    std::iter::once(spread(heading(message), row(when, DIM), width))
        .chain(body)
        .collect()
}

/// Ours comes before what a peer worded, so that a narrow screen cuts the peer's.
fn heading(message: &MessageView) -> Row {
    let mut heading = Row::from(speaker(&message.from()));
    let mut to: Vec<&Who> = message.to.iter().collect();
    to.sort_by_key(|who| !who.is_self());
    for (index, who) in to.iter().take(NAMED_RECIPIENTS).enumerate() {
        heading.extend([span(if index == 0 { " → " } else { ", " }, DIM), name(who)]);
    }
    heading.extend(
        (to.len() > NAMED_RECIPIENTS)
            .then(|| span(format!(" +{}", to.len() - NAMED_RECIPIENTS), DIM)),
    );
    heading.extend(tags(message.urgent, &message.kind));
    heading.extend(message.ack.then(|| span("  wants ack", WARN)));
    let work = message
        .work
        .as_ref()
        .filter(|work| !message.text.ends_with(*work));
    heading.extend(work.map(|work| span(format!("  {}", label(work, 40)), DIM)));
    heading
}

pub fn tags(urgent: bool, kind: &str) -> Row {
    let style = match kind {
        Message::ASK | "instruction" => WARN,
        "alert" | "blocked" => BAD,
        "answer" | "result" => GOOD,
        _ => DIM,
    };
    let mut tags = Row::default();
    if urgent {
        tags.extend([" ".into(), span(" urgent ", BAD.patch(PICKED).bold())]);
    }
    if kind != "info" {
        tags.push_span(span(format!(" [{kind}]"), style));
    }
    tags
}

/// The start of a message on one line.
pub fn gist(message: &MessageView) -> String {
    let text = match &message.file {
        Some(file) if message.text.is_empty() => &file.name,
        _ => &message.text,
    };
    clip(text, 600)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// What a reply is about.
pub fn quotation(question: Option<&MessageView>) -> Row {
    let Some(question) = question else {
        return row("↳ a message that cannot be read here", DIM);
    };
    let author = name(&question.from()).style(PLAIN.patch(DIM));
    Row::from(vec![
        span("↳ ", DIM),
        author,
        span(format!(": {}", gist(question)), DIM.italic()),
    ])
}
