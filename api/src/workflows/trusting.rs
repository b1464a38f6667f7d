//! Finding whom a node has yet to trust, and trusting the other nodes of its machine.

use std::collections::BTreeMap;

use parlor_crypto::Fingerprint;
use parlor_sync::Role;

use crate::{
    Client, NodeDir, Result,
    rooms::{self, RoomName, Roster},
    trust::{self, Add, Import, Trusted},
};

/// What became of [`trust_neighbour`].
pub enum NeighbourTrust {
    Added(Trusted),
    AlreadyThere,
    /// The trust was removed, and only the operator's own addition undoes that.
    Removed,
}

/// Has `client`'s node trust another node of its machine, as a step of something else.
pub fn trust_neighbour(
    client: &mut Client,
    alias: &str,
    neighbour: &NodeDir,
) -> Result<NeighbourTrust> {
    let entry = Add {
        alias: alias.to_owned(),
        fingerprint: neighbour.vault()?.public.fingerprint(),
    };
    // As an import, which undoes no removal.
    let mut imported = client.call(&Import {
        entries: vec![entry],
    })?;
    Ok(match imported.trusted.pop() {
        Some(trusted) => NeighbourTrust::Added(trusted),
        None if imported.removed.is_empty() => NeighbourTrust::AlreadyThere,
        None => NeighbourTrust::Removed,
    })
}

/// The members that the operator has yet to decide about, each with its role in each shared room.
/// A node whose trust was removed, or is on hold, is not among them.
pub fn undecided_members(
    client: &mut Client,
) -> Result<BTreeMap<Fingerprint, Vec<(Role, RoomName)>>> {
    let mut undecided = BTreeMap::<_, Vec<_>>::new();
    for room in client.call(&rooms::List { all: false })?.rooms {
        // A relay neither reads nor is read.
        if room.role <= Some(Role::Relay) {
            continue;
        }
        let roster = Roster {
            room: room.name.room.to_string(),
        };
        for member in client.call(&roster)?.members {
            if !member.trusted && member.role > Role::Relay {
                let roles = undecided.entry(member.who.fingerprint).or_default();
                roles.push((member.role, room.name.clone()));
            }
        }
    }
    let keyring = client.call(&trust::List)?;
    for on_hold in keyring.trusted {
        undecided.remove(&on_hold.fingerprint);
    }
    for removed in keyring.removed {
        undecided.remove(&removed.fingerprint);
    }
    Ok(undecided)
}
