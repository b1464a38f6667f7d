use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::Value;

/// What a finished command returned.
#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn fed(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command may refuse its input before it has read all of it.
        _ = child.stdin.take().unwrap().write_all(input.as_ref());
        child.wait_with_output().unwrap().into()
    }

    /// Runs a hook, and again if it says that it gave up, as it does on a loaded machine.
    #[track_caller]
    pub fn of_hook(hook: &mut Command, event: &Value) -> Self {
        super::eventually("the hook is answered", || {
            Some(Self::fed(hook, event.to_string()))
                .filter(|outcome| !outcome.stdout.contains("the node did not answer in time"))
        })
    }

    /// The last envelope of a command that was run with `--json`.
    #[track_caller]
    pub fn envelope(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap_or_default())
            .unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The `data` of a command that succeeded.
    #[track_caller]
    pub fn data(&self) -> Value {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.envelope()["data"].take()
    }

    /// Checks that the command failed with this exit code, and said `cause`.
    #[track_caller]
    pub fn refused(&self, code: i32, cause: &str) {
        let message = if self.stdout.starts_with('{') {
            self.envelope()["error"]["message"]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        } else {
            self.stderr.clone()
        };
        assert!(
            self.code == Some(code) && message.contains(cause),
            "expected {code} and {cause:?}: {self:?}"
        );
    }

    /// What a hook gave the model. Empty if it printed nothing.
    #[track_caller]
    pub fn context(&self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        if self.stdout.is_empty() {
            return String::new();
        }
        let output: Value = serde_json::from_str(&self.stdout).unwrap();
        output["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

/// A command that keeps running, such as `room tail`. It is killed when this is dropped.
pub struct Running {
    pub child: Child,
    lines: mpsc::Receiver<String>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (stdout, (sender, lines)) = (
            BufReader::new(child.stdout.take().unwrap()),
            mpsc::channel(),
        );
        thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    pub fn line_within(&self, limit: Duration) -> Option<String> {
        self.lines.recv_timeout(limit).ok()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.line_within(Duration::from_secs(60)).expect("a line")).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
