//! What setup made in the user's files to hold its entries. Removal takes that, and leaves an empty list or
//! file that the user already had.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::{Deserialize, Serialize};

/// It is kept in the harness's folder under this name.
pub const FILE: &str = "parlor-setup.json";

/// By each file's name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Additions(BTreeMap<String, FileAdditions>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileAdditions {
    pub created: bool,
    /// The objects and lists that were added, each as its keys joined by dots.
    pub added: BTreeSet<String>,
    /// The lists in which the user had put Parlor's item already.
    pub had_item: BTreeSet<String>,
}

impl Additions {
    /// With none that can be read, removal takes only what names Parlor.
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    pub fn of(&self, file: &Path) -> FileAdditions {
        self.0.get(&name(file)).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, file: &Path, in_file: FileAdditions) {
        if in_file != FileAdditions::default() {
            self.0.insert(name(file), in_file);
        }
    }
}

fn name(file: &Path) -> String {
    file.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
