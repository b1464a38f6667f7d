//! What a joiner and its ticket's issuer say: a [`JoinRequest`], and an [`Admission`] or a [`Rejection`].

use parlor_crypto::{Card, SealingKey};
use parlor_sync::{EntryId, MAX_MEMBERS};
use serde::{Deserialize, Serialize};

use super::ticket::Token;
use crate::net::StreamProtocol;

pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/parlor/join/1");
/// In bytes.
pub const MAX_FRAME: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct JoinRequest {
    pub token: Token,
    pub card: Card,
}

#[derive(Serialize, Deserialize)]
pub struct Admission {
    pub assignment: EntryId,
    /// A relay gets none.
    pub secret: Option<SealingKey>,
}

/// The order of the variants is part of the wire format.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Rejection {
    #[error(
        "the ticket is void: since it was made it was revoked, a member was removed, or its issuer was restored"
    )]
    Void,
    #[error("the ticket has expired")]
    Expired,
    #[error("the ticket is spent: it has been used as often as it may be")]
    Spent,
    #[error("this node has left or was removed since the ticket was issued")]
    Departed,
    #[error("its issuer may no longer admit anyone in that role")]
    IssuerLacksRole,
    #[error("the room has {MAX_MEMBERS} members, which is the limit")]
    Full,
    #[error("its issuer could not record the admission")]
    Failed,
}
