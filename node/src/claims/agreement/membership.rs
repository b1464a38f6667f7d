//! Opens each room's register, and keeps it informed of the room's members.

use std::path::Path;

use parlor_api::{Code, Explain, Result};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Agreement, Role, RoomId,
    claims::{Member, Roster, StoreId, Voter},
};

use super::{Input, store::VoteStore};
use crate::{
    claims::ClaimsState,
    core::{Room, State, Table},
};

/// By room: the founder's first store has been made, so one that is missing now was lost.
const FOUNDED: Table<()> = Table::new("first votes");

impl ClaimsState {
    /// Opens the room's register if need be, and tells it the membership as it is now.
    pub(in crate::claims) fn update_room(&self, state: &mut State, id: RoomId) -> Result<()> {
        let room = state.room(id)?;
        let Some(founding) = room.founding else {
            return Ok(());
        };
        let roster = roster(room, founding.agreement);
        if let Some(open) = self.registers.lock().rooms.get_mut(&id) {
            if open.roster != roster {
                open.set_roster(roster);
                self.inputs.send(Input::Wake);
            }
            return Ok(());
        }

        let folder = state.dir.file("votes").join(id.to_string());
        let founder = Voter {
            node: founding.founder,
            store: StoreId(founding.voter),
        };
        if founding.founder == state.me && founding.voter == state.presence.voter {
            create_first_store(state, id, &folder, founder.store)?;
        }
        self.registers.lock().add(id, folder, founder, roster);
        self.inputs.send(Input::Wake);
        Ok(())
    }
}

/// Makes the store that the founding entry names, and never makes it a second time.
fn create_first_store(state: &mut State, room: RoomId, folder: &Path, id: StoreId) -> Result<()> {
    if FOUNDED.get(state, &room.0.0)?.is_some() {
        return Ok(());
    }
    let is_missing = !folder.exists() || VoteStore::open(folder).is_ok_and(|kept| kept.is_none());
    if is_missing {
        VoteStore::create(folder, id, &[]).explain(Code::Storage, "cannot store votes")?;
    }
    let founded = FOUNDED.put(state, &room.0.0, &());
    state.commit(vec![founded].into())
}

fn roster(room: &Room, agreement: Agreement) -> Roster {
    let mut roster = Roster {
        wait_for_all: agreement == Agreement::All,
        upgraded: room.is_upgraded(),
        ..Roster::default()
    };
    let admins = admins(room);
    for (&key, member) in room.members() {
        if key == room.me && room.dismissed.is_some() {
            continue;
        }
        let member = Member {
            home: home_of(room, key),
            relay: member.role == Role::Relay,
            may_vote: may_vote(room, &admins, key, member.role),
            admitted: member.assignment.stamp,
        };
        roster.members.insert(key, member);
    }
    let membership = room.replica.membership();
    for key in membership.ever().filter(|key| room.role_of(key).is_none()) {
        // With no entry that ended it, the admission itself has turned out not to count.
        let ended = membership
            .departure(&key)
            .map_or(u64::MAX, |entry| entry.stamp);
        roster.departed.insert(key, ended);
    }
    roster
}

fn admins(room: &Room) -> Vec<PublicKey> {
    let members = room.members().iter();
    let admins = members.filter(|(_, member)| member.role >= Role::Admin);
    admins.map(|(key, _)| *key).collect()
}

/// A member counts as a machine of its own until it has said which one it is on.
fn home_of(room: &Room, member: PublicKey) -> Hash {
    match room.presence(&member) {
        Some(presence) => Hash::of(&presence.home.to_le_bytes()),
        None => Hash(member.0),
    }
}

/// Whether a member may become a voter without an admin naming it.
fn may_vote(room: &Room, admins: &[PublicKey], member: PublicKey, role: Role) -> bool {
    match role {
        Role::Observer => false,
        // With no admin left, nobody could name the voters that replace those who leave.
        Role::Member => admins.is_empty() || admins.iter().any(|admin| room.trusts(*admin, member)),
        // A relay is given no keys, so its admission is all the trust that it can have.
        Role::Relay | Role::Admin | Role::Founder => true,
    }
}
