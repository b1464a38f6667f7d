//! What a hook leaves for the commands and MCP calls of its session: one small file for each session,
//! which names its node, and one for each harness process, which names its latest session.
//!
//! None is synced: no harness outlives a power cut, and each hook writes again what it finds missing.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_api::{Code, Explain, Home, NodeDir, Result, sessions::Process, time::Time};
use parlor_crypto::Hash;
use parlor_platform::files::private_folder;

use crate::identity::variable;

/// A session that outlasts its file gets a new one from its next hook.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// Old files are looked for this often. This file's time is that of the last look.
const PRUNE_EVERY: Duration = Duration::from_secs(86_400);
const LAST_PRUNED_FILE: &str = "pruned";

/// The node that a session acts as.
pub struct SessionNode {
    pub node: String,
    /// `PARLOR_NODE` as the harness was started with it, which is the person's choice and not the agent's.
    pub inherited: Option<String>,
}

/// Has the commands of `session` act as `dir`, and those under `harness` as `session`.
pub fn record(dir: &NodeDir, session: &str, harness: Option<Process>) -> Result<()> {
    let inherited = variable("PARLOR_NODE").unwrap_or_default();
    if let Some(process) = harness {
        write_if_changed(&process_file(&dir.home, process), session)?;
    }
    let content = format!("{}\n{inherited}", dir.name);
    write_if_changed(&session_file(&dir.home, session), &content)
}

/// Has a subagent that the harness gave an id of its own act as the session that started it.
pub fn record_subagent(home: &Home, subagent: &str, session: &str) -> Result<()> {
    write_if_changed(
        &session_file(home, subagent).with_extension("parent"),
        session,
    )
}

/// The session that `id` acts as: itself, unless it is a subagent's.
pub fn main_session(home: &Home, id: String) -> String {
    fs::read_to_string(session_file(home, &id).with_extension("parent")).unwrap_or(id)
}

pub fn node_of(home: &Home, session: &str) -> Option<SessionNode> {
    let text = fs::read_to_string(session_file(home, session)).ok()?;
    let mut lines = text.lines().map(str::to_owned);
    Some(SessionNode {
        node: lines.next()?,
        inherited: lines.next(),
    })
}

/// The session whose turn last began in this harness.
pub fn latest_session(home: &Home, harness: Process) -> Option<String> {
    fs::read_to_string(process_file(home, harness)).ok()
}

fn write_if_changed(path: &Path, content: &str) -> Result<()> {
    if fs::read_to_string(path).is_ok_and(|known| known == content) {
        return Ok(());
    }
    replace(path, content).explain(
        Code::Storage,
        format_args!("cannot write {}", path.display()),
    )
}

/// A reader finds the old content or the new.
fn replace(path: &Path, content: &str) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    private_folder().recursive(true).create(folder)?;
    prune(folder);
    let unfinished = folder.join(format!("unfinished-{}", std::process::id()));
    fs::write(&unfinished, content)?;
    fs::rename(unfinished, path)
}

/// Removes the files that no hook has written for long.
fn prune(folder: &Path) {
    let marker = folder.join(LAST_PRUNED_FILE);
    if age(&marker).is_some_and(|age| age < PRUNE_EVERY) {
        return;
    }
    _ = File::create(marker);
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if age(&file.path()).is_some_and(|age| age > KEPT_FOR) {
            _ = fs::remove_file(file.path());
        }
    }
}

fn age(file: &Path) -> Option<Duration> {
    let modified = file.metadata().ok()?.modified().ok()?;
    Some(Time::from(modified).elapsed())
}

fn session_file(home: &Home, session: &str) -> PathBuf {
    home.path()
        .join("sessions")
        .join(Hash::of(session.as_bytes()).to_string())
}

fn process_file(home: &Home, Process { pid, birth }: Process) -> PathBuf {
    home.path()
        .join("sessions")
        .join(format!("process-{pid}-{birth}"))
}
