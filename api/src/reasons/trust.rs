//! Failures that are about trust.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum TrustReason {}

impl TrustReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
