//! What a hook leaves for the commands and MCP calls of its session: one small file for each session,
//! which names its node, and one for each harness process, which names its latest session.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_crypto::Hash;
use parlor_node::{Home, NodeDir, Result, api::sessions::Process, clock::Time, write_atomically};

use crate::identity::variable;

/// A session that outlasts its file gets a new one from its next hook.
const KEPT: Duration = Duration::from_secs(30 * 86_400);

pub struct Binding {
    pub node: String,
    /// `PARLOR_NODE` as the harness was started with it, which is the person's choice and not the agent's.
    pub inherited: Option<String>,
}

/// Has the commands of `session` act as `dir`, and those under `harness` as `session`.
pub fn record(dir: &NodeDir, session: &str, harness: Option<Process>) -> Result<()> {
    let inherited = variable("PARLOR_NODE").unwrap_or_default();
    if let Some(process) = harness {
        update(&process_file(&dir.home, process), session)?;
    }
    update(&file(&dir.home, session), &format!("{}\n{inherited}", dir.name))
}

/// Has a subagent that the harness gave an id of its own act as the session that started it.
pub fn record_subagent(home: &Home, subagent: &str, session: &str) -> Result<()> {
    update(&file(home, subagent).with_extension("parent"), session)
}

/// The session that `id` acts as: itself, unless it is a subagent's.
pub fn principal(home: &Home, id: String) -> String {
    fs::read_to_string(file(home, &id).with_extension("parent")).unwrap_or(id)
}

pub fn of_session(home: &Home, session: &str) -> Option<Binding> {
    let text = fs::read_to_string(file(home, session)).ok()?;
    let mut lines = text.lines().map(str::to_owned);
    Some(Binding { node: lines.next()?, inherited: lines.next() })
}

/// The session whose turn last began in this harness.
pub fn session_in(home: &Home, harness: Process) -> Option<String> {
    fs::read_to_string(process_file(home, harness)).ok()
}

fn update(path: &Path, content: &str) -> Result<()> {
    match fs::read_to_string(path) {
        Ok(known) if known == content => return Ok(()),
        Ok(_) => {}
        Err(_) => path.parent().into_iter().for_each(prune),
    }
    write_atomically(path, content.as_bytes())
}

fn prune(folder: &Path) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if file
            .metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|time| Time::from(time).elapsed() > KEPT)
        {
            _ = fs::remove_file(file.path());
        }
    }
}

fn file(home: &Home, session: &str) -> PathBuf {
    home.path().join("sessions").join(Hash::of(session.as_bytes()).to_string())
}

fn process_file(home: &Home, Process { pid, birth }: Process) -> PathBuf {
    home.path().join("sessions").join(format!("process-{pid}-{birth}"))
}
