//! How agents and their steps are shown. A model's words are made printable like any peer's.

use parlor_agents::{
    Spec, Step, Tally, Timed, Usage,
    registry::{Agent, Status},
};
use parlor_api::{
    text::{count, listed, printable, printable_lines, quote_within},
    time::roughly,
};
use serde::Serialize;

use crate::{
    output::{ALERT, DIM, paint},
    table::table,
};

#[derive(Serialize)]
pub struct View {
    pub node: String,
    pub status: Status,
    pub pid: Option<u32>,
    pub room: parlor_sync::RoomId,
    #[serde(flatten)]
    pub spec: Spec,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Serialize)]
pub struct Tree {
    #[serde(flatten)]
    agent: View,
    children: Vec<Tree>,
}

impl View {
    pub fn of(agent: &Agent) -> Self {
        let (node, spec, tally) = (
            agent.client.dir.name.clone(),
            agent.spec.clone(),
            agent.tally.clone(),
        );
        Self {
            node,
            status: agent.status(),
            pid: agent.pid(),
            room: spec.room(),
            spec,
            tally,
        }
    }

    fn row(&self, indent: &str) -> [String; 7] {
        let Self { spec, tally, .. } = self;
        [
            format!("{indent}{}", spec.name),
            spec.agent_id.clone(),
            spec.role.clone(),
            self.status.to_string(),
            self.node.clone(),
            spec.engine.to_string(),
            tally.usage.total().to_string(),
        ]
    }

    pub fn details(&self) -> String {
        let Self { spec, tally, .. } = self;
        let (limits, some) = (spec.limits, |text: &str, is: bool| {
            is.then(|| text.to_owned())
        });
        let senders = [
            some("the operator", true),
            spec.parent
                .as_ref()
                .map(|parent| format!("its parent {parent}")),
        ];
        let senders = senders
            .into_iter()
            .flatten()
            .chain(spec.accept_from.iter().map(|member| member.name.clone()));
        let may = [
            some("writes files", spec.permissions.write),
            some("runs commands", spec.permissions.commands),
        ];
        let limits = [
            Some(count(limits.max_iterations, "iteration")),
            Some(count(limits.max_auto_turns, "automatic turn")),
            Some(format!("{} tokens of context", limits.max_context_tokens)),
            limits.max_tokens.map(|budget| {
                format!(
                    "{} of {budget} tokens left",
                    budget.saturating_sub(tally.spent())
                )
            }),
            some(
                &format!(
                    "depth {}, {} children",
                    limits.max_depth, limits.max_children
                ),
                spec.is_overseer(),
            ),
        ];
        let every = spec
            .every
            .map(|every| format!(" every {}", roughly(every)))
            .unwrap_or_default();
        let rows = [
            (
                "agent",
                Some(format!(
                    "{} ({}) on node {}",
                    spec.name, spec.agent_id, self.node
                )),
            ),
            (
                "status",
                Some(listed(
                    [self.status.to_string()]
                        .into_iter()
                        .chain(self.pid.map(|pid| format!("process {pid}"))),
                )),
            ),
            (
                "role",
                Some(format!("{}, {}{every}", spec.role, spec.exec_mode)),
            ),
            ("model", Some(spec.engine.to_string())),
            (
                "rooms",
                Some(listed(spec.rooms.iter().map(|seat| seat.room.short()))),
            ),
            ("works for", Some(listed(senders))),
            (
                "workspace",
                Some(listed(
                    [spec.workspace.display().to_string()]
                        .into_iter()
                        .chain(may.into_iter().flatten()),
                )),
            ),
            ("limits", Some(listed(limits.into_iter().flatten()))),
            (
                "used",
                Some(format!(
                    "{}, {}",
                    count(tally.turns, "turn"),
                    tokens(tally.usage)
                )),
            ),
            ("active", tally.last_active.map(|time| time.relative())),
            ("last stop", tally.last_stop.clone()),
        ];
        let line = |(label, text): (&str, Option<String>)| {
            Some(format!(
                "{} {}",
                paint(DIM, format!("{label:10}")),
                printable(&text?)
            ))
        };
        rows.into_iter()
            .filter_map(line)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Tree {
    pub fn of(agent: &Agent, all: &[Agent]) -> Self {
        let children = all
            .iter()
            .filter(|other| other.spec.parent.as_ref() == Some(&agent.spec.agent_id));
        Self {
            agent: View::of(agent),
            children: children.map(|child| Self::of(child, all)).collect(),
        }
    }

    fn rows(&self, own: &str, below: &str) -> Vec<[String; 7]> {
        let children = self.children.iter().enumerate().flat_map(|(index, child)| {
            let (branch, trunk) = if index + 1 == self.children.len() {
                ("└ ", "  ")
            } else {
                ("├ ", "│ ")
            };
            child.rows(&format!("{below}{branch}"), &format!("{below}{trunk}"))
        });
        std::iter::once(self.agent.row(own))
            .chain(children)
            .collect()
    }
}

pub fn list(agents: &[View]) -> String {
    rows(agents.iter().map(|agent| agent.row("")).collect())
}

pub fn hierarchy(trees: &[Tree]) -> String {
    rows(trees.iter().flat_map(|tree| tree.rows("", "")).collect())
}

fn rows(rows: Vec<[String; 7]>) -> String {
    if rows.is_empty() {
        return "No agents. Start one with `parlor agent spawn`.".to_owned();
    }
    table(
        ["NAME", "ID", "ROLE", "STATUS", "NODE", "MODEL", "TOKENS"],
        rows,
    )
}

fn tokens(usage: Usage) -> String {
    format!(
        "{} tokens in, {} out",
        usage.input_tokens, usage.output_tokens
    )
}

pub fn step(Timed { ts, step }: &Timed) -> String {
    let short = |text: &str| match quote_within(text, 160) {
        (quoted, true) => quoted,
        (quoted, false) => quoted + "...",
    };
    let said = |text: Option<&str>| {
        text.filter(|text| !text.trim().is_empty())
            .map(|text| format!(" {}", short(text)))
            .unwrap_or_default()
    };
    let text = match step {
        Step::Started { pid } => format!("started as process {pid}"),
        Step::Began { from, text, .. } => format!("work from {from}{}", said(Some(text))),
        Step::News { text } => format!("news {}", short(text.lines().last().unwrap_or_default())),
        Step::Answered { message, usage } => {
            format!(
                "model ({}){}",
                tokens(*usage),
                said(message.content.first_text())
            )
        }
        Step::Calling { tool, arguments } => {
            format!(
                "calls {}",
                printable(parlor_api::text::clip(&format!("{tool} {arguments}"), 200))
            )
        }
        Step::Returned { result, failed, .. } => {
            format!(
                "  {} {}",
                if *failed { "fails" } else { "gets" },
                short(result)
            )
        }
        Step::Retrying { cause, pause_ms } => {
            format!("tries again in {:.1}s: {cause}", *pause_ms as f64 / 1e3)
        }
        Step::Summarized { turns, usage, .. } => {
            format!("summarises {} ({})", count(*turns, "turn"), tokens(*usage))
        }
        Step::Allotted { child, tokens } => format!("gives {child} {tokens} tokens"),
        Step::Delegated(errand) => format!("instructs {}", errand.name),
        Step::Heard { text, .. } => format!("hears {}", short(text)),
        Step::HarnessSession { id } => format!("harness session {}", short(id)),
        Step::Harness {
            tool: Some(tool), ..
        } => format!("calls {}", printable(tool)),
        Step::Harness {
            text: Some(text), ..
        } => format!("model {}", short(text)),
        Step::Harness { usage, .. } => format!("model ({})", tokens(*usage)),
        Step::Ended { text, stopped, .. } => {
            let how = stopped.as_ref().map_or("answers".to_owned(), |why| {
                paint(ALERT, format!("stops: {}", printable(why)))
            });
            printable_lines(text)
                .fold(how, |shown, line| shown + "\n    " + &line)
                .trim_end()
                .to_owned()
        }
        Step::Erased { .. } => paint(DIM, "erased, with text that was redacted or has expired"),
        Step::Stopped { why } => format!("ended: {}", printable(why)),
    };
    format!("{} {text}", paint(DIM, ts))
}
