//! `node move`: takes a whole home to another folder, so that it is not mistaken for a copy there.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use parlor_api::{
    Code, Explain, Home, Result, fail,
    launch::{DAEMON_LOCK, START_LOCK},
};
use parlor_platform::files::{create_private, symlink};
use serde::Serialize;
use walkdir::WalkDir;

use crate::{backup, store::Provenance};

/// All that the top folder of an empty disk holds.
const FILE_SYSTEMS_OWN: &str = "lost+found";

#[derive(Serialize)]
pub struct Moved {
    pub home: PathBuf,
    /// The old path is now a link to the new one, so whatever names it keeps working.
    pub linked: bool,
}

/// Stops the home's daemons, and leaves them stopped.
pub fn move_home(home: &Home, to: &Path) -> Result<Moved> {
    if home.nodes().is_empty() {
        fail!(
            NotFound,
            "there is no node in {}, so there is nothing to move.",
            home.path().display()
        );
    }
    let from = home.path().canonicalize().explain(
        Code::Storage,
        format_args!("cannot find {}", home.path().display()),
    )?;
    let to = destination(&from, to)?;
    let nodes = Home::at(&from)?.nodes();
    let _stopped: Vec<_> = nodes.iter().map(backup::stop).collect::<Result<_>>()?;

    let original = relocate(&from, &to)?;
    // At once, since a command that finds no home at the old place makes a new one.
    let linked = leave_links(home.path(), &from, &to).is_ok();
    sync_parent(&to).explain(Code::Storage, format_args!("cannot sync {}", to.display()))?;
    if let Some(original) = original {
        let moved = format!(
            "the home is now {}, but cannot remove {}",
            to.display(),
            original.display()
        );
        remove(&original).explain(Code::Storage, moved)?;
    }
    Ok(Moved { home: to, linked })
}

/// If it had to copy, returns where the original now is.
fn relocate(from: &Path, to: &Path) -> Result<Option<PathBuf>> {
    // An earlier move has left a link there, and this one goes back.
    let goes_back = to.is_symlink();
    if goes_back {
        fs::remove_file(to).explain(
            Code::Storage,
            format_args!("cannot replace {}", to.display()),
        )?;
    }
    if fs::rename(from, to).is_ok() {
        return Ok(None);
    }
    if let Err(error) = copy_with_votes(from, to) {
        if goes_back {
            _ = fs::remove_dir(to).and_then(|()| symlink(from, to));
        }
        return Err(error);
    }
    Ok(Some(set_aside(from)))
}

/// Where the folder is afterwards. The top of a disk stays where it was.
fn set_aside(folder: &Path) -> PathBuf {
    let aside = folder.with_file_name(format!(".parlor-moved-{}", parlor_crypto::random::<u32>()));
    if fs::rename(folder, &aside).is_ok() {
        aside
    } else {
        folder.to_owned()
    }
}

/// With links resolved, unless it is itself a link to the home.
fn destination(from: &Path, typed: &Path) -> Result<PathBuf> {
    let unusable = format!("nothing was moved: cannot use {}", typed.display());
    let to = resolve(typed).explain(Code::Storage, &unusable)?;
    let to = match to.canonicalize() {
        Ok(real) if real == from && to.is_symlink() => return Ok(to),
        Ok(real) => real,
        Err(_) if to.is_symlink() => {
            fail!(Usage, "{} is a link that leads nowhere.", typed.display())
        }
        Err(_) => to,
    };
    if to.starts_with(from) {
        fail!(
            Usage,
            "{} is this home or lies inside it. Choose a folder outside.",
            typed.display()
        );
    }
    if to.exists() && !contents(&to).explain(Code::Storage, &unusable)?.is_empty() {
        fail!(
            Exists,
            "{} is not empty, and a move overwrites nothing. Name a new folder.",
            typed.display()
        );
    }
    Ok(to)
}

/// Resolves the folder that `path` is in. That must exist, since otherwise a disk may not be mounted.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Ok(folder.canonicalize()?.join(name)),
        None => path.canonicalize(),
    }
}

fn contents(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| entry.file_name() != FILE_SYSTEMS_OWN);
    Ok(entries)
}

/// Until the copy is whole and in place, the original is untouched. Only then does the right to vote pass.
fn copy_with_votes(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        create_private(to)?;
        let staged = tempfile::Builder::new().prefix(".moving-").tempdir_in(to)?;
        copy_tree(from, staged.path())?;
        for entry in contents(staged.path())? {
            fs::rename(entry.path(), to.join(entry.file_name()))?;
        }
        File::open(to)?.sync_all()
    };
    copy().explain(
        Code::Storage,
        format_args!("nothing was moved: cannot copy to {}", to.display()),
    )?;
    let new_home = Home::at(to)?;
    for node in Home::at(from)?.nodes() {
        Provenance::transfer(
            &node.file("votes"),
            &new_home.node(&node.name)?.file("votes"),
        )?;
    }
    Ok(())
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let mut folders = Vec::new();
    let walk = WalkDir::new(from).min_depth(1).into_iter();
    for entry in
        walk.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != FILE_SYSTEMS_OWN)
    {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            create_private(&target)?;
            folders.push(target);
        } else if entry.file_type().is_symlink() {
            symlink(fs::read_link(entry.path())?, target)?;
        } else if entry.file_type().is_file()
            && ![DAEMON_LOCK, START_LOCK]
                .iter()
                .any(|lock| entry.file_name() == *lock)
        {
            copy_file(entry.path(), &target)?;
        }
    }
    folders
        .iter()
        .try_for_each(|folder| File::open(folder)?.sync_all())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let original = File::open(from)?;
    // Its lock would stay behind, and the agent would look stopped while it runs.
    if matches!(original.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        let in_use = format!(
            "{} is in use. If a spawned agent is running, end it first",
            from.display()
        );
        return Err(io::Error::other(in_use));
    }
    fs::copy(from, to)?;
    let copy = File::open(to)?;
    copy.set_modified(original.metadata()?.modified()?)?;
    copy.sync_all()
}

/// The top of a disk is only emptied.
fn remove(folder: &Path) -> io::Result<()> {
    for entry in contents(folder)? {
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    _ = fs::remove_dir(folder);
    Ok(())
}

/// `named` is how the home was reached, and `from` where it was. It fails if that is the top of a disk.
fn leave_links(named: &Path, from: &Path, to: &Path) -> io::Result<()> {
    // A chain of links would keep the old disk needed.
    if named.is_symlink() {
        fs::remove_file(named)?;
        symlink(to, named)?;
        sync_parent(named)?;
    }
    symlink(to, from)?;
    sync_parent(from)
}

fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent()
        .map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}
