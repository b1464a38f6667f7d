//! The daemon itself, and its connections.

use parlor_crypto::Fingerprint;
use serde::{Deserialize, Serialize};

use super::call;

#[derive(Serialize, Deserialize)]
pub struct Status;
call!(Status, "node/status", Anyone => NodeStatus);

#[derive(Serialize, Deserialize)]
pub struct NodeStatus {
    pub name: String,
    pub fingerprint: Fingerprint,
    pub version: String,
    pub pid: u32,
    pub addresses: Vec<String>,
    /// The members of its rooms that it is connected to.
    pub peers: Vec<PeerStatus>,
}

#[derive(Serialize, Deserialize)]
pub struct PeerStatus {
    pub fingerprint: Fingerprint,
    pub alias: Option<String>,
    #[serde(flatten)]
    pub reach: Reach,
}

/// How a member is reached from here, or why it is not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reach {
    pub path: Option<Path>,
    pub address: Option<String>,
    pub round_trip_ms: Option<f64>,
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Path {
    Direct,
    Relayed,
}

/// Stops the daemon. Use [`Client::detach`](super::Client::detach), which waits for it.
#[derive(Serialize, Deserialize)]
pub struct Detach;
call!(Detach, "node/detach", Operator => ());

impl std::fmt::Display for Reach {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = self.path.map(|path| if path == Path::Direct { "direct" } else { "relayed" }.to_owned());
        let round_trip = self.round_trip_ms.map(|ms| format!("{ms:.1} ms"));
        let parts: Vec<String> =
            [path.or(Some("away".into())), round_trip, self.problem.clone()].into_iter().flatten().collect();
        f.write_str(&crate::text::printable(&parts.join(", ")))
    }
}
