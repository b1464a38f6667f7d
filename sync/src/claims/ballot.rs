//! What orders proposals and names values.

use parlor_crypto::PublicKey;
use serde::{Deserialize, Serialize};

/// The boot id keeps a node that restarts from using one ballot for two different values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ballot {
    pub round: u64,
    pub node: PublicKey,
    pub boot: u64,
}

impl Default for Ballot {
    fn default() -> Self {
        Self {
            round: 0,
            node: PublicKey([0; 32]),
            boot: 0,
        }
    }
}

/// Counts forced changes of voters. Of two forced at once, `tie` makes the same one win everywhere.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Epoch {
    pub number: u16,
    pub tie: u64,
}

/// Names exactly one value, and orders it among the others.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Version {
    pub(super) epoch: Epoch,
    pub(super) ballot: Ballot,
    /// Counts from 1 under each ballot.
    pub(super) sequence: u64,
}

/// Names one request of a proposer, so that a late reply is not taken for a reply to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RequestId {
    pub ballot: Ballot,
    /// 0 for the prepare.
    pub sequence: u64,
}

impl RequestId {
    pub(super) fn prepare(ballot: Ballot) -> Self {
        Self {
            ballot,
            sequence: 0,
        }
    }
}

impl Version {
    pub(super) fn request(&self) -> RequestId {
        RequestId {
            ballot: self.ballot,
            sequence: self.sequence,
        }
    }
}

/// Names one operation. It is also the stamp on the lease that the operation starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OpId {
    pub(super) boot: u64,
    pub(super) count: u64,
}
