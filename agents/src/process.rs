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

use parlor_api::{Code, Explain, NodeDir, Result, fail};
use rustix::process::{Pid, Signal, kill_process};

use crate::registry::Agent;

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
pub fn take(dir: &NodeDir, agent: &str) -> Result<File> {
    let _alone = lock_registry(dir)?;
    let mut file = open(dir, agent).explain(Code::Storage, "cannot lock the agent")?;
    // Whoever only looks lets go at once.
    while let Err(error) = file.try_lock() {
        if let TryLockError::Error(error) = error {
            fail!(Storage, "cannot lock the agent: {error}");
        } else if let Some(pid) = pid(dir, agent) {
            fail!(
                Exists,
                "the agent is already running, as process {pid}. Follow it with `agent watch`."
            );
        }
        thread::sleep(Duration::from_millis(1));
    }
    let written = file
        .set_len(0)
        .and_then(|()| write!(file, "{}", std::process::id()));
    written
        .map(|()| file)
        .explain(Code::Storage, "cannot lock the agent")
}

/// Keeps the agent from starting, and others from writing its journal, while the result is held.
pub fn hold(dir: &NodeDir, agent: &str) -> Result<File> {
    let alone = lock_registry(dir)?;
    if pid(dir, agent).is_some() {
        fail!(Exists, "it has been resumed meanwhile.");
    }
    Ok(alone)
}

/// To be held open for as long as a program that the agent runs may be alive.
pub fn for_program(dir: &NodeDir, agent: &str) -> io::Result<File> {
    open(dir, &format!("{agent}.programs")).and_then(|file| file.lock_shared().map(|()| file))
}

/// A harness refuses to resume a session that its dying predecessor still has open.
pub fn wait_for_programs(dir: &NodeDir, agent: &str) {
    _ = File::open(path(dir, &format!("{agent}.programs"))).and_then(|file| file.lock());
}

/// `None` unless it is running.
pub fn pid(dir: &NodeDir, agent: &str) -> Option<u32> {
    let file = File::open(path(dir, agent)).ok()?;
    let held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    held.then(|| {
        io::read_to_string(file)
            .ok()
            .and_then(|pid| pid.parse().ok())
            .unwrap_or_default()
    })
}

pub fn wait_for_exit(dir: &NodeDir, agent: &str) {
    _ = File::open(path(dir, agent)).and_then(|file| file.lock_shared());
}

/// The journal is always whole, so there is nothing for the process to finish first.
pub fn end(dir: &NodeDir, agent: &str) -> Result<()> {
    let _alone = lock_registry(dir)?;
    if let Some(pid) = pid(dir, agent).and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) {
        let killed = kill_process(pid, Signal::KILL);
        killed
            .or_else(|error| {
                if error == rustix::io::Errno::SRCH {
                    Ok(())
                } else {
                    Err(error)
                }
            })
            .explain(Code::Failed, "cannot end the agent's process")?;
        wait_for_exit(dir, agent);
    }
    Ok(())
}

/// Starts the agent in the background with this environment, which holds its key. The process writes one
/// result when it is ready or gives up.
pub fn launch(Agent { spec, client, .. }: &Agent) -> Result<()> {
    let run = || {
        // A pipe that our own parent left open must not be kept open by the agent.
        close_fds::set_fds_cloexec(3, &[]);
        let mut command = Command::new(program()?);
        command.args([
            "--node",
            &client.dir.name,
            "agent",
            "run",
            &spec.agent_id,
            "--background",
        ]);
        command
            .env("PARLOR_HOME", client.dir.home.path())
            .env_remove("PARLOR_PASSPHRASE_FILE");
        if let Some(file) = &client.passphrase_file {
            command.env("PARLOR_PASSPHRASE_FILE", std::path::absolute(file)?);
        }
        command
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (mut process, mut report) = (command.spawn()?, String::new());
        process
            .stdout
            .take()
            .map(|output| BufReader::new(output).read_line(&mut report))
            .transpose()?;
        thread::spawn(move || process.wait());
        io::Result::Ok(serde_json::from_str::<Result<()>>(&report)?)
    };
    run().explain(Code::Failed, "the agent did not start")?
}

/// This program, or the one that has replaced it on disk.
pub fn program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or(path.clone(), PathBuf::from))
}
