//! Failures that are about rooms, their members and tickets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum RoomReason {}

impl RoomReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
