//! Runs a program for an agent, so that nothing of it outlives the call or the agent.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::process::CommandExt,
    process::{ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::{self, RecvTimeoutError, SyncSender},
    thread,
    time::{Duration, Instant},
};

use parlor_api::{Code, Explain, Result};

use crate::{process, registry::Agent};

/// Leads the program's process group, and ends the group when its own input closes. That also happens when
/// the agent is killed outright.
const WARDEN: &str = "trap '' TERM; echo; read _; kill -TERM 0; sleep 2; kill -KILL 0";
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

/// `program` in the workspace, with whatever it asks of Parlor acting as the agent's session.
pub fn command(Agent { spec, client, .. }: &Agent, program: &str) -> Command {
    let mut command = Command::new(program);
    let own = process::program()
        .ok()
        .and_then(|program| Some(program.parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    command.envs(env::join_paths(env::split_paths(&path).chain(own)).map(|path| ("PATH", path)));
    command
        .current_dir(&spec.workspace)
        .env("PWD", &spec.workspace)
        .env_remove("PARLOR_PASSPHRASE_FILE");
    command
        .env("PARLOR_AGENT", "spawned")
        .env("PARLOR_SESSION", &spec.agent_id);
    command
        .env("PARLOR_HOME", client.dir.home.path())
        .env("PARLOR_NODE", &client.dir.name);
    command
}

/// For [`run`].
pub fn alive(Agent { spec, client, .. }: &Agent) -> Result<File> {
    process::for_program(&client.dir, &spec.agent_id)
        .explain(Code::Storage, "cannot lock the agent")
}

/// Hands `each` every line, until it returns false. `None` if that or `limit` ended the program.
/// `alive` stays open until all of it is gone.
pub fn run(
    alive: File,
    mut command: Command,
    input: String,
    limit: Duration,
    mut each: impl FnMut(Line) -> bool,
) -> io::Result<Option<ExitStatus>> {
    let (group, lifeline) = warden(alive)?;
    command
        .process_group(group)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (mut child, (sender, events)) = (command.spawn()?, mpsc::sync_channel(16));
    child
        .stdin
        .take()
        .map(|mut stdin| thread::spawn(move || stdin.write_all(input.as_bytes())));
    child
        .stdout
        .take()
        .into_iter()
        .for_each(|output| forward(output, Line::Out, sender.clone()));
    child
        .stderr
        .take()
        .into_iter()
        .for_each(|output| forward(output, Line::Err, sender.clone()));
    thread::spawn(move || _ = sender.send(Event::Exit(child.wait())));

    let (mut lifeline, mut status, mut deadline) =
        (lifeline, None, Instant::now().checked_add(limit));
    let mut wanted = true;
    loop {
        let left = deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        let event = if left.is_zero() {
            Err(RecvTimeoutError::Timeout)
        } else {
            events.recv_timeout(left)
        };
        match event {
            Ok(Event::Line(line)) => {
                wanted = wanted && each(line);
                if wanted {
                    continue;
                }
            }
            Ok(Event::Exit(exit)) => status = Some(exit?).filter(|_| lifeline.is_some()),
            Err(RecvTimeoutError::Timeout) if lifeline.is_some() => {}
            Err(_) => return Ok(status.filter(|_| wanted)),
        }
        if lifeline.take().is_some() {
            deadline = Some(Instant::now() + LINGER);
        }
    }
}

fn warden(alive: File) -> io::Result<(i32, Option<ChildStdin>)> {
    let mut warden = Command::new("/bin/sh");
    warden
        .args(["-c", WARDEN])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/")
        .process_group(0);
    let mut warden = warden
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(alive)
        .spawn()?;
    warden
        .stdout
        .take()
        .map(|mut ready| ready.read_exact(&mut [0]))
        .transpose()?;
    let held = (
        warden.id().try_into().map_err(io::Error::other)?,
        warden.stdin.take(),
    );
    thread::spawn(move || warden.wait());
    Ok(held)
}

fn forward(
    output: impl Read + Send + 'static,
    kind: fn(String) -> Line,
    sender: SyncSender<Event>,
) {
    thread::spawn(move || {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        while output
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
            && sender
                .send(Event::Line(kind(
                    String::from_utf8_lossy(&line).into_owned(),
                )))
                .is_ok()
        {
            line.clear();
        }
    });
}
