//! Standard output and standard error: readable text, or one JSON envelope a line.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use parlor_api::{
    Code, Error, Explain, Result,
    text::{printable_lines, printable_text, shell_word},
    time::Time,
};
use parlor_hooks::identity::Asked;
use serde::Serialize;
use serde_json::json;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ALERT: Style = AnsiColor::Red.on_default().bold();
pub const NAME: Style = AnsiColor::Cyan.on_default();

/// The message of the error that ends a command whose reader, such as `head`, has had enough.
const READER_GONE: &str = "nothing reads the output any more.";

pub struct Output {
    pub json: bool,
    command: String,
}

#[derive(Serialize)]
struct Envelope<'a, D> {
    version: u8,
    status: &'a str,
    command: &'a str,
    data: D,
    meta: serde_json::Value,
    error: serde_json::Value,
}

/// Colour reaches only a terminal that wants it.
pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A peer's `text` as a command's whole result. Into a file or a pipe tabs stay, as a patch needs them.
pub fn document(text: &str) -> String {
    let tab = if io::stdout().is_terminal() {
        "    "
    } else {
        "\t"
    };
    printable_text(text, tab)
}

impl Output {
    pub fn new(json: bool, command: String) -> Self {
        Self { json, command }
    }

    /// The command's result. Whatever a peer controls in `text` must have been made printable.
    pub fn done<T: Serialize>(&self, data: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json {
            self.envelope("ok", data, json!({}))
        } else {
            self.line(&text(data))
        }
    }

    /// One item of a stream.
    pub fn progress<T: Serialize>(&self, data: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json {
            self.envelope("progress", data, json!({}))
        } else {
            self.line(&text(data))
        }
    }

    /// Advice for a person, kept off standard output so that a result can be piped.
    pub fn hint(&self, text: impl AsRef<str>) {
        if self.json {
            return;
        }
        for line in printable_lines(text.as_ref()) {
            _ = writeln!(io::stderr(), "{line}");
        }
    }

    /// Reports the error that ends the command, and gives the code to exit with.
    pub fn fail(&self, error: Error) -> ExitCode {
        if error.message == READER_GONE {
            return ExitCode::SUCCESS;
        }
        let mut message = crate::remedies::describe(&error);
        if error.code == Code::Operator {
            message += &format!(" Ask the operator to run: {}", command_for_operator());
        }
        if self.json {
            let data = error.data.as_deref().cloned().unwrap_or(json!({}));
            _ = self.envelope(
                "error",
                &data,
                json!({ "code": error.code, "message": message }),
            );
        } else {
            let lines: Vec<String> = printable_lines(&message).collect();
            _ = writeln!(
                anstream::stderr(),
                "{} {}",
                paint(ALERT, "error:"),
                lines.join("\n       ")
            );
        }
        ExitCode::from(error.code.exit())
    }

    fn envelope(
        &self,
        status: &str,
        data: &impl Serialize,
        error: serde_json::Value,
    ) -> Result<()> {
        let envelope = Envelope {
            version: 1,
            status,
            command: &self.command,
            data,
            meta: json!({ "ts": Time::now() }),
            error,
        };
        let line = serde_json::to_string(&envelope).explain(Code::Failed, "cannot write JSON")?;
        write_line(io::stdout().lock(), &line)
    }

    fn line(&self, text: &str) -> Result<()> {
        if text.is_empty() {
            Ok(())
        } else {
            write_line(anstream::stdout().lock(), text)
        }
    }
}

fn write_line(mut out: impl Write, text: &str) -> Result<()> {
    let written = out.write_all(format!("{text}\n").as_bytes());
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            Err(Code::Failed.error(READER_GONE))
        }
        written => written.explain(Code::Failed, "cannot write the output"),
    }
}

/// This command line, for the node that the agent would have acted as.
fn command_for_operator() -> String {
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let names_node = words
        .iter()
        .any(|word| word == "--node" || word.starts_with("--node="));
    let mut line = match Asked::default().client() {
        Ok(client) if !names_node => client.dir.command(),
        _ => "parlor".to_owned(),
    };
    for word in words.iter().filter(|word| *word != "--json") {
        line += &format!(" {}", shell_word(word));
    }
    line
}
