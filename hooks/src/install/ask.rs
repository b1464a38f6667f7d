//! Asks another program a question, and does not wait for ever.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use parlor_platform::children::{Launch, kill_group};

pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Answer {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

/// It uses files and not pipes, which something that the program leaves running would keep open.
pub fn ask(program: &mut Command, input: &str) -> io::Result<Answer> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    program
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut child = program.env("NO_COLOR", "1").in_group(0).spawn()?;
    let deadline = Instant::now() + PATIENCE;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if Instant::now() > deadline {
            kill_group(&child)?;
            child.wait()?;
            return Err(io::ErrorKind::TimedOut.into());
        }
        thread::sleep(Duration::from_millis(5));
    };
    Ok(Answer {
        succeeded: status.success(),
        stdout: printed(stdout)?,
        stderr: printed(stderr)?,
    })
}

/// Without its colours, which some programs print whatever they are told.
fn printed(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string())
}

impl Answer {
    /// What it printed on standard error, on one line.
    pub fn complaint(&self) -> String {
        self.stderr.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// The first word that a program prints for `--version` and that is a number.
pub fn version_of(program: &str) -> Option<String> {
    let answer = ask(Command::new(program).arg("--version"), "")
        .ok()
        .filter(|answer| answer.succeeded)?;
    let mut words = answer
        .stdout
        .split_whitespace()
        .map(|word| word.trim_start_matches('v'));
    words
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .map(str::to_owned)
}
