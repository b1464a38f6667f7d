//! Parlor as a library: the calls, events and errors of a node, and a blocking client for them.
//!
//! # The model
//!
//! A *node* is one identity with its rooms. It lives in a folder, a [`NodeDir`], under the machine's [`Home`].
//! Its *daemon* is the only process that opens that folder or speaks to peers. Everything else, Parlor's own
//! command line included, makes calls to the daemon through a [`Client`]:
//!
//! ```no_run
//! use parlor_api::{Caller, Client, Home, NodeDir, messages::{Draft, Post}};
//!
//! let node = Home::locate()?.node(NodeDir::DEFAULT)?;
//! let mut client = Client::new(node, Caller::terminal());
//! let draft = Draft { text: "The build is green.".into(), ..Draft::default() };
//! client.call(&Post::one("launch".to_owned(), draft))?;
//! # Ok::<(), parlor_api::Error>(())
//! ```
//!
//! - **A call** is a type that implements [`Call`], which names its reply and its reports of progress. Each
//!   module holds the calls of one area, and [`calls::ListCalls`] lists them all with their JSON Schemas.
//! - **A [`Caller`]** says who is asking. The daemon checks that against the process that connected, and
//!   refuses an agent what only the operator may do.
//! - **An event** says that something has changed, and where to look. [`following::Follow`] streams them, as
//!   `examples/follow.rs` shows.
//! - **An [`Error`]** has a stable [`Code`] and names its cause. Where there is something to do about it, it
//!   also has a typed [reason](reasons), for which each front end words its own remedy.
//! - **A workflow** is several calls that belong together, such as [spawning an agent](agents).
//!
//! What peers wrote is untrusted: pass it through [`text`] before it reaches a terminal or a prompt.
//!
//! # Your process
//!
//! The library needs no async runtime, and changes no signal handler, descriptor or variable of the process
//! that links it. If the daemon is not running, the client starts `parlor` from `PATH`.

pub mod agents;
pub mod callers;
pub mod calls;
pub mod claims;
mod client;
pub mod error;
pub mod events;
pub mod files;
pub mod following;
pub mod git;
pub mod home;
pub mod journals;
pub mod key_copies;
mod keyring_file;
pub mod launch;
pub mod messages;
pub mod nodes;
pub mod reasons;
pub mod repository;
pub mod rooms;
pub mod sessions;
mod supervisor;
pub mod terminal;
pub mod text;
pub mod time;
pub mod tools;
pub mod trust;
pub mod wire;
pub mod workflows;
pub mod workplace;

use std::{fmt, path::PathBuf, time::Duration};

pub use client::Client;
pub use error::{Code, Error, Explain, Result};
pub use home::{Home, NodeDir, write_atomically};
pub use launch::Unlock;
use parlor_crypto::Fingerprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use supervisor::Supervisor;
pub use wire::declare_parlor;

/// A request, with the types of what comes back.
pub trait Call: Serialize + DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const ACCESS: Access;
    type Reply: Serialize + DeserializeOwned + JsonSchema;
    type Progress: Serialize + DeserializeOwned + JsonSchema;

    /// How long the daemon may rightly stay silent, on top of the usual allowance.
    fn waits(&self) -> Duration {
        Duration::ZERO
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Anyone,
    /// It changes trust, membership, settings or keys, so it is refused to an agent.
    Operator,
}

/// Implements [`Call`]: `call!(Post, "room/post", Anyone => Posted, progress Step, waits |post| post.wait)`.
macro_rules! call {
    ($call:ty, $name:literal, $access:ident => $reply:ty $(, progress $progress:ty)? $(, waits $waits:expr)?) => {
        impl $crate::Call for $call {
            const NAME: &'static str = $name;
            const ACCESS: $crate::Access = $crate::Access::$access;
            type Reply = $reply;
            #[allow(unused_parens, reason = "with no progress type this is the unit type")]
            type Progress = ($($progress)?);
            $(fn waits(&self) -> std::time::Duration {
                let waits: fn(&Self) -> std::time::Duration = $waits;
                waits(self)
            })?
        }
    };
}
pub(crate) use call;

/// Who is asking, and from where.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Caller {
    pub session: String,
    /// A harness session or a spawned agent, and not a person.
    pub agent: bool,
    pub folder: Option<PathBuf>,
    /// What `.` stands for, ahead of any binding.
    pub room: Option<String>,
}

impl Caller {
    pub const TERMINAL: &str = "terminal";

    pub fn terminal() -> Self {
        Self {
            session: Self::TERMINAL.to_owned(),
            agent: false,
            folder: None,
            room: None,
        }
    }

    /// Spawned agents take work from the terminal's session, so no agent may speak as that.
    pub fn check(&self) -> crate::Result<()> {
        if self.agent && self.session == Self::TERMINAL {
            fail!(reasons::SessionReason::OperatorsSession);
        }
        Ok(())
    }
}

/// A node, or one session of it, under this node's name for it. It prints safely.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Who {
    pub fingerprint: Fingerprint,
    /// `self` for this node, and none for one that it does not trust.
    pub alias: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

impl Who {
    pub const SELF: &str = "self";

    /// The alias, or else the start of the fingerprint. Commands accept either.
    pub fn name(&self) -> String {
        self.alias
            .clone()
            .unwrap_or_else(|| self.fingerprint.short())
    }

    pub fn is_self(&self) -> bool {
        self.alias.as_deref() == Some(Self::SELF)
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let session = self
            .session
            .as_ref()
            .map(|session| format!("/{}", text::quote_within(session, 66).0));
        f.pad(&(self.name() + &session.unwrap_or_default()))
    }
}

/// The error for an agent that asks what only its operator may. The CLI adds the line to run.
pub fn operator_only() -> crate::Error {
    crate::Code::Operator.error("only the operator may do this, and not an agent's session.")
}

/// Orders messages by when they became readable here: the end of the frame of the log that made them so,
/// then their room and row. It comes out the same whenever the index is rebuilt.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct DeliveryPosition(pub u64, pub u32, pub u64);
