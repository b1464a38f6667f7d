//! Marks on disk, where every node of the home sees them.
//!
//! A mark is a folder whose name says all about it, so one listing reads them all. It holds an empty file
//! for each session. Nothing is synced, since no process outlives a power cut.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_crypto::Hash;
use parlor_platform::{
    files::private_folder,
    process::{Liveness, Process},
};

use crate::{Home, NodeDir, time::Time};

const FOLDER: &str = "processes";
/// How long a mark from another boot or container is kept. If its harness still runs, its next hook makes
/// it again.
const FOREIGN_KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);

/// Says that a process is an agent's, and which node and sessions it runs.
#[derive(Clone)]
pub struct ProcessMark {
    pub process: Process,
    pub kind: ProcessKind,
    pub node: String,
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProcessKind {
    Harness,
    /// A harness that descends from another marked process.
    Nested,
    Spawned,
}

impl ProcessKind {
    const ALL: [Self; 3] = [Self::Harness, Self::Nested, Self::Spawned];

    fn name(self) -> &'static str {
        match self {
            Self::Harness => "harness",
            Self::Nested => "nested",
            Self::Spawned => "spawned",
        }
    }
}

impl ProcessMark {
    /// It is on disk once it has a session.
    pub fn new(dir: &NodeDir, process: Process, kind: ProcessKind) -> Self {
        let Process { pid, birth } = process;
        let name = format!(
            "{}.{pid}.{birth}.{}.{}",
            Process::scope(),
            kind.name(),
            dir.name
        );
        Self {
            process,
            kind,
            node: dir.name.clone(),
            path: dir.home.path().join(FOLDER).join(name),
        }
    }

    /// Those of this boot and container. Of two for one process, the one that is not nested comes first.
    pub fn all(home: &Home) -> Vec<Self> {
        let mut marks: Vec<Self> = paths_in(&home.path().join(FOLDER))
            .filter_map(Self::from_path)
            .collect();
        marks.sort_by_key(|mark| mark.kind == ProcessKind::Nested);
        marks
    }

    fn from_path(path: PathBuf) -> Option<Self> {
        let parts: Vec<&str> = path.file_name()?.to_str()?.splitn(5, '.').collect();
        let [scope, pid, birth, kind, node] = parts[..] else {
            return None;
        };
        if scope != Process::scope() {
            return None;
        }
        Some(Self {
            process: Process {
                pid: pid.parse().ok()?,
                birth: birth.parse().ok()?,
            },
            kind: ProcessKind::ALL
                .into_iter()
                .find(|known| known.name() == kind)?,
            node: node.to_owned(),
            path,
        })
    }

    pub fn has_session(&self, session: &str) -> bool {
        self.session_file(session).exists()
    }

    pub fn add_session(&self, session: &str) -> io::Result<()> {
        if self.has_session(session) {
            return Ok(());
        }
        if let Some(folder) = self.path.parent() {
            remove_stale(folder);
        }
        private_folder().recursive(true).create(&self.path)?;
        File::create(self.session_file(session)).map(drop)
    }

    pub fn remove_session(&self, session: &str) {
        _ = fs::remove_file(self.session_file(session));
    }

    fn session_file(&self, session: &str) -> PathBuf {
        self.path.join(Hash::of(session.as_bytes()).to_string())
    }
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn remove_stale(folder: &Path) {
    for path in paths_in(folder) {
        let is_stale = match ProcessMark::from_path(path.clone()) {
            Some(mark) => mark.process.liveness() == Liveness::Gone,
            None => {
                let modified = path.metadata().and_then(|mark| mark.modified());
                modified.is_ok_and(|time| Time::from(time).elapsed() > FOREIGN_KEPT_FOR)
            }
        };
        if is_stale {
            _ = fs::remove_dir_all(path);
        }
    }
}
