//! One settings file, before and after. However it was saved, it stays so: its byte-order mark, its line
//! ends, its permissions, and the link that leads to it.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use parlor_node::{Code, Explain, Result, fail, write_atomically};

const BOM: &str = "\u{feff}";

pub struct Edit {
    pub path: PathBuf,
    /// What is put in or taken out.
    pub subjects: Vec<String>,
    before: Option<String>,
    /// With plain line ends and no mark. Empty for a file that holds nothing, and so can go.
    text: String,
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        read => read
            .map(Some)
            .explain(Code::Failed, format_args!("nothing was changed: cannot read {}", path.display())),
    }
}

fn uses_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count()
}

impl Edit {
    pub fn open(path: &Path) -> Result<Self> {
        let before = read(path)?;
        let text = before.as_deref().unwrap_or_default().trim_start_matches(BOM);
        let text = if uses_crlf(text) { text.replace("\r\n", "\n") } else { text.to_owned() };
        Ok(Self { path: path.to_owned(), subjects: Vec::new(), before, text })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `rewrite` fails with what is wrong in the text.
    pub fn change(
        &mut self,
        subject: &str,
        rewrite: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<()> {
        let path = self.path.display();
        let text = rewrite(&self.text)
            .explain(Code::Failed, format_args!("nothing was changed. Correct {path}, and try again"))?;
        if text != self.text {
            self.text = text;
            self.subjects.push(subject.to_owned());
        }
        Ok(())
    }

    pub fn verb(&self) -> &'static str {
        match self.before {
            None => "create",
            Some(_) if self.text.is_empty() && !self.path.is_symlink() => "delete",
            Some(_) => "edit",
        }
    }

    /// Fails where [`write`](Self::write) would go against the file's owner.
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

    pub fn write(&self) -> Result<()> {
        let path = self.path.display();
        if read(&self.path)? != self.before {
            fail!(Failed, "another program has just changed {path}. Run this again.");
        }
        if self.verb() == "delete" {
            fs::remove_file(&self.path).explain(Code::Failed, format_args!("cannot delete {path}"))?;
            // The skill's folder is ours, if nothing else was put there.
            _ = self.path.parent().filter(|folder| folder.ends_with("parlor")).map(fs::remove_dir);
            return Ok(());
        }
        let before = self.before.as_deref().unwrap_or_default();
        let is_json =
            self.path.extension().is_some_and(|extension| extension == "json" || extension == "jsonc");
        let text = if self.text.is_empty() && is_json { "{}\n" } else { &self.text };
        let text = if uses_crlf(before) { text.replace('\n', "\r\n") } else { text.to_owned() };
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let permissions = fs::metadata(&target).map(|file| file.permissions());
        write_atomically(
            &target,
            [if before.starts_with(BOM) { BOM } else { "" }, &text].concat().as_bytes(),
        )?;
        let kept = permissions.map_or(Ok(()), |permissions| fs::set_permissions(&target, permissions));
        kept.explain(Code::Failed, format_args!("cannot keep the permissions of {path}"))
    }
}
