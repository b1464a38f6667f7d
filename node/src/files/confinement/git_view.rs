//! What git tracks and ignores, as seen from one folder.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    io::Read,
    path::{Path, PathBuf},
    rc::Rc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parlor_api::{git, repository::Repository};
use parlor_platform::{files::OsStrExt, open_folder::OpenFolder};

#[derive(Clone, Default)]
pub struct GitView {
    /// `None` outside a repository.
    index: Option<Rc<Index>>,
    /// The rules of this folder and those above it. A later one outranks an earlier one.
    rules: Vec<Rc<Gitignore>>,
}

/// The files that a repository tracks. They are listed when they are first needed.
struct Index {
    root: PathBuf,
    files: OnceCell<BTreeSet<PathBuf>>,
}

impl GitView {
    /// The view from `folder`, which lies in the folder of this view.
    pub fn enter(&self, folder: &OpenFolder) -> Self {
        let has_git = folder.info(".git".as_ref()).is_ok();
        let repository = has_git.then(|| Repository::around(folder.path())).flatten();
        let mut view = match repository {
            Some(repository) if repository.root == folder.path() => Self::at_top(&repository),
            _ => self.clone(),
        };
        let mut text = Vec::new();
        if folder
            .file(".gitignore".as_ref())
            .and_then(|mut file| file.read_to_end(&mut text))
            .is_ok()
        {
            view.add_rules(folder.path(), &text);
        }
        view
    }

    fn at_top(repository: &Repository) -> Self {
        let index = Index {
            root: repository.root.clone(),
            files: OnceCell::new(),
        };
        let mut view = Self {
            index: Some(Rc::new(index)),
            rules: Vec::new(),
        };
        let files = [
            users_ignore_file(&repository.root),
            Some(repository.common.join("info/exclude")),
        ];
        for file in files.into_iter().flatten().filter(|file| file.is_file()) {
            view.add_rules(&repository.root, &fs::read(file).unwrap_or_default());
        }
        view
    }

    fn add_rules(&mut self, folder: &Path, text: &[u8]) {
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(text)
            .trim_start_matches('\u{feff}')
            .lines()
        {
            // Git passes over a malformed pattern too.
            _ = builder.add_line(None, line);
        }
        self.rules.extend(builder.build().map(Rc::new));
    }

    /// Whether a rule says to ignore this entry of the view's folder.
    pub fn has_rule_against(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self
            .rules
            .iter()
            .rev()
            .map(|rules| rules.matched(path, is_folder));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether git tracks this file, or something in this folder.
    pub fn tracks(&self, path: &Path) -> bool {
        let Some(index) = &self.index else {
            return false;
        };
        let files = index.files.get_or_init(|| tracked_files(&index.root));
        files
            .range(path.to_owned()..)
            .next()
            .is_some_and(|next| next.starts_with(path))
    }
}

/// Empty if git cannot say, which only leaves more out.
fn tracked_files(root: &Path) -> BTreeSet<PathBuf> {
    let listed = git_output(root, &["ls-files", "-z"]).unwrap_or_default();
    let names = listed
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty());
    names
        .map(|name| root.join(OsStr::from_bytes(name)))
        .collect()
}

fn users_ignore_file(root: &Path) -> Option<PathBuf> {
    match git_output(root, &["config", "--path", "--get", "core.excludesFile"]) {
        Some(named) => Some(root.join(OsStr::from_bytes(named.trim_ascii_end()))),
        None => ignore::gitignore::gitconfig_excludes_path(),
    }
}

fn git_output(root: &Path, words: &[&str]) -> Option<Vec<u8>> {
    let output = git::at(root).args(words).output().ok()?;
    output.status.success().then_some(output.stdout)
}
