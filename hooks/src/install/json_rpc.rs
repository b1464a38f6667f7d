//! Talks to a program that takes JSON-RPC on its standard input, one message a line.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::ask::PATIENCE;

/// How long the program gets to end by itself, once its input is closed.
const EXIT_TIME: Duration = Duration::from_secs(2);

/// The program ends when this is dropped.
pub struct Server {
    child: Child,
    replies: Receiver<Value>,
    requests_sent: u64,
}

impl Server {
    pub fn start(program: &mut Command) -> io::Result<Self> {
        program
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = program.spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || forward_replies(output, &sender));
        Ok(Self {
            child,
            replies,
            requests_sent: 0,
        })
    }

    /// Returns the whole reply, which has either a `result` or an `error`.
    pub fn request(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.requests_sent += 1;
        self.send(&json!({ "id": self.requests_sent, "method": method, "params": params }))?;
        self.replies
            .recv_timeout(PATIENCE)
            .map_err(|_| io::ErrorKind::TimedOut.into())
    }

    pub fn notify(&mut self, method: &str) -> io::Result<()> {
        self.send(&json!({ "method": method }))
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{message}\n").as_bytes())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It ends with its input, which also closes its output.
        drop(self.child.stdin.take());
        if self.replies.recv_timeout(EXIT_TIME) != Err(RecvTimeoutError::Disconnected) {
            _ = self.child.kill();
        }
        _ = self.child.wait();
    }
}

/// The program's own requests and notifications are passed over.
fn forward_replies(output: ChildStdout, replies: &Sender<Value>) {
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        let Ok(message) = serde_json::from_str::<Value>(&line) else {
            continue;
        };
        let is_reply = message["method"].is_null();
        if is_reply && replies.send(message).is_err() {
            return;
        }
    }
}
