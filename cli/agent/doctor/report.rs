//! What the doctor found, and how it is printed.

use parlor_api::{
    Code, Result,
    text::{count, printable},
};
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
pub enum Verdict {
    Ok,
    /// A limit to know of, or something that may well be as intended.
    Note,
    Fail,
}

#[derive(Default)]
pub struct Report {
    /// What the checks that are added next are about.
    pub subject: String,
    checks: Vec<Check>,
}

impl Report {
    pub fn add(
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

    pub fn ok(&mut self, check: &'static str, detail: impl ToString) {
        self.add(check, Verdict::Ok, detail, None);
    }

    pub fn note(&mut self, check: &'static str, detail: impl ToString) {
        self.add(check, Verdict::Note, detail, None);
    }

    pub fn fail(&mut self, check: &'static str, detail: impl ToString, fix: impl ToString) {
        self.add(check, Verdict::Fail, detail, Some(fix.to_string()));
    }

    /// Prints every check, and fails if any did.
    pub fn finish(&self, app: &App) -> Result<()> {
        let data = json!({ "checks": self.checks });
        let failures = self
            .checks
            .iter()
            .filter(|check| check.status == Verdict::Fail)
            .count();
        if failures == 0 {
            return app.out.done(&data, |_| self.text());
        }
        if !app.out.json {
            // The checks have failed whether or not this is read.
            _ = app.out.done(&data, |_| self.text());
        }
        let failure = format!(
            "{} failed. Each is shown with its fix.",
            count(failures, "check")
        );
        Err(Code::Refused.error(failure).with_data(&data))
    }

    fn text(&self) -> String {
        let mut lines = Vec::new();
        for checks in self.checks.chunk_by(|a, b| a.subject == b.subject) {
            lines.push(paint(BOLD, printable(&checks[0].subject)));
            lines.extend(checks.iter().map(Check::text));
        }
        lines.join("\n")
    }
}

impl Check {
    fn text(&self) -> String {
        let status = match self.status {
            Verdict::Ok => paint(DIM, "ok  "),
            Verdict::Note => "note".to_owned(),
            Verdict::Fail => paint(ALERT, "FAIL"),
        };
        let mut text = format!(
            "  {status}  {:<12}  {}",
            self.check,
            printable(&self.detail)
        );
        if let Some(fix) = &self.fix {
            text += &format!("\n{:22}fix: {}", "", printable(fix));
        }
        text
    }
}
