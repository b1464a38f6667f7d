//! What registers say to each other. On the wire: the protocol number, then the message, in postcard.

use serde::{Deserialize, Serialize};

use super::{
    Millis, OpId, StoreId, Version,
    ballot::{Ballot, RequestId},
    value::Delta,
};

/// Changes whenever the messages or the rules do: nodes that differ must not vote together.
pub const PROTOCOL: u32 = 1;
pub const MAX_MESSAGE: usize = 4 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message(pub(super) Body);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Body {
    /// `have` is the proposer's newest value. Without `all_ages`, only leases that are over are reported.
    Prepare {
        ballot: Ballot,
        have: Version,
        all_ages: bool,
    },
    Accept(Delta),
    Reply(Reply),
    /// `late` if the receiver missed this when it was decided.
    Decided {
        value: Delta,
        late: bool,
    },
    /// A greeting, a receipt, and a request for anything newer.
    Have {
        store: StoreId,
        decided: Version,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Reply {
    pub to: RequestId,
    pub store: StoreId,
    pub newest: Version,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Verdict {
    /// Carries the voter's value if it is newer than the proposer's.
    Promised {
        value: Option<Box<Delta>>,
        ages: Vec<(OpId, Millis)>,
    },
    Accepted {
        lease_over: bool,
    },
    Outbid(Ballot),
    /// The voter lacks the value that the difference is from.
    NoBase,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadMessage {
    #[error("it speaks claims protocol {0}, and this node speaks {PROTOCOL}")]
    Protocol(u32),
    #[error("the claims message is malformed or too long")]
    Malformed,
}

impl Body {
    /// The highest round and epoch that it could move its receiver to.
    pub fn reach(&self) -> (u64, u16) {
        let of = |version: &Version| (version.ballot.round, version.epoch.number);
        match self {
            Self::Prepare { ballot, .. }
            | Self::Reply(Reply {
                verdict: Verdict::Outbid(ballot),
                ..
            }) => (ballot.round, 0),
            Self::Accept(value) | Self::Decided { value, .. } => of(&value.version),
            Self::Reply(Reply {
                verdict:
                    Verdict::Promised {
                        value: Some(value), ..
                    },
                ..
            }) => of(&value.version),
            Self::Reply(_) | Self::Have { .. } => (0, 0),
        }
    }
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        crate::encode(&(PROTOCOL, self))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, BadMessage> {
        match postcard::take_from_bytes(bytes) {
            Ok((PROTOCOL, rest)) if bytes.len() <= MAX_MESSAGE => {
                crate::decode(rest).map_err(|_| BadMessage::Malformed)
            }
            Ok((PROTOCOL, _)) | Err(_) => Err(BadMessage::Malformed),
            Ok((other, _)) => Err(BadMessage::Protocol(other)),
        }
    }
}
