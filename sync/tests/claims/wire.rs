//! Bytes from a peer are never trusted.

use parlor_sync::claims::*;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::world::*;

#[test]
fn another_protocol_is_named_and_an_oversized_message_refused() {
    assert_eq!(Message::decode(&[99, 1, 2]), Err(BadMessage::Protocol(99)));
    assert_eq!(Message::decode(&[]), Err(BadMessage::Malformed));
    let mut world = World::of(3);
    world.submit(1, claim("x", None));
    let mut bytes = world.network[0].bytes.to_vec();
    assert!(Message::decode(&bytes).is_ok());
    bytes.resize(MAX_MESSAGE + 1, 0);
    assert_eq!(Message::decode(&bytes), Err(BadMessage::Malformed));
}

#[test]
fn a_node_that_is_not_a_member_gets_no_vote() {
    let mut world = World::of(3);
    world.ask(0, name_voters(&[0], false));
    world.set_roster(0, &roster(2));
    assert_eq!(
        world.ask(2, claim("x", None)),
        Outcome::Unconfirmed {
            silent: vec![key(0)]
        }
    );
}

#[test]
fn damaged_messages_never_panic_a_register_or_spoil_its_store() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let start = World::of(3);
    let mut decoded = 0;
    for _ in 0..1500 {
        let mut world = start.clone();
        world.submit(1, claim_of("s", want("x", &["a/b"], Some(10))));
        world.submit(2, name_voters(&[0, 2], false));
        for _ in 0..30 {
            let Some(mut packet) = world.network.pop() else {
                break;
            };
            let mut bytes = packet.bytes.to_vec();
            let place = rng.random_range(0..bytes.len());
            match rng.random_range(0..8) {
                0 => bytes[place] = rng.random(),
                1 => drop(bytes.splice(
                    place..=place,
                    [255, 255, 255, 255, 255, 255, 255, 255, 255, 1],
                )),
                _ => {}
            }
            if Message::decode(&bytes).is_ok() {
                decoded += usize::from(*bytes != *packet.bytes);
                packet.bytes = bytes.into();
                world.deliver(&packet);
            }
        }
        (0..3).for_each(|node| world.restart(node));
    }
    assert!(
        decoded > 1000,
        "only {decoded} damaged messages reached a register"
    );
}

#[test]
fn a_prepare_with_the_last_round_does_not_end_the_rooms_claims() {
    let mut world = World::of(3);
    world.submit_for(2, claim("x", None), 1);
    for mut packet in std::mem::take(&mut world.network) {
        // After the protocol and the kind of message comes the round.
        packet.bytes = [&packet.bytes[..2], &[255; 9], &[1], &packet.bytes[3..]]
            .concat()
            .into();
        world.deliver(&packet);
    }
    (0..3).for_each(|node| drop(world.granted(node, claim(&node.to_string(), None))));
}
