//! Which paths a call may touch. Every front end gets this one rule, since only the daemon applies it.
//!
//! The operator may use any path but the nodes' own folders. An agent is kept to its [`workspace`], where
//! it gets no [`Secret`], and where a peer's file never lands under a name that programs obey.

mod content;
mod entry;
mod git_view;
mod names;
mod walk;
mod workspace;

use std::{
    ffi::OsStr,
    io::ErrorKind,
    path::{Component, Path, PathBuf},
    rc::Rc,
};

pub use entry::Entry;
use entry::WalkedFolder;
pub use names::FoldedName;
use parlor_api::{Code, Error, Result, fail, repository::Repository};
pub use walk::{Selection, Walk};
use workspace::Workspace;

use super::disk::{cannot_read, shown};
use crate::core::Context;

/// Why a file is not for an agent.
#[derive(Clone, Copy)]
pub enum Secret {
    Git,
    Credential,
    Backup,
    /// It has a hidden name or lies under one, and git does not track it.
    Hidden,
}

impl Secret {
    fn named(name: &FoldedName) -> Option<Self> {
        if name.is_git() {
            Some(Self::Git)
        } else if name.is_credential() {
            Some(Self::Credential)
        } else if name.is_backup() {
            Some(Self::Backup)
        } else {
            None
        }
    }

    fn refusal(self, path: &Path) -> Error {
        let cause = match self {
            Self::Git => "is git's own",
            Self::Credential => "holds credentials",
            Self::Backup => "is a backup",
            Self::Hidden => "is hidden and not tracked by git",
        };
        Code::Forbidden.error(format_args!(
            "{} {cause}, so it is not for an agent. Go on without it.",
            shown(path)
        ))
    }
}

/// Where a call's paths may lead.
pub struct AllowedPaths {
    /// What a relative path starts from.
    from: PathBuf,
    home: PathBuf,
    nodes: PathBuf,
    /// `None` for the operator.
    workspace: Option<Workspace>,
}

impl AllowedPaths {
    pub fn new(cx: &Context) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().map_err(cannot_read(path));
        let home = real(cx.node.dir.home.path())?;
        let nodes = real(&cx.node.dir.path().join(".."))?;
        let workspace = cx
            .caller
            .agent
            .then(|| Workspace::of(cx, &home))
            .transpose()?;
        Ok(Self {
            from: cx.caller.folder.clone().unwrap_or_default(),
            home,
            nodes,
            workspace,
        })
    }

    pub fn is_agents(&self) -> bool {
        self.workspace.is_some()
    }

    /// Where a fetched offer goes if no path is named.
    pub fn download_folder(&self) -> &Path {
        self.workspace
            .as_ref()
            .map_or(&self.from, |workspace| &workspace.downloads)
    }

    /// `real` as the caller would name it.
    pub fn relative<'a>(&self, real: &'a Path) -> &'a Path {
        let from = self
            .workspace
            .as_ref()
            .map_or(&self.from, |workspace| &workspace.folder);
        real.strip_prefix(from).unwrap_or(real)
    }

    /// The daemon's own folder means nothing to the caller.
    pub fn absolute(&self, path: &Path) -> Result<PathBuf> {
        let absolute = self.from.join(path);
        if absolute.is_relative() || path.as_os_str().is_empty() {
            fail!(
                Usage,
                "cannot tell where {} is. Give an absolute path.",
                shown(path)
            );
        }
        Ok(absolute)
    }

    pub fn holds_nodes(&self, real: &Path) -> bool {
        self.nodes.starts_with(real)
    }

    /// The file or folder at `path`, if the caller may read it.
    pub fn to_read(&self, path: &Path) -> Result<Entry> {
        let (real, top) = self.admit(path)?;
        if self.is_agents()
            && let Some(secret) = path
                .file_name()
                .and_then(|name| Secret::named(&FoldedName::of(name)))
        {
            return Err(secret.refusal(path));
        }
        let mut entry = step_down_to(top.as_deref().unwrap_or(&real))?;
        let Some(top) = top else { return Ok(entry) };
        for name in real.strip_prefix(&top).unwrap_or(&real) {
            entry = Rc::new(entry.enter()?).entry(name.to_owned())?;
            entry.is_named = true;
            if let Some(secret) = entry.secret()? {
                return Err(secret.refusal(path));
            }
        }
        Ok(entry)
    }

    /// The real path of a file that the caller may write its own text to.
    pub fn to_write(&self, path: &Path) -> Result<PathBuf> {
        let (real, _) = self.admit(path)?;
        let Some(workspace) = &self.workspace else {
            return Ok(real);
        };
        let Ok(inside) = real.strip_prefix(&workspace.folder) else {
            fail!(
                Forbidden,
                "{} is outside your working folder, and you may write only there.",
                shown(path)
            )
        };
        match inside
            .iter()
            .find_map(|name| Secret::named(&FoldedName::of(name)))
        {
            Some(secret) => Err(secret.refusal(path)),
            None => Ok(real),
        }
    }

    /// The real path of a folder in which the caller may put what a peer offers, under `name`.
    pub fn to_fetch_into(&self, folder: &Path, name: &Path) -> Result<PathBuf> {
        let (real, top) = self.admit(folder)?;
        let Some(top) = top else { return Ok(real) };
        let inside = real.strip_prefix(&top).unwrap_or(&real).join(name);
        let is_harnesses = top
            .file_name()
            .is_some_and(|name| FoldedName::of(name).is_harness_folder());
        if is_harnesses || inside.iter().any(|name| FoldedName::of(name).is_obeyed()) {
            return Err(obeyed(&real.join(name)));
        }
        Ok(real)
    }

    /// Where `path` really is, and for an agent the top of that part of its workspace.
    fn admit(&self, path: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
        let resolved = follow_links(&self.absolute(path)?);
        let Some(workspace) = &self.workspace else {
            let real = resolved?;
            return if real.starts_with(&self.nodes) {
                Err(among_nodes(&real))
            } else {
                Ok((real, None))
            };
        };
        // The answer is the same whether or not anything is there.
        let outside = || outside(path, workspace);
        let real = resolved.map_err(|_| outside())?;
        let top = workspace.top_around(&real).ok_or_else(outside)?.to_owned();
        let reaches_into_home = real.starts_with(&self.home) && self.home.starts_with(&top);
        if reaches_into_home || real.starts_with(&self.nodes) {
            return Err(among_nodes(&real));
        }
        if top
            .iter()
            .any(|name| FoldedName::of(name).is_credential_folder())
        {
            return Err(Secret::Credential.refusal(path));
        }
        Ok((real, Some(top)))
    }
}

/// The entry at `real`. It is reached from the top of its repository, to gather git's rules on the way.
/// What lies in it does not count as hidden or ignored on account of the way there.
fn step_down_to(real: &Path) -> Result<Entry> {
    let (Some(parent), Some(name)) = (real.parent(), real.file_name()) else {
        fail!(Forbidden, "that is the whole disk. Name a folder on it.")
    };
    let repository = if real.is_dir() {
        Repository::around(real)
    } else {
        None
    };
    let level = match repository.filter(|found| found.root != real) {
        Some(repository) => {
            let way = parent.strip_prefix(&repository.root).unwrap_or(parent);
            let enter =
                |level: WalkedFolder, name: &OsStr| Rc::new(level).entry(name.to_owned())?.enter();
            way.iter()
                .try_fold(WalkedFolder::open(&repository.root)?, enter)?
        }
        None => WalkedFolder::bare(parent)?,
    };
    let entry = Rc::new(level).entry(name.to_owned())?;
    Ok(Entry {
        is_named: true,
        is_top: true,
        ..entry
    })
}

/// The real form of an absolute path whose last parts may be yet to be made.
fn follow_links(path: &Path) -> Result<PathBuf> {
    // A link that leads nowhere counts as there, and then cannot be followed.
    let existing = path
        .ancestors()
        .find(|above| above.symlink_metadata().is_ok())
        .unwrap_or(path);
    let mut real = existing.canonicalize().map_err(cannot_read(existing))?;
    for part in path.components().skip(existing.components().count()) {
        let Component::Normal(name) = part else {
            return Err(cannot_read(path)(ErrorKind::NotFound.into()));
        };
        real.push(name);
    }
    Ok(real)
}

fn outside(path: &Path, workspace: &Workspace) -> Error {
    Code::Forbidden.error(format_args!(
        "{} is outside your workspace. Use a path in {}, in a worktree of its repository, or in your \
         download folder.",
        shown(path),
        shown(&workspace.folder)
    ))
}

fn among_nodes(real: &Path) -> Error {
    Code::Forbidden.error(format_args!(
        "{} is among the keys and stores of Parlor's nodes. Use another path.",
        shown(real)
    ))
}

fn obeyed(path: &Path) -> Error {
    Code::Forbidden.error(format_args!(
        "{} would put a peer's file under a hidden name, or one that a harness takes as instructions or \
         configuration. Choose another folder, or another name for it.",
        shown(path)
    ))
}
