//! The user's own settings of one harness, and what installing or removing Parlor changes in them.

use std::path::{Path, PathBuf};

use parlor_api::{Result, fail};
use serde_json::Value;

use super::{
    Edit, Edits, Launch, Obstacle, Part,
    additions::{self, Additions},
    dialect,
    json::{self, Json},
    part::Content,
};
use crate::{Harness, identity::variable};

const SKILL: &str = include_str!("../../skill/SKILL.md");

pub struct Settings {
    pub harness: Harness,
    /// The user's home folder.
    pub(crate) home: PathBuf,
    folder: PathBuf,
}

impl Settings {
    pub fn locate(harness: Harness) -> Result<Self> {
        let Some(home) = std::env::home_dir() else {
            fail!(
                Failed,
                "there is no home folder to find {harness}'s settings in. Set HOME."
            )
        };
        let folder = harness.folder(&home);
        Ok(Self {
            harness,
            home,
            folder,
        })
    }

    /// A file in the harness's folder.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The file that tells how Parlor is started.
    pub(crate) fn main_file(&self) -> PathBuf {
        self.harness.main_file(self)
    }

    /// The part that has the harness run the hook at each of its events.
    pub(crate) fn hooks(&self, launch: &Launch) -> Part {
        let line = launch.hook_line(self.harness);
        let subject = format!("hooks that run `{line}`");
        Part::new(
            subject,
            self.main_file(),
            Content::Hooks(self.harness, line),
        )
    }

    pub fn skill(&self) -> Part {
        let path = self.file("skills/parlor/SKILL.md");
        Part::new("the skill", path, Content::File(SKILL.to_owned()))
    }

    /// The hooks and the MCP server.
    pub fn plugin(&self, launch: &Launch) -> Vec<Part> {
        self.harness.parts(self, launch)
    }

    /// The rule that lets plain commands out of the harness's sandbox, if it takes one.
    pub fn sandbox_rule(&self, node: &str) -> Option<Part> {
        self.harness.sandbox_rule(self, node)
    }

    /// Why the harness would ignore Parlor in a session that starts in `folder`.
    pub fn obstacles(&self, folder: &Path) -> Vec<Obstacle> {
        self.harness.obstacles(self, folder)
    }

    /// How the settings start Parlor now, if they do.
    pub fn installed(&self) -> Result<Option<Launch>> {
        let file = Edit::open(&self.main_file())?;
        let json = file.explain(Json::parse(file.text()))?;
        Ok(self.harness.installed(&json))
    }

    /// What installing would change. A sandbox rule that is there already is kept up to date.
    pub fn install(&self, launch: &Launch, with_rule: bool) -> Result<Vec<Edit>> {
        let mut parts = self.plugin(launch);
        parts.push(self.skill());
        let rule = self.sandbox_rule(&launch.node);
        parts.extend(rule.filter(|rule| with_rule || rule.path.exists()));

        let is_first_setup = self.installed()?.is_none();
        let recorded = self.additions()?;
        let mut additions = if is_first_setup {
            Additions::default()
        } else {
            recorded.clone()
        };
        let mut edits = Edits::default();
        for part in parts {
            let edit = edits.of(&part.path)?;
            if part.is_json() {
                edit.explain(dialect::check(self.harness, edit))?;
            }
            let mut in_file = additions.of(&part.path);
            in_file.created |= !edit.exists() && !part.is_whole_file();
            part.note_additions(edit.text(), is_first_setup, &mut in_file);
            additions.set(&part.path, in_file);
            edit.change(&part.subject, |text| part.add_to(text))?;
        }
        if additions != recorded {
            let record = edits.of(&self.file(additions::FILE))?;
            let subject = "a list of what setup added, for `agent remove`";
            record.change(subject, |_| Ok(additions.text()))?;
        }
        Ok(edits.into_changed())
    }

    /// What removing would change.
    pub fn remove(&self) -> Result<Vec<Edit>> {
        let additions = self.additions()?;
        let parts = self.parts_to_remove()?;
        let mut edits = Edits::default();
        for part in &parts {
            let in_file = additions.of(&part.path);
            let edit = edits.of(&part.path)?;
            edit.change(&part.subject, |text| part.remove_from(text, &in_file))?;
        }
        if let Some(trust) = self.harness.hook_trust() {
            trust.withdraw(self, &mut edits)?;
        }
        for part in &parts {
            if part.is_whole_file() || additions.of(&part.path).created {
                edits.of(&part.path)?.delete_if_empty();
            }
        }
        let record = edits.of(&self.file(additions::FILE))?;
        record.change("the list of what setup added", |_| Ok(String::new()))?;
        record.delete_if_empty();
        Ok(edits.into_changed())
    }

    /// Every part that a setup may have left, whatever it was set up with. The launch only words them.
    fn parts_to_remove(&self) -> Result<Vec<Part>> {
        let launch = self.installed()?.unwrap_or_default();
        let mut parts = self.plugin(&launch);
        parts.push(self.skill());
        parts.extend(self.sandbox_rule(&launch.node));
        parts.extend(self.harness.former_parts(self));
        Ok(parts)
    }

    fn additions(&self) -> Result<Additions> {
        let record = Edit::open(&self.file(additions::FILE))?;
        Ok(Additions::parse(record.text()))
    }
}

/// The folder that a variable names, as harnesses have one to move their settings.
pub fn folder_in(name: &str) -> Option<PathBuf> {
    std::path::absolute(variable(name)?).ok()
}

/// Null if the file is missing or cannot be read.
pub fn read_json(path: &Path) -> Value {
    match Edit::open(path) {
        Ok(file) => json::value_of(file.text()),
        Err(_) => Value::Null,
    }
}
