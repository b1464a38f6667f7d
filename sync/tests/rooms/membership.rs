use parlor_sync::Role::*;

use crate::peer::{message, room, room_with, settle};

#[test]
fn removal_keeps_what_a_member_had_seen_and_drops_what_nobody_had() {
    let (mut founder, [mut witness, mut removed]) = room_with([Member, Member]);
    let seen = removed.write(message(1)).unwrap();
    witness.pull(&removed);
    removed.write(message(2)).unwrap();
    founder.assign_role(&removed, None).unwrap();
    witness.pull(&founder);
    settle(&mut [&mut founder, &mut witness, &mut removed]);
    assert_eq!(founder.timeline(), [seen]);
    assert_eq!(founder.role_of(&removed), None);
}

#[test]
fn admin_cannot_erase_messages_by_removing_their_author_from_an_old_fork() {
    let (mut founder, [mut admin, mut member]) = room_with([Admin, Member]);
    let said = member.write(message(1)).unwrap();
    founder.pull(&member);
    admin.assign_role(&member, None).unwrap();
    settle(&mut [&mut founder, &mut admin]);
    assert_eq!(admin.timeline(), [said]);
}

#[test]
fn admission_by_an_admin_who_was_being_removed_does_not_count() {
    let (mut founder, [mut admin]) = room_with([Admin]);
    let friend = room(3).remove(2);
    admin.assign_role(&friend, Some(Member)).unwrap();
    founder.assign_role(&admin, None).unwrap();
    settle(&mut [&mut founder, &mut admin]);
    assert_eq!(founder.role_of(&friend), None);
}

#[test]
fn demoted_admin_cannot_undo_its_admissions_by_leaving_from_an_old_fork() {
    let (mut founder, [mut admin]) = room_with([Admin]);
    let mut fork = admin.clone();
    let friend = room(3).remove(2);
    admin.assign_role(&friend, Some(Member)).unwrap();
    founder.pull(&admin);
    founder.assign_role(&admin, Some(Member)).unwrap();
    fork.assign_role(&admin, None).unwrap();
    founder.pull(&fork);
    assert_eq!(
        (founder.role_of(&friend), founder.role_of(&admin)),
        (Some(Member), None)
    );
}

#[test]
fn removal_wins_over_a_change_of_role_that_raced_it() {
    let (mut founder, [mut admin, member]) = room_with([Admin, Member]);
    founder.assign_role(&member, Some(Observer)).unwrap();
    admin.assign_role(&member, None).unwrap();
    founder.pull(&admin);
    assert_eq!(founder.role_of(&member), None);
}

#[test]
fn promotion_loses_no_message_and_leaves_no_old_seat_to_write_from() {
    let (mut founder, [mut member]) = room_with([Member]);
    founder.assign_role(&member, Some(Admin)).unwrap();
    let racing = member.write(message(1)).unwrap();
    founder.pull(&member);
    founder.assign_role(&member, None).unwrap();
    member.write(message(2)).unwrap();
    founder.pull(&member);
    assert_eq!(founder.timeline(), [racing]);
}

#[test]
fn reply_follows_its_question_whatever_the_clocks_say() {
    let (mut founder, [mut member]) = room_with([Member]);
    founder.clock = u64::MAX;
    let question = founder.write(message(1)).unwrap();
    member.pull(&founder);
    let reply = member.write(message(2)).unwrap();
    assert_eq!(member.timeline(), [question, reply]);
}

#[test]
fn only_a_new_seat_from_an_admin_introduces_a_peer() {
    let (mut founder, [behind, mut admin]) = room_with([Member, Member]);
    let newcomer = room(4).remove(3);
    founder.assign_role(&admin, Some(Admin)).unwrap();
    admin.pull(&founder);
    admin.assign_role(&newcomer, Some(Member)).unwrap();
    let proof: Vec<_> = admin.history.rows[3..]
        .iter()
        .map(|(_, entry)| entry.clone())
        .collect();
    assert!(behind.replica.introduces(newcomer.key(), &proof));
    assert!(!behind.replica.introduces(newcomer.key(), &proof[1..]));
    assert!(!behind.replica.introduces(founder.key(), &proof));
    founder.assign_role(&admin, None).unwrap();
    assert!(!founder.replica.introduces(newcomer.key(), &proof));
}

#[test]
fn admin_that_leaves_from_an_old_fork_undoes_none_of_what_it_did() {
    let (mut founder, [mut admin, removed]) = room_with([Admin, Member]);
    let mut fork = admin.clone();
    let friend = room(4).remove(3);
    admin.assign_role(&friend, Some(Member)).unwrap();
    admin.assign_role(&removed, None).unwrap();
    founder.pull(&admin);
    fork.assign_role(&admin, None).unwrap();
    founder.pull(&fork);
    assert_eq!(
        [&friend, &removed, &admin].map(|peer| founder.role_of(peer)),
        [Some(Member), None, None]
    );
}

#[test]
fn removal_that_a_member_witnessed_stands_although_its_admin_is_demoted() {
    for demoted_to in [Some(Member), None] {
        let (mut founder, [mut admin, mut witness, removed]) = room_with([Admin, Member, Member]);
        admin.assign_role(&removed, None).unwrap();
        witness.pull(&admin);
        founder.assign_role(&admin, demoted_to).unwrap();
        settle(&mut [&mut founder, &mut admin, &mut witness]);
        assert_eq!(
            [&founder, &admin, &witness].map(|peer| peer.role_of(&removed)),
            [None; 3]
        );

        founder.assign_role(&removed, Some(Member)).unwrap();
        witness.pull(&founder);
        assert_eq!(witness.role_of(&removed), Some(Member));
        assert!(witness.replica.shut_out().is_empty());
    }
}

#[test]
fn demoted_admin_cannot_remove_from_an_old_fork_and_uphold_that_itself() {
    let (mut founder, [mut admin, mut member]) = room_with([Admin, Member]);
    founder.assign_role(&admin, Some(Member)).unwrap();
    let removal = admin.assign_role(&member, None).unwrap();
    admin.pull(&founder);
    admin
        .write(parlor_sync::Known::Uphold.into_record(vec![removal]))
        .unwrap();
    settle(&mut [&mut founder, &mut admin, &mut member]);
    assert_eq!(founder.role_of(&member), Some(Member));
    assert!(founder.replica.shut_out().is_empty());
    assert!(admin.replica.shut_out().contains(&member.key()));
}

#[test]
fn removed_member_upholds_nothing() {
    let (mut founder, [mut admin, mut friend, member]) = room_with([Admin, Member, Member]);
    founder.assign_role(&admin, None).unwrap();
    founder.assign_role(&friend, None).unwrap();
    let removal = admin.assign_role(&member, None).unwrap();
    friend.pull(&admin);
    friend
        .write(parlor_sync::Known::Uphold.into_record(vec![removal]))
        .unwrap();
    founder.pull(&friend);
    assert_eq!(founder.role_of(&member), Some(Member));
}
