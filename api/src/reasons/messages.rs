//! Failures that are about messages.

use parlor_sync::{RoomId, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum MessageReason {
    #[error("there is no readable message {id} in this room.")]
    NotReadable { room: RoomId, id: ShortId },
}

impl MessageReason {
    pub fn code(&self) -> Code {
        match *self {
            Self::NotReadable { .. } => Code::NotFound,
        }
    }
}
