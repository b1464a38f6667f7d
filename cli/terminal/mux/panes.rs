//! Which pane is whose: one small file for each, in the home. They hold ids, and no title or text.

use std::{fmt, fs, path::PathBuf};

use parlor_api::{
    Code, Explain, Home, Result, fail,
    text::{listed, quote},
    write_atomically,
};
use parlor_sync::RoomId;
use serde::{Deserialize, Serialize};

use super::{tmux, zellij};

#[derive(Serialize, Deserialize)]
pub struct Pane {
    pub name: String,
    pub room: RoomId,
    pub node: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "with", rename_all = "lowercase")]
pub enum Place {
    Tmux(tmux::Place),
    Zellij(zellij::Place),
}

impl Place {
    pub fn read(&self, full: bool) -> Result<String> {
        match self {
            Self::Tmux(place) => place.read(full),
            Self::Zellij(place) => place.read(full),
        }
    }

    /// Where the pane is now, unless it has been closed.
    fn current(self) -> Option<Self> {
        match self {
            Self::Tmux(place) => place.current().map(Self::Tmux),
            Self::Zellij(place) => place.is_open().then_some(Self::Zellij(place)),
        }
    }

    pub fn session(&self) -> &str {
        match self {
            Self::Tmux(place) => &place.session,
            Self::Zellij(place) => &place.session,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (with, id) = match self {
            Self::Tmux(place) => ("tmux", &place.id),
            Self::Zellij(place) => ("zellij", &place.id),
        };
        f.write_str(&parlor_api::text::printable(&format!(
            "{with} pane {id} in {}",
            self.session()
        )))
    }
}

impl Pane {
    /// Replaces the binding of this name, and any other of this place.
    pub fn record(&self, home: &Home) -> Result<()> {
        let displaced = open(home)
            .into_iter()
            .filter(|other| other.place == self.place);
        displaced.for_each(|other| _ = fs::remove_file(other.file(home)));
        write_atomically(
            &self.file(home),
            &serde_json::to_vec(self).explain(Code::Failed, "cannot record the pane")?,
        )
    }

    fn file(&self, home: &Home) -> PathBuf {
        folder(home).join(format!("{}-{}.json", self.room.short(), self.name))
    }
}

pub fn folder(home: &Home) -> PathBuf {
    home.path().join("panes")
}

fn recorded(home: &Home) -> Vec<Pane> {
    let files = fs::read_dir(folder(home))
        .into_iter()
        .flatten()
        .flatten()
        .map(|file| file.path());
    let files = files.filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    let mut panes: Vec<Pane> = files
        .filter_map(|file| serde_json::from_slice(&fs::read(file).ok()?).ok())
        .collect();
    panes.sort_by_key(|pane| (pane.room, pane.name.clone()));
    panes
}

pub fn open(home: &Home) -> Vec<Pane> {
    recorded(home)
        .into_iter()
        .filter_map(|pane| {
            Some(Pane {
                place: pane.place.current()?,
                ..pane
            })
        })
        .collect()
}

/// For completions, so it runs no program.
pub fn names(home: &Home) -> Vec<String> {
    recorded(home).into_iter().map(|pane| pane.name).collect()
}

pub fn find(home: &Home, room: Option<RoomId>, name: &str) -> Result<Pane> {
    let is_meant = |pane: &Pane| pane.name == name && room.is_none_or(|room| room == pane.room);
    let (mut found, others): (Vec<Pane>, Vec<Pane>) = open(home).into_iter().partition(is_meant);
    let names = |panes: &[Pane]| {
        listed(
            panes
                .iter()
                .map(|pane| format!("{}/{}", pane.room.short(), pane.name)),
        )
    };
    match found.len() {
        0 => fail!(
            NotFound,
            "no open pane is called {} (open: {}). `parlor mux bind` binds one.",
            quote(name),
            names(&others)
        ),
        1 => Ok(found.remove(0)),
        _ => fail!(
            Ambiguous,
            "{} could be {}. Give one of those.",
            quote(name),
            names(&found)
        ),
    }
}
