//! One session, which does what an agent would and writes down what the commands returned.

use std::{
    fs,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use parlor_crypto::Hash;
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use serde_json::Value;

use crate::{
    checker::{Hold, Post, Record, Session},
    support::*,
};

const TTL: Duration = Duration::from_secs(4);

/// What the sessions share.
#[derive(Default)]
pub struct Stage {
    pub record: Mutex<Record>,
    /// The sessions that have had their first turn.
    pub sessions: Mutex<Vec<Session>>,
    /// The id of each of the latest offers, and the hash of what was sent.
    pub offers: Mutex<Vec<(String, Hash)>>,
    pub over: AtomicBool,
}

pub struct Worker<'a> {
    pub node: &'a Node,
    pub session: Session,
    pub stage: &'a Stage,
    pub rng: StdRng,
}

impl Worker<'_> {
    pub fn work(mut self) {
        until("the first turn", || self.turn().contains("you are in room"));
        self.stage
            .sessions
            .lock()
            .unwrap()
            .push(self.session.clone());
        let mut offered = None;
        for step in (0..).take_while(|_| !self.stage.over.load(Ordering::SeqCst)) {
            match self.rng.random_range(0..20) {
                0..7 => self.post(step),
                7..10 => _ = self.turn(),
                10..14 => self.claim(),
                14 => _ = self.run(&["task", "add", ROOM, "--title", "Something to do"]),
                15..17 => self.task(),
                17 => offered = self.send(offered),
                _ => self.get(),
            }
            thread::sleep(Duration::from_millis(self.rng.random_range(50..450)));
        }
    }

    fn run(&self, words: &[&str]) -> Outcome {
        self.node
            .run(&[&["--session", &self.session.1, "room"], words].concat())
    }

    fn done(&self, words: &[&str]) -> Option<Value> {
        Some(self.run(words))
            .filter(|outcome| outcome.code == Some(0))
            .map(|outcome| outcome.data())
    }

    /// Repeats a command whose outcome is unknown, as the manual says to.
    fn settle(&self, words: &[&str]) -> Option<Value> {
        let answers = (0..20).map(|attempt| {
            (
                thread::sleep(Duration::from_millis(attempt.min(1) * 300)),
                self.run(words),
            )
                .1
        });
        let mut answers = answers.take_while(|outcome| {
            outcome.code == Some(0) || !self.stage.over.load(Ordering::SeqCst)
        });
        answers
            .find(|outcome| outcome.code < Some(5))
            .filter(|outcome| outcome.code == Some(0))
            .map(|outcome| outcome.data())
    }

    pub fn turn(&self) -> String {
        let turn = self.node.hook_once(&self.session.1);
        let rows = turn
            .lines()
            .filter_map(|line| line.strip_prefix("- ")?.split(' ').next());
        self.stage
            .record
            .lock()
            .unwrap()
            .heard
            .extend(rows.map(|id| (self.session.clone(), id.to_owned())));
        turn
    }

    fn post(&mut self, step: u64) {
        let text = format!("post {step} of {}", self.session.1);
        let to = self
            .stage
            .sessions
            .lock()
            .unwrap()
            .choose(&mut self.rng)
            .filter(|to| to.0 != self.session.0)
            .cloned();
        let to = to.filter(|_| self.rng.random_bool(0.4));
        let who = to
            .as_ref()
            .map(|(node, session)| format!("--to={node}/{session}"));
        let words: Vec<&str> = ["post", ROOM, &text, "--op", &text]
            .into_iter()
            .chain(who.as_deref())
            .collect();
        if let Some(posted) = self.settle(&words) {
            let id = posted["id"].as_str().unwrap().to_owned();
            let by = self.session.clone();
            self.stage
                .record
                .lock()
                .unwrap()
                .posts
                .push(Post { id, text, by, to });
        }
    }

    fn claim(&mut self) {
        let item = format!("item-{}", self.rng.random_range(0..3));
        let asked = Instant::now();
        let Some(claim) = self.done(&[
            "claim",
            ROOM,
            "--work",
            &item,
            "--ttl",
            &TTL.as_secs().to_string(),
            "--timeout",
            "2",
        ]) else {
            return;
        };
        let from = Instant::now();
        // Now and then it is left to lapse.
        let lapses = self.rng.random_bool(0.05);
        thread::sleep(if lapses {
            TTL
        } else {
            Duration::from_millis(self.rng.random_range(0..300))
        });
        self.held(item.clone(), &claim, from, Instant::now().min(asked + TTL));
        self.run(&["release", ROOM, &item]);
    }

    fn task(&self) {
        let next = self
            .run(&["task", "next", ROOM, "--timeout", "2"])
            .envelope()["data"]
            .take();
        let from = Instant::now();
        let Some(id) = next["task"]["id"].as_str().or(next["held"][0].as_str()) else {
            return;
        };
        if next["task"]["token"].is_u64() {
            self.held(format!("task {id}"), &next["task"], from, Instant::now());
        }
        if self
            .settle(&["task", "complete", ROOM, id, "--timeout", "2"])
            .is_some()
        {
            self.stage
                .record
                .lock()
                .unwrap()
                .completed
                .push((format!("task {id}"), Instant::now()));
        }
    }

    fn held(&self, item: String, claim: &Value, from: Instant, until: Instant) {
        let hold = Hold {
            item,
            by: self.session.clone(),
            token: claim["token"].as_u64().unwrap(),
            from,
            until,
        };
        self.stage.record.lock().unwrap().holds.push(hold);
    }

    /// Offers a new file in place of the last.
    fn send(&mut self, last: Option<String>) -> Option<String> {
        last.iter()
            .for_each(|id| _ = self.settle(&["unsend", ROOM, id]));
        let mut bytes = vec![0; self.rng.random_range(1..400_000)];
        self.rng.fill(&mut bytes[..]);
        fs::write(self.node.home.path().join(&self.session.1), &bytes).unwrap();
        let id = self.done(&["send", ROOM, &self.session.1])?["id"]
            .as_str()?
            .to_owned();
        self.stage
            .offers
            .lock()
            .unwrap()
            .push((id.clone(), Hash::of(&bytes)));
        Some(id)
    }

    fn get(&mut self) {
        let offer = self
            .stage
            .offers
            .lock()
            .unwrap()
            .iter()
            .rev()
            .take(6)
            .cloned()
            .collect::<Vec<_>>()
            .choose(&mut self.rng)
            .cloned();
        let (Some((id, sent)), out) = (offer, format!("{}.got", self.session.1)) else {
            return;
        };
        self.run(&["get", ROOM, &id, "--out", &out, "--timeout", "2"]);
        // Whatever the exit code, a file with its final name must be the right one.
        if let Ok(bytes) = fs::read(self.node.home.path().join(&out)) {
            self.stage
                .record
                .lock()
                .unwrap()
                .files
                .push((sent, Hash::of(&bytes)));
            fs::remove_file(self.node.home.path().join(&out)).unwrap();
        }
    }
}
