//! Failures that are about tasks, notes, questions and search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum WorkReason {}

impl WorkReason {
    pub fn code(&self) -> Code {
        match *self {}
    }
}
