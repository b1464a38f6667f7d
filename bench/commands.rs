//! The three commands that agents run most, beside hcom and etcd.

use crate::{
    claims::{self, Etcd, three_voters},
    messages::{Turn, text},
    report::{Samples, Target::Times, installed, row},
    support::*,
};

const ROUNDS: usize = 200;

pub fn run() {
    post_and_hook();
    claim();
}

fn post_and_hook() {
    let [node] = room(["a"]);
    let mut turn = Turn::default();
    let mut hcom = Hcom::start();
    // In turns, so that whatever else the machine does falls on both alike.
    for number in 0..ROUNDS {
        turn.measure(&node, "s", number);
        if let Some(hcom) = &mut hcom {
            hcom.measure(number);
        }
    }
    let send = Times(
        0.25,
        "hcom send",
        hcom.as_ref().map(|hcom| hcom.send.median()),
    );
    row("`room post`, durable", turn.post.median(), "ms", send);
    let listen = Times(0.2, "hcom listen", hcom.map(|hcom| hcom.listen.median()));
    row("hook, one message", turn.hook.median(), "ms", listen);
}

fn claim() {
    let nodes = three_voters();
    let mut samples = Samples::default();
    let mut etcd = Etcd::start();
    for number in 0..ROUNDS {
        claims::measure(&nodes[0], number, &mut samples);
        if let Some(etcd) = &mut etcd {
            etcd.measure(number);
        }
    }
    let txn = Times(0.25, "etcdctl txn", etcd.map(|etcd| etcd.samples.median()));
    row(
        "`room claim`, durable on a majority",
        samples.median(),
        "ms",
        txn,
    );
}

struct Hcom {
    program: std::path::PathBuf,
    home: std::sync::Arc<Home>,
    name: String,
    send: Samples,
    listen: Samples,
}

impl Hcom {
    fn start() -> Option<Self> {
        let program = installed("hcom")?;
        let home = Home::new();
        let started = Outcome::of(home.program(&program).arg("start")).stdout;
        let name = started
            .split_once("[hcom:")
            .unwrap()
            .1
            .split(']')
            .next()
            .unwrap()
            .to_owned();
        Some(Self {
            program,
            home,
            name,
            send: Samples::default(),
            listen: Samples::default(),
        })
    }

    fn measure(&mut self, number: usize) {
        let to = format!("@{}", self.name);
        let text = text(number);
        self.send.run(
            self.home
                .program(&self.program)
                .args(["send", "--from", "op", &to, "--", &text]),
            "",
        );
        let heard = self.listen.run(
            self.home
                .program(&self.program)
                .args(["listen", "1", "--name", &self.name]),
            "",
        );
        assert!(heard.contains(&text));
    }
}
