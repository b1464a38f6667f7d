//! Failures that are about files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum FileReason {}

impl FileReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
