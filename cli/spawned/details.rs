//! `agent info`.

use parlor_api::{
    agents::{Spec, Totals},
    text::{count, listed, printable},
    time::roughly,
};

use super::view::{View, tokens};
use crate::output::{DIM, paint};

pub fn of(view: &View) -> String {
    let View { spec, totals, .. } = view;
    let mut rows = vec![
        (
            "agent",
            format!("{} ({}) on node {}", spec.name, spec.agent_id, view.node),
        ),
        ("status", status(view)),
        ("role", role(spec)),
        ("model", spec.engine.to_string()),
        (
            "rooms",
            listed(spec.rooms.iter().map(|joined| joined.room.short())),
        ),
        ("works for", senders(spec)),
        ("workspace", workspace(spec)),
        ("limits", limits(spec, totals)),
        (
            "used",
            format!("{}, {}", count(totals.turns, "turn"), tokens(totals.usage)),
        ),
    ];
    rows.extend(totals.last_active.map(|time| ("active", time.relative())));
    rows.extend(totals.last_stop.clone().map(|why| ("last stop", why)));
    let line = |(label, text): (&str, String)| {
        format!("{} {}", paint(DIM, format!("{label:10}")), printable(&text))
    };
    rows.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn status(view: &View) -> String {
    match view.pid {
        Some(pid) => format!("{}, process {pid}", view.status),
        None => view.status.to_string(),
    }
}

fn role(spec: &Spec) -> String {
    let mut role = format!("{}, {}", spec.role, spec.exec_mode);
    if let Some(every) = spec.every {
        role += &format!(" every {}", roughly(every));
    }
    role
}

fn senders(spec: &Spec) -> String {
    let mut senders = vec!["the operator".to_owned()];
    senders.extend(
        spec.parent
            .as_ref()
            .map(|parent| format!("its parent {parent}")),
    );
    senders.extend(spec.accept_from.iter().map(|member| member.name.clone()));
    listed(senders)
}

fn workspace(spec: &Spec) -> String {
    let mut workspace = spec.workspace.display().to_string();
    if spec.permissions.write {
        workspace += ", writes files";
    }
    if spec.permissions.commands {
        workspace += ", runs commands";
    }
    workspace
}

fn limits(spec: &Spec, totals: &Totals) -> String {
    let limits = spec.limits;
    let mut parts = vec![
        count(limits.max_iterations, "iteration"),
        count(limits.max_auto_turns, "automatic turn"),
        format!("{} tokens of context", limits.max_context_tokens),
    ];
    if let Some(budget) = limits.max_tokens {
        let left = budget.saturating_sub(totals.spent());
        parts.push(format!("{left} of {budget} tokens left"));
    }
    if spec.is_overseer() {
        parts.push(format!(
            "depth {}, {} children",
            limits.max_depth, limits.max_children
        ));
    }
    listed(parts)
}
