//! How an agent's steps are shown. A model's words are made printable like any peer's.

use parlor_agents::{Step, TimedStep};
use parlor_api::text::{clip, count, printable, printable_lines, quote_within};

use super::view::tokens;
use crate::output::{ALERT, DIM, paint};

pub fn line(TimedStep { ts, step }: &TimedStep) -> String {
    format!("{} {}", paint(DIM, ts), describe(step))
}

fn describe(step: &Step) -> String {
    match step {
        Step::Started { pid } => format!("started as process {pid}"),
        Step::Began { from, text, .. } => with_excerpt(format!("work from {from}"), text),
        Step::News { text } => format!("news {}", excerpt(text.lines().last().unwrap_or_default())),
        Step::Answered { message, usage } => {
            let text = message.content.first_text().unwrap_or_default();
            with_excerpt(format!("model ({})", tokens(*usage)), text)
        }
        Step::Calling { tool, arguments } => {
            let call = format!("{tool} {arguments}");
            format!("calls {}", printable(clip(&call, 200)))
        }
        Step::Returned { result, failed, .. } => {
            let verb = if *failed { "fails" } else { "gets" };
            format!("  {verb} {}", excerpt(result))
        }
        Step::Retrying { cause, pause_ms } => {
            format!("tries again in {:.1}s: {cause}", *pause_ms as f64 / 1e3)
        }
        Step::Summarized { turns, usage, .. } => {
            format!("summarises {} ({})", count(*turns, "turn"), tokens(*usage))
        }
        Step::Allotted { child, tokens } => format!("gives {child} {tokens} tokens"),
        Step::Delegated(delegation) => format!("instructs {}", delegation.name),
        Step::Heard { text, .. } => format!("hears {}", excerpt(text)),
        Step::HarnessSession { id } => format!("harness session {}", excerpt(id)),
        Step::Harness { text, tool, usage } => match (tool, text) {
            (Some(tool), _) => format!("calls {}", printable(tool)),
            (None, Some(text)) => format!("model {}", excerpt(text)),
            (None, None) => format!("model ({})", tokens(*usage)),
        },
        Step::Ended { text, stopped, .. } => ending(text, stopped.as_deref()),
        Step::Erased { .. } => paint(DIM, "erased, with text that was redacted or has expired"),
        Step::Stopped { why } => format!("ended: {}", printable(why)),
    }
}

fn ending(answer: &str, stopped: Option<&str>) -> String {
    let mut shown = match stopped {
        Some(why) => paint(ALERT, format!("stops: {}", printable(why))),
        None => "answers".to_owned(),
    };
    for line in printable_lines(answer) {
        shown += &format!("\n    {line}");
    }
    shown.trim_end().to_owned()
}

fn with_excerpt(heading: String, text: &str) -> String {
    if text.trim().is_empty() {
        return heading;
    }
    format!("{heading} {}", excerpt(text))
}

fn excerpt(text: &str) -> String {
    let (quoted, is_whole) = quote_within(text, 160);
    if is_whole { quoted } else { quoted + "..." }
}
