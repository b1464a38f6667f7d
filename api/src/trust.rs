//! The keyring.

mod removal;

use parlor_crypto::{Fingerprint, Scope};
pub use removal::{Removal, RemovalOnNode, remove};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Who, call, rooms::RoomName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Add {
    pub alias: String,
    pub fingerprint: Fingerprint,
}
call!(Add, "trust/add", Operator => Trusted);

/// Trusts all of these or none. It passes over this node itself, any that it trusts already, and any whose
/// trust was removed, which the reply names.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Import {
    pub entries: Vec<Add>,
}
call!(Import, "trust/import", Operator => Keyring);

/// One node's part in a removal. Use [`remove`], which reaches every node that `scope` covers.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Remove {
    pub fingerprint: Fingerprint,
    pub scope: Scope,
}
call!(Remove, "trust/remove", Operator => Distrusted);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Distrusted {
    #[serde(flatten)]
    pub former: Trusted,
    /// The nodes on the same machine as that one which are still trusted.
    pub still_trusted: Vec<Who>,
}

/// Puts in force the trust that a restored node has on hold, but for what it knows to have been removed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Confirm;
call!(Confirm, "trust/confirm", Operator => Keyring);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rename {
    pub old: String,
    pub new: String,
}
call!(Rename, "trust/rename", Operator => Trusted);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct List;
call!(List, "trust/list", Anyone => Keyring);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Keyring {
    pub trusted: Vec<Trusted>,
    pub removed: Vec<Removed>,
}

/// A node whose trust was removed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Removed {
    pub alias: Option<String>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Trusted {
    pub alias: String,
    pub fingerprint: Fingerprint,
    /// The rooms that the two share, in which trust opens what this node wrote.
    pub rooms: Vec<RoomName>,
    pub trusts_me: bool,
    /// This node was restored, and for now the trust opens nothing.
    pub on_hold: bool,
}

/// Why this node and a member cannot read each other.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    #[serde(flatten)]
    pub who: Who,
    pub trusted: bool,
    pub trusts_me: bool,
    /// Its messages that are here and cannot be read.
    pub messages: u64,
    /// Who has to do what, with the commands. It holds no text of a peer's.
    pub advice: String,
}
