//! Claims on three nodes, beside a three-member etcd.

use std::{
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use parlor_api::claims::{Claim, Release};
use parlor_sync::claims::MAX_CLAIMS;

use crate::{
    report::{Samples, Target::*, installed, row, timed},
    support::*,
};

const ROUNDS: usize = 200;
const RACES: usize = 200;

pub fn three_voters() -> [Node; 3] {
    let nodes = team(["a", "b", "c"]);
    until("all vote", || {
        let voting = nodes[0].ok(&["room", "voters", ROOM]);
        voting["changing"] == false && voting["voters"].as_array().unwrap().len() == 3
    });
    nodes
}

/// Times one claim. It is released again, so that the table keeps its size.
pub fn measure(node: &Node, number: usize, samples: &mut Samples) {
    let work = format!("item {number}");
    samples.run(
        &mut node.command(&["room", "claim", ROOM, "--work", &work, "--ttl", "1h"]),
        "",
    );
    node.client()
        .call(&Release {
            room: ROOM.to_owned(),
            work,
            ..Release::default()
        })
        .unwrap();
    rest();
}

/// So that what follows one command in the background is not charged to the next.
fn rest() {
    std::thread::sleep(std::time::Duration::from_millis(10));
}

pub fn run() {
    let [plain, turns, frozen, full] = [(); 4].map(|()| three_voters());
    let mut client = full[0].client();
    for number in 1..MAX_CLAIMS {
        let work = Some(format!("held {number}"));
        let ttl = Some(std::time::Duration::from_secs(3600));
        client
            .call(&Claim {
                room: ROOM.to_owned(),
                work,
                ttl,
                ..Claim::default()
            })
            .unwrap();
    }
    let _asleep = frozen[2].freeze();
    let mut etcd = Etcd::start();
    let mut samples: [Samples; 4] = Default::default();
    // In turns, so that whatever else the machine does falls on all alike.
    for number in 0..ROUNDS {
        for (node, samples) in [&plain[0], &turns[number % 3], &frozen[0], &full[0]]
            .into_iter()
            .zip(&mut samples)
        {
            measure(node, number, samples);
        }
        etcd.iter_mut().for_each(|etcd| etcd.measure(number));
    }
    let [usual, in_turns, one_frozen, among_many] = samples.map(|samples| samples.median());
    let txn = etcd.map(|etcd| etcd.samples.median());
    row("`room claim`, durable on a majority", usual, "ms", None);
    row(
        "the same, the nodes taking turns",
        in_turns,
        "ms",
        Times(0.5, "etcdctl txn", txn),
    );
    row(
        "the same, one member frozen",
        one_frozen,
        "ms",
        Times(1.2, "none frozen", Some(usual)),
    );
    row(
        "the same, 1,000 live claims",
        among_many,
        "ms",
        Times(2.0, "one claim", Some(usual)),
    );
    row(
        "eight sessions racing, until all have an answer, p99",
        races(&plain).percentile(99),
        "ms",
        AtMost(100.0),
    );
}

fn races(nodes: &[Node; 3]) -> Samples {
    Samples::of(RACES, |race| {
        let start = |session: usize| {
            let words = [
                "room",
                "claim",
                ROOM,
                "--work",
                &format!("race {race}"),
                "--session",
                &format!("s{session}"),
            ];
            nodes[(race + session) % 3]
                .command(&words)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        let (time, mut codes) = timed(|| {
            let racers: Vec<Child> = (0..8).map(start).collect();
            racers
                .into_iter()
                .map(|mut racer| racer.wait().unwrap().code().unwrap())
                .collect::<Vec<_>>()
        });
        codes.sort_unstable();
        assert_eq!(codes, [0, 1, 1, 1, 1, 1, 1, 1]);
        time
    })
}

pub struct Etcd {
    etcdctl: PathBuf,
    endpoint: String,
    members: Vec<Child>,
    pub samples: Samples,
    home: Arc<Home>,
}

impl Etcd {
    pub fn start() -> Option<Self> {
        let program = installed("etcd")?;
        let etcdctl = installed("etcdctl")?;
        let home = Home::new();
        let free = [(); 6].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let urls = free.map(|port| format!("http://{}", port.local_addr().unwrap()));
        let cluster = (0..3)
            .map(|n| format!("m{n}={}", urls[3 + n]))
            .collect::<Vec<_>>()
            .join(",");
        let member = |n: usize| {
            let mut member = home.program(&program);
            member.args(["--name", &format!("m{n}"), "--initial-cluster", &cluster]);
            member.args([
                "--listen-client-urls",
                &urls[n],
                "--advertise-client-urls",
                &urls[n],
            ]);
            member.args([
                "--listen-peer-urls",
                &urls[3 + n],
                "--initial-advertise-peer-urls",
                &urls[3 + n],
            ]);
            member
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        let members = (0..3).map(member).collect();
        let mut etcd = Self {
            etcdctl,
            endpoint: String::new(),
            members,
            samples: Samples::default(),
            home,
        };
        // Through its leader, which is its quickest way.
        eventually("etcd has a leader", || {
            urls[..3].iter().find(|url| {
                etcd.endpoint.clone_from(url);
                let status =
                    Outcome::of(etcd.command().args(["endpoint", "status", "-w", "json"])).stdout;
                let status: serde_json::Value = serde_json::from_str(&status).unwrap_or_default();
                let status = &status[0]["Status"];
                status["leader"].is_u64() && status["leader"] == status["header"]["member_id"]
            })
        });
        Some(etcd)
    }

    fn command(&self) -> Command {
        let mut command = self.home.program(&self.etcdctl);
        command.args(["--endpoints", &self.endpoint]);
        command
    }

    /// Creates a key unless it exists, which is what a claim does.
    pub fn measure(&mut self, number: usize) {
        let mut command = self.command();
        let txn = format!("create(\"item{number}\") = \"0\"\n\nput item{number} holder\n\n\n");
        assert!(
            self.samples
                .run(command.arg("txn"), &txn)
                .starts_with("SUCCESS")
        );
        rest();
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        for member in &mut self.members {
            _ = member.kill();
            _ = member.wait();
        }
    }
}
