//! Failures of what a node keeps on disk.

use parlor_sync::ShortId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum StoreReason {
    #[error("the node's log is damaged at byte {at}.")]
    DamagedLog { at: u64 },
    #[error("entry {id} is damaged on disk.")]
    DamagedEntry { id: ShortId },
    #[error("a stored {table} cannot be read.")]
    UnreadableRow { table: String },
}

impl StoreReason {
    pub fn code(&self) -> Code {
        Code::Storage
    }
}
