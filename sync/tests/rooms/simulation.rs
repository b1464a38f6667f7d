//! Random rooms: partitions, delayed batches, restarts, forked chains, and racing changes of membership.

use std::collections::{BTreeMap, VecDeque};

use parlor_sync::{Role::*, *};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::peer::{Peer, message, room, settle};

const PEERS: usize = 6;

/// One direction of a stream: in order within itself, in any order against the others.
struct Stream {
    link: Link,
    in_flight: VecDeque<Vec<Entry>>,
}

fn run(seed: u64, fresh: &[Peer]) -> Vec<Peer> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut peers = fresh.to_vec();
    let mut streams: BTreeMap<(usize, usize), Stream> = BTreeMap::new();
    for (other, role) in fresh[1..].iter().zip([Admin, Admin, Member]) {
        peers[0].assign_role(other, Some(role)).unwrap();
    }
    for step in 0..400 {
        let one = rng.random_range(0..peers.len());
        let other = rng.random_range(0..peers.len());
        peers[one].clock = rng.random_range(0..10_000);
        match rng.random_range(0..100) {
            // What a peer's role does not allow is refused, and the run goes on.
            0..20 => drop(peers[one].write(message(step))),
            20..30 => {
                let role = *[None, None, Some(Admin), Some(Member), Some(Observer)]
                    .choose(&mut rng)
                    .unwrap();
                drop(peers[one].assign_role(&fresh[1 + other % (PEERS - 1)], role));
            }
            30 if peers.len() < PEERS + 2 => peers.push(peers[one].clone()),
            31..34 => {
                peers[one].replica = decode(&encode(&peers[one].replica)).unwrap();
                streams.retain(|(from, to), _| *from != one && *to != one);
            }
            34..36 => streams.retain(|(from, to), _| (*from <= one) == (*to <= one)),
            _ => {
                let connect = || Stream {
                    link: peers[one].link(&peers[other]),
                    in_flight: VecDeque::new(),
                };
                let stream = streams.entry((one, other)).or_insert_with(connect);
                let until = rng.random_range(1..peers[one].replica.accepted() * 3);
                stream
                    .in_flight
                    .push_back(peers[one].batch(&mut stream.link, until));
                for batch in stream
                    .in_flight
                    .drain(..rng.random_range(0..=stream.in_flight.len()))
                {
                    peers[other].receive(&batch).unwrap();
                }
            }
        }
    }
    settle(&mut peers.iter_mut().collect::<Vec<_>>());
    peers
}

#[test]
fn every_replica_ends_with_the_same_timeline_and_roster() {
    let fresh = room(PEERS as u8);
    let mut cut_off = 0;
    let mut witnessed = 0;
    let mut upheld = 0;
    for seed in 0..std::env::var("PARLOR_SEEDS").map_or(100, |seeds| seeds.parse().unwrap()) {
        let peers = run(seed, &fresh);
        for peer in &peers {
            assert_eq!(peer.timeline(), peers[0].timeline(), "seed {seed}");
            assert_eq!(
                peer.replica.membership().roster(),
                peers[0].replica.membership().roster(),
                "seed {seed}"
            );
        }
        let records = || {
            peers[0]
                .history
                .rows
                .iter()
                .map(|(_, entry)| &entry.header.record)
        };
        cut_off += records().filter_map(Record::sealed).count() - peers[0].timeline().len();
        witnessed += records()
            .filter(|record| matches!(record, Record::Witness { .. }))
            .count();
        upheld += records()
            .filter(|record| record.known() == Some(Known::Uphold))
            .count();
    }
    assert!(
        cut_off > 0 && witnessed > 0 && upheld > 0,
        "the schedules never raced a removal"
    );
}

#[test]
fn catching_up_takes_bounded_batches_and_resends_nothing() {
    let (mut founder, [mut member]) = crate::peer::room_with([Member]);
    for round in 0..3 {
        founder
            .receive(&founder.sign((0..700).map(|n| message(round * 700 + n)).collect()))
            .unwrap();
    }
    let mut link = founder.link(&member);
    member.receive(&founder.batch(&mut link, u64::MAX)).unwrap();
    let mut link = founder.link(&member);
    let sizes: Vec<usize> = (0..3)
        .map(|_| founder.batch(&mut link, u64::MAX).len())
        .collect();
    assert_eq!(sizes, [700, 700, 0]);
}
