//! Where nodes live on disk.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use parlor_crypto::{
    Identity,
    vault::{self, Vault, VaultError},
};
use parlor_platform::files::create_private;
use zeroize::Zeroizing;

use crate::{Code, Error, Explain, Result, fail, reasons::NodeReason};

/// While this file is in a node's folder, only a command for that very node starts it.
pub const DETACHED: &str = "detached";

/// The folder that holds the nodes of one machine.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// The folder of one node. It need not exist yet.
#[derive(Clone, Debug)]
pub struct NodeDir {
    pub home: Home,
    pub name: String,
}

impl Home {
    /// `PARLOR_HOME`, or else the platform's data folder.
    pub fn locate() -> Result<Self> {
        let named = std::env::var_os("PARLOR_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let Some(path) = named.or_else(|| Some(dirs::data_dir()?.join("parlor"))) else {
            fail!(NodeReason::NoHomeFolder)
        };
        Self::at(&path)
    }

    pub fn at(path: &Path) -> Result<Self> {
        std::path::absolute(path)
            .map(Self)
            .explain(Code::Failed, "cannot find PARLOR_HOME")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn node(&self, name: &str) -> Result<NodeDir> {
        let well_formed = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.len() <= 32
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !well_formed {
            fail!(
                Usage,
                "{name:?} cannot name a node: use up to 32 letters, digits, `-`, `_` and `.`."
            );
        }
        Ok(NodeDir {
            home: self.clone(),
            name: name.to_owned(),
        })
    }

    /// The node of this machine that has `fingerprint`.
    pub fn node_with(&self, fingerprint: parlor_crypto::Fingerprint) -> Option<NodeDir> {
        let has_it = |dir: &NodeDir| {
            dir.vault()
                .is_ok_and(|vault| vault.public.fingerprint() == fingerprint)
        };
        self.nodes().into_iter().find(has_it)
    }

    /// The nodes that exist, by name.
    pub fn nodes(&self) -> Vec<NodeDir> {
        let folders = fs::read_dir(self.0.join("nodes"))
            .into_iter()
            .flatten()
            .flatten();
        let nodes = folders.filter_map(|folder| self.node(folder.file_name().to_str()?).ok());
        let mut nodes: Vec<NodeDir> = nodes.filter(NodeDir::exists).collect();
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        nodes
    }

    /// A random number that the nodes of this home share.
    pub fn id(&self) -> Result<u64> {
        let path = self.0.join("home-id");
        if !path.exists() {
            // Of several nodes that start together, one writes it and all read that.
            write_new(&path, parlor_crypto::random::<u64>().to_string().as_bytes())?;
        }
        read_text(&path)?
            .trim()
            .parse()
            .explain(Code::Storage, format_args!("remove {}", path.display()))
    }
}

impl NodeDir {
    pub const DEFAULT: &str = "default";

    pub fn path(&self) -> PathBuf {
        self.home.0.join("nodes").join(&self.name)
    }

    /// A file or folder of this node.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn exists(&self) -> bool {
        self.file("key").exists()
    }

    /// Whether the operator has stopped its daemon, which is then not to be started unasked.
    pub fn is_detached(&self) -> bool {
        self.file(DETACHED).exists()
    }

    /// How a command for this node starts, for messages that say what to run.
    pub fn command(&self) -> String {
        Self::command_for(&self.name)
    }

    pub fn command_for(name: &str) -> String {
        if name == Self::DEFAULT {
            "parlor".to_owned()
        } else {
            format!("parlor --node {name}")
        }
    }

    /// Gives the node a new identity, unless it has one. Returns whether it did.
    pub fn create(&self, passphrase: Option<&str>) -> Result<bool> {
        let key = vault::write(&Identity::generate(), passphrase)
            .map_err(|cause| self.key_error(cause))?;
        write_new(&self.file("key"), key.as_bytes())
    }

    /// Another node of this machine that has a passphrase.
    pub fn protected_neighbour(&self) -> Option<Self> {
        let mut neighbours = self
            .home
            .nodes()
            .into_iter()
            .filter(|node| node.name != self.name);
        neighbours.find(|node| node.vault().is_ok_and(|vault| vault.is_protected()))
    }

    /// Gives the node an identity with no passphrase, when the operator has not asked for that. Beside a
    /// protected node it refuses: once trusted, the new node would open all that the passphrase guards.
    pub fn create_unasked(&self) -> Result<bool> {
        if let Some(protected) = self.protected_neighbour() {
            fail!(NodeReason::BesideProtected {
                name: self.name.clone(),
                protected: protected.name
            });
        }
        self.create(None)
    }

    pub fn vault(&self) -> Result<Vault> {
        if !self.exists() {
            let nodes = self
                .home
                .nodes()
                .into_iter()
                .map(|node| node.name)
                .collect();
            fail!(NodeReason::NoSuchNode {
                name: self.name.clone(),
                nodes
            });
        }
        Vault::parse(&Zeroizing::new(read_text(&self.file("key"))?))
            .map_err(|cause| self.key_error(cause))
    }

    pub fn unlock(&self, passphrase: Option<&str>) -> Result<Identity> {
        self.vault()?
            .unlock(passphrase)
            .map_err(|cause| self.key_error(cause))
    }

    /// Sets, changes or with `None` removes the passphrase.
    pub fn protect(&self, identity: &Identity, passphrase: Option<&str>) -> Result<()> {
        let key = vault::write(identity, passphrase).map_err(|cause| self.key_error(cause))?;
        write_atomically(&self.file("key"), key.as_bytes())?;
        crate::key_copies::remove_stray_keys(self)
    }

    pub fn key_error(&self, cause: VaultError) -> Error {
        if let VaultError::Damaged = cause {
            let key = self.file("key");
            return Code::Storage.error(format_args!(
                "{}: {cause}. Put back a copy of it.",
                key.display()
            ));
        }
        Error::from(NodeReason::Locked {
            name: self.name.clone(),
            cause: cause.to_string(),
        })
    }
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).explain(
        Code::Storage,
        format_args!("cannot read {}", path.display()),
    )
}

/// Replaces a file so that a crash leaves the old content or the new. Only this user can read it.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    publish(path, content, true).map(drop)
}

/// Writes a file whole unless it exists. Returns whether it did.
fn write_new(path: &Path, content: &[u8]) -> Result<bool> {
    publish(path, content, false)
}

fn publish(path: &Path, content: &[u8], replace: bool) -> Result<bool> {
    let write = || {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        create_private(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        let persisted = if replace {
            file.persist(path)
        } else {
            file.persist_noclobber(path)
        };
        match persisted {
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(failed) => Err(failed.error),
            Ok(_) => File::open(folder)?.sync_all().map(|()| true),
        }
    };
    write().explain(
        Code::Storage,
        format_args!("cannot write {}", path.display()),
    )
}
