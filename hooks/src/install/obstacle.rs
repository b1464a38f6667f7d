//! Why a harness would ignore Parlor, although Parlor is in its settings.
//!
//! Beside [`Obstacle`], this has what each harness needs to judge its settings.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use parlor_api::repository::Repository;
use serde::Serialize;
use serde_json::Value;

use super::{Edit, dialect, settings::read_json};
use crate::{Harness, harness::Adapter, identity::variable};

#[derive(Serialize)]
pub struct Obstacle {
    /// The name of doctor's check.
    pub check: &'static str,
    pub severity: Severity,
    pub cause: String,
    pub fix: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The harness leaves out Parlor's hooks or tools.
    Blocks,
    /// It does so until its user answers a question, which it asks by itself when it starts.
    Pending,
    /// It may or may not matter.
    Unsure,
}

impl Obstacle {
    pub(crate) fn blocks(cause: impl Display, fix: impl Display) -> Self {
        Self {
            check: "settings",
            severity: Severity::Blocks,
            cause: cause.to_string(),
            fix: fix.to_string(),
        }
    }

    pub(crate) fn unanswered(harness: &dyn Adapter, cause: impl Display) -> Self {
        let cause = format!(
            "{} did not say whether it loads its settings: {cause}",
            harness.title()
        );
        let fix = format!("start it, and see that it lists the MCP server `{SERVER}`");
        Self {
            severity: Severity::Unsure,
            ..Self::blocks(cause, fix)
        }
    }
}

/// The name of Parlor's MCP server.
pub(crate) const SERVER: &str = "parlor";

/// One of the sources of settings that a harness merges.
pub(crate) struct Layer {
    /// Its path, or what else the user would know it as.
    pub name: String,
    pub settings: Value,
}

impl Layer {
    pub(crate) fn read(path: &Path) -> Self {
        Self {
            name: path.display().to_string(),
            settings: read_json(path),
        }
    }

    /// `key` is a path with dots, as harnesses' manuals write it.
    pub(crate) fn get(&self, key: &str) -> &Value {
        key.split('.')
            .fold(&self.settings, |value, name| &value[name])
    }

    /// Nothing if there is no such list.
    pub(crate) fn items(&self, key: &str) -> &[Value] {
        self.get(key).as_array().map_or(&[], Vec::as_slice)
    }

    /// The obstacle that `key` is, in this layer. `effect` follows its name in a sentence.
    pub(crate) fn obstacle(&self, key: &str, effect: &str) -> Obstacle {
        Obstacle::blocks(
            format_args!("`{key}` in {} {effect}", self.name),
            "change that setting",
        )
    }
}

/// Of layers in rising order of rank, the one that decides `key`.
pub(crate) fn deciding_layer<'a>(layers: &'a [Layer], key: &str) -> Option<&'a Layer> {
    layers.iter().rfind(|layer| !layer.get(key).is_null())
}

/// The obstacle that a file is, if the harness cannot parse it.
pub(crate) fn unloadable(harness: Harness, file: &Path) -> Option<Obstacle> {
    let cause = dialect::check(harness, &Edit::open(file).ok()?).err()?;
    Some(Obstacle::blocks(
        format_args!("{}: {cause}", file.display()),
        "correct that file",
    ))
}

/// The obstacle that a switch in the environment is, if it is on.
pub(crate) fn variable_switch(name: &str, effect: &str) -> Option<Obstacle> {
    let value = variable(name)?.to_lowercase();
    let is_on = ["1", "true", "yes", "on"].contains(&value.as_str());
    is_on.then(|| Obstacle::blocks(format_args!("the variable {name} {effect}"), "unset it"))
}

/// The top of the repository that `folder` is in, or else `folder`.
pub(crate) fn project_root(folder: &Path) -> PathBuf {
    Repository::around(folder).map_or_else(|| folder.to_owned(), |repository| repository.root)
}

/// Whether `name` matches `pattern`, in which `*` stands for any text.
pub(crate) fn matches_pattern(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => name.strip_prefix(start).is_some_and(|tail| {
            let mut starts = tail.char_indices().map(|(at, _)| at).chain([tail.len()]);
            starts.any(|at| matches_pattern(rest, &tail[at..]))
        }),
    }
}
