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
use crate::seat::client::{
    dialogs::grouped,
    look::{DIM, GOOD, PLAIN, Row, WARN, label, name, prose, row, span},
    seat::Seat,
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

pub fn draw(seat: &Seat, canvas: &mut Canvas, area: Rect) {
    let width = area.width.into();
    let mut detail = seat
        .member()
        .map(|member| detail(seat, member, width))
        .unwrap_or_default();
    detail.extend(
        seat.board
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
        items: seat.board.members(),
        columns,
        empty: "",
        detail,
    }
    .draw(seat, canvas, area, |member, _| {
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

fn detail(seat: &Seat, member: &Member, width: usize) -> Vec<Row> {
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
    let session = |name: &str, about: String| {
        Row::from(vec![
            span(format!("/{}", label(name, 30)), PLAIN),
            span(about, DIM),
        ])
    };
    let live = seat
        .sessions
        .as_ref()
        .filter(|(of, _)| *of == member.who.fingerprint && member.online);
    let live = live
        .and_then(|(_, sessions)| sessions.as_deref().ok())
        .unwrap_or_default();
    rows.extend(live.iter().map(|live| {
        let harness = live
            .harness
            .as_ref()
            .map(|harness| format!("{}, ", label(harness, 12)))
            .unwrap_or_default();
        session(
            &live.name,
            format!(
                "  {harness}{}, active {}",
                live.state,
                live.last_active.relative()
            ),
        )
    }));
    let heard = seat
        .board
        .voices
        .iter()
        .filter(|voice| voice.who.fingerprint == member.who.fingerprint);
    rows.extend(heard.filter_map(|voice| {
        let is_new =
            |name: &&str| *name != Caller::TERMINAL && live.iter().all(|live| live.name != *name);
        Some(session(
            voice.who.session.as_deref().filter(is_new)?,
            format!("  wrote {}", voice.ts.relative()),
        ))
    }));
    rows
}
