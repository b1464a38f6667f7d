//! The order of the timeline under wrong clocks.

use parlor_sync::{History, Role::Member};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::peer::{message, room_with, settle};

const SECOND: u64 = 1_000_000;
const YEAR: u64 = 365 * 86_400 * SECOND;

#[test]
fn posts_made_apart_stay_in_the_order_of_time_after_wrong_clocks() {
    let (mut busy, [mut offline, mut wrong]) = room_with([Member, Member]);
    for ahead in [9 * YEAR, 5 * YEAR] {
        wrong.clock = ahead;
        wrong.write(message(0)).unwrap();
    }
    settle(&mut [&mut busy, &mut offline, &mut wrong]);
    let mut expected = busy.timeline();
    for step in 0..30 {
        let writer = if step % 10 == 9 {
            &mut offline
        } else {
            &mut busy
        };
        writer.clock = YEAR + step * SECOND;
        expected.push(writer.write(message(step)).unwrap());
    }
    settle(&mut [&mut busy, &mut offline]);
    assert_eq!(busy.timeline(), expected);
}

#[test]
fn entry_follows_all_that_it_names_whatever_the_clocks_say() {
    for seed in 0..30 {
        let mut rng = StdRng::seed_from_u64(seed);
        let (founder, others) = room_with([Member, Member]);
        let mut peers: Vec<_> = [founder].into_iter().chain(others).collect();
        for step in 0..60 {
            let one = rng.random_range(0..3);
            let other = rng.random_range(0..3);
            let source = peers[other].clone();
            peers[one].pull(&source);
            peers[one].clock =
                rng.random_range(0..8) * YEAR + rng.random_range(0..3) * 100 * SECOND;
            peers[one].write(message(step)).unwrap();
        }
        settle(&mut peers.iter_mut().collect::<Vec<_>>());
        assert!(
            peers
                .iter()
                .all(|peer| peer.timeline() == peers[0].timeline()),
            "seed {seed}"
        );
        let history = &peers[0].history;
        for (slot, entry) in &history.rows {
            for link in entry.header.links() {
                let earlier = history.origin(link).unwrap().position;
                let later = slot.origin.position;
                assert!(
                    earlier < later && earlier.to_bytes() < later.to_bytes(),
                    "seed {seed}"
                );
            }
        }
    }
}
