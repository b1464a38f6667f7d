//! Whether a room's voters are enough right now, and what to do if they are not.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use parlor_api::{
    Result,
    claims::{VoterView, Voting, absent_voters_advice},
    text::listed,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    RoomId,
    claims::{ENOUGH_HOMES, Register, Roster, Voters},
};

use super::agreement;
use crate::{
    claims::ClaimsState,
    core::{Node, Room, State},
};

pub fn voting(node: &Node, room: RoomId) -> Result<Voting> {
    let state = node.lock();
    let registers = ClaimsState::of(node).registers.lock();
    let room_register = registers.room(room)?;
    let register = room_register.register()?;
    let report = Report {
        state: &state,
        room: state.room(room)?,
        register,
        roster: &room_register.roster,
        voters: register.decided().voters(),
        incompatible: &registers.incompatible,
    };
    Ok(report.voting())
}

struct Report<'a> {
    state: &'a State,
    room: &'a Room,
    register: &'a Register,
    roster: &'a Roster,
    voters: &'a Voters,
    incompatible: &'a BTreeMap<PublicKey, String>,
}

impl Report<'_> {
    fn voting(&self) -> Voting {
        let view = |(node, online)| VoterView {
            who: self.state.who(node),
            online,
        };
        let members =
            |nodes: Vec<PublicKey>| nodes.into_iter().map(|node| self.state.who(node)).collect();
        Voting {
            voters: self.reachability().into_iter().map(view).collect(),
            agreement: agreement(self.room),
            named: !self.voters.named().is_empty(),
            changing: self.voters.next.is_some(),
            can_agree: self.can_agree_without(&[]),
            needed: self.needed_machines().into_iter().map(members).collect(),
            summary: self.summary(),
        }
    }

    /// Each voter, and whether it is connected and still has its votes.
    fn reachability(&self) -> BTreeMap<PublicKey, bool> {
        let voters = self.voters.all();
        voters
            .map(|voter| (voter.node, self.register.can_reach(voter)))
            .collect()
    }

    /// Those whose answer counts: the voters, and in a room that waits for all, every member.
    fn counted(&self) -> BTreeSet<PublicKey> {
        let mut counted: BTreeSet<_> = self.reachability().into_keys().collect();
        if self.roster.wait_for_all {
            counted.extend(self.roster.members.keys());
        }
        counted
    }

    /// Those who count and cannot answer.
    fn absent(&self) -> Vec<PublicKey> {
        let reachability = self.reachability();
        let is_absent = |node: &PublicKey| match reachability.get(node) {
            Some(is_reachable) => !is_reachable,
            None => !self.register.is_online(*node),
        };
        self.counted().into_iter().filter(is_absent).collect()
    }

    /// Those who count, grouped by machine.
    fn machines(&self) -> Vec<Vec<PublicKey>> {
        let mut machines: BTreeMap<Hash, Vec<PublicKey>> = BTreeMap::new();
        for node in self.counted() {
            let member = self.roster.members.get(&node);
            let home = member.map_or(Hash(node.0), |member| member.home);
            machines.entry(home).or_default().push(node);
        }
        machines.into_values().collect()
    }

    /// The machines whose absence alone would stop claims that can be agreed now.
    fn needed_machines(&self) -> Vec<Vec<PublicKey>> {
        if !self.can_agree_without(&[]) {
            return Vec::new();
        }
        let mut machines = self.machines();
        machines.retain(|nodes| !self.can_agree_without(nodes));
        machines
    }

    fn can_agree_without(&self, away: &[PublicKey]) -> bool {
        let has_majority = self
            .voters
            .is_quorum(|voter| self.register.can_reach(voter) && !away.contains(&voter.node));
        let is_present = |node: &PublicKey| self.register.is_online(*node) && !away.contains(node);
        has_majority && (!self.roster.wait_for_all || self.roster.members.keys().all(is_present))
    }

    fn summary(&self) -> Vec<String> {
        let mut sentences = vec![self.whether_claims_can_be_agreed()];
        for node in self.absent() {
            if self.register.is_online(node) {
                sentences.push(format!(
                    "{} has lost its votes, and votes again once a majority of the others is \
                     connected.",
                    self.state.who(node)
                ));
            }
        }
        for (node, clause) in self.incompatible {
            if self.roster.has(*node) {
                sentences.push(format!(
                    "{} cannot take part: {clause}.",
                    self.state.who(*node)
                ));
            }
        }
        sentences.extend(self.who_may_not_vote());
        sentences.extend(self.what_would_stop_claims());
        sentences
    }

    fn whether_claims_can_be_agreed(&self) -> String {
        if self.can_agree_without(&[]) {
            let voters = self.reachability().into_keys().collect_vec();
            return format!("Claims can be agreed now. Voters: {}.", self.names(&voters));
        }
        let parlor = self.state.dir.command();
        format!(
            "Claims cannot be agreed now, for want of {}. {}",
            self.names(&self.absent()),
            absent_voters_advice(&parlor, self.room.id, agreement(self.room))
        )
    }

    /// Said only while the room could use more voters.
    fn who_may_not_vote(&self) -> Option<String> {
        let counted = self.counted();
        let members = self.roster.members.iter();
        let barred = members.filter(|(node, member)| !member.may_vote && !counted.contains(node));
        let barred = barred.map(|(node, _)| *node).collect_vec();
        let wants_more = self.machines().len() < ENOUGH_HOMES && self.voters.named().is_empty();
        if barred.is_empty() || !wants_more {
            return None;
        }
        let barred = self.names(&barred);
        Some(format!(
            "Observers and members that no admin trusts do not vote: {barred}."
        ))
    }

    fn what_would_stop_claims(&self) -> Option<String> {
        let needed = self.needed_machines();
        let is_one_machine = self
            .roster
            .members
            .values()
            .map(|member| member.home)
            .all_equal();
        if needed.is_empty() || is_one_machine {
            return None;
        }
        let mut machines = needed
            .iter()
            .map(|nodes| format!("the machine of {}", self.names(nodes)));
        Some(format!(
            "They stop if {} is away. {}",
            machines.join(" or "),
            self.why_needed()
        ))
    }

    fn why_needed(&self) -> String {
        let parlor = self.state.dir.command();
        let room = self.room.id.short();
        let absent = self.absent();
        if self.roster.wait_for_all {
            "This room waits for every member.".to_owned()
        } else if !absent.is_empty() {
            format!("Not connected: {}.", self.names(&absent))
        } else if self.voters.named().is_empty() {
            format!(
                "To avoid that, make an always-on machine the only voter (`{parlor} room voters \
                 {room} --set WHO`), or add a third machine: a relay, or a member that an admin \
                 trusts."
            )
        } else {
            format!(
                "An admin chose these voters; `{parlor} room voters {room} --auto` undoes that."
            )
        }
    }

    fn names(&self, nodes: &[PublicKey]) -> String {
        listed(nodes.iter().map(|node| self.state.who(*node).name()))
    }
}
