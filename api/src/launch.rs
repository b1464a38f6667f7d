//! Starts a node's daemon, once however many commands race.
//!
//! Two locks on files do it, and the kernel frees both when a process dies. The daemon holds
//! `daemon.lock` for life. Whoever is starting a daemon holds `start.lock` until that one listens.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use parlor_crypto::{Identity, vault::VaultError};
use parlor_platform::{children::Launch, socket::Stream};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{
    Code, Error, Explain, NodeDir, Result, client::connect, fail, reasons::NodeReason, wire::Build,
};

pub const DAEMON_LOCK: &str = "daemon.lock";
pub const START_LOCK: &str = "start.lock";
/// Long enough to rebuild the index of a very large store.
const START_TIME: Duration = Duration::from_secs(120);
const RETRY_AFTER: Duration = Duration::from_millis(3);
/// All that a daemon keeps of the environment of whichever command happened to start it.
const INHERITED: [&str; 5] = [
    "HOME",
    "PATH",
    "XDG_RUNTIME_DIR",
    "PARLOR_LISTEN",
    "PARLOR_LOG",
];

/// What a daemon is given, on its standard input, to open its key with.
#[derive(Serialize, Deserialize)]
pub enum Unlock {
    Passphrase(Option<String>),
    /// From the daemon that it replaces.
    Seed([u8; 32]),
}

impl Unlock {
    /// The passphrase in a file: its first line, however the file was saved.
    pub fn passphrase_in(file: &Path) -> Result<String> {
        read_passphrase(file)
    }

    pub fn open(&self, dir: &NodeDir) -> Result<Identity> {
        match self {
            Self::Passphrase(passphrase) => dir.unlock(passphrase.as_deref()),
            Self::Seed(seed) => Ok(Identity::from_seed(seed)),
        }
    }
}

pub(crate) fn read_passphrase(file: &Path) -> Result<String> {
    let unreadable = format!("cannot read the passphrase in {}", file.display());
    let text = Zeroizing::new(fs::read_to_string(file).explain(Code::Locked, &unreadable)?);
    match text
        .trim_start_matches('\u{feff}')
        .lines()
        .find(|line| !line.trim().is_empty())
    {
        Some(passphrase) => Ok(passphrase.to_owned()),
        None => fail!(
            Locked,
            "{unreadable}: the file is empty. Put the passphrase on its first line."
        ),
    }
}

pub(crate) fn connect_or_start(
    dir: &NodeDir,
    passphrase: impl Fn() -> Result<Option<String>>,
) -> Result<Stream> {
    let deadline = Instant::now() + START_TIME;
    loop {
        if let Some(stream) = connect(dir)? {
            return Ok(stream);
        }
        let vault = dir.vault()?;
        if let Some(_starting) = try_lock(dir, START_LOCK)?
            && try_lock(dir, DAEMON_LOCK)?.is_some()
        {
            let unlock = if vault.is_protected() {
                let passphrase = passphrase()?.ok_or_else(|| dir.key_error(VaultError::Locked))?;
                Unlock::Passphrase(Some(passphrase))
            } else {
                Unlock::Passphrase(None)
            };
            start(dir, &unlock)?;
        } else if Instant::now() > deadline {
            fail!(
                Unreachable,
                "the daemon does not come up. Its log is {}.",
                dir.file("daemon.log").display()
            );
        } else {
            thread::sleep(RETRY_AFTER);
        }
    }
}

pub(crate) fn wait_for_exit(dir: &NodeDir) -> Result<()> {
    let deadline = Instant::now() + START_TIME;
    // A daemon that answers is a new one, which another command has started since.
    while try_lock(dir, DAEMON_LOCK)?.is_none() && connect(dir)?.is_none() {
        if Instant::now() > deadline {
            fail!(
                Failed,
                "the daemon does not stop. Its log is {}.",
                dir.file("daemon.log").display()
            );
        }
        thread::sleep(RETRY_AFTER);
    }
    Ok(())
}

/// The lock lasts as long as the file stays open. `None` if another process has it.
pub fn try_lock(dir: &NodeDir, name: &str) -> Result<Option<File>> {
    let locked = File::create(dir.file(name)).and_then(|file| match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    });
    locked.map_err(|cause| {
        let reason = NodeReason::CannotStartHere {
            name: dir.name.clone(),
            cause: cause.to_string(),
        };
        Error::from(reason).unless_out_of_descriptors(&cause)
    })
}

/// The command that runs `dir`'s daemon in the background, with `unlock` waiting on its standard input.
pub fn daemon_command(program: &Path, dir: &NodeDir, unlock: &Unlock) -> io::Result<Command> {
    let (secret, mut writer) = io::pipe()?;
    writer.write_all(&Zeroizing::new(serde_json::to_vec(unlock)?))?;
    let mut command = Command::new(program);
    command
        .args(["--node", &dir.name, "node", "run", "--background"])
        .current_dir("/")
        .env_clear();
    for name in INHERITED {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command.env("PARLOR_HOME", dir.home.path());
    // glibc would otherwise keep a heap for each of the threads that come and go.
    command.env("MALLOC_ARENA_MAX", "2");
    command.stdin(secret).stderr(Stdio::null());
    Ok(command)
}

fn start(dir: &NodeDir, unlock: &Unlock) -> Result<()> {
    let log = dir.file("daemon.log");
    spawn_and_await_report(dir, unlock).explain(
        Code::Failed,
        format_args!("the daemon did not start (its log is {})", log.display()),
    )?
}

/// The daemon writes one result to its standard output, and closes it, when it listens or gives up.
fn spawn_and_await_report(dir: &NodeDir, unlock: &Unlock) -> io::Result<Result<()>> {
    let program = match Build::current().path.as_str() {
        "" => "parlor",
        this_program => this_program,
    };
    let mut daemon = daemon_command(Path::new(program), dir, unlock)?
        .without_inherited_descriptors()
        .stdout(Stdio::piped())
        .spawn()?;
    let mut report = Vec::new();
    if let Some(mut output) = daemon.stdout.take() {
        output.read_to_end(&mut report)?;
    }
    // So that it leaves no zombie in a client that outlives it.
    thread::spawn(move || daemon.wait());
    Ok(serde_json::from_slice(&report)?)
}
