//! Standard output and standard error: readable text, or one JSON envelope a line.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use parlor_api::{
    Code, Error, Explain, Result,
    text::{printable, printable_lines, shell_word},
    time::Time,
};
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

/// A peer's `text`, safe to print, with `tab` for each tab.
pub fn printable_text(text: &str, tab: &str) -> String {
    let line = |line: &str| {
        line.split('\t')
            .map(printable)
            .collect::<Vec<_>>()
            .join(tab)
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A peer's `text` as a command's whole result. Into a file or a pipe tabs stay, as a patch needs them.
pub fn document(text: &str) -> String {
    printable_text(
        text,
        if io::stdout().is_terminal() {
            "    "
        } else {
            "\t"
        },
    )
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
        if !self.json {
            printable_lines(text.as_ref()).for_each(|line| _ = writeln!(io::stderr(), "{line}"));
        }
    }

    pub fn fail(&self, mut error: Error) -> ExitCode {
        if error.message == READER_GONE {
            return ExitCode::SUCCESS;
        }
        error.message = crate::remedies::describe(&error);
        if error.code == Code::Operator {
            error.message += &format!(" Ask the operator to run: {}", operators_line());
        }
        if self.json {
            let data = error.data.as_deref().cloned().unwrap_or(json!({}));
            _ = self.envelope(
                "error",
                &data,
                json!({ "code": error.code, "message": error.message }),
            );
        } else {
            let message = printable_lines(&error.message)
                .collect::<Vec<_>>()
                .join("\n       ");
            _ = writeln!(anstream::stderr(), "{} {message}", paint(ALERT, "error:"));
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
        write_line(
            io::stdout().lock(),
            &serde_json::to_string(&envelope).explain(Code::Failed, "cannot write JSON")?,
        )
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
    match out
        .write_all(format!("{text}\n").as_bytes())
        .and_then(|()| out.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            Err(Code::Failed.error(READER_GONE))
        }
        written => written.explain(Code::Failed, "cannot write the output"),
    }
}

/// This command line, for the node that the agent would have acted as.
fn operators_line() -> String {
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let names_node = words
        .iter()
        .any(|word| word == "--node" || word.starts_with("--node="));
    let bound = parlor_hooks::identity::Asked::default()
        .client()
        .ok()
        .filter(|_| !names_node);
    let words = words
        .iter()
        .filter(|word| *word != "--json")
        .map(|word| shell_word(word).into_owned());
    std::iter::once(bound.map_or("parlor".to_owned(), |client| client.dir.command()))
        .chain(words)
        .collect::<Vec<_>>()
        .join(" ")
}
