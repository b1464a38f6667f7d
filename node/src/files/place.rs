//! Paths: which ones a call may touch, what a peer's name becomes, and naming without overwriting.

use std::{
    ffi::OsString,
    fs::{self, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::{
    disk::{cannot_read, cannot_write, shown, sync_folder},
    partial,
};
use crate::{Code, Error, Result, api::files::Destination, daemon::Context, fail, text};

/// File systems allow 255 bytes, and a number may be added.
const LONGEST_NAME: usize = 240;

/// Where a call's paths may lead.
pub struct Bounds {
    from: PathBuf,
    within: Option<PathBuf>,
    nodes: PathBuf,
}

impl Bounds {
    pub fn new(cx: &Context, within: Option<&Path>) -> Result<Self> {
        let real = |path: PathBuf| path.canonicalize().map_err(cannot_read(&path));
        let from = cx.caller.folder.clone().unwrap_or_default();
        let within = within.map(|within| real(from.join(within))).transpose()?;
        Ok(Self { from, within, nodes: real(cx.node.dir.path().join(".."))? })
    }

    /// The daemon's own folder means nothing to the caller.
    pub fn absolute(&self, path: &Path) -> Result<PathBuf> {
        let absolute = self.from.join(path);
        if absolute.is_relative() || path.as_os_str().is_empty() {
            fail!(Usage, "cannot tell where {} is. Give an absolute path.", shown(path));
        }
        Ok(absolute)
    }

    /// `real` must hold no link and no `..`.
    pub fn admit(&self, real: &Path) -> Result<()> {
        if let Some(within) = self.within.as_ref().filter(|within| !real.starts_with(within)) {
            fail!(
                Forbidden,
                "{} is outside the working folder. Use a path in {}.",
                shown(real),
                shown(within)
            );
        }
        if real.starts_with(&self.nodes) {
            fail!(
                Forbidden,
                "{} is among the keys and stores of Parlor's nodes. Use another path.",
                shown(real)
            );
        }
        Ok(())
    }

    pub fn holds_nodes(&self, real: &Path) -> bool {
        self.nodes.starts_with(real)
    }
}

/// The permissions that the caller's new files go without. The daemon's own umask is stricter.
#[derive(Clone, Copy)]
pub struct Umask(pub u16);

impl Umask {
    /// A folder counts as executable.
    pub fn permissions(self, executable: bool) -> Permissions {
        Permissions::from_mode(if executable { 0o777 } else { 0o666 } & !u32::from(self.0))
    }

    pub fn create_folder(self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)?;
        // Some file systems have no permissions to set.
        _ = fs::set_permissions(path, self.permissions(true));
        Ok(())
    }
}

/// Where a fetched offer is to be.
pub struct Target {
    /// It holds no link, and need not exist yet.
    pub folder: PathBuf,
    name: Name,
}

enum Name {
    Exactly(OsString),
    Numbered(String),
}

impl Target {
    pub fn new(bounds: &Bounds, to: &Destination, offered: &str) -> Result<Self> {
        let (folder, name) = match to {
            Destination::Dir(folder) => (bounds.absolute(folder)?, Name::Numbered(harmless_name(offered))),
            Destination::Out(path) => {
                let path = bounds.absolute(path)?;
                let Some((folder, name)) = path.parent().zip(path.file_name()) else {
                    return Err(taken(&path));
                };
                (folder.to_owned(), Name::Exactly(name.to_owned()))
            }
        };
        let folder = follow_links(&folder)?;
        bounds.admit(&folder)?;
        if let Name::Exactly(name) = &name
            && folder.join(name).symlink_metadata().is_ok()
        {
            return Err(taken(&folder.join(name)));
        }
        Ok(Self { folder, name })
    }

    pub fn create_folder(&self, umask: Umask) -> Result<()> {
        let missing: Vec<&Path> = self.folder.ancestors().take_while(|above| !above.exists()).collect();
        let create = |folder: &&Path| match umask.create_folder(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => folder.parent().map_or(Ok(()), sync_folder),
        };
        missing.iter().rev().try_for_each(create).map_err(cannot_write(&self.folder))
    }

    /// Gives `finished`, which is in the folder and on disk, its name.
    pub fn name(&self, finished: &Path, is_folder: bool) -> Result<PathBuf> {
        let mut number = 1;
        loop {
            let path = match &self.name {
                Name::Exactly(name) => self.folder.join(name),
                Name::Numbered(name) => self.folder.join(numbered(name, number, is_folder)),
            };
            match (rename_to_unused(finished, &path, is_folder), &self.name) {
                (Ok(()), _) => {
                    return sync_folder(&self.folder).map_err(cannot_write(&self.folder)).map(|()| path);
                }
                (Err(error), _) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(cannot_write(&path)(error));
                }
                (Err(_), Name::Exactly(_)) => return Err(taken(&path)),
                (Err(_), Name::Numbered(_)) => number += 1,
            }
        }
    }
}

fn taken(path: &Path) -> Error {
    Code::Exists.error(format_args!(
        "{} exists, and `get` never overwrites. Give another --out, or --dir for a folder to put it in.",
        shown(path)
    ))
}

/// The real path of a folder whose last parts may be yet to be made.
fn follow_links(folder: &Path) -> Result<PathBuf> {
    let existing = folder.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(folder);
    let mut real = existing.canonicalize().map_err(cannot_read(existing))?;
    if !real.is_dir() {
        fail!(Usage, "{} is not a folder. Choose another.", shown(existing));
    }
    for part in folder.components().skip(existing.components().count()) {
        let Component::Normal(name) = part else {
            return Err(cannot_read(folder)(ErrorKind::NotFound.into()));
        };
        real.push(name);
    }
    Ok(real)
}

fn rename_to_unused(from: &Path, to: &Path, is_folder: bool) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS and some others cannot do that. Taking the name first is as safe.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) if is_folder => {
            fs::create_dir(to).and_then(|()| fs::rename(from, to))
        }
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            fs::hard_link(from, to).and_then(|()| fs::remove_file(from))
        }
        renamed => Ok(renamed?),
    }
}

/// One plain file name, whatever a peer called its offer.
pub fn harmless_name(offered: &str) -> String {
    let last = offered.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    let visible = |c: char| if text::printable(&c.to_string()).starts_with(c) { c } else { '_' };
    let name: String = last.chars().map(visible).collect();
    let name = text::clip(&name, LONGEST_NAME).trim();
    match name {
        "" | "." | ".." => "unnamed".to_owned(),
        // It would pass for an option, or for a transfer under way.
        _ if name.starts_with('-') || name.to_lowercase().starts_with(partial::PREFIX) => format!("_{name}"),
        _ => name.to_owned(),
    }
}

/// `report.pdf`, then `report-2.pdf`.
fn numbered(name: &str, number: u64, is_folder: bool) -> String {
    let dot = name.rfind(".tar.").or(name.rfind('.')).filter(|dot| *dot > 0 && !is_folder);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    if number == 1 { name.to_owned() } else { format!("{stem}-{number}{extension}") }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_number_goes_before_the_extension() {
        let second = ["a.txt", "a.tar.gz", ".env", "v1.2.zip"].map(|name| numbered(name, 2, false));
        assert_eq!(second, ["a-2.txt", "a-2.tar.gz", ".env-2", "v1.2-2.zip"]);
        assert_eq!(numbered("v1.2", 3, true), "v1.2-3");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_offered_name_becomes_one_plain_part(offered in "([-./\\\\ \n\0\x1b\u{202e}]|(?s:.)|é{90}){0,6}") {
            let name = harmless_name(&offered);
            let parts: Vec<_> = Path::new(&name).components().collect();
            prop_assert_eq!(parts, [Component::Normal(name.as_ref())]);
            prop_assert!(numbered(&name, 9999, false).len() <= 255 && !name.starts_with('-'));
            prop_assert_eq!(text::printable(&name), name);
        }
    }
}
