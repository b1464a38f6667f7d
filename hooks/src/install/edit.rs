//! One settings file, before and after. However it was saved, it stays so: its byte-order mark, its line
//! ends, its owner and permissions, and the links and mounts that lead to it.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use parlor_api::{Code, Explain, Result, fail};
use parlor_platform::files::MetadataExt;

use super::save;

const BOM: &str = "\u{feff}";

pub struct Edit {
    pub path: PathBuf,
    /// What is put in or taken out.
    pub subjects: Vec<String>,
    before: Option<String>,
    /// With plain line ends and no mark.
    text: String,
    is_deleted: bool,
    missing_folders: Vec<PathBuf>,
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        read => read.map(Some).explain(
            Code::Failed,
            format_args!("nothing was changed: cannot read {}", path.display()),
        ),
    }
}

fn uses_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count()
}

impl Edit {
    pub fn open(path: &Path) -> Result<Self> {
        let before = read(path)?;
        let text = before
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches(BOM);
        let text = if uses_crlf(text) {
            text.replace("\r\n", "\n")
        } else {
            text.to_owned()
        };
        Ok(Self {
            path: path.to_owned(),
            subjects: Vec::new(),
            before,
            text,
            is_deleted: false,
            missing_folders: save::missing_folders(path),
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn exists(&self) -> bool {
        self.before.is_some()
    }

    pub(crate) fn has_byte_order_mark(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|text| text.starts_with(BOM))
    }

    /// Words what is wrong in the text as an error.
    pub(crate) fn explain<T>(&self, result: Result<T, String>) -> Result<T> {
        let path = self.path.display();
        result.explain(
            Code::Failed,
            format_args!("nothing was changed. Correct {path}, and try again"),
        )
    }

    /// `rewrite` fails with what is wrong in the text.
    pub fn change(
        &mut self,
        subject: &str,
        rewrite: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<()> {
        let text = self.explain(rewrite(&self.text))?;
        if text != self.text {
            self.text = text;
            self.subjects.push(subject.to_owned());
        }
        Ok(())
    }

    /// Has the file deleted if nothing is left in it, unless it is a link or has other names.
    pub(crate) fn delete_if_empty(&mut self) {
        let is_empty =
            ["", "{}"].contains(&self.text.split_whitespace().collect::<String>().as_str());
        let is_plain =
            fs::symlink_metadata(&self.path).is_ok_and(|file| file.is_file() && file.nlink() == 1);
        self.is_deleted = is_empty && is_plain;
    }

    /// What writing does to the file, in a word.
    pub fn verb(&self) -> &'static str {
        match self.before {
            None => "create",
            Some(_) if self.is_deleted => "delete",
            Some(_) => "edit",
        }
    }

    /// Fails where writing would go against the file's owner.
    pub fn check(&self) -> Result<()> {
        if fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly()) {
            fail!(
                Failed,
                "nothing was changed: {} is read-only. Make it writable, or add by hand what `parlor agent plugin` prints.",
                self.path.display()
            );
        }
        Ok(())
    }

    fn require_unchanged(&self) -> Result<()> {
        if read(&self.path)? != self.before {
            fail!(
                Failed,
                "another program has just changed {}. Run this again.",
                self.path.display()
            );
        }
        Ok(())
    }

    fn write(&self) -> io::Result<()> {
        if self.is_deleted {
            match self.delete() {
                // It stays, with nothing in it.
                Err(error) if save::forbids_replacing(&error) => {}
                deleted => return deleted,
            }
        }
        let Some(before) = &self.before else {
            return save::create(&self.path, self.text.as_bytes());
        };
        let mark = if self.has_byte_order_mark() { BOM } else { "" };
        let text = if uses_crlf(before) {
            self.text.replace('\n', "\r\n")
        } else {
            self.text.clone()
        };
        save::overwrite(&self.path, [mark, &text].concat().as_bytes())
    }

    fn delete(&self) -> io::Result<()> {
        fs::remove_file(&self.path)?;
        // The skill's folder is ours, if nothing else was put there.
        if let Some(folder) = self
            .path
            .parent()
            .filter(|folder| folder.ends_with("skills/parlor"))
        {
            _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    /// Puts back what was there, however far the writing got.
    fn undo(&self) -> io::Result<()> {
        match (&self.before, fs::read(&self.path)) {
            (Some(before), Ok(now)) if now == before.as_bytes() => {}
            (Some(before), Ok(_)) => save::overwrite(&self.path, before.as_bytes())?,
            (Some(before), Err(_)) => save::create(&self.path, before.as_bytes())?,
            (None, Ok(now)) if now == self.text.as_bytes() => fs::remove_file(&self.path)?,
            (None, _) => {}
        }
        for folder in &self.missing_folders {
            // This fails, rightly, for one that something else has been put in.
            _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

/// One [`Edit`] for each file, in the order in which they were first asked for.
#[derive(Default)]
pub struct Edits(Vec<Edit>);

impl Edits {
    pub(crate) fn of(&mut self, path: &Path) -> Result<&mut Edit> {
        let index = match self.0.iter().position(|edit| edit.path == path) {
            Some(index) => index,
            None => {
                self.0.push(Edit::open(path)?);
                self.0.len() - 1
            }
        };
        Ok(&mut self.0[index])
    }

    /// Those that change something.
    pub(crate) fn into_changed(mut self) -> Vec<Edit> {
        self.0.retain(|edit| !edit.subjects.is_empty());
        self.0
    }
}

/// Writes the edits and then does `afterwards`. If any of that fails, every file is put back as it was.
pub fn write_all<T>(edits: &[Edit], afterwards: impl FnOnce() -> Result<T>) -> Result<T> {
    edits.iter().try_for_each(Edit::check)?;
    let mut begun = Vec::new();
    let written = edits.iter().try_for_each(|edit| {
        edit.require_unchanged()?;
        begun.push(edit);
        edit.write().explain(
            Code::Storage,
            format_args!("cannot write {}", edit.path.display()),
        )
    });
    written.and_then(|()| afterwards()).map_err(|error| {
        let cause = error.message.trim_end_matches('.');
        match undo_all(&begun)[..] {
            [] => error
                .code
                .error(format_args!("nothing was changed: {cause}.")),
            ref failures => error
                .code
                .error(format_args!("{cause}. {}.", failures.join(". "))),
        }
    })
}

/// Returns a sentence for each file that could not be put back.
fn undo_all(begun: &[&Edit]) -> Vec<String> {
    let failure = |edit: &&Edit| {
        let error = edit.undo().err()?;
        Some(format!(
            "{} could not be put back: {error}",
            edit.path.display()
        ))
    };
    begun.iter().rev().filter_map(failure).collect()
}
