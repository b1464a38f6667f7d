//! An entry of a folder, with what it takes to say whether it may go out.

use std::{
    ffi::OsString,
    fs::File,
    io,
    path::{Path, PathBuf},
    rc::Rc,
};

use parlor_api::Result;
use parlor_platform::open_folder::{EntryInfo, OpenFolder};

use super::{FoldedName, Secret, content, git_view::GitView};
use crate::files::disk::cannot_read;

/// A folder that was reached by stepping down from another.
pub struct WalkedFolder {
    pub folder: OpenFolder,
    git: GitView,
    /// It, or a folder that was stepped through, has a hidden name.
    is_hidden: bool,
    /// It, or a folder that was stepped through, is ignored.
    is_ignored: bool,
}

pub struct Entry {
    pub parent: Rc<WalkedFolder>,
    pub name: OsString,
    pub path: PathBuf,
    pub info: EntryInfo,
    /// The caller asked for it by name, so that it is ignored does not count against what it holds.
    pub is_named: bool,
    /// The caller's bounds start here, so that it is hidden does not count against what it holds.
    pub is_top: bool,
}

impl WalkedFolder {
    pub fn open(real: &Path) -> Result<Self> {
        let folder = OpenFolder::open(real).map_err(cannot_read(real))?;
        let git = GitView::default().enter(&folder);
        Ok(Self {
            folder,
            git,
            is_hidden: false,
            is_ignored: false,
        })
    }

    /// As [`open`](Self::open), with none of the folder's own rules.
    pub fn bare(real: &Path) -> Result<Self> {
        let folder = OpenFolder::open(real).map_err(cannot_read(real))?;
        Ok(Self {
            folder,
            git: GitView::default(),
            is_hidden: false,
            is_ignored: false,
        })
    }

    pub fn entry(self: &Rc<Self>, name: OsString) -> Result<Entry> {
        let path = self.folder.path().join(&name);
        let info = self.folder.info(&name).map_err(cannot_read(&path))?;
        Ok(Entry {
            parent: self.clone(),
            name,
            path,
            info,
            is_named: false,
            is_top: false,
        })
    }
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        self.info.kind.is_dir()
    }

    pub fn open(&self) -> io::Result<File> {
        self.parent.folder.file(&self.name)
    }

    pub fn enter(&self) -> Result<WalkedFolder> {
        let folder = self
            .parent
            .folder
            .folder(&self.name)
            .map_err(cannot_read(&self.path))?;
        let git = self.parent.git.enter(&folder);
        let is_ignored = !self.is_named && self.is_under_a_rule();
        let is_hidden = !self.is_top && self.is_hidden();
        Ok(WalkedFolder {
            folder,
            git,
            is_hidden,
            is_ignored,
        })
    }

    pub fn is_ignored(&self) -> bool {
        self.is_under_a_rule() && !self.is_tracked()
    }

    /// Why no agent may learn even that it is there.
    pub fn secret_by_name(&self) -> Option<Secret> {
        let name = FoldedName::of(&self.name);
        if self.info.kind.is_file() && name.is_credential_if_a_file() {
            return Some(Secret::Credential);
        }
        Secret::named(&name)
    }

    /// Why no agent may have it.
    pub fn secret(&self) -> Result<Option<Secret>> {
        if let Some(secret) = self.secret_by_name() {
            return Ok(Some(secret));
        }
        if self.is_hidden() && !self.is_tracked() {
            return Ok(Some(Secret::Hidden));
        }
        if self.is_git_folder() && !self.is_tracked() {
            return Ok(Some(Secret::Git));
        }
        if !self.info.kind.is_file() {
            return Ok(None);
        }
        self.open()
            .and_then(content::secret_in)
            .map_err(cannot_read(&self.path))
    }

    /// A bare clone or a copy of `.git` holds the same history and remotes under another name.
    fn is_git_folder(&self) -> bool {
        let has_gits_parts = |folder: OpenFolder| {
            ["HEAD", "objects", "refs"]
                .iter()
                .all(|part| folder.info(part.as_ref()).is_ok())
        };
        self.is_folder()
            && self
                .parent
                .folder
                .folder(&self.name)
                .is_ok_and(has_gits_parts)
    }

    fn is_hidden(&self) -> bool {
        self.parent.is_hidden || FoldedName::of(&self.name).is_hidden()
    }

    fn is_under_a_rule(&self) -> bool {
        self.parent.is_ignored
            || self
                .parent
                .git
                .has_rule_against(&self.path, self.is_folder())
    }

    fn is_tracked(&self) -> bool {
        self.parent.git.tracks(&self.path)
    }
}
