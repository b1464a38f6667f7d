//! Fetching, offering and withdrawing files.

use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use parlor_api::{
    files::{Destination, Get, SendFile, Unsend},
    messages::{Draft, FileView},
    rooms::Member,
    text::quote_within,
};
use parlor_sync::{RoomId, ShortId};

use super::{
    Form,
    form::{Field, items, names},
};
use crate::jobs::Job;

fn describe(file: &FileView) -> String {
    format!(
        "{}, {}",
        quote_within(&file.name, 200).0,
        HumanBytes(file.size)
    )
}

/// No shell is there to expand `~`.
fn path(answer: &str) -> PathBuf {
    let in_home = Path::new(answer)
        .strip_prefix("~")
        .ok()
        .zip(std::env::home_dir());
    in_home.map_or_else(|| answer.into(), |(rest, home)| home.join(rest))
}

pub fn fetch(room: RoomId, (id, file): (ShortId, &FileView)) -> Form {
    let name = file.name.clone();
    let form = Form::new(
        "Get",
        [Field::required("Into", "a folder").holding(".")],
        move |[folder]| {
            let get = Get {
                to: Destination::Dir(path(&folder)),
                ..Get::new(room.to_string(), id.to_string())
            };
            Ok(Job::transfer(name.clone(), get, |got| {
                format!("Saved {}", got.path.display())
            }))
        },
    );
    form.saying(describe(file))
}

pub fn send(room: RoomId, members: &[Member]) -> Form {
    let fields = [
        Field::required("Path", "a file or a folder"),
        Field::optional("To", names(members)),
        Field::optional("Note", "optional"),
    ];
    Form::new("Send", fields, move |[file, to, text]| {
        let draft = Draft {
            text,
            to: items(&to),
            ..Draft::default()
        };
        let send = SendFile {
            room: room.to_string(),
            path: path(&file),
            draft,
            ..SendFile::default()
        };
        Ok(Job::transfer(file, send, |sent| {
            format!("Offered {}.", describe(&sent.file))
        }))
    })
}

pub fn withdraw(room: RoomId, (id, file): (ShortId, &FileView)) -> Form {
    let form = Form::new("Withdraw", [], move |[]| {
        Ok(Job::say(
            Unsend {
                room: room.to_string(),
                offer: id.to_string(),
            },
            |_| "Withdrawn.".to_owned(),
        ))
    });
    form.saying(describe(file))
}
