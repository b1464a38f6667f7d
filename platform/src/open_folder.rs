//! A folder that is held by its descriptor. No link is ever followed from it, so a path that was checked
//! cannot be made to lead elsewhere before it is used.

use std::{
    ffi::{OsStr, OsString},
    fs::{File, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::PermissionsExt,
    },
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{self, AtFlags, CWD, Dir, FileType, Mode, OFlags, RenameFlags},
    io::Errno,
};

pub struct OpenFolder {
    handle: File,
    path: PathBuf,
}

/// What a folder says of one of its entries. A link is described as itself.
#[derive(Clone, Copy)]
pub struct EntryInfo {
    pub kind: FileType,
    pub size: u64,
    pub inode: u64,
    pub mode: Mode,
}

impl OpenFolder {
    /// `real` must be absolute, and hold no link and no `..`.
    pub fn open(real: &Path) -> io::Result<Self> {
        Self::descend(real, Self::folder)
    }

    /// As [`open`](Self::open), and makes the folders that are missing. With no `permissions` they follow
    /// this process's umask.
    pub fn create(real: &Path, permissions: Option<&Permissions>) -> io::Result<Self> {
        Self::descend(real, |parent, name| {
            match parent.folder(name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return found,
            }
            let made = match parent.create_folder(name, permissions) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => parent.folder(name)?,
                made => made?,
            };
            parent.sync()?;
            Ok(made)
        })
    }

    fn descend(real: &Path, step: impl Fn(&Self, &OsStr) -> io::Result<Self>) -> io::Result<Self> {
        let mut parts = real.components();
        if parts.next() != Some(Component::RootDir) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let root = Self {
            handle: open_folder(CWD, "/".as_ref())?,
            path: "/".into(),
        };
        parts.try_fold(root, |parent, part| match part {
            Component::Normal(name) => step(&parent, name),
            _ => Err(ErrorKind::InvalidInput.into()),
        })
    }

    /// Where it was when it was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn handle(&self) -> &File {
        &self.handle
    }

    pub fn folder(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self {
            handle: open_folder(&self.handle, name)?,
            path: self.path.join(name),
        })
    }

    /// The names of its entries, in order.
    pub fn names(&self) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(&self.handle)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                names.push(name.to_owned());
            }
        }
        names.sort();
        Ok(names)
    }

    pub fn info(&self, name: &OsStr) -> io::Result<EntryInfo> {
        let stat = fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(EntryInfo {
            kind: FileType::from_raw_mode(stat.st_mode),
            size: stat.st_size.unsigned_abs(),
            inode: stat.st_ino,
            mode: Mode::from_raw_mode(stat.st_mode),
        })
    }

    /// Opens a regular file for reading.
    pub fn file(&self, name: &OsStr) -> io::Result<File> {
        let file = self.open_entry(name, OFlags::RDONLY)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        Ok(file)
    }

    /// Opens an entry for reading and writing.
    pub fn edit_file(&self, name: &OsStr) -> io::Result<File> {
        self.open_entry(name, OFlags::RDWR)
    }

    pub fn link_target(&self, name: &OsStr) -> io::Result<OsString> {
        let target = fs::readlinkat(&self.handle, name, Vec::new())?;
        Ok(OsString::from_vec(target.into_bytes()))
    }

    /// This and the other ways to create refuse a name that is taken, by a link above all.
    pub fn create_file(&self, name: &OsStr) -> io::Result<File> {
        self.open_entry(name, OFlags::RDWR | OFlags::CREATE | OFlags::EXCL)
    }

    pub fn create_folder(
        &self,
        name: &OsStr,
        permissions: Option<&Permissions>,
    ) -> io::Result<Self> {
        fs::mkdirat(&self.handle, name, Mode::from_raw_mode(0o777))?;
        let made = self.folder(name)?;
        if let Some(permissions) = permissions {
            // Some file systems have no permissions to set.
            _ = made.handle.set_permissions(permissions.clone());
        }
        Ok(made)
    }

    pub fn create_link(&self, name: &OsStr, target: &OsStr) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.handle, name)?)
    }

    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        Ok(fs::unlinkat(&self.handle, name, AtFlags::empty())?)
    }

    /// Creates or replaces a file whole, so that an interruption leaves the old content or the new.
    pub fn replace_file(&self, name: &OsStr, content: &[u8]) -> io::Result<()> {
        let draft = OsString::from(format!(
            ".parlor-{:016x}.new",
            parlor_crypto::random::<u64>()
        ));
        let mut file = self.create_file(&draft)?;
        let mut finish = || {
            file.write_all(content)?;
            if let Ok(old) = self.file(name) {
                let mode = old.metadata()?.permissions().mode();
                file.set_permissions(Permissions::from_mode(mode & 0o777))?;
            }
            io::Result::Ok(fs::renameat(&self.handle, &draft, &self.handle, name)?)
        };
        finish().inspect_err(|_| _ = self.remove_file(&draft))
    }

    /// Fails with [`ErrorKind::AlreadyExists`] if `to` is taken.
    pub fn rename_to_unused(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        let here = &self.handle;
        match fs::renameat_with(here, from, here, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
        // NFS and some others cannot do that. Taking the name first is as safe.
        if self.info(from)?.kind.is_dir() {
            self.create_folder(to, None)?;
            Ok(fs::renameat(here, from, here, to)?)
        } else {
            fs::linkat(here, from, here, to, AtFlags::empty())?;
            self.remove_file(from)
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }

    /// It does not wait, in case a pipe has taken the entry's place.
    fn open_entry(&self, name: &OsStr, access: OFlags) -> io::Result<File> {
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(fs::openat(&self.handle, name, flags, Mode::from_raw_mode(0o666))?.into())
    }
}

fn open_folder(parent: impl std::os::fd::AsFd, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let opened = match fs::openat(&parent, name, flags | OFlags::RDONLY, Mode::empty()) {
        // A folder such as `/home` may let us pass without letting us list it.
        Err(Errno::ACCESS | Errno::PERM) => {
            fs::openat(&parent, name, flags | PASS_THROUGH, Mode::empty())
        }
        opened => opened,
    };
    Ok(opened?.into())
}

#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
/// `O_EXEC` of macOS, which for a folder is `O_SEARCH`.
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::from_bits_retain(0x4000_0000);

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn a_link_that_takes_a_folders_place_is_not_followed() {
        let around = tempfile::tempdir().unwrap();
        let top = around.path().canonicalize().unwrap();
        for folder in ["checked", "elsewhere"] {
            fs::create_dir(top.join(folder)).unwrap();
        }
        let opened = OpenFolder::open(&top.join("checked")).unwrap();
        fs::rename(top.join("checked"), top.join("moved")).unwrap();
        symlink("elsewhere", top.join("checked")).unwrap();

        opened.create_file("new".as_ref()).unwrap();
        assert!(top.join("moved/new").exists());
        assert!(OpenFolder::open(&top.join("checked")).is_err());
        assert!(OpenFolder::create(&top.join("checked/below"), None).is_err());
        assert_eq!(fs::read_dir(top.join("elsewhere")).unwrap().count(), 0);
    }
}
