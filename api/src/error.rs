use std::fmt::Display;

use parlor_platform::system::is_out_of_descriptors;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reasons::{NodeReason, Reason};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure: a stable code, and a message that names the cause.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// There is one wherever the remedy differs between front ends. See [`with_remedy`](Self::with_remedy).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<Reason>>,
    /// The name of the node that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// What a script may want to know besides, such as who holds a claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<serde_json::Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The answer is no: someone else holds it, or a check failed.
    Refused,
    /// An argument is not of the form it must have.
    Usage,
    /// A member speaks another version of a protocol.
    Version,
    /// The `--op` id was used for something else.
    OpConflict,
    /// Agreement or an answer did not come in time.
    Timeout,
    NotFound,
    Ambiguous,
    Exists,
    /// The node's role does not allow it.
    Forbidden,
    /// An agent asked for what only its operator may do.
    Operator,
    TooLarge,
    Locked,
    Unreachable,
    Sandbox,
    Storage,
    Failed,
}

impl Code {
    pub fn exit(self) -> u8 {
        match self {
            Self::Refused => 1,
            Self::Usage => 2,
            Self::Version => 3,
            Self::OpConflict => 4,
            Self::Timeout => 5,
            _ => 6,
        }
    }

    pub fn error(self, message: impl Display) -> Error {
        Error {
            code: self,
            message: message.to_string(),
            reason: None,
            node: None,
            data: None,
        }
    }

    /// An error with this code and message, [unless](Error::unless_out_of_descriptors) `cause` is a lack of
    /// descriptors.
    pub fn error_from(self, cause: &impl Display, message: impl Display) -> Error {
        self.error(message).unless_out_of_descriptors(cause)
    }
}

impl Error {
    /// A lack of descriptors is no fault of a disk, a path or a port, so any advice about those would mislead.
    pub fn unless_out_of_descriptors(self, cause: &impl Display) -> Self {
        if is_out_of_descriptors(cause) {
            NodeReason::TooManyOpenFiles.into()
        } else {
            self
        }
    }

    /// The cause, followed by what `remedy` says to do about its reason.
    pub fn with_remedy(&self, remedy: impl FnOnce(&Reason) -> Option<String>) -> String {
        match self.reason.as_deref().and_then(remedy) {
            Some(remedy) => format!("{} {remedy}", self.message),
            None => self.message.clone(),
        }
    }

    /// Puts what was being done in front of the cause, and keeps the reason.
    pub fn within(self, doing: impl Display) -> Self {
        Self {
            message: format!("{doing}: {}", self.message),
            ..self
        }
    }

    /// Says which node it is about, unless that is known.
    pub fn on_node(self, name: &str) -> Self {
        Self {
            node: self.node.or_else(|| Some(name.to_owned())),
            ..self
        }
    }

    pub fn with_data(self, data: &impl Serialize) -> Self {
        Self {
            data: serde_json::to_value(data).ok().map(Box::new),
            ..self
        }
    }

    /// Which of a call's several items it is about, if the daemon said.
    pub fn index(&self) -> Option<usize> {
        self.data.as_ref()?["index"].as_u64()?.try_into().ok()
    }
}

/// Returns an [`Error`]: for a [reason](crate::reasons), or with a code and a formatted message.
#[macro_export]
macro_rules! fail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Code::$code.error(format_args!($($message)+)))
    };
    ($reason:expr $(,)?) => {
        return Err($crate::Error::from($reason))
    };
}

/// Turns a library's error into ours, with what was being done in front of it.
pub trait Explain<T> {
    fn explain(self, code: Code, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Explain<T> for Result<T, E> {
    fn explain(self, code: Code, doing: impl Display) -> Result<T> {
        self.map_err(|cause| code.error_from(&cause, format_args!("{doing}: {cause}")))
    }
}
