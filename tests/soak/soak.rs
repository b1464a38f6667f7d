use std::{
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use rand::{SeedableRng, rngs::StdRng};

use crate::{
    faults,
    lab::Switch,
    member::{Member, Usage},
    support::*,
    worker::{Stage, Worker},
};

type Measure = fn(&Usage) -> u64;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

/// Ends the sessions also when the test fails, so that it does not hang.
struct Curtain<'a>(&'a Stage);

impl Drop for Curtain<'_> {
    fn drop(&mut self) {
        self.0.over.store(true, Ordering::SeqCst);
    }
}

#[test]
fn every_promise_holds_through_kills_freezes_partitions_clock_jumps_and_full_disks() {
    let length = Duration::from_secs(60 * setting("PARLOR_MINUTES", 1));
    let seed = setting("PARLOR_SEED", 1);
    let lan = Switch::new();
    let stage = Stage::default();
    let mut rng = StdRng::seed_from_u64(seed);
    let all: Vec<Member> = (1..=6)
        .map(|number| {
            Member::new(lan.machine(&format!("n{number}"), &format!("10.0.0.{number}/24")))
        })
        .collect();
    let founder = &all[0].machine;
    let leaver = &all[4].machine;
    let joiner = &all[5].machine;
    founder.ok(&["room", "create", ROOM]);
    all[1..5]
        .iter()
        .for_each(|member| member.machine.join(founder, "member"));
    trust_all(&nodes(&all[..5]));
    let worker = |index: usize, number: u64| {
        let node = &all[index].machine.node;
        let rng = StdRng::seed_from_u64(seed << 8 | (index as u64) << 1 | number);
        Worker {
            node,
            session: (node.name.clone(), format!("{}-{number}", node.name)),
            stage: &stage,
            rng,
        }
    };

    let started = Instant::now();
    let mut usage = Vec::new();
    let mut members: Vec<&Member> = all[..5].iter().collect();
    thread::scope(|scope| {
        let _curtain = Curtain(&stage);
        let staff = |index| {
            let before = stage.sessions.lock().unwrap().len();
            [0, 1]
                .map(|number| worker(index, number))
                .into_iter()
                .for_each(|worker| _ = scope.spawn(|| worker.work()));
            until("its sessions have begun", || {
                stage.sessions.lock().unwrap().len() == before + 2
            });
        };
        (0..5).for_each(staff);
        let mut joined = false;
        let mut removed = false;
        for kind in 0.. {
            if started.elapsed() >= length && kind > faults::KINDS && removed {
                break;
            }
            let harm = faults::inflict(kind, &members, &mut rng);
            thread::sleep(Duration::from_secs(2));
            usage.push(all[0].usage());
            println!(
                "{:>5} s  {harm:<28} {:?}",
                started.elapsed().as_secs(),
                usage[kind]
            );
            if started.elapsed() > length / 3 && !std::mem::replace(&mut joined, true) {
                members.iter().for_each(|member| {
                    _ = (member.machine.trust(joiner), joiner.trust(&member.machine))
                });
                joiner.join(founder, "member");
                members.push(&all[5]);
                staff(5);
            } else if started.elapsed() > length * 2 / 3 && !std::mem::replace(&mut removed, true) {
                founder.ok(&["room", "remove", ROOM, &leaver.name]);
                stage
                    .sessions
                    .lock()
                    .unwrap()
                    .retain(|(node, _)| *node != leaver.name);
                members.remove(4);
            }
        }
    });

    in_step(&nodes(members.iter().copied()));
    for worker in [0, 1, 2, 3, 5]
        .into_iter()
        .flat_map(|index| [0, 1].map(|number| worker(index, number)))
    {
        until("the session has heard all", || worker.turn().is_empty());
    }
    let mut record = stage.record.lock().unwrap();
    for node in nodes(members.iter().copied()) {
        let page = node.ok(&["room", "read", ROOM, "--limit", "100000000"]);
        let fields = |message: &serde_json::Value| {
            ["id", "text"]
                .map(|name| message[name].as_str().unwrap().to_owned())
                .into()
        };
        record.timelines.insert(
            node.name.clone(),
            page["messages"]
                .as_array()
                .unwrap()
                .iter()
                .map(fields)
                .collect(),
        );
        assert!(!node.log().contains("panic"), "{} panicked", node.name);
    }
    let counts = [
        record.posts.len(),
        record.holds.len(),
        record.completed.len(),
        record.files.len(),
    ];
    println!("posts, claims, completed tasks and files that were checked: {counts:?}");
    assert_eq!(record.faults(), [""; 0]);
    record.show_that_planted_faults_are_caught();
    if length >= Duration::from_secs(600) {
        levels_off(&usage);
    }
}

fn nodes<'a>(members: impl IntoIterator<Item = &'a Member>) -> Vec<&'a Node> {
    members
        .into_iter()
        .map(|member| &member.machine.node)
        .collect()
}

/// The last quarter against the second. The log keeps the room's history, so for the disk it is the rate
/// of growth that must not grow.
fn levels_off(usage: &[Usage]) {
    let quarters: Vec<&[Usage]> = usage.chunks(usage.len().div_ceil(4)).collect();
    let peak = |quarter: &[Usage], of: Measure| quarter.iter().map(of).max().unwrap();
    let measures: [(Measure, u64); 2] = [
        (|usage| usage.megabytes, 12),
        (|usage| usage.descriptors as u64, 12),
    ];
    for (of, slack) in measures {
        assert!(
            peak(quarters[3], of) <= peak(quarters[1], of) + slack,
            "{usage:?}"
        );
    }
    let growth = |quarter: &[Usage]| {
        quarter[quarter.len() - 1]
            .disk
            .saturating_sub(quarter[0].disk)
    };
    assert!(
        growth(quarters[3]) <= growth(quarters[1]) * 3 / 2 + (8 << 20),
        "{usage:?}"
    );
}
