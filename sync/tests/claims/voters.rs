//! Who votes, and how that changes.

use parlor_sync::claims::*;

use crate::world::*;

/// With every member connected, and none voting yet.
fn picked(roster: &Roster, named: &[usize]) -> Vec<usize> {
    let named: Vec<_> = named.iter().copied().map(key).collect();
    roster
        .pick_voters(&named, &Voters::default(), |_| true)
        .into_iter()
        .map(index)
        .collect()
}

fn changed(mut roster: Roster, node: usize, change: impl FnOnce(&mut Member)) -> Roster {
    change(roster.members.get_mut(&key(node)).unwrap());
    roster
}

/// Tells every node, and gives the voters once the room is at rest.
fn voters_after(world: &mut World, roster: &Roster) -> Vec<usize> {
    (0..world.nodes.len()).for_each(|node| world.set_roster(node, roster));
    world.run(2 * TIMEOUT);
    world.voters(0)
}

fn without(node: usize, mut roster: Roster) -> Roster {
    let member = roster.members.remove(&key(node)).unwrap();
    roster.departed.insert(key(node), member.admitted);
    roster
}

#[test]
fn every_member_votes_until_three_homes_and_then_one_per_home() {
    assert_eq!(picked(&on_homes(&[0, 0, 1, 1]), &[]), [0, 1, 2, 3]);
    assert_eq!(picked(&on_homes(&[0, 0, 1, 1, 2]), &[]), [0, 2, 4]);
}

#[test]
fn at_most_seven_vote_with_relays_first_unless_an_admin_names_others() {
    let mut roster = roster(10);
    roster.members.get_mut(&key(0)).unwrap().relay = false;
    assert_eq!(picked(&roster, &[]), [1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(picked(&roster, &[8, 20]), [8]);
    assert_eq!(picked(&roster, &[20]), picked(&roster, &[]));
}

#[test]
fn once_three_machines_vote_a_newcomer_does_only_as_a_relay_or_in_a_place_that_is_free() {
    let roster = on_homes(&[0, 1, 2, 3, 4]);
    let mut world = World::new(roster.clone());
    assert_eq!(world.voters(0), [0, 1, 2]);
    let roster = without(1, roster);
    assert_eq!(voters_after(&mut world, &roster), [0, 2, 3]);
    let roster = changed(roster, 4, |member| member.relay = true);
    assert_eq!(voters_after(&mut world, &roster), [0, 2, 3, 4]);
}

#[test]
fn a_member_that_may_not_vote_does_so_only_while_it_is_named() {
    let mut world = World::new(changed(on_homes(&[0, 1, 2]), 2, |member| {
        member.may_vote = false
    }));
    assert_eq!(world.voters(0), [0, 1]);
    assert_eq!(world.ask(0, name_voters(&[0, 1, 2], false)), Outcome::Done);
    world.run(TIMEOUT);
    assert_eq!(world.voters(0), [0, 1, 2]);
    assert_eq!(world.ask(0, name_voters(&[], false)), Outcome::Done);
    assert_eq!(world.voters(0), [0, 1]);
}

#[test]
fn a_member_that_is_away_keeps_no_connected_one_from_voting() {
    let roster = on_homes(&[0, 1, 2, 3]);
    let not_yet = changed(roster.clone(), 2, |member| member.may_vote = false);
    let mut world = World::new(changed(not_yet, 3, |member| member.may_vote = false));
    world.link_all(2, false);
    assert_eq!(voters_after(&mut world, &roster), [0, 1, 3]);
}

#[test]
fn a_voter_that_an_older_member_would_put_back_stays_until_one_node_knows_that_all_have_upgraded() {
    let mixed = Roster {
        upgraded: false,
        ..on_homes(&[0, 1, 2])
    };
    let mut world = World::new(mixed.clone());
    let mixed = changed(mixed, 2, |member| member.may_vote = false);
    assert_eq!(voters_after(&mut world, &mixed), [0, 1, 2]);

    world.set_roster(
        1,
        &Roster {
            upgraded: true,
            ..mixed.clone()
        },
    );
    world.run(2 * TIMEOUT);
    assert_eq!(world.voters(0), [0, 1]);
    let sent = world.bytes_sent;
    assert_eq!(voters_after(&mut world, &mixed), [0, 1]);
    assert_eq!(
        world.bytes_sent, sent,
        "those who have not heard of it undo nothing"
    );
}

#[test]
fn voters_follow_a_departure_and_the_departed_members_claims_are_freed() {
    let mut world = World::of(2);
    assert_eq!(world.voters(0), [0, 1]);
    world.granted(1, claim("x", None));
    (0..2).for_each(|node| world.set_roster(node, &without(1, roster(2))));
    world.run(1000);
    assert_eq!(
        (world.voters(1), world.register(0).decided().claims().len()),
        (vec![0], 0)
    );
}

#[test]
fn old_news_of_a_removal_frees_nothing_that_a_readmitted_member_claimed() {
    let mut readmitted = roster(3);
    readmitted.members.get_mut(&key(2)).unwrap().admitted = 50;
    let mut world = World::new(readmitted);
    let held = world.granted(2, claim("x", None));
    world.set_roster(0, &without(2, roster(3)));
    assert_eq!(world.refused(0, claim("x", None)), Refusal::Held(held));
}

#[test]
fn a_named_voter_decides_alone_until_the_choice_is_withdrawn() {
    let mut world = World::of(3);
    assert_eq!(
        world.refused(0, name_voters(&[7], false)),
        Refusal::NotMember(key(7))
    );
    assert_eq!(world.ask(0, name_voters(&[2], false)), Outcome::Done);
    world.asleep = vec![true, true, false];
    world.granted(2, claim("x", None));
    world.asleep.fill(false);
    assert_eq!(world.ask(1, name_voters(&[], false)), Outcome::Done);
    assert_eq!(world.voters(2), [0, 1, 2]);
}

#[test]
fn voters_that_do_not_answer_are_not_made_necessary() {
    let mut world = World::of(3);
    world.asleep[2] = true;
    assert_eq!(
        world.ask(0, name_voters(&[2], false)),
        Outcome::Unconfirmed {
            silent: vec![key(2)]
        }
    );
    world.granted(1, claim("x", None));
}

#[test]
fn a_node_that_slept_through_a_change_does_not_trust_the_voters_it_remembers() {
    let mut world = World::of(4);
    world.ask(0, name_voters(&[0], false));
    world.asleep[3] = true;
    world.ask(1, name_voters(&[1], false));
    world.asleep[0] = true;
    let held = world.granted(1, claim("x", None));
    world.asleep.fill(false);
    assert_eq!(world.refused(3, claim("x", None)), Refusal::Held(held));
}

#[test]
fn another_member_finishes_a_change_whose_proposer_stopped() {
    let mut world = World::of(3);
    world.submit(0, name_voters(&[1], false));
    (0..3).for_each(|_| world.hop(|_| true));
    world.asleep[0] = true;
    world.run(TIMEOUT);
    assert_eq!(world.voters(2), [1]);
}

#[test]
fn a_node_that_lost_its_votes_does_not_count_until_it_is_made_a_voter_again() {
    let mut world = World::of(3);
    world.link_all(2, false);
    let held = world.granted(0, claim("x", None));
    world.asleep[0] = true;
    world.lose_store(1);
    world.link(1, 2, true);
    assert_eq!(
        world.ask(2, claim("x", None)),
        Outcome::Unconfirmed {
            silent: vec![key(0), key(1)]
        }
    );
    world.asleep[0] = false;
    world.link_all(2, true);
    world.run(TIMEOUT);
    world.asleep[0] = true;
    assert_eq!(world.refused(2, claim("x", None)), Refusal::Held(held));
}

#[test]
fn forcing_starts_an_epoch_that_outranks_whatever_the_old_voters_did() {
    let mut world = World::of(3);
    let kept = world.granted(1, claim("kept", None));
    world.link_all(0, false);
    assert_eq!(world.ask(0, name_voters(&[0], true)), Outcome::Done);
    let old = (0..5)
        .map(|n| world.granted(1 + n % 2, claim(&n.to_string(), None)).token)
        .max()
        .unwrap();
    assert!(world.granted(0, claim("x", None)).token > old);
    world.link_all(0, true);
    assert_eq!(world.refused(2, claim("kept", None)), Refusal::Held(kept));
    assert!(matches!(
        world.refused(1, claim("x", None)),
        Refusal::Held(_)
    ));
}

#[test]
fn force_is_not_used_when_the_voters_answer() {
    let mut world = World::of(3);
    assert_eq!(world.ask(0, name_voters(&[0], true)), Outcome::Done);
    assert_eq!(world.granted(0, claim("x", None)).token, Token(1));
}

#[test]
fn two_sides_that_force_at_once_give_different_tokens_and_the_greater_prevail() {
    let mut world = World::of(3);
    (0..3).for_each(|node| world.link_all(node, false));
    let mut tokens = Vec::new();
    for node in [0, 1] {
        assert_eq!(world.ask(node, name_voters(&[node], true)), Outcome::Done);
        // Across a split, neither side can know the other's tokens.
        world.oracle = Default::default();
        tokens.push(world.granted(node, claim(&node.to_string(), None)).token);
    }
    assert_ne!(tokens[0], tokens[1]);
    (0..3).for_each(|node| world.link_all(node, true));
    assert!(Some(world.granted(2, claim("y", None)).token) > tokens.into_iter().max());
}

#[test]
fn force_does_not_wait_behind_a_proposal_that_the_old_voters_will_never_answer() {
    let mut world = World::of(3);
    world.asleep[1] = true;
    world.asleep[2] = true;
    let stuck = world.submit(0, claim("x", None));
    assert_eq!(world.ask(0, name_voters(&[0], true)), Outcome::Done);
    assert!(matches!(world.wait(stuck), Outcome::Granted { .. }));
}
