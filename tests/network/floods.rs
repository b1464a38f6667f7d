//! A stranger or a member floods one node, whose memory stays in bounds while the others carry on.

use std::{
    io::Read,
    net::TcpStream,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use futures::StreamExt;
use libp2p::{
    Multiaddr, PeerId, Swarm, SwarmBuilder, identity::Keypair, relay, swarm::SwarmEvent, tcp, tls,
    yamux,
};
use parlor_crypto::Identity;
use parlor_sync::{Frame, KeyId, Record};
use serde_json::json;

use crate::{
    lab::*,
    scene::*,
    support::{
        impostor::{Impostor, entries, next},
        *,
    },
};

const MEMORY_CAP_KB: u64 = 150_000;
const TARGET: &str = "/ip4/10.1.0.1/tcp/4001";

/// The node that is flooded, two more members, and a host for the stranger.
struct Siege {
    target: Machine,
    friend: Machine,
    third: Machine,
    outside: Host,
    _lan: Switch,
}

impl Siege {
    fn new() -> Self {
        let lan = Switch::new();
        let [target, friend, third] = [("target", 1), ("friend", 2), ("third", 3)]
            .map(|(name, at)| lan.machine(name, &format!("10.1.0.{at}/24")));
        target.ok(&["node", "network", "--port", "4001"]);
        gather(&[&target, &friend, &third]);
        third.stop();
        Self {
            target,
            friend,
            third,
            outside: lan.host("10.1.0.66/24"),
            _lan: lan,
        }
    }

    /// Repeats `flood` from outside while the friend connects afresh and posts. Returns what it returned.
    fn endure<T: Send>(&self, flood: impl Fn() -> T + Sync) -> Vec<T> {
        let pid = self.target.pid();
        let over = AtomicBool::new(false);
        let began = Instant::now();
        let goes_on = |round: &usize| {
            *round == 0
                || !(over.load(Ordering::SeqCst) || began.elapsed() > Duration::from_secs(30))
        };
        let results = thread::scope(|scope| {
            let flooding = scope.spawn(|| {
                self.outside
                    .inside(|| (0..1000).take_while(goes_on).map(|_| flood()).collect())
            });
            for round in 0..5 {
                thread::sleep(Duration::from_millis(500));
                self.friend.stop();
                self.friend.post(
                    &format!("round {round}"),
                    &["--to", "target", "--wait", "10"],
                );
            }
            over.store(true, Ordering::SeqCst);
            flooding.join().unwrap()
        });
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        assert!(
            peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() < MEMORY_CAP_KB,
            "{peak}"
        );
        assert_eq!(self.target.pid(), pid);
        results
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(work)
}

fn libp2p_node(keypair: Keypair) -> Swarm<relay::client::Behaviour> {
    let builder = SwarmBuilder::with_existing_identity(keypair).with_tokio();
    let builder = builder
        .with_tcp(
            tcp::Config::default(),
            tls::Config::new,
            yamux::Config::default,
        )
        .unwrap();
    let builder = builder
        .with_relay_client(tls::Config::new, yamux::Config::default)
        .unwrap();
    builder.with_behaviour(|_, client| client).unwrap().build()
}

fn keypair(node: &Node) -> Keypair {
    Keypair::ed25519_from_bytes(*node.identity().seed()).unwrap()
}

fn circuit(relay: &Node) -> Multiaddr {
    format!(
        "{TARGET}/p2p/{}/p2p-circuit",
        PeerId::from(keypair(relay).public())
    )
    .parse()
    .unwrap()
}

#[test]
fn stranger_with_many_silent_connections_holds_only_a_few() {
    let kept = Siege::new().endure(|| {
        let sockets: Vec<TcpStream> = (0..600)
            .filter_map(|_| TcpStream::connect("10.1.0.1:4001").ok())
            .collect();
        thread::sleep(Duration::from_secs(3));
        let is_open = |mut socket: &TcpStream| {
            socket.set_nonblocking(true).unwrap();
            socket
                .read(&mut [0])
                .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
        };
        sockets.iter().filter(|socket| is_open(socket)).count()
    });
    assert!((1..=32).contains(&kept[0]), "{kept:?}");
}

#[test]
fn stranger_with_many_identities_holds_only_a_few_connections() {
    let stay = async |number| {
        tokio::time::sleep(Duration::from_millis(20) * number).await;
        let mut swarm = libp2p_node(Keypair::generate_ed25519());
        swarm.dial(TARGET.parse::<Multiaddr>().unwrap()).unwrap();
        let connected = matches!(
            swarm.select_next_some().await,
            SwarmEvent::ConnectionEstablished { .. }
        );
        connected
            && tokio::time::timeout(Duration::from_secs(3), swarm.select_next_some())
                .await
                .is_err()
    };
    let kept = Siege::new().endure(|| {
        block_on(futures::future::join_all((0..100).map(stay)))
            .into_iter()
            .filter(|kept| *kept)
            .count()
    });
    assert!((1..=32).contains(&kept[0]), "{kept:?}");
}

#[test]
fn stranger_with_many_streams_is_dropped() {
    let siege = Siege::new();
    let opened = siege.endure(|| {
        let stranger = Impostor::connect(Identity::generate(), &siege.target, &[]);
        let streams: Vec<_> = (0..200)
            .map_while(|_| stranger.try_open("/parlor/join/1"))
            .collect();
        thread::sleep(Duration::from_millis(300));
        streams.len()
    });
    assert!(
        opened.iter().all(|count| (1..=32).contains(count)),
        "{opened:?}"
    );
}

#[test]
fn relay_takes_reservations_from_members_and_not_from_strangers() {
    let siege = Siege::new();
    let reserves = |keypair| {
        siege.outside.inside(|| {
            block_on(async {
                let mut swarm = libp2p_node(keypair);
                swarm.listen_on(circuit(&siege.target)).unwrap();
                loop {
                    match swarm.select_next_some().await {
                        SwarmEvent::NewListenAddr { .. } => return true,
                        SwarmEvent::ListenerClosed { .. } => return false,
                        _ => {}
                    }
                }
            })
        })
    };
    // This stand-in speaks no rooms, for which the target may hang up before it has answered.
    until("a member reserves", || reserves(keypair(&siege.third)));
    assert!(!reserves(Keypair::generate_ed25519()));
}

#[test]
fn member_that_floods_with_useless_frames_is_slowed() {
    let siege = Siege::new();
    let room = siege.target.room_id();
    let used = || processor_time(&siege.target);
    let shares = siege.endure(|| {
        let mut member = Impostor::connect(siege.third.identity(), &siege.target, &[]);
        let mut wire = member.rooms();
        let ids = wire
            .pull(room)
            .iter()
            .map(|(entry, _)| entry.id)
            .cycle()
            .take(200)
            .collect();
        let frame = Frame::Holds { room, ids };
        let before = used();
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(8) {
            assert!(wire.send(&frame));
        }
        (used() - before).div_duration_f64(began.elapsed())
    });
    assert!(shares[0] < 0.4, "it got {shares:?} of a core");
}

#[test]
fn member_that_floods_with_grants_is_slowed() {
    let siege = Siege::new();
    let room = siege.target.room_id();
    let used = || processor_time(&siege.target);
    let author = siege.third.identity();
    let reader = siege.target.identity().public();
    let shares = siege.endure(|| {
        let mut member = Impostor::connect(siege.third.identity(), &siege.target, &[]);
        let mut wire = member.rooms();
        let grant = || {
            let keys = (0..64).map(|_| KeyId(parlor_crypto::random())).collect();
            Record::Grant {
                reader,
                serial: 1,
                keys,
                wrapped: vec![],
            }
        };
        let mut header = next(&wire.pull(room), &author, grant());
        let before = used();
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(8) {
            let entry = header.clone().sign(&author).unwrap();
            assert!(wire.send(&entries(room, entry.bytes(), None)));
            (header.previous, header.record) = (Some(entry.id), grant());
        }
        (used() - before).div_duration_f64(began.elapsed())
    });
    assert!(shares[0] < 0.4, "it got {shares:?} of a core");
}

#[test]
fn member_that_floods_with_messages_holds_up_nobody() {
    let siege = Siege::new();
    let batches = siege.endure(|| {
        siege
            .third
            .post_all((0..2000).map(|_| json!({ "text": "x".repeat(1000) })))
    });
    in_step(&[&siege.target, &siege.third]);
    let total = siege.target.ok(&["room", "read", ROOM])["total"]
        .as_u64()
        .unwrap();
    assert_eq!(total as usize, 2000 * batches.len() + 5);
    claim(&siege.friend, "after-the-flood").data();
}
