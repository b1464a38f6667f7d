//! The keyring.

use parlor_crypto::Fingerprint;
use serde::{Deserialize, Serialize};

use super::{Who, call, rooms::RoomName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Add {
    pub alias: String,
    pub fingerprint: Fingerprint,
}
call!(Add, "trust/add", Operator => Trusted);

/// Trusts all of these or none. This node itself, and any that it trusts already, are passed over.
#[derive(Serialize, Deserialize)]
pub struct Import {
    pub entries: Vec<Add>,
}
call!(Import, "trust/import", Operator => Keyring);

#[derive(Serialize, Deserialize)]
pub struct Remove {
    /// An alias or a fingerprint.
    pub alias: String,
}
call!(Remove, "trust/remove", Operator => Trusted);

#[derive(Serialize, Deserialize)]
pub struct Rename {
    pub old: String,
    pub new: String,
}
call!(Rename, "trust/rename", Operator => Trusted);

#[derive(Serialize, Deserialize)]
pub struct List;
call!(List, "trust/list", Anyone => Keyring);

#[derive(Serialize, Deserialize)]
pub struct Keyring {
    pub trusted: Vec<Trusted>,
}

#[derive(Serialize, Deserialize)]
pub struct Trusted {
    pub alias: String,
    pub fingerprint: Fingerprint,
    /// The rooms that the two share, in which trust opens what this node wrote.
    pub rooms: Vec<RoomName>,
    pub trusts_me: bool,
}

/// Why this node and a member cannot read each other.
#[derive(Clone, Serialize, Deserialize)]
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
