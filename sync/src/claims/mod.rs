//! Claims that the members agree on: one register per room, decided by CASPaxos.
//!
//! The register's [`Value`] holds the live [`Claim`]s and the [`Voters`]. Each node runs one
//! [`Register`], which proposes its own sessions' [`Op`]s, votes on everyone's, and learns what was
//! decided. It opens no socket and reads no clock. The caller hands it events with the time, then
//! takes its [`Output`]: records to store, and only then messages to send and answers to give.
//!
//! A proposal has two steps. *Prepare* collects promises for a ballot, and with them the newest
//! value. *Accept* asks the voters to store that value with the waiting operations applied. A node
//! whose value was decided keeps its ballot, and skips the first step next time.
//!
//! The machine sees no names. Items and sessions are keyed hashes, and labels are sealed bytes.

mod accept;
mod alias;
mod ballot;
mod claim;
mod holdings;
mod label;
mod learn;
mod message;
mod op;
mod prepare;
mod register;
mod roster;
mod rules;
mod shared_map;
mod timers;
mod upkeep;
mod value;
mod voters;
mod votes;
mod waiting;

pub use alias::{Alias, Step, may_contain, may_overlap};
pub use ballot::{OpId, Version};
pub use claim::{Claim, Holder, Lease, MAX_DEPTH, MAX_LABEL, MAX_PATHS, Path, Session, Token};
pub use holdings::Holding;
pub use label::{Envelope, Label};
pub use message::{BadMessage, MAX_MESSAGE, Message, PROTOCOL};
pub use op::{Adopt, Examined, Op, Outcome, Refusal, Want};
pub use register::{Output, Register, Setup};
pub use roster::{ENOUGH_HOMES, Member, Roster};
pub use value::{Finish, MAX_CLAIMS, MAX_FINISH, Value};
pub use voters::{MAX_VOTERS, StoreId, Voter, Voters};
pub use votes::{DamagedVotes, Record};
pub use waiting::Answer;

/// Milliseconds: a length, or a reading of a clock that counts sleep and ignores the date.
pub type Millis = u64;

pub fn millis(span: std::time::Duration) -> Millis {
    span.as_millis().try_into().unwrap_or(Millis::MAX)
}
