//! Failures that are about sessions, and who a caller is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum SessionReason {}

impl SessionReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
