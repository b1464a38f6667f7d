//! The daemon itself, and its connections.

use parlor_crypto::Fingerprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{call, time::Time};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status;
call!(Status, "node/status", Anyone => NodeStatus);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NodeStatus {
    pub name: String,
    pub fingerprint: Fingerprint,
    pub version: String,
    pub pid: u32,
    pub addresses: Vec<String>,
    /// The members of its rooms that it is connected to.
    pub peers: Vec<PeerStatus>,
    /// The members that it is not connected to.
    pub away: Vec<PeerStatus>,
    pub network: Network,
}

/// Changes where the node listens, and where it tells members that it can be reached.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Configure {
    /// 0 lets the node choose.
    pub port: Option<u16>,
    /// Each is `HOST`, `HOST:PORT` or a multiaddr.
    pub announce: Option<Vec<String>>,
}
call!(Configure, "node/network", Operator => Network);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Network {
    pub port: u16,
    /// The port that was asked for. While something else has it, the node uses another.
    pub fixed_port: Option<u16>,
    pub announce: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PeerStatus {
    pub fingerprint: Fingerprint,
    pub alias: Option<String>,
    #[serde(flatten)]
    pub reach: Reach,
}

/// How a member is reached from here, or why it is not.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    pub path: Option<Path>,
    /// Its own, or that of the member who relays for it.
    pub address: Option<String>,
    pub round_trip_ms: Option<f64>,
    pub last_in_step: Option<Time>,
    /// Why it is not connected.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Path {
    Direct,
    Relayed,
}

/// Stops the daemon. Use [`Client::detach`](super::Client::detach), which waits for it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Detach;
call!(Detach, "node/detach", Operator => ());

impl std::fmt::Display for Reach {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = self.path.map(|path| {
            if path == Path::Direct {
                "direct"
            } else {
                "relayed"
            }
            .to_owned()
        });
        let round_trip = self.round_trip_ms.map(|ms| format!("{ms:.1} ms"));
        let last = self
            .last_in_step
            .filter(|_| path.is_none())
            .map(|at| format!("last in step {}", at.relative()));
        let parts = [
            path.or(Some("away".into())),
            round_trip,
            last,
            self.problem.clone(),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        f.write_str(&crate::text::printable(&parts.join(", ")))
    }
}
