//! A folder as one run of bytes: a frame for each [`Entry`], in depth-first order, and after a file's frame
//! its content.
//!
//! An entry has a depth and one name, not a path. So its parent is always a folder that unpacking itself
//! has made, and there is no way to write through a link or above the top.

mod pack;
mod unpack;

pub use pack::Source;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
pub use unpack::{UnpackOptions, unpack};

const MAX_ENTRIES: usize = 1_000_000;
const MAX_DEPTH: usize = 100;
/// Room for the longest name and the longest target of a link.
const MAX_FRAME: usize = 8 * 1024;

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    /// How many folders lie between the top and this.
    depth: usize,
    name: ByteBuf,
    kind: Kind,
}

#[derive(Debug, Serialize, Deserialize)]
enum Kind {
    Folder,
    File { size: u64, executable: bool },
    Link(ByteBuf),
}

/// Whether a link at `depth` is sure to point inside the top folder, wherever other such links point.
/// `..` may only lead the target: after a name, which may be a link, it could climb further than it seems.
fn stays_inside(depth: usize, target: &[u8]) -> bool {
    let mut parts = target
        .split(|byte| *byte == b'/')
        .filter(|part| !matches!(*part, b"" | b"."));
    let climbs = parts.clone().take_while(|part| *part == b"..").count();
    let plain = !matches!(target.first(), None | Some(b'/')) && !target.contains(&0);
    plain && climbs <= depth && !parts.by_ref().skip(climbs).any(|part| part == b"..")
}
