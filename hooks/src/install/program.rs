//! Where programs are, and by what path settings should name this one.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use parlor_api::{Code, Explain, Result, sessions::Process};
use serde::{Deserialize, Serialize};

use super::ask::ask;

/// What `parlor agent which` says of itself.
#[derive(Serialize, Deserialize)]
pub struct Started {
    pub program: PathBuf,
    /// The process that a hook would take for its harness.
    by: Option<u32>,
}

impl Started {
    pub fn here() -> Result<Self> {
        Ok(Self {
            program: running()?,
            by: Process::harness().map(|process| process.pid),
        })
    }
}

fn running() -> Result<PathBuf> {
    env::current_exe()
        .and_then(|file| file.canonicalize())
        .explain(Code::Failed, "cannot find this program's file")
}

fn all_on_path(name: &str) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let files = env::split_paths(&path).map(|folder| folder.join(name));
    files
        .filter(|file| file.is_absolute() && file.is_file())
        .collect()
}

/// The file that a shell would run for `name`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    all_on_path(name).into_iter().next()
}

/// By its link on `PATH` if it has one, since that outlasts an upgrade and the file behind it may not.
pub fn this_program() -> Result<PathBuf> {
    let running = running()?;
    Ok(on_path("parlor")
        .filter(|path| is_link_to(path, &running))
        .unwrap_or(running))
}

/// For settings that stay: the link or the version manager's shim that leads to this program, if there is one.
/// An upgrade deletes the file behind it.
pub fn lasting_program() -> Result<PathBuf> {
    let running = running()?;
    let mut candidates = all_on_path("parlor")
        .into_iter()
        .chain(shim_beside_installs(&running));
    let lasting = candidates.find(|path| {
        *path != running && (is_link_to(path, &running) || is_shim_for(path, &running))
    });
    Ok(lasting.unwrap_or(running))
}

fn is_link_to(path: &Path, running: &Path) -> bool {
    path.canonicalize().is_ok_and(|target| target == running)
}

/// mise and asdf keep `shims` beside `installs`, and mise puts only the latter on a shell's `PATH`.
fn shim_beside_installs(running: &Path) -> Option<PathBuf> {
    let installs = running
        .ancestors()
        .find(|folder| folder.ends_with("installs"))?;
    Some(installs.with_file_name("shims").join("parlor")).filter(|shim| shim.is_file())
}

/// It is tried outside any project, since hooks run in all of them. A wrapper that stays between a harness
/// and its hook does not count: it would be taken for the harness.
fn is_shim_for(path: &Path, running: &Path) -> bool {
    #[derive(Deserialize)]
    struct Envelope {
        data: Started,
    }
    let mut shim = Command::new(path);
    shim.args(["agent", "which", "--json"]).current_dir(
        env::home_dir()
            .filter(|home| home.is_dir())
            .unwrap_or("/".into()),
    );
    let envelope = ask(&mut shim, "")
        .ok()
        .and_then(|answer| serde_json::from_str(&answer.stdout).ok());
    envelope.is_some_and(|Envelope { data }| {
        data.program == running && data.by == Some(std::process::id())
    })
}
