//! Who is in the room, who is there now, and who can read whom.

use parlor_api::{Caller, rooms::Member};
use parlor_sync::Role;
use ratatui::{
    layout::{
        Constraint::{Fill, Length},
        Rect,
    },
    text::Span,
};

use super::{canvas::Canvas, list::List};
use crate::{
    dialogs::grouped,
    state::UiState,
    styling::{DIM, GOOD, PLAIN, Row, WARN, label, name, prose, row, span},
};

/// A member that the operator has yet to decide about.
pub fn is_stranger(member: &Member) -> bool {
    !member.trusted && member.role > Role::Relay
}

pub fn reads_both_ways(member: &Member) -> bool {
    member.role == Role::Relay || (member.trusted && member.trusts_me)
}

pub fn presence(member: &Member) -> Span<'static> {
    if member.online {
        span("●", GOOD)
    } else {
        span("○", DIM)
    }
}

pub fn draw(ui: &UiState, canvas: &mut Canvas, area: Rect) {
    let width = area.width.into();
    let mut detail = ui
        .member()
        .map(|member| detail(ui, member, width))
        .unwrap_or_default();
    detail.extend(
        ui.overview
            .status
            .iter()
            .flat_map(|status| &status.problems)
            .flat_map(|problem| prose(problem, WARN, width)),
    );
    let columns = [
        ("  MEMBER", Fill(1)),
        ("ROLE", Length(8)),
        ("YOU TRUST", Length(9)),
        ("TRUSTS YOU", Length(10)),
    ];
    List {
        items: ui.overview.members(),
        columns,
        empty: "",
        detail,
    }
    .draw(ui, canvas, area, |member, _| {
        let trust = |given| match given {
            _ if member.who.is_self() || member.role == Role::Relay => row("-", DIM),
            true => row("✓ yes", GOOD),
            false => row("✗ no", WARN),
        };
        let who = Row::from(vec![presence(member), " ".into(), name(&member.who)]);
        [
            who,
            row(member.role.to_string(), PLAIN),
            trust(member.trusted),
            trust(member.trusts_me),
        ]
    });
}

fn detail(ui: &UiState, member: &Member, width: usize) -> Vec<Row> {
    let link = if member.who.is_self() {
        "this node".to_owned()
    } else {
        member.reach.to_string()
    };
    let mut rows = vec![Row::from(vec![
        name(&member.who),
        span(format!("  {link}"), DIM),
    ])];
    rows.extend(prose(&grouped(member.who.fingerprint), DIM, width));
    let advice = match (member.trusted, member.trusts_me) {
        _ if reads_both_ways(member) => "",
        (false, true) => "It trusts you. Press t to compare its fingerprint and trust it.",
        (false, false) => {
            "Press t to compare its fingerprint and trust it. Its operator must do the same for yours (f)."
        }
        (true, _) => "It has yet to trust you. Give its operator your fingerprint (f).",
    };
    rows.extend(prose(advice, WARN, width));
    rows.extend(session_rows(ui, member));
    rows
}

/// The member's live sessions, and then others that wrote lately.
fn session_rows(ui: &UiState, member: &Member) -> Vec<Row> {
    let fingerprint = member.who.fingerprint;
    let live = match &ui.sessions {
        Some((of, Ok(sessions))) if *of == fingerprint && member.online => &sessions[..],
        _ => &[],
    };
    let mut rows = Vec::new();
    for session in live {
        let harness = session
            .harness
            .as_ref()
            .map(|harness| format!("{}, ", label(harness, 12)));
        let about = format!(
            "  {}{}, active {}",
            harness.unwrap_or_default(),
            session.state,
            session.last_active.relative()
        );
        rows.push(session_row(&session.name, about));
    }
    for speaker in &ui.overview.speakers {
        let Some(name) = speaker.who.session.as_deref() else {
            continue;
        };
        let is_listed = live.iter().any(|session| session.name == name);
        if speaker.who.fingerprint == fingerprint && name != Caller::TERMINAL && !is_listed {
            rows.push(session_row(
                name,
                format!("  wrote {}", speaker.ts.relative()),
            ));
        }
    }
    rows
}

fn session_row(name: &str, about: String) -> Row {
    Row::from(vec![
        span(format!("/{}", label(name, 30)), PLAIN),
        span(about, DIM),
    ])
}
