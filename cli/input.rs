//! Arguments and standard input.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use parlor_node::{Code, Explain, Result, fail};
use parlor_sync::MAX_TEXT;

/// Longer than anything is worth waiting for, and short enough that no sum of times overflows.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Seconds, or a number with a unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration
        .filter(|duration| *duration <= LONGEST)
        .ok_or("give seconds, or such as 90s, 15m, 2h or 7d".to_owned())
}

/// `argument`, or for `-` standard input, less a byte-order mark and the last line's end.
pub fn text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    let limit = MAX_TEXT + "\u{feff}\r\n".len();
    io::stdin()
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .explain(Code::Failed, "cannot read standard input")?;
    if bytes.len() > limit {
        fail!(
            TooLarge,
            "standard input holds more than 4 MiB, which is the limit. Offer it as a file with `parlor room send`."
        );
    }
    let text = String::from_utf8(bytes)
        .explain(Code::Usage, "standard input is not UTF-8 text; convert it, or use `parlor room send`")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}

/// A passphrase, typed unseen at a terminal or read as a line of standard input.
pub fn passphrase(prompt: &str) -> Result<String> {
    let mut line = String::new();
    let read = if io::stdin().is_terminal() {
        rpassword::prompt_password(prompt)
    } else {
        io::stdin().read_line(&mut line).map(|_| line)
    };
    Ok(read
        .explain(Code::Failed, "cannot read a passphrase")?
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}
