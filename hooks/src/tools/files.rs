//! The tools for files. They run outside any sandbox, so they keep to the working folder themselves.

use std::path::{Path, PathBuf};

use parlor_node::{
    Code, Result,
    api::{
        Client,
        files::{self, Destination, Get, Standing},
        messages::{Draft, Show},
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

fn working_folder(client: &Client) -> Result<PathBuf> {
    let Some(folder) = client.caller.folder.clone() else {
        fail!(Forbidden, "this session has no working folder, so it cannot move files. Ask your operator.")
    };
    Ok(folder)
}

/// Where `dir` is within `folder`, with every link followed. It need not exist yet.
fn place_within(folder: &Path, dir: &str) -> Option<PathBuf> {
    let whole = folder.join(dir);
    let real = whole
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(whole.strip_prefix(above).ok()?)))?;
    Some(real.strip_prefix(folder.canonicalize().ok()?).ok()?.to_owned())
}

/// Git, harnesses and editors run what they find under names such as `.git`, `.claude` and `.mcp.json`.
fn is_hidden(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| part.trim().starts_with('.'))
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
        let (room, within) = (room(client, self.room)?, Some(working_folder(client)?));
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

/// Fetch an offered file or folder into your working folder. It never overwrites anything, and makes
/// nothing under a hidden name.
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
        let (folder, room) = (working_folder(client)?, room(client, self.room)?);
        let dir = self.dir.unwrap_or_else(|| ".".to_owned());
        let by_id = match self.offer.parse().map(|id| client.call(&Show { room: room.clone(), id })) {
            Ok(Err(error)) if error.code != Code::NotFound => return Err(error),
            shown => shown.ok().and_then(|shown| shown.ok()?.message.file),
        };
        let name = by_id.map_or_else(|| self.offer.clone(), |file| file.name);
        // The daemon refuses a place that is outside the folder.
        if is_hidden(&name)
            || place_within(&folder, &dir).is_some_and(|place| is_hidden(&place.to_string_lossy()))
        {
            fail!(
                Forbidden,
                "that would put a peer's file under a hidden name, where programs may run it. Choose another \
                 `dir`, or if the offer's own name is hidden, ask your operator to fetch it."
            );
        }
        let to = Destination::Dir(dir.into());
        let got = client.call(&Get { within: Some(folder), to, ..Get::new(room, self.offer) })?;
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
