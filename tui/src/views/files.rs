//! The files on offer, and those on their way.

use indicatif::HumanBytes;
use parlor_api::files::{Offer, OfferState, Progress};
use ratatui::layout::{
    Constraint::{Fill, Length},
    Rect,
};

use super::{canvas::Canvas, list::List};
use crate::{
    state::{Transfer, UiState},
    styling::{ACCENT, DIM, GOOD, PLAIN, Row, age, name, prose, row, span, spread},
};

const BAR: usize = 20;

pub fn draw(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let about = ui.offer().map(|offer| {
        format!(
            "Expires {}. SHA-256:\n{}",
            offer.file.expires.relative(),
            offer.file.sha256
        )
    });
    let detail = prose(&about.unwrap_or_default(), DIM, area.width.into());
    let columns = [
        ("NAME", Fill(2)),
        ("SIZE", Length(11)),
        ("FROM", Fill(1)),
        ("STATE", Length(7)),
        ("AGE", Length(4)),
    ];
    let empty = "No file is on offer. Press s to send one.";
    List {
        items: &ui.overview.files,
        columns,
        empty,
        detail,
    }
    .draw(ui, canvas, area, |offer, _| cells(offer));
}

fn cells(offer: &Offer) -> [Row; 5] {
    let slash = if offer.file.folder { "/" } else { "" };
    let state = if offer.state == OfferState::Stored {
        row("here", GOOD)
    } else {
        row("offered", PLAIN)
    };
    [
        row(format!("{}{slash}", offer.file.name), PLAIN),
        row(HumanBytes(offer.file.size).to_string(), PLAIN),
        name(&offer.from).into(),
        state,
        row(age(offer.ts), DIM),
    ]
}

pub fn progress(transfer: &Transfer, width: usize) -> Row {
    let Some(Progress { phase, done, total }) = transfer.progress else {
        return row(&transfer.name, DIM);
    };
    let share = (done as f64 / total.max(1) as f64).min(1.0);
    let filled = (share * BAR as f64) as usize;
    let figures = span(
        format!(" {:3.0}% of {}", share * 100.0, HumanBytes(total)),
        PLAIN,
    );
    let bar = Row::from(vec![
        span("█".repeat(filled), ACCENT),
        span("░".repeat(BAR - filled), DIM),
        figures,
    ]);
    spread(
        row(format!("{phase:?} {}", transfer.name), PLAIN),
        bar,
        width,
    )
}
