//! The lines on the node's socket.

use std::{path::Path, sync::OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Error, time::Time};

pub const SOCKET: &str = "socket";
/// The longest request, in bytes: the longest message, were every character escaped, and as much again.
pub const MAX_REQUEST: u64 = 64 * 1024 * 1024;

/// The first line of a request. Its arguments are the second. It is the same in every version.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub build: Build,
    pub call: String,
    pub caller: Caller,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Response<R, P> {
    Ok(R),
    Progress(P),
    Error(Error),
    /// Nothing was done: the daemon is making way for a newer one. Ask that.
    Upgrading,
}

static IS_PARLOR: OnceLock<()> = OnceLock::new();

/// Says that this program can run as the daemon. Any other that links this library starts `parlor` from
/// `PATH`, and never replaces a daemon.
pub fn declare_parlor() {
    parlor_platform::this_process::restrict_name_lookup_if_static();
    IS_PARLOR.get_or_init(|| ());
}

/// Which program is speaking.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    pub version: Vec<u32>,
    /// When the file last changed, in microseconds.
    pub modified: u64,
    pub path: String,
}

impl Build {
    /// This program, as it was on disk when first asked.
    pub fn current() -> &'static Self {
        static CURRENT: OnceLock<Build> = OnceLock::new();
        CURRENT.get_or_init(|| {
            let path = std::env::current_exe().unwrap_or_default();
            let mut build = Self::of(&path, env!("CARGO_PKG_VERSION"));
            if IS_PARLOR.get().is_none() {
                build.path.clear();
            }
            build
        })
    }

    /// The program that is at `path` now.
    pub fn of(path: &Path, version: &str) -> Self {
        Self {
            version: version
                .split('.')
                .map(|part| part.parse().unwrap_or(0))
                .collect(),
            modified: modified(path).unwrap_or(0),
            path: path.to_str().unwrap_or_default().to_owned(),
        }
    }

    /// Whether a daemon of build `running` should make way for this: it is later, or has replaced it.
    pub fn supersedes(&self, running: &Self) -> bool {
        let is_later = (&self.version, self.modified) > (&running.version, running.modified);
        self != running
            && (is_later || self.path == running.path)
            && modified(Path::new(&self.path)) == Some(self.modified)
    }
}

fn modified(file: &Path) -> Option<u64> {
    let time = file.metadata().ok()?.modified().ok()?;
    Some(Time::from(time).0)
}
