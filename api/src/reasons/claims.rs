//! Failures that are about claims, voters and the guard.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum ClaimReason {}

impl ClaimReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
