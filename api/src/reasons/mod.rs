//! Why a call failed, as a type.
//!
//! A reason prints as the cause alone, in words that suit any reader. What to do about it depends on what the
//! reader can do, so each front end words that: the command line names a command, and a model is told a tool.

mod agents;
mod claims;
mod files;
mod messages;
mod nodes;
mod rooms;
mod sessions;
mod store;
mod trust;
mod work;

pub use agents::AgentReason;
pub use claims::ClaimReason;
pub use files::FileReason;
pub use messages::MessageReason;
pub use nodes::NodeReason;
pub use rooms::{Doubt, Elsewhere, RoomReason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sessions::SessionReason;
pub use store::StoreReason;
pub use trust::TrustReason;
pub use work::WorkReason;

use crate::{Code, Error};

macro_rules! areas {
    ($($area:ident($reason:ident)),* $(,)?) => {
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "area", rename_all = "snake_case")]
        pub enum Reason {
            $($area($reason),)*
        }

        $(impl From<$reason> for Error {
            fn from(reason: $reason) -> Self {
                let error = Code::error(reason.code(), &reason);
                Self { reason: Some(Box::new(Reason::$area(reason))), ..error }
            }
        })*
    };
}

areas! {
    Node(NodeReason),
    Store(StoreReason),
    Trust(TrustReason),
    Room(RoomReason),
    Message(MessageReason),
    Session(SessionReason),
    Claim(ClaimReason),
    File(FileReason),
    Work(WorkReason),
    Agent(AgentReason),
}
