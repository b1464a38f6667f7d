//! Why a stream ends.

use std::io;

use parlor_sync::Refusal;

use crate::core::Excess;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("a newer stream took its place")]
    Replaced,
    #[error("it shares no room with this node")]
    Stranger,
    #[error("it sent what is refused: {0}")]
    Refused(#[from] Refusal),
    #[error("it sent what is refused: {0}")]
    Excess(#[from] Excess),
    #[error("this node cannot store what it sends: {0}")]
    Storage(#[from] parlor_api::Error),
    #[error("it sent what is refused: {0}")]
    Io(#[from] io::Error),
}

impl Fault {
    /// What an operator should hear of it. A stream that merely ends is no problem.
    pub fn problem(&self) -> Option<String> {
        match self {
            Self::Replaced => None,
            Self::Io(error) if error.kind() != io::ErrorKind::InvalidData => None,
            _ => Some(self.to_string()),
        }
    }
}
