//! Runs a program for an agent, so that nothing of it outlives the call or the agent.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, SyncSender},
    thread,
    time::{Duration, Instant},
};

use parlor_api::agents::{Agent, process};
use parlor_platform::children::Launch;
use parlor_sync::RoomId;

/// Leads the program's process group, and ends the group when its own input closes. That also happens when
/// the agent is killed outright.
const WATCHDOG: &str = "trap '' TERM; echo; read _; kill -TERM 0; sleep 2; kill -KILL 0";
/// How long to go on reading what a program left behind.
const LINGER: Duration = Duration::from_secs(3);
const LONGEST_LINE: u64 = 16 * 1024 * 1024;

pub enum Line {
    Out(String),
    Err(String),
}

enum Event {
    Line(Line),
    Exit(io::Result<ExitStatus>),
}

/// Dropping it ends its process group.
struct Watchdog {
    group: i32,
    _input: Option<ChildStdin>,
}

/// `program` in the workspace, with whatever it asks of Parlor acting as the agent's session in `room`.
pub fn command(Agent { spec, client, .. }: &Agent, room: RoomId, program: &str) -> Command {
    let mut command = Command::new(program);
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let parlors_folder = process::parlor_program().parent().map(ToOwned::to_owned);
    if let Ok(path) = env::join_paths(env::split_paths(&path).chain(parlors_folder)) {
        command.env("PATH", path);
    }
    command
        .current_dir(&spec.workspace)
        .env("PWD", &spec.workspace)
        .env("PARLOR_AGENT", "spawned")
        .env("PARLOR_SESSION", &spec.agent_id)
        .env("PARLOR_HOME", client.dir.home.path())
        .env("PARLOR_NODE", &client.dir.name)
        .env("PARLOR_ROOM", room.to_string())
        .env_remove("PARLOR_PASSPHRASE_FILE");
    command
}

/// Hands `each` every line, until it returns false. `None` if that or `limit` ended the program.
pub fn run(
    agent: &Agent,
    mut command: Command,
    input: String,
    limit: Duration,
    mut each: impl FnMut(Line) -> bool,
) -> io::Result<Option<ExitStatus>> {
    let watchdog = Watchdog::start(process::lock_for_program(
        &agent.client.dir,
        &agent.spec.agent_id,
    )?)?;
    command
        .in_group(watchdog.group)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let events = events_of(command.spawn()?, input);

    let deadline = Instant::now().checked_add(limit);
    let mut wants_more = true;
    let mut status = None;
    while wants_more
        && status.is_none()
        && let Some(event) = next_event(&events, deadline)
    {
        match event {
            Event::Line(line) => wants_more = each(line),
            Event::Exit(exit) => status = Some(exit?),
        }
    }
    drop(watchdog);

    let deadline = Some(Instant::now() + LINGER);
    while let Some(event) = next_event(&events, deadline) {
        if wants_more && let Event::Line(line) = event {
            wants_more = each(line);
        }
    }
    Ok(if wants_more { status } else { None })
}

/// `None` at the deadline, and once the program and all its output have ended.
fn next_event(events: &Receiver<Event>, deadline: Option<Instant>) -> Option<Event> {
    match deadline {
        Some(deadline) => events
            .recv_timeout(deadline.checked_duration_since(Instant::now())?)
            .ok(),
        None => events.recv().ok(),
    }
}

/// Feeds the child its input, and reports its lines and its exit.
fn events_of(mut child: Child, input: String) -> Receiver<Event> {
    let (sender, events) = mpsc::sync_channel(16);
    if let Some(mut stdin) = child.stdin.take() {
        thread::spawn(move || stdin.write_all(input.as_bytes()));
    }
    if let Some(stdout) = child.stdout.take() {
        forward(stdout, Line::Out, sender.clone());
    }
    if let Some(stderr) = child.stderr.take() {
        forward(stderr, Line::Err, sender.clone());
    }
    thread::spawn(move || _ = sender.send(Event::Exit(child.wait())));
    events
}

fn forward(
    output: impl Read + Send + 'static,
    kind: fn(String) -> Line,
    sender: SyncSender<Event>,
) {
    thread::spawn(move || {
        let mut output = BufReader::new(output);
        let mut line = Vec::new();
        while let Ok(1..) = output
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
        {
            let text = String::from_utf8_lossy(&line).into_owned();
            if sender.send(Event::Line(kind(text))).is_err() {
                return;
            }
            line.clear();
        }
    });
}

impl Watchdog {
    /// It keeps `lock` open until all of its group is gone.
    fn start(lock: File) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .current_dir("/")
            .in_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(lock)
            .spawn()?;
        // It prints a line once its own signal can no longer end it.
        if let Some(mut ready) = shell.stdout.take() {
            ready.read_exact(&mut [0])?;
        }
        let watchdog = Self {
            group: shell.id().try_into().map_err(io::Error::other)?,
            _input: shell.stdin.take(),
        };
        thread::spawn(move || shell.wait());
        Ok(watchdog)
    }
}
