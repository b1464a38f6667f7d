//! Failures that are about a node, its folder and its daemon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum NodeReason {}

impl NodeReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
