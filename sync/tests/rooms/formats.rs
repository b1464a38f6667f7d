//! What a later version adds must not disturb this one, and what this one adds must not disturb format 1.

use parlor_sync::{
    Extension, FORMAT, Known, Message, Presence, Record, Refusal, Role::*, decode, encode,
};
use proptest::prelude::*;

use crate::peer::{message, room_with};

#[test]
fn unknown_extension_is_accepted_by_the_role_that_it_names() {
    let (mut founder, [mut member]) = room_with([Member]);
    let unknown = |needs| {
        Record::Extension(Extension {
            needs,
            links: vec![],
            content: vec![99, 1],
            body: None,
        })
    };
    assert_eq!(unknown(Member).known(), None);
    assert_eq!(
        member.write(unknown(Admin)),
        Err(Refusal::Role {
            has: Member,
            needs: Admin
        })
    );
    member.write(unknown(Member)).unwrap();
    let later = member.write(message(1)).unwrap();
    founder.pull(&member);
    assert_eq!(founder.timeline(), [later]);
}

#[test]
fn known_extension_means_nothing_under_a_lesser_role() {
    let upgrade = Known::Upgrade { format: FORMAT };
    let under = |needs| {
        Extension {
            needs,
            links: vec![],
            content: encode(&upgrade),
            body: None,
        }
        .known()
    };
    assert_eq!((under(Admin), under(Member)), (Some(upgrade.clone()), None));
}

#[test]
fn presence_has_the_layout_of_format_1_with_its_facts_after_its_addresses() {
    let mut presence = Presence::new(7, 8);
    presence.addresses.push("/ip4/127.0.0.1/tcp/1".to_owned());
    let (addresses, home, voter): (Vec<String>, u64, u64) = decode(&encode(&presence)).unwrap();
    assert_eq!(
        (addresses, home, voter),
        (
            vec![presence.addresses[0].clone(), "fact:format=2".into()],
            7,
            8
        )
    );
    let old: Presence = decode(&encode(&(&presence.addresses, 7u64, 8u64))).unwrap();
    assert_eq!((old.format(), presence.format()), (1, FORMAT));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn message_is_read_whatever_fields_follow_it(text in ".*", newer: Vec<u8>) {
        let message = Message { text, ..Message::default() };
        let body = [encode(&message), newer.clone()].concat();
        prop_assert_eq!(Message::decode_noting_newer(&body), Ok((message, !newer.is_empty())));
    }

    #[test]
    fn facts_survive_the_wire(name in "[a-z]{1,8}", value in ".*") {
        let mut presence = Presence::new(1, 2);
        presence.set_fact(&name, value);
        prop_assert_eq!(decode(&encode(&presence)), Ok(presence));
    }
}
