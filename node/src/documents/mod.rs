//! What members edit together: a task, a note, or a room's description.
//!
//! Each is a document of one text and some named fields, which is [loaded](load) from the room's entries
//! whenever it is needed. This module knows nothing of what the fields mean.

mod description;
mod edit;
mod load;
mod redact;

pub use description::{describe_room, read_description};
pub use edit::{prepare_edit, prepare_replacement, record_reading};
pub use load::{AppliedEdit, Loaded, load};
pub use redact::Redaction;
