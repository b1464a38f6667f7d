//! The claims overview.

use std::time::Duration;

use parlor_api::{
    claims::{ClaimState, ClaimView},
    time::roughly,
};
use ratatui::layout::{
    Constraint::{Fill, Length},
    Rect,
};

use super::{canvas::Canvas, list::List};
use crate::{
    state::UiState,
    styling::{DIM, PLAIN, Row, WARN, prefixed, prose, row, span, speaker},
};

/// From here on the time left is counted in seconds.
const SOON: Duration = Duration::from_secs(90);

pub fn draw(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let width = area.width.into();
    let mut detail = Vec::new();
    if let Some(claim) = ui.claim() {
        detail.extend(prose(
            &format!("{} is {}.", claim.quoted(), claim.standing()),
            PLAIN,
            width,
        ));
        let paths = (!claim.paths.is_empty()).then(|| format!("Paths: {}", claim.paths.join(", ")));
        detail.extend(paths.iter().flat_map(|paths| prose(paths, DIM, width)));
    }
    if let Some(voting) = ui
        .overview
        .voting
        .as_ref()
        .filter(|voting| !voting.can_agree)
    {
        detail.extend(
            voting
                .summary
                .iter()
                .flat_map(|sentence| prose(sentence, WARN, width)),
        );
    }
    let columns = [("WORK", Fill(1)), ("HOLDER", Fill(1)), ("LEFT", Length(4))];
    let empty = "Nothing is claimed. Press c to claim work or paths.";
    List {
        items: &ui.overview.claims,
        columns,
        empty,
        detail,
    }
    .draw(ui, canvas, area, |claim, canvas| {
        [work(ui, claim), holder(claim), time_left(claim, canvas)]
    });
}

/// A task is claimed by its id, and known by its title.
pub fn work(ui: &UiState, claim: &ClaimView) -> Row {
    let id = claim
        .work
        .strip_prefix("task:")
        .and_then(|id| id.parse().ok());
    let task = ui.overview.tasks.iter().find(|task| Some(task.id) == id);
    task.map_or_else(|| row(&claim.work, PLAIN), super::tasks::titled)
}

pub fn holder(claim: &ClaimView) -> Row {
    let mut holder = Row::from(speaker(&claim.holder));
    if claim.state == ClaimState::Reserved {
        holder = prefixed(span("for ", WARN), holder);
    }
    holder.extend(
        claim
            .idle
            .map(|idle| span(format!(" {}", idle.describe()), WARN)),
    );
    holder
}

/// Has the frame drawn again when the figure changes.
pub fn time_left(claim: &ClaimView, canvas: &mut Canvas) -> Row {
    match claim.expires.map(|expires| expires.remaining()) {
        None => row("-", DIM),
        Some(Duration::ZERO) => row("over", WARN),
        Some(left) => {
            canvas.stale_in(left.saturating_sub(SOON).max(Duration::from_secs(1)));
            row(roughly(left), if left < SOON { WARN } else { DIM })
        }
    }
}
