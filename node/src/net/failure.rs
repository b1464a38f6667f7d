//! Why a dial failed, in words for the operator.

use std::io;

use itertools::Itertools;
use libp2p::{Multiaddr, TransportError, swarm::DialError};
use parlor_platform::system::is_out_of_descriptors;

use super::address::{self, Scope};

pub const SILENCE: &str = "none of its addresses answers";
const WRONG_NODE: &str = "another node answers at its address";
const LOCAL_NETWORK_PRIVACY: &str = "macOS may be keeping this node off the local network: see Privacy & \
                                     Security > Local Network, or run it by `parlor node service`";
/// How many addresses a line in the log lists.
const LISTED: usize = 8;

/// What happened at one address.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    OutOfDescriptors,
    Refused,
    HostUnreachable,
    NoAnswer,
    Other,
}

impl Outcome {
    /// Each layer of the transport wraps the system's error in a type of its own, so only the text
    /// tells.
    fn of(error: &TransportError<io::Error>) -> Self {
        let TransportError::Other(error) = error else {
            return Self::Other;
        };
        let details = format!("{error:?}");
        if is_out_of_descriptors(error) {
            Self::OutOfDescriptors
        } else if details.contains("ConnectionRefused") {
            Self::Refused
        } else if details.contains("HostUnreachable") {
            Self::HostUnreachable
        } else if details.contains("Timeout") || details.contains("TimedOut") {
            Self::NoAnswer
        } else {
            Self::Other
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::OutOfDescriptors => "this node has too many open files",
            Self::Refused => "refused",
            Self::HostUnreachable => "no route",
            Self::NoAnswer => "no answer",
            Self::Other => "failed",
        }
    }
}

fn outcomes(error: &DialError) -> Vec<(Multiaddr, Outcome)> {
    let DialError::Transport(errors) = error else {
        return Vec::new();
    };
    errors
        .iter()
        .map(|(at, error)| (address::direct(at), Outcome::of(error)))
        .collect()
}

/// The cause, if the error shows more than [`SILENCE`]. `is_remote` is whether the peer has
/// addresses besides its loopback ones, which then say nothing.
pub fn cause(error: &DialError, is_remote: bool, on_macos: bool) -> Option<&'static str> {
    let mut outcomes = outcomes(error);
    outcomes.retain(|(at, _)| is_remote != address::is_loopback(at));
    let any = |wanted| outcomes.iter().any(|(_, outcome)| *outcome == wanted);
    // Local Network privacy gives this error at once to a program that it has not allowed.
    let barred = |(at, outcome): &(Multiaddr, Outcome)| {
        *outcome == Outcome::HostUnreachable && address::scope(at) == Scope::Private
    };
    if matches!(error, DialError::WrongPeerId { .. }) {
        Some(WRONG_NODE)
    } else if any(Outcome::OutOfDescriptors) {
        Some(Outcome::OutOfDescriptors.words())
    } else if any(Outcome::Refused) {
        Some("nothing listens at its address")
    } else if on_macos && outcomes.iter().any(barred) {
        Some(LOCAL_NETWORK_PRIVACY)
    } else {
        None
    }
}

/// What happened at each address, for the log. It has no name or other text that the peer chose.
pub fn by_address(error: &DialError) -> String {
    match error {
        DialError::WrongPeerId { .. } => WRONG_NODE.to_owned(),
        DialError::Transport(_) => outcomes(error)
            .into_iter()
            .filter(|(at, _)| address::ip(at).is_some() && address::parts(at).is_some())
            .take(LISTED)
            .map(|(at, outcome)| format!("{at}: {}", outcome.words()))
            .join(", "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMFILE: i32 = 24;

    fn failed(at: &str, error: io::Error) -> DialError {
        let wrapped = io::Error::other(error);
        DialError::Transport(vec![(at.parse().unwrap(), TransportError::Other(wrapped))])
    }

    #[test]
    fn unreachable_host_on_the_lan_points_to_local_network_privacy_only_on_macos() {
        let near = failed(
            "/ip4/192.168.1.7/tcp/1",
            io::ErrorKind::HostUnreachable.into(),
        );
        let public = failed(
            "/ip4/203.0.113.7/tcp/1",
            io::ErrorKind::HostUnreachable.into(),
        );
        assert_eq!(cause(&near, true, true), Some(LOCAL_NETWORK_PRIVACY));
        assert_eq!(cause(&near, true, false), None);
        assert_eq!(cause(&public, true, true), None);
    }

    #[test]
    fn dial_with_no_descriptor_to_spare_does_not_blame_the_peer() {
        let error = failed(
            "/ip4/192.168.1.7/tcp/1",
            io::Error::from_raw_os_error(EMFILE),
        );
        assert_eq!(
            cause(&error, true, false),
            Some("this node has too many open files")
        );
    }
}
