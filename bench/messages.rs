//! Posting, delivering and catching up, beside Automerge.

use std::time::Duration;

use automerge::{
    AutoCommit, ObjType, ROOT,
    sync::{self, SyncDoc},
    transaction::Transactable,
};
use serde_json::json;

use crate::{
    report::{Samples, Target::*, flat, memory, row, timed},
    support::*,
};

const ROUNDS: usize = 200;
const LARGE: usize = 100_000;

/// 200 bytes.
pub fn text(number: usize) -> String {
    format!("{:x<200}", format!("message {number} "))
}

#[derive(Default)]
pub struct Turn {
    pub post: Samples,
    pub hook: Samples,
    pub read: Samples,
}

impl Turn {
    pub fn measure(&mut self, node: &Node, session: &str, number: usize) {
        let event =
            json!({ "session_id": session, "hook_event_name": "UserPromptSubmit" }).to_string();
        self.post.run(
            &mut node.command(&["room", "post", ROOM, &text(number)]),
            "",
        );
        let delivered = self
            .hook
            .run(&mut node.command(&["agent", "hook", "claude"]), &event);
        assert!(delivered.contains(&text(number)));
        self.read
            .run(&mut node.command(&["room", "read", ROOM]), "");
    }

    pub fn report(&self, size: &str, small: &Self) {
        flat("`room post`", size, &self.post, &small.post);
        flat("hook", size, &self.hook, &small.hook);
        flat("`room read`", size, &self.read, &small.read);
    }
}

pub fn run() {
    let ([empty], [large]) = (room(["empty"]), room(["large"]));
    row("daemon memory, idle", memory(&empty), "MB", AtMost(30.0));
    // As many as `room read` prints, so that it does the same work in both.
    empty.post_all((0..50).map(|number| json!({ "text": text(number) })));
    large.post_all((0..LARGE).map(|number| json!({ "text": text(number) })));
    let mut small = Turn::default();
    let mut big = Turn::default();
    // In turns, so that whatever else the machine does falls on all alike.
    for number in 0..ROUNDS {
        small.measure(&empty, "s", number);
        big.measure(&large, "s", number);
    }
    big.report("100,000", &small);
    live();
    catch_up(&large);
}

fn live() {
    let [a, b] = team(["a", "b"]);
    let tail = b.tail(&a);
    let times = Samples::of(500, |number| {
        let (time, mut post) = timed(|| {
            let post = a
                .command(&["room", "post", ROOM, &text(number)])
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap();
            assert!(
                tail.line_within(Duration::from_secs(10))
                    .unwrap()
                    .contains(&text(number))
            );
            post
        });
        assert!(post.wait().unwrap().success());
        time
    });
    row(
        "start of `room post` to a peer's `room tail`, median",
        times.median(),
        "ms",
        AtMost(5.0),
    );
    row("the same, p99", times.percentile(99), "ms", AtMost(20.0));
}

/// A node that all of `members` trust joins, and the time until it can read as much as the first of them.
pub fn newcomer(name: &str, members: &[&Node]) -> (Duration, Node) {
    let total = |node: &Node| node.ok(&["room", "read", ROOM, "--limit", "1"])["total"].take();
    let newcomer = Node::new(name);
    for member in members {
        newcomer.trust(member);
        member.trust(&newcomer);
    }
    let ticket = members[0].ticket(&[]);
    let all = total(members[0]);
    let (time, ()) = timed(|| {
        newcomer.ok(&["room", "join", &ticket]);
        until("all is readable", || total(&newcomer) == all);
    });
    (time, newcomer)
}

fn catch_up(large: &Node) {
    let mut joined = 0.0;
    let times = Samples::of(3, |round| {
        let (time, newcomer) = newcomer(&format!("new{round}"), &[large]);
        joined = memory(&newcomer).max(joined);
        time
    });
    let [records, strings] =
        [true, false].map(|records| Samples::of(3, |_| automerge_sync(records)).median());
    let what = "new member, until 100,000 are readable";
    row(
        what,
        times.median(),
        "ms",
        Times(
            1.0,
            "Automerge syncing a list of records in memory",
            Some(records),
        ),
    );
    row(
        what,
        times.median(),
        "ms",
        Times(1.0, "the same, of bare strings", Some(strings)),
    );
    row(
        "daemon memory with 100,000, author",
        memory(large),
        "MB",
        AtMost(80.0),
    );
    row(
        "daemon memory with 100,000, new member",
        joined,
        "MB",
        AtMost(80.0),
    );
    let bytes: u64 = files_under(&large.dir())
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .sum();
    row(
        "disk for each message",
        bytes as f64 / LARGE as f64,
        "B",
        AtMost(1000.0),
    );
}

/// A list of as many messages, one change each, sent to an empty document: no signatures, network or disk.
/// A record has an author, a time and a text.
fn automerge_sync(records: bool) -> Duration {
    let mut source = AutoCommit::new();
    let mut target = AutoCommit::new();
    let list = source.put_object(ROOT, "messages", ObjType::List).unwrap();
    for number in 0..LARGE {
        if records {
            let record = source.insert_object(&list, number, ObjType::Map).unwrap();
            source.put(&record, "author", "large").unwrap();
            source.put(&record, "ts", number as i64).unwrap();
            source.put(&record, "text", text(number)).unwrap();
        } else {
            source.insert(&list, number, text(number)).unwrap();
        }
        source.commit();
    }
    let mut ours = sync::State::new();
    let mut theirs = sync::State::new();
    let pass = |from: &mut AutoCommit,
                sent: &mut sync::State,
                to: &mut AutoCommit,
                received: &mut sync::State| {
        if let Some(message) = from.sync().generate_sync_message(sent) {
            to.sync()
                .receive_sync_message(received, sync::Message::decode(&message.encode()).unwrap())
                .unwrap();
        }
    };
    let (time, ()) = timed(|| {
        while source.get_heads() != target.get_heads() {
            pass(&mut target, &mut theirs, &mut source, &mut ours);
            pass(&mut source, &mut ours, &mut target, &mut theirs);
        }
    });
    time
}
