use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use parlor_api::{Caller, Client};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Outcome, ROOM, Running, eventually, program_under_test, until};

const LOOPBACK: &str = "/ip4/127.0.0.1/udp/0/quic-v1,/ip4/127.0.0.1/tcp/0";
const HOOK: [&str; 3] = ["agent", "hook", "claude"];

fn turn_start(session: &str) -> Value {
    json!({ "session_id": session, "hook_event_name": "UserPromptSubmit" })
}

/// One machine: a folder that is `HOME` and holds `PARLOR_HOME`. Its daemons stop when it is dropped.
pub struct Home {
    folder: TempDir,
    /// The network namespace in which its programs run, with Parlor's default settings.
    network: Option<PathBuf>,
    /// The build of Parlor that it has.
    installed: Mutex<PathBuf>,
}

#[derive(Clone)]
pub struct Node {
    pub home: Arc<Home>,
    pub name: String,
    pub fingerprint: String,
}

/// A daemon that is stopped by a signal until this is dropped.
pub struct Frozen(Pid);

impl Home {
    pub fn new() -> Arc<Self> {
        Self::on_network(None)
    }

    pub fn on_network(network: Option<PathBuf>) -> Arc<Self> {
        let folder = tempfile::Builder::new()
            .prefix("parlor-test-")
            .tempdir()
            .unwrap();
        Arc::new(Self {
            folder,
            network,
            installed: Mutex::new(program_under_test()),
        })
    }

    /// Has later commands run another build of Parlor.
    pub fn install(&self, program: PathBuf) {
        *self.installed.lock().unwrap() = program;
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// `program` in this machine's environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(if self.network.is_some() {
            "nsenter".as_ref()
        } else {
            program.as_ref()
        });
        command
            .env_clear()
            .env("HOME", self.path())
            .env("PARLOR_HOME", self.path().join("parlor"));
        let path = format!(
            "{}:/usr/local/bin:/usr/bin:/bin",
            program_under_test().parent().unwrap().display()
        );
        command
            .env("PATH", path)
            .current_dir(self.path())
            .stdin(Stdio::null());
        match &self.network {
            Some(network) => command
                .arg(format!("--net={}", network.display()))
                .arg(program),
            None => command.env("PARLOR_LISTEN", LOOPBACK),
        };
        command
    }

    pub fn parlor(&self, words: &[&str]) -> Command {
        let mut command = self.program(self.installed.lock().unwrap().as_path());
        command.args(words);
        command
    }

    pub fn node(self: &Arc<Self>, name: &str) -> Node {
        let created = Outcome::of(&mut self.parlor(&["node", "create", name, "--json"])).data();
        Node {
            home: self.clone(),
            name: name.to_owned(),
            fingerprint: created["fingerprint"].as_str().unwrap().to_owned(),
        }
    }

    fn nodes(&self) -> parlor_api::Home {
        parlor_api::Home::at(&self.path().join("parlor")).unwrap()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        for dir in self.nodes().nodes() {
            if std::thread::panicking() {
                eprintln!(
                    "--- {}\n{}",
                    dir.name,
                    fs::read_to_string(dir.file("daemon.log")).unwrap_or_default()
                );
            }
        }
        // A daemon that is starting may start another of its home.
        for dir in [self.nodes().nodes(), self.nodes().nodes()].concat() {
            _ = Client::new(dir, Caller::terminal()).detach();
        }
    }
}

impl Node {
    /// A node on a machine of its own.
    pub fn new(name: &str) -> Self {
        Home::new().node(name)
    }

    pub fn dir(&self) -> PathBuf {
        self.home.nodes().node(&self.name).unwrap().path()
    }

    /// The local API, for what no command shows. It never starts the daemon.
    pub fn client(&self) -> Client {
        let mut client = Client::new(
            self.home.nodes().node(&self.name).unwrap(),
            Caller::terminal(),
        );
        client.starts = false;
        client
    }

    /// `parlor --node NAME WORDS`, as a person types it.
    pub fn command(&self, words: &[&str]) -> Command {
        self.home.parlor(&[&["--node", &self.name], words].concat())
    }

    /// Runs a command with `--json`.
    pub fn run(&self, words: &[&str]) -> Outcome {
        Outcome::of(self.command(words).arg("--json"))
    }

    #[track_caller]
    pub fn ok(&self, words: &[&str]) -> Value {
        self.run(words).data()
    }

    /// What a command that succeeds prints for a person, standard error first.
    #[track_caller]
    pub fn text(&self, words: &[&str]) -> String {
        let outcome = Outcome::of(&mut self.command(words));
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
        outcome.stderr + &outcome.stdout
    }

    pub fn ticket(&self, options: &[&str]) -> String {
        self.ok(&[&["room", "invite", ROOM], options].concat())["ticket"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn join(&self, issuer: &Node, role: &str) {
        self.ok(&["room", "join", &issuer.ticket(&["--role", role])]);
    }

    pub fn trust(&self, other: &Node) {
        self.ok(&["trust", "add", &other.name, &other.fingerprint]);
    }

    /// `other`'s row in this node's roster.
    pub fn member(&self, other: &Node) -> Option<Value> {
        let roster = self.ok(&["room", "roster", ROOM]);
        roster["members"]
            .as_array()
            .unwrap()
            .iter()
            .find(|member| member["fingerprint"] == other.fingerprint)
            .cloned()
    }

    /// Posts to the room, and returns the message's id.
    #[track_caller]
    pub fn post(&self, text: &str, options: &[&str]) -> String {
        self.ok(&[&["room", "post", ROOM, text], options].concat())["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn post_all(&self, drafts: impl IntoIterator<Item = Value>) -> Value {
        let lines: String = drafts
            .into_iter()
            .map(|draft| format!("{draft}\n"))
            .collect();
        Outcome::fed(
            &mut self.command(&["room", "post", ROOM, "--batch", "--json"]),
            lines,
        )
        .data()
    }

    /// The text of every message that this node can read, in order.
    pub fn texts(&self) -> Vec<String> {
        let page = self.ok(&["room", "read", ROOM, "--limit", "1000000"]);
        page["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["text"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until this node can read a message with this text.
    #[track_caller]
    pub fn hears(&self, text: &str) {
        until(&format!("{} reads {text:?}", self.name), || {
            self.texts().iter().any(|found| found == text)
        });
    }

    /// Starts `room tail`, and has `speaker` post until it is seen to listen.
    pub fn tail(&self, speaker: &Node) -> Running {
        let tail = Running::start(&mut self.command(&["room", "tail", ROOM, "--json"]));
        eventually("the tail listens", || {
            speaker.post("anyone there?", &[]);
            tail.line_within(Duration::from_millis(200))
        });
        speaker.post("here we go", &[]);
        while tail.json()["data"]["message"]["text"] != "here we go" {}
        tail
    }

    /// Runs Claude Code's turn-start hook for `session`, and returns what the model is given.
    #[track_caller]
    pub fn hook(&self, session: &str) -> String {
        Outcome::of_hook(&mut self.command(&HOOK), &turn_start(session)).context()
    }

    /// As [`hook`](Self::hook), for a daemon that is not expected to answer.
    #[track_caller]
    pub fn hook_once(&self, session: &str) -> String {
        Outcome::fed(&mut self.command(&HOOK), turn_start(session).to_string()).context()
    }

    /// Starts the daemon if need be.
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.ok(&["node", "status"])["pid"].as_i64().unwrap() as i32).unwrap()
    }

    pub fn stop(&self) {
        self.ok(&["node", "detach"]);
    }

    pub fn start(&self) {
        self.ok(&["node", "attach"]);
    }

    /// `kill -9`.
    pub fn kill(&self) {
        kill_process(self.pid(), Signal::KILL).unwrap();
        until("the daemon is gone", || {
            !self.client().is_running().unwrap()
        });
    }

    pub fn freeze(&self) -> Frozen {
        let pid = self.pid();
        kill_process(pid, Signal::STOP).unwrap();
        Frozen(pid)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir().join("daemon.log")).unwrap_or_default()
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        _ = kill_process(self.0, Signal::CONT);
    }
}
