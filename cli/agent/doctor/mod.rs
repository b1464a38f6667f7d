//! `parlor agent doctor`: each link between a harness and the other members, checked in turn.

mod guard;
mod harness;
mod node;

use parlor_api::{
    Code, Home, Result,
    text::{count, printable},
};
use parlor_hooks::{Harness, identity, install::Wiring};
use serde::Serialize;
use serde_json::json;

use crate::{
    app::App,
    output::{ALERT, BOLD, DIM, paint},
};

#[derive(Serialize)]
struct Check {
    /// The harness or node that it is about.
    subject: String,
    check: &'static str,
    status: Verdict,
    detail: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    /// A limit to know of, or something that may well be as intended.
    Note,
    Fail,
}

#[derive(Default)]
struct Report {
    subject: String,
    checks: Vec<Check>,
}

impl Report {
    fn add(
        &mut self,
        check: &'static str,
        status: Verdict,
        detail: impl ToString,
        fix: Option<String>,
    ) {
        self.checks.push(Check {
            subject: self.subject.clone(),
            check,
            status,
            detail: detail.to_string(),
            fix,
        });
    }

    fn ok(&mut self, check: &'static str, detail: impl ToString) {
        self.add(check, Verdict::Ok, detail, None);
    }

    fn note(&mut self, check: &'static str, detail: impl ToString) {
        self.add(check, Verdict::Note, detail, None);
    }

    fn fail(&mut self, check: &'static str, detail: impl ToString, fix: impl ToString) {
        self.add(check, Verdict::Fail, detail, Some(fix.to_string()));
    }

    fn text(&self) -> String {
        let mut lines = Vec::new();
        for checks in self.checks.chunk_by(|a, b| a.subject == b.subject) {
            lines.push(paint(BOLD, printable(&checks[0].subject)));
            for Check {
                check,
                status,
                detail,
                fix,
                ..
            } in checks
            {
                let status = match status {
                    Verdict::Ok => paint(DIM, "ok  "),
                    Verdict::Note => "note".to_owned(),
                    Verdict::Fail => paint(ALERT, "FAIL"),
                };
                lines.push(format!("  {status}  {check:<12}  {}", printable(detail)));
                lines.extend(
                    fix.iter()
                        .map(|fix| format!("{:22}fix: {}", "", printable(fix))),
                );
            }
        }
        lines.join("\n")
    }
}

pub fn run(app: &App, room: Option<&str>) -> Result<()> {
    // An agent may look at its own node only.
    let own = identity::is_agent().then(|| app.client()).transpose()?;
    let asked = own
        .as_ref()
        .map(|client| &client.dir.name)
        .or(app.asked.node.as_ref());
    let (mut report, mut nodes) = (Report::default(), Vec::new());
    for wiring in Harness::ALL.map(Wiring::locate) {
        nodes.extend(harness::examine(
            &mut report,
            &wiring?,
            asked.map(String::as_str),
        ));
    }
    if nodes.is_empty() {
        report.subject = "Harnesses".to_owned();
        let node = asked
            .map(|node| format!(" --node {node}"))
            .unwrap_or_default();
        let fix =
            format!("parlor agent setup HARNESS{node}, with claude, codex, opencode or gemini");
        report.fail(
            "wiring",
            "none has Parlor's hooks in its user settings",
            fix,
        );
        nodes.extend(asked.map(|node| (node.clone(), None)));
    }
    nodes.sort();
    nodes.dedup_by(|a, b| a.0 == b.0);
    for (name, passphrase_file) in nodes {
        let mut client = match &own {
            Some(client) => client.clone(),
            None => super::as_operator(app, Home::locate()?.node(&name)?),
        };
        // Only what the hook has can unlock the node for it.
        client.passphrase_file = passphrase_file.or(client.passphrase_file);
        node::examine(&mut report, client, room);
    }
    guard::examine(&mut report);
    let failed = report
        .checks
        .iter()
        .filter(|check| check.status == Verdict::Fail)
        .count();
    let data = json!({ "checks": report.checks });
    if failed == 0 {
        return app.out.done(&data, |_| report.text());
    }
    if !app.out.json {
        // The checks have failed whether or not this is read.
        _ = app.out.done(&data, |_| report.text());
    }
    let failure = format!(
        "{} failed. Each is shown with its fix.",
        count(failed, "check")
    );
    Err(Code::Refused.error(failure).with_data(&data))
}
