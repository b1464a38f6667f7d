//! The one JSON object that a hook may print, and the watchdog that ends a hook which takes too long.

use std::{
    io::{self, Write},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use parlor_api::{
    sessions::Moment,
    text::{clip, printable},
};
use serde_json::{Value, json};

use crate::harness::USUAL_PROMPT_EVENT;

/// A turn waits no longer than this for the hook.
const DEADLINE: Duration = Duration::from_millis(1700);
const TOO_LATE: &str =
    "the node did not answer in time. Nothing is lost: new messages come next turn.";
const MAX_CAUSE_BYTES: usize = 1000;

/// Set by whichever of the hook and its watchdog prints.
static HAS_PRINTED: AtomicBool = AtomicBool::new(false);
/// The name and the meaning of the harness's event, once that has been read.
static EVENT: OnceLock<(String, Moment)> = OnceLock::new();

pub fn set_event(name: String, moment: Moment) {
    _ = EVENT.set((name, moment));
}

pub fn start_watchdog() {
    thread::spawn(|| {
        thread::sleep(DEADLINE);
        // If the hook has printed, it is left to commit what it printed.
        if print_failure(TOO_LATE) {
            std::process::exit(0);
        }
    });
}

/// Tells the agent that its rooms may not be quiet: in one line, and only at the start of a turn. Returns
/// whether that was the first output.
pub fn print_failure(cause: &str) -> bool {
    let line = match EVENT.get() {
        None | Some((_, Moment::Prompt | Moment::Woken)) => {
            let cause = printable(cause);
            format!(
                "Parlor: could not read your rooms: {}",
                clip(&cause, MAX_CAUSE_BYTES)
            )
        }
        Some(_) => String::new(),
    };
    print(&line).unwrap_or(true)
}

/// Returns whether this was the first output, and so was printed.
pub fn print(text: &str) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    let is_first = !HAS_PRINTED.swap(true, Ordering::SeqCst);
    if is_first && !text.is_empty() {
        out.write_all(format!("{}\n", as_json(text)).as_bytes())?;
        out.flush()?;
    }
    Ok(is_first)
}

fn as_json(text: &str) -> Value {
    let event = match EVENT.get() {
        Some((_, Moment::End)) => return json!({ "decision": "block", "reason": text }),
        Some((name, _)) => name.as_str(),
        None => USUAL_PROMPT_EVENT,
    };
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
}
