//! From a path as typed to its place in a repository, the same in every clone and worktree.

use std::path::{Component, Path, PathBuf};

use parlor_api::{Caller, Result, fail, reasons::ClaimReason, repository::Repository, text::quote};

use super::{identities::Identities, patterns::is_pattern};

const MAX_PATH: usize = 4096;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    /// The same in every clone. Empty outside a repository, and in one that has no commit yet.
    pub repository: String,
    /// From the repository's root, with `/` between its parts. Empty for the root.
    pub path: String,
}

#[derive(Clone)]
pub struct Located {
    /// In the nearest repository, or outside one from the caller's folder.
    pub place: Place,
    /// The same file in each repository around that one, as when that is a submodule.
    pub enclosing: Vec<Place>,
    pub worktree: Option<PathBuf>,
    /// Unknown for a path that was not typed on this machine.
    pub on_disk: Option<PathBuf>,
}

impl From<Place> for Located {
    fn from(place: Place) -> Self {
        let on_disk = place
            .path
            .starts_with('/')
            .then(|| PathBuf::from(&place.path));
        Self {
            place,
            enclosing: Vec::new(),
            worktree: None,
            on_disk,
        }
    }
}

impl Located {
    pub fn shown(&self) -> &str {
        if self.place.path.is_empty() {
            "."
        } else {
            &self.place.path
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        [&self.place].into_iter().chain(&self.enclosing)
    }

    pub fn is_outside_repositories(&self) -> bool {
        self.worktree.is_none() && self.on_disk.is_some()
    }

    /// The file at `relative` in this folder.
    pub fn join(&self, relative: &str) -> Self {
        let inside = |Place { repository, path }: &Place| Place {
            repository: repository.clone(),
            path: if path.is_empty() {
                relative.to_owned()
            } else {
                format!("{path}/{relative}")
            },
        };
        Self {
            place: inside(&self.place),
            enclosing: self.enclosing.iter().map(inside).collect(),
            worktree: self.worktree.clone(),
            on_disk: self.on_disk.as_ref().map(|folder| folder.join(relative)),
        }
    }
}

/// These may run git, so call them with the state unlocked.
impl Identities {
    pub fn locate(&self, caller: &Caller, typed: &str) -> Result<Located> {
        if typed.is_empty() || typed.len() > MAX_PATH || typed.contains('\0') {
            fail!(
                Usage,
                "a path takes 1 to {MAX_PATH} bytes. Use `.` for this folder."
            );
        }
        let folder = folder_of(caller)?;
        let full = real(&folder.join(typed));
        if is_pattern(&full) {
            fail!(
                Usage,
                "{} is a pattern. Claim the folder, which covers everything under it, or name each file.",
                quote(typed)
            );
        }
        let repository = full
            .ancestors()
            .find(|above| above.exists())
            .and_then(Repository::around);
        if repository.is_none() && Repository::around(&folder).is_some() {
            fail!(ClaimReason::OutsideRepository {
                path: typed.to_owned()
            });
        }
        match repository {
            Some(repository) => self.locate_in(repository, full),
            None => {
                let place = Place {
                    repository: String::new(),
                    path: relative(&full, &folder)?,
                };
                Ok(Located {
                    place,
                    enclosing: Vec::new(),
                    worktree: None,
                    on_disk: Some(full),
                })
            }
        }
    }

    /// The root of the caller's repository, or outside one its folder.
    pub fn root(&self, caller: &Caller) -> Result<Located> {
        match Repository::around(&folder_of(caller)?) {
            Some(repository) => self.locate_in(repository.clone(), repository.root),
            None => self.locate(caller, "."),
        }
    }

    fn locate_in(&self, repository: Repository, full: PathBuf) -> Result<Located> {
        let identity = self.of(&repository)?.unwrap_or_default();
        Ok(Located {
            place: Place {
                repository: identity,
                path: relative(&full, &repository.root)?,
            },
            enclosing: self.enclosing(&repository, &full)?,
            worktree: Some(repository.root),
            on_disk: Some(full),
        })
    }

    fn enclosing(&self, nearest: &Repository, full: &Path) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        let mut inner = nearest.clone();
        while let Some(outer) = inner.enclosing() {
            match self.of(&outer) {
                Ok(Some(repository)) => places.push(Place {
                    repository,
                    path: relative(full, &outer.root)?,
                }),
                // Other clones of it have the submodule too, and could not be told that it is claimed.
                Err(error) if inner.is_submodule_of(&outer) => return Err(error),
                Ok(None) | Err(_) => {}
            }
            inner = outer;
        }
        Ok(places)
    }
}

fn folder_of(caller: &Caller) -> Result<PathBuf> {
    let Some(folder) = caller.folder.as_deref() else {
        fail!(
            Usage,
            "the current folder is gone, or its name is not UTF-8. Run this from the repository."
        )
    };
    Ok(real(folder))
}

/// `full` from `root`, or whole if it lies elsewhere.
fn relative(full: &Path, root: &Path) -> Result<String> {
    let Some(path) = full.strip_prefix(root).unwrap_or(full).to_str() else {
        let shown = quote(&full.to_string_lossy());
        fail!(
            Usage,
            "{shown} has a name that is not UTF-8. Claim a folder above it."
        )
    };
    Ok(path.to_owned())
}

/// With links and `..` resolved, though its end need not exist.
fn real(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, part| {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real.canonicalize().unwrap_or(real)
    })
}
