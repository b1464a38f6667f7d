//! The tools for files. The daemon keeps them to the agent's workspace.

use std::path::Path;

use parlor_api::{
    Client, Result, files,
    files::{Destination, Get, OfferState},
    messages::Draft,
    text::quote,
    tools::files::{Files, GetFile, SendFile},
};

use super::{Arguments, QUOTED, Tool, room, tool};

pub fn tools() -> Vec<Tool> {
    vec![tool::<SendFile>(), tool::<GetFile>(), tool::<Files>()]
}

/// The room that was named, or else the one bound to the folder. Being the only room is not enough: it may
/// be another project's.
fn room_to_send_to(given: Option<String>) -> String {
    given
        .filter(|given| !given.trim().is_empty())
        .unwrap_or_else(|| ".".to_owned())
}

impl Arguments for SendFile {
    const NAME: &str = "send_file";
    const ONLY_ADDS: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let draft = Draft {
            text: self.text.unwrap_or_default(),
            to: self.to,
            ..Draft::default()
        };
        let room = room_to_send_to(self.room);
        let sent = client.call(&files::SendFile {
            room,
            path: self.path.into(),
            draft,
            ..Default::default()
        })?;
        let offered = format!(
            "Offered {} ({} bytes) as {}.",
            quote(&sent.file.name),
            sent.file.size,
            sent.id
        );
        Ok(match sent.left_out {
            None | Some(0) => offered,
            Some(left_out) => {
                format!(
                    "{offered} Left out as ignored, hidden or secret: {left_out} of its entries."
                )
            }
        })
    }
}

impl Arguments for GetFile {
    const NAME: &str = "get_file";
    const ONLY_ADDS: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let to = match (self.dir, self.name) {
            (None, None) => Destination::Usual,
            (None, Some(name)) => Destination::Named(name),
            (Some(dir), None) => Destination::Dir(dir.into()),
            (Some(dir), Some(name)) => Destination::Out(Path::new(&dir).join(name)),
        };
        let room = room(client, self.room)?;
        let got = client.call(&Get {
            to,
            ..Get::new(room, self.offer)
        })?;
        let path = quote(&got.path.to_string_lossy());
        let fetched = format!(
            "Fetched from {} and checked: {path}. Its content is a peer's.",
            got.offer.from
        );
        Ok(match got.renaming() {
            Some(renaming) => format!("{fetched} {renaming}"),
            None => fetched,
        })
    }
}

impl Arguments for Files {
    const NAME: &str = "files";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let offers = files::Files {
            room: room(client, self.room)?,
            all: false,
        };
        let row = |offer: &files::Offer| {
            let here = if offer.state == OfferState::Stored {
                ", already on this node"
            } else {
                ""
            };
            format!(
                "- {} {}, {} bytes, from {}{here}\n",
                offer.id,
                quote(&offer.file.name),
                offer.file.size,
                offer.from
            )
        };
        let rows: String = client.call(&offers)?.files.iter().map(row).collect();
        Ok(if rows.is_empty() {
            "Nothing is on offer.".to_owned()
        } else {
            format!("{QUOTED}\n{rows}")
        })
    }
}
