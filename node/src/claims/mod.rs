//! Claims: runs each room's register, and answers for it.

use std::sync::Arc;

use parlor_crypto::PublicKey;
use parlor_sync::RoomId;

use crate::{Result, api::sessions::Notice, daemon::Routes, node::Node, sessions::Session, state::State};

pub struct Claims;

impl Claims {
    pub fn open(_state: &State) -> Result<Self> {
        Ok(Self)
    }
}

pub fn start(_node: &Arc<Node>, _routes: &mut Routes) {}

pub fn notices(_node: &Node, _session: &Session, _rooms: &[RoomId]) -> Vec<Notice> {
    Vec::new()
}

/// What the operator must do for claims to go on, now that `member` has left or was removed.
pub fn after_departure(_node: &Node, _room: RoomId, _member: PublicKey) -> Option<String> {
    None
}
