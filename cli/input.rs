//! Arguments and standard input.

use std::io::{self, IsTerminal, Read, Write};

use clap::builder::TypedValueParser;
pub use parlor_api::time::parse_duration as duration;
use parlor_api::{Code, Explain, Result, fail};
use parlor_sync::MAX_TEXT;
use serde::de::{DeserializeOwned, IntoDeserializer};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Parses one of `names` as the value that has this name in JSON.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    let parse = |name: String| -> Result<T, serde::de::value::Error> {
        T::deserialize(name.into_deserializer())
    };
    clap::builder::PossibleValuesParser::new(names).try_map(parse)
}

/// `argument`, or for `-` standard input, less a byte-order mark and the last line's end.
pub fn text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    let limit = MAX_TEXT + BYTE_ORDER_MARK.len_utf8() + "\r\n".len();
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
    let text = String::from_utf8(bytes).explain(
        Code::Usage,
        "standard input is not UTF-8 text; convert it, or use `parlor room send`",
    )?;
    let text = text
        .trim_start_matches(BYTE_ORDER_MARK)
        .replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}

/// A passphrase, typed unseen at a terminal or read as a line of standard input.
pub fn passphrase(prompt: &str) -> Result<String> {
    let line = if io::stdin().is_terminal() {
        rpassword::prompt_password(prompt)
    } else {
        read_line()
    };
    let line = line.explain(Code::Failed, "cannot read a passphrase")?;
    Ok(line
        .trim_start_matches(BYTE_ORDER_MARK)
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}

/// Asks a question at the terminal, and returns the line that was typed.
pub fn ask(question: &str) -> Result<String> {
    _ = write!(io::stderr(), "{question} ");
    let line = read_line().explain(Code::Failed, "cannot read the answer")?;
    Ok(line.trim().to_owned())
}

/// Asks a question to which any answer but `y` or `yes` means no.
pub fn confirm(question: &str) -> Result<bool> {
    let answer = ask(&format!("{question} [y/N]"))?.to_lowercase();
    Ok(answer == "y" || answer == "yes")
}

fn read_line() -> io::Result<String> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(line)
}
