//! How lists and trees of agents are shown.

use parlor_api::agents::{Agent, Spec, Status, Totals, Usage};
use serde::Serialize;

use crate::table::table;

#[derive(Serialize)]
pub struct View {
    pub node: String,
    pub status: Status,
    pub pid: Option<u32>,
    pub room: parlor_sync::RoomId,
    #[serde(flatten)]
    pub spec: Spec,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Serialize)]
pub struct Tree {
    #[serde(flatten)]
    agent: View,
    children: Vec<Tree>,
}

impl View {
    pub fn of(agent: &Agent) -> Self {
        Self {
            node: agent.client.dir.name.clone(),
            status: agent.status(),
            pid: agent.pid(),
            room: agent.spec.room(),
            spec: agent.spec.clone(),
            totals: agent.totals.clone(),
        }
    }

    fn row(&self, indent: &str) -> [String; 7] {
        let Self { spec, totals, .. } = self;
        [
            format!("{indent}{}", spec.name),
            spec.agent_id.clone(),
            spec.role.clone(),
            self.status.to_string(),
            self.node.clone(),
            spec.engine.to_string(),
            totals.usage.total().to_string(),
        ]
    }
}

impl Tree {
    pub fn of(agent: &Agent, all: &[Agent]) -> Self {
        let children = all
            .iter()
            .filter(|other| other.spec.is_child_of(&agent.spec));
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

pub fn tokens(usage: Usage) -> String {
    format!(
        "{} tokens in, {} out",
        usage.input_tokens, usage.output_tokens
    )
}
