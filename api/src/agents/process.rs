//! An agent's process: starting it, telling whether it runs, and ending it.
//!
//! The process holds an exclusive lock on a file that has its id, and the kernel frees that however it
//! dies. Everyone else takes the lock shared: to look, or to wait for the end without polling.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use parlor_platform::children::{self, Launch};

use super::Agent;
use crate::{Code, Explain, NodeDir, Result, fail, reasons::AgentReason, wire::Build};

const FOLDER: &str = "agents";

pub fn has_agents(dir: &NodeDir) -> bool {
    dir.file(FOLDER).exists()
}

fn path(dir: &NodeDir, name: &str) -> PathBuf {
    dir.file(FOLDER).join(name)
}

fn open(dir: &NodeDir, name: &str) -> io::Result<File> {
    _ = fs::create_dir(dir.file(FOLDER));
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(path(dir, name))
}

/// Held while a spec changes, and while a process id is written or used.
pub fn lock_registry(dir: &NodeDir) -> Result<File> {
    let locked = open(dir, "registry").and_then(|file| file.lock().map(|()| file));
    locked.explain(
        Code::Storage,
        format_args!("cannot lock {}", path(dir, "registry").display()),
    )
}

/// Makes this process the agent's only one, for as long as the file stays open.
pub fn lock_agent(dir: &NodeDir, agent: &str) -> Result<File> {
    let failed = "cannot lock the agent";
    let _registry = lock_registry(dir)?;
    let mut file = open(dir, agent).explain(Code::Storage, failed)?;
    while let Err(error) = file.try_lock() {
        if let TryLockError::Error(error) = error {
            fail!(Storage, "{failed}: {error}");
        }
        if let Some(pid) = pid(dir, agent) {
            fail!(AgentReason::AlreadyRunning { pid });
        }
        // Whoever only looks lets go at once.
        thread::sleep(Duration::from_millis(1));
    }
    file.set_len(0).explain(Code::Storage, failed)?;
    write!(file, "{}", std::process::id()).explain(Code::Storage, failed)?;
    Ok(file)
}

/// Keeps the agent from starting, and others from writing its journal, while the result is held.
pub fn keep_stopped(dir: &NodeDir, agent: &str) -> Result<File> {
    let registry = lock_registry(dir)?;
    if pid(dir, agent).is_some() {
        fail!(Exists, "it has been resumed meanwhile.");
    }
    Ok(registry)
}

/// To be held open for as long as a program that the agent runs may be alive.
pub fn lock_for_program(dir: &NodeDir, agent: &str) -> io::Result<File> {
    let file = open(dir, &format!("{agent}.programs"))?;
    file.lock_shared()?;
    Ok(file)
}

/// A harness refuses to resume a session that its dying predecessor still has open.
pub fn wait_for_programs(dir: &NodeDir, agent: &str) {
    if let Ok(file) = File::open(path(dir, &format!("{agent}.programs"))) {
        _ = file.lock();
    }
}

/// `None` unless it is running.
pub fn pid(dir: &NodeDir, agent: &str) -> Option<u32> {
    let file = File::open(path(dir, agent)).ok()?;
    if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        return None;
    }
    // It is zero for the moment between taking the lock and writing the id.
    let text = io::read_to_string(file).unwrap_or_default();
    Some(text.parse().unwrap_or_default())
}

pub fn wait_for_exit(dir: &NodeDir, agent: &str) {
    if let Ok(file) = File::open(path(dir, agent)) {
        _ = file.lock_shared();
    }
}

/// The journal is always whole, so there is nothing for the process to finish first.
pub fn kill(dir: &NodeDir, agent: &str) -> Result<()> {
    let _registry = lock_registry(dir)?;
    if let Some(pid) = pid(dir, agent)
        && pid != 0
    {
        children::kill(pid).explain(Code::Failed, "cannot end the agent's process")?;
        wait_for_exit(dir, agent);
    }
    Ok(())
}

/// Starts the agent in the background with this environment, which holds its key.
pub(super) fn launch(agent: &Agent) -> Result<()> {
    spawn_and_await_report(agent).explain(Code::Failed, "the agent did not start")?
}

/// The process writes one result when it is ready or gives up.
fn spawn_and_await_report(agent: &Agent) -> io::Result<Result<()>> {
    let mut process = command_for(agent)?.spawn()?;
    let mut report = String::new();
    if let Some(output) = process.stdout.take() {
        BufReader::new(output).read_line(&mut report)?;
    }
    thread::spawn(move || process.wait());
    Ok(serde_json::from_str(&report)?)
}

fn command_for(Agent { spec, client, .. }: &Agent) -> io::Result<Command> {
    let mut command = Command::new(parlor_program());
    command
        .args([
            "--node",
            &client.dir.name,
            "agent",
            "run",
            &spec.agent_id,
            "--background",
        ])
        .env("PARLOR_HOME", client.dir.home.path())
        .env_remove("PARLOR_PASSPHRASE_FILE")
        .current_dir("/")
        .without_inherited_descriptors()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    if let Some(file) = &client.passphrase_file {
        command.env("PARLOR_PASSPHRASE_FILE", std::path::absolute(file)?);
    }
    Ok(command)
}

/// This program if it is Parlor, and otherwise the one on `PATH`.
pub fn parlor_program() -> PathBuf {
    match Build::current().path.as_str() {
        "" => "parlor".into(),
        path => path.into(),
    }
}
