//! Goes through a folder, and leaves out what a call is not to have.

use std::{ffi::OsString, path::Path, rc::Rc, vec};

use parlor_api::Result;

use super::{AllowedPaths, Entry, FoldedName, entry::WalkedFolder};
use crate::files::disk::cannot_read;

/// Which of a folder's entries are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    Everything,
    /// All but `.git` and what git ignores.
    Unignored,
    /// Of those, the ones whose names an agent may see.
    AgentSees,
    /// Of those, the ones that an agent may read.
    AgentReads,
}

/// Gives each entry with its depth: depth first, and in the order of names, so that the same folder is
/// always packed alike. It follows no link, and can go on after an error.
pub struct Walk<'a> {
    selection: Selection,
    parlor_home: &'a Path,
    /// Each folder from the top down, with the names in it that are still to come.
    open: Vec<(Rc<WalkedFolder>, vec::IntoIter<OsString>)>,
    /// A folder that is left out counts once.
    pub left_out: usize,
}

impl<'a> Walk<'a> {
    pub fn new(allowed: &'a AllowedPaths, top: &Entry, selection: Selection) -> Result<Self> {
        let mut walk = Self {
            selection,
            parlor_home: &allowed.home,
            open: Vec::new(),
            left_out: 0,
        };
        walk.descend(top)?;
        Ok(walk)
    }

    fn descend(&mut self, folder: &Entry) -> Result<()> {
        let level = folder.enter()?;
        let names = level.folder.names().map_err(cannot_read(&folder.path))?;
        self.open.push((Rc::new(level), names.into_iter()));
        Ok(())
    }

    fn wants(&self, entry: &Entry) -> Result<bool> {
        if self.selection == Selection::Everything {
            return Ok(true);
        }
        if FoldedName::of(&entry.name).is_git() || entry.is_ignored() {
            return Ok(false);
        }
        Ok(match self.selection {
            Selection::Everything | Selection::Unignored => true,
            _ if entry.path == self.parlor_home => false,
            Selection::AgentSees => entry.secret_by_name().is_none(),
            Selection::AgentReads => entry.secret()?.is_none(),
        })
    }

    fn advance(&mut self) -> Result<Option<(usize, Entry)>> {
        while let Some((level, names)) = self.open.last_mut() {
            let Some(name) = names.next() else {
                self.open.pop();
                continue;
            };
            let entry = level.entry(name)?;
            if !self.wants(&entry)? {
                self.left_out += 1;
                continue;
            }
            let depth = self.open.len() - 1;
            if entry.is_folder() {
                self.descend(&entry)?;
            }
            return Ok(Some((depth, entry)));
        }
        Ok(None)
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<(usize, Entry)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
