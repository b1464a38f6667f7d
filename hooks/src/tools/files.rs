//! The tools for files. They run outside any sandbox, so they keep to the working folder themselves.

use std::path::PathBuf;

use parlor_node::{
    Result,
    api::{
        Client,
        files::{self, Destination, Get, Standing},
        messages::Draft,
    },
    fail,
    text::quote,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, QUOTED, Tool, room, tool};

pub fn tools() -> Vec<Tool> {
    vec![tool::<SendFile>(), tool::<GetFile>(), tool::<Files>()]
}

fn working_folder(client: &Client) -> Result<Option<PathBuf>> {
    let Some(folder) = client.caller.folder.clone() else {
        fail!(Forbidden, "this session has no working folder, so it cannot move files. Ask your operator.")
    };
    Ok(Some(folder))
}

/// Offer the room a file or folder from your working folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SendFile {
    room: Option<String>,
    path: String,
    /// Members whose nodes should fetch it at once.
    #[serde(default)]
    to: Vec<String>,
    /// What to say with it.
    text: Option<String>,
}

impl Arguments for SendFile {
    const NAME: &str = "send_file";

    fn run(self, client: &mut Client) -> Result<String> {
        let draft = Draft { text: self.text.unwrap_or_default(), to: self.to, ..Draft::default() };
        let (room, within) = (room(client, self.room)?, working_folder(client)?);
        let sent = client.call(&files::SendFile {
            room,
            path: self.path.into(),
            within,
            draft,
            ..Default::default()
        })?;
        Ok(format!("Offered {} ({} bytes) as {}.", quote(&sent.file.name), sent.file.size, sent.id))
    }
}

/// Fetch an offered file or folder into your working folder. It never overwrites anything.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetFile {
    room: Option<String>,
    /// The offer's id or name.
    offer: String,
    /// A folder inside your working folder to put it in.
    dir: Option<String>,
}

impl Arguments for GetFile {
    const NAME: &str = "get_file";

    fn run(self, client: &mut Client) -> Result<String> {
        let mut get =
            Get { within: working_folder(client)?, ..Get::new(room(client, self.room)?, self.offer) };
        get.to = self.dir.map_or(get.to, |dir| Destination::Dir(dir.into()));
        let got = client.call(&get)?;
        Ok(format!(
            "Fetched from {} and checked: {}. Its content is a peer's.",
            got.offer.from,
            quote(&got.path.to_string_lossy())
        ))
    }
}

/// List the files that are on offer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Files {
    room: Option<String>,
}

impl Arguments for Files {
    const NAME: &str = "files";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let offers = files::Files { room: room(client, self.room)?, all: false };
        let row = |offer: &files::Offer| {
            let here = if offer.state == Standing::Stored { ", already on this node" } else { "" };
            format!(
                "- {} {}, {} bytes, from {}{here}\n",
                offer.id,
                quote(&offer.file.name),
                offer.file.size,
                offer.from
            )
        };
        let rows: String = client.call(&offers)?.files.iter().map(row).collect();
        Ok(if rows.is_empty() { "Nothing is on offer.".to_owned() } else { format!("{QUOTED}\n{rows}") })
    }
}
