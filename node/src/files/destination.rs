//! Where a fetched offer goes: what a peer's name becomes, and naming without overwriting.

use std::{
    ffi::{OsStr, OsString},
    fs::Permissions,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use parlor_api::{Error, Result, fail, files::Destination, reasons::FileReason, text};
use parlor_platform::{files::PermissionsExt, open_folder::OpenFolder};

use super::{
    confinement::AllowedPaths,
    disk::{cannot_write, shown},
    partial,
};

/// What file systems allow, in bytes.
pub const LONGEST_NAME: usize = 255;
/// What follows a dot counts as an extension up to this many bytes.
const LONGEST_EXTENSION: usize = 32;

/// The permissions that the caller's new files go without. The daemon's own umask is stricter.
#[derive(Clone, Copy)]
pub struct Umask(pub u16);

impl Umask {
    /// A folder counts as executable.
    pub fn permissions(self, executable: bool) -> Permissions {
        Permissions::from_mode(if executable { 0o777 } else { 0o666 } & !u32::from(self.0))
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
    pub fn new(allowed: &AllowedPaths, to: &Destination, offered: &str) -> Result<Self> {
        let numbered = || Name::Numbered(harmless_name(offered));
        let (folder, name) = match to {
            Destination::Usual => (allowed.download_folder().to_owned(), numbered()),
            Destination::Named(name) => (
                allowed.download_folder().to_owned(),
                Name::Numbered(harmless_name(name)),
            ),
            Destination::Dir(folder) => (allowed.absolute(folder)?, numbered()),
            Destination::Out(path) => {
                let path = allowed.absolute(path)?;
                let Some((folder, name)) = path.parent().zip(path.file_name()) else {
                    return Err(taken(&path));
                };
                (folder.to_owned(), Name::Exactly(name.to_owned()))
            }
        };
        let first_name = name.attempt(1, false);
        let folder = allowed.to_fetch_into(&folder, first_name.as_ref())?;
        if let Some(existing) = folder.ancestors().find(|above| above.exists())
            && !existing.is_dir()
        {
            fail!(
                Usage,
                "{} is not a folder. Choose another.",
                shown(existing)
            );
        }
        if matches!(name, Name::Exactly(_)) && folder.join(&first_name).symlink_metadata().is_ok() {
            return Err(taken(&folder.join(first_name)));
        }
        Ok(Self { folder, name })
    }

    /// Makes the folder if need be.
    pub fn open_folder(&self, umask: Umask) -> Result<OpenFolder> {
        OpenFolder::create(&self.folder, Some(&umask.permissions(true)))
            .map_err(cannot_write(&self.folder))
    }

    /// Gives `finished`, which is in the folder and on disk, its name.
    pub fn name(&self, folder: &OpenFolder, finished: &OsStr, is_folder: bool) -> Result<PathBuf> {
        let mut number = 1;
        loop {
            let name = self.name.attempt(number, is_folder);
            let path = self.folder.join(&name);
            match (folder.rename_to_unused(finished, &name), &self.name) {
                (Ok(()), _) => {
                    return folder
                        .sync()
                        .map_err(cannot_write(&self.folder))
                        .map(|()| path);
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

impl Name {
    fn attempt(&self, number: u64, is_folder: bool) -> OsString {
        match self {
            Self::Exactly(name) => name.clone(),
            Self::Numbered(name) => numbered(name, number, is_folder).into(),
        }
    }
}

fn taken(path: &Path) -> Error {
    FileReason::Exists {
        path: path.to_string_lossy().into_owned(),
    }
    .into()
}

/// One plain file name, whatever a peer called its offer.
pub fn harmless_name(offered: &str) -> String {
    let last = offered
        .rsplit('/')
        .find(|part| !part.is_empty())
        .unwrap_or_default();
    let visible = |c: char| {
        if text::printable(&c.to_string()).starts_with(c) {
            c
        } else {
            '_'
        }
    };
    let name: String = last.chars().map(visible).collect();
    let name = match name.trim() {
        "" | "." | ".." => "unnamed".to_owned(),
        // It would pass for an option, or for a transfer under way.
        _ if name.starts_with('-') || name.to_lowercase().starts_with(partial::PREFIX) => {
            format!("_{name}")
        }
        _ => name,
    };
    text::clip(&name, LONGEST_NAME).to_owned()
}

/// `report.pdf`, then `report-2.pdf`. The stem of a long name makes room for the number.
fn numbered(name: &str, number: u64, is_folder: bool) -> String {
    if number == 1 {
        return name.to_owned();
    }
    let starts_extension =
        |dot: &usize| *dot > 0 && !is_folder && name.len() - dot <= LONGEST_EXTENSION;
    let dot = name
        .rfind(".tar.")
        .or(name.rfind('.'))
        .filter(starts_extension);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let ending = format!("-{number}{extension}");
    text::clip(stem, LONGEST_NAME - ending.len()).to_owned() + &ending
}

#[cfg(test)]
mod tests {
    use std::path::Component;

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
