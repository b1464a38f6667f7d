//! Who votes in a room, whether that is enough right now, and what to do if it is not.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use parlor_api::{
    Result,
    claims::{SetVoters, VoterView, Voters, Voting},
    fail,
    text::listed,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Agreement, Role, RoomId,
    claims::{MAX_VOTERS, Op, Outcome, Refusal, Register, Roster},
};

use super::{ClaimsState, ask::Asker};
use crate::core::{Context, Node, Room, State};

/// How long `leave` and `remove` wait for the voters to change.
const RELIEF: Duration = Duration::from_secs(3);
/// How long `room voters` waits for a change that is due, so as to show its result.
const SETTLING: Duration = Duration::from_secs(1);

/// Whether claims can be agreed with only the connected nodes that are `present`.
fn can_agree(register: &Register, roster: &Roster, present: impl Fn(PublicKey) -> bool) -> bool {
    let everyone = || {
        roster
            .members
            .keys()
            .all(|node| register.is_online(*node) && present(*node))
    };
    register
        .decided()
        .voters()
        .is_quorum(|voter| register.can_reach(voter) && present(voter.node))
        && (!roster.wait_for_all || everyone())
}

fn force_line(state: &State, room: &Room) -> String {
    format!(
        "`{} room voters {} --set self --force`",
        state.dir.command(),
        room.id.short()
    )
}

/// What to do when claims wait for members that do not answer.
pub fn remedy(state: &State, room: &Room) -> String {
    let start = "Start Parlor there (`parlor node attach`)";
    if room
        .founding
        .is_some_and(|founding| founding.agreement == Agreement::All)
    {
        format!(
            "This room waits for every member. {start}, or have an admin remove a member that is gone for good."
        )
    } else {
        format!(
            "{start}. If they are gone for good, an admin can run {}.",
            force_line(state, room)
        )
    }
}

pub fn voting(node: &Node, state: &State, room: &Room) -> Result<Voting> {
    let mut registers = node.feature::<ClaimsState>().registers.lock();
    let foreign = registers.foreign.clone();
    let seat = registers.seat(room.id)?;
    let (register, roster) = (seat.register()?, &seat.roster);
    let voters = register.decided().voters();
    let reached: BTreeMap<_, _> = voters
        .all()
        .map(|voter| (voter.node, register.can_reach(voter)))
        .collect();
    let mut counted: BTreeSet<_> = reached.keys().copied().collect();
    counted.extend(roster.members.keys().filter(|_| roster.wait_for_all));
    let mut machines: BTreeMap<Hash, Vec<PublicKey>> = BTreeMap::new();
    for node in &counted {
        machines
            .entry(
                roster
                    .members
                    .get(node)
                    .map_or(Hash(node.0), |member| member.home),
            )
            .or_default()
            .push(*node);
    }
    let agrees = can_agree(register, roster, |_| true);
    let is_needed = |nodes: &&Vec<PublicKey>| {
        agrees && !can_agree(register, roster, |node| !nodes.contains(&node))
    };
    let needed: Vec<_> = machines.values().filter(is_needed).collect();

    let names = |nodes: &mut dyn Iterator<Item = &PublicKey>| {
        listed(nodes.map(|node| state.who(*node).name()))
    };
    let absent: Vec<_> = counted
        .iter()
        .filter(|node| {
            !reached
                .get(node)
                .copied()
                .unwrap_or(register.is_online(**node))
        })
        .collect();
    let (parlor, id) = (state.dir.command(), room.id.short());
    let mut summary = vec![if agrees {
        format!(
            "Claims can be agreed now. Voters: {}.",
            names(&mut reached.keys())
        )
    } else {
        format!(
            "Claims cannot be agreed now, for want of {}. {}",
            names(&mut absent.iter().copied()),
            remedy(state, room)
        )
    }];
    summary.extend(absent.iter().filter(|node| register.is_online(***node)).map(|node| {
        format!(
            "{} has lost its votes, and votes again once a majority of the others is connected.",
            state.who(**node)
        )
    }));
    let foreign = foreign.iter().filter(|(node, _)| roster.has(**node));
    summary.extend(
        foreign.map(|(node, clause)| format!("{} cannot take part: {clause}.", state.who(*node))),
    );
    let barred = roster
        .members
        .iter()
        .filter(|(node, member)| !member.may_vote && !counted.contains(node));
    let barred: Vec<_> = barred.map(|(node, _)| node).collect();
    if !barred.is_empty() && machines.len() < 3 && voters.named().is_empty() {
        let barred = names(&mut barred.into_iter());
        summary.push(format!(
            "Observers and members that no admin trusts do not vote: {barred}."
        ));
    }
    let homes: BTreeSet<_> = roster.members.values().map(|member| member.home).collect();
    if !needed.is_empty() && homes.len() > 1 {
        let machines = needed
            .iter()
            .map(|nodes| format!("the machine of {}", names(&mut nodes.iter())));
        let fix = if roster.wait_for_all {
            "This room waits for every member.".to_owned()
        } else if !absent.is_empty() {
            format!("Not connected: {}.", names(&mut absent.iter().copied()))
        } else if voters.named().is_empty() {
            format!(
                "To avoid that, make an always-on machine the only voter (`{parlor} room voters {id} --set WHO`), or \
                 add a third machine: a relay, or a member that an admin trusts."
            )
        } else {
            format!("An admin chose these voters; `{parlor} room voters {id} --auto` undoes that.")
        };
        summary.push(format!(
            "They stop if {} is away. {fix}",
            machines.collect::<Vec<_>>().join(" or ")
        ));
    }
    Ok(Voting {
        voters: reached
            .iter()
            .map(|(node, online)| VoterView {
                who: state.who(*node),
                online: *online,
            })
            .collect(),
        agreement: room
            .founding
            .map(|founding| founding.agreement)
            .unwrap_or_default(),
        named: !voters.named().is_empty(),
        changing: voters.next.is_some(),
        can_agree: agrees,
        needed: needed
            .iter()
            .map(|nodes| nodes.iter().map(|node| state.who(*node)).collect())
            .collect(),
        summary,
    })
}

/// Waits until `done`, while it is in reach. Returns whether it came.
fn wait_for(
    node: &Node,
    room: RoomId,
    limit: Duration,
    done: impl Fn(&Register, &Roster) -> bool,
) -> bool {
    let outcome = node.wait(Instant::now().checked_add(limit), |_| {
        let registers = node.feature::<ClaimsState>().registers.lock();
        let seat = registers.rooms.get(&room)?;
        let register = seat.register().ok()?;
        let hopeless = !register
            .decided()
            .voters()
            .is_quorum(|voter| register.can_reach(voter));
        let done = done(register, &seat.roster);
        (done || hopeless).then_some(done)
    });
    outcome == Some(true)
}

pub fn show(cx: &Context, Voters { room }: Voters) -> Result<Voting> {
    let mut state = cx.node.lock();
    let id = state.resolve(&cx.caller, &room)?.id;
    cx.node.feature::<ClaimsState>().follow(&mut state, id)?;
    drop(state);
    wait_for(&cx.node, id, SETTLING, |register, roster| {
        let voters = register.decided().voters();
        let votes = |node: &PublicKey| voters.includes(*node) || !register.is_online(*node);
        !roster.has(cx.node.me)
            || (voters.next.is_none()
                && register
                    .pick_voters(voters.named(), voters)
                    .iter()
                    .all(votes))
    });
    let state = cx.node.lock();
    voting(&cx.node, &state, state.room(id)?)
}

pub fn set(
    cx: &Context,
    SetVoters {
        room,
        named,
        force,
        timeout,
    }: SetVoters,
) -> Result<Voting> {
    let asker = Asker::new(cx, &room, Role::Admin, timeout)?;
    let state = cx.node.lock();
    let member = |who: &String| Ok(state.resolve_member(state.room(asker.room)?, who)?.0);
    let named = named.iter().map(member).collect::<Result<_>>()?;
    drop(state);
    match asker.ask(Op::Voters { named, force })?.outcome {
        Outcome::Done => {}
        Outcome::Refused(Refusal::TooLarge) => {
            fail!(TooLarge, "a room can have {MAX_VOTERS} voters. Name fewer.")
        }
        other => return Err(asker.refusal(other, Hash::default(), "")),
    }
    let state = cx.node.lock();
    voting(&cx.node, &state, state.room(asker.room)?)
}

/// What the operator must do for claims to go on, now that `member` has left or was removed.
pub fn after_departure(node: &Node, id: RoomId, member: PublicKey) -> Option<String> {
    node.feature::<ClaimsState>()
        .follow(&mut node.lock(), id)
        .ok()?;
    let relieved = |register: &Register, roster: &Roster| {
        let decided = register.decided();
        let holds = decided.claims().any(|claim| claim.node == member) && member != node.me;
        roster.members.is_empty() || !(decided.voters().includes(member) || holds)
    };
    if wait_for(node, id, RELIEF, relieved) {
        return None;
    }
    // If the others are a majority without it, they replace it when they next meet.
    if node
        .feature::<ClaimsState>()
        .decided(id)?
        .voters()
        .is_quorum(|voter| voter.node != member)
    {
        return None;
    }
    let (state, room) = (node.lock(), id.short());
    Some(if member == node.me {
        format!(
            "The room's claims still need this node's vote. Keep it running until another member has connected, \
             or have an admin there run `parlor room voters {room} --force`."
        )
    } else {
        format!(
            "The room's claims still need the vote of {}. If it does not connect again, run `{} room voters {room} \
             --force`.",
            state.who(member),
            state.dir.command()
        )
    })
}
