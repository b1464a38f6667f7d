//! Nodes that run inside a test's own process, on loopback, with a clock that the test moves.

use std::{
    io,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use parlor_api::{Call, Caller, Home, NodeDir, Result, rooms, time::Time, trust, wire::Response};
use parlor_sync::Role;
use tempfile::TempDir;

use crate::{
    core::{Clock, Connection, Context, Locked, Node, NodeSettings, SystemClock},
    daemon::{FolderLock, RunningNode, access},
};

/// The title of the room that [`team`] founds.
pub const ROOM: &str = "work";

/// A node on a machine of its own. It stops when it is dropped.
pub struct TestNode {
    running: RunningNode,
    pub clock: Arc<TestClock>,
    home: TempDir,
}

/// The system's clock, ahead by as much as the test has said.
#[derive(Default)]
pub struct TestClock {
    ahead: Mutex<Duration>,
}

/// A caller that ignores progress, and never goes.
struct Patient;

impl TestNode {
    pub fn start(name: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let dir = Home::at(home.path()).unwrap().node(name).unwrap();
        dir.create(None).unwrap();
        Self::run(dir, Arc::default(), home)
    }

    /// Stops the node, and starts it again from its folder.
    pub fn restart(self) -> Self {
        let dir = self.node().dir.clone();
        drop(self.running);
        Self::run(dir, self.clock, self.home)
    }

    fn run(dir: NodeDir, clock: Arc<TestClock>, home: TempDir) -> Self {
        let listen = Some("/ip4/127.0.0.1/tcp/0".to_owned());
        let settings = NodeSettings {
            clock: clock.clone(),
            listen,
            on_fault: |_| {},
        };
        let identity = dir.unlock(None).unwrap();
        let running =
            RunningNode::start(FolderLock::take(dir).unwrap(), identity, settings).unwrap();
        Self {
            running,
            clock,
            home,
        }
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.running.node
    }

    pub fn state(&self) -> Locked<'_> {
        self.node().lock()
    }

    /// Makes a call as the operator, at a terminal.
    pub fn call<C: Call>(&self, call: &C) -> Result<C::Reply> {
        self.call_as(Caller::terminal(), call)
    }

    pub fn call_as<C: Call>(&self, caller: Caller, call: &C) -> Result<C::Reply> {
        let mut cx = Context::new(self.node().clone(), None, Patient);
        let arguments = serde_json::to_vec(call).unwrap();
        let response = access::answer(&mut cx, &self.running.routes, caller, C::NAME, &arguments)?;
        match serde_json::from_slice::<Response<C::Reply, ()>>(&response).unwrap() {
            Response::Ok(reply) => Ok(reply),
            _ => unreachable!("a route answers with its reply, or fails"),
        }
    }

    /// Lets time pass on this node's clock, and has it do what has come due. Timers that are set do not notice.
    pub fn advance(&self, span: Duration) {
        *self.clock.ahead.lock() += span;
        self.state().write_pending_records();
        self.node().notify_waiters();
    }

    pub fn trust(&self, other: &Self) {
        let alias = other.node().dir.name.clone();
        let fingerprint = other.node().me.fingerprint();
        self.call(&trust::Add { alias, fingerprint }).unwrap();
    }

    pub fn join(&self, issuer: &Self, role: Role) {
        let invite = rooms::Invite {
            room: ROOM.into(),
            role,
            ttl: Duration::from_secs(600),
            uses: 1,
            at: None,
        };
        let ticket = issuer.call(&invite).unwrap().ticket;
        self.call(&rooms::Join {
            ticket,
            timeout: Duration::from_secs(60),
        })
        .unwrap();
    }
}

/// Nodes that all trust each other, in a room that the first founded.
pub fn team<const N: usize>(names: [&str; N]) -> [TestNode; N] {
    let nodes = names.map(TestNode::start);
    for (index, node) in nodes.iter().enumerate() {
        for other in &nodes[..index] {
            node.trust(other);
            other.trust(node);
        }
    }
    let room = rooms::Create {
        title: ROOM.into(),
        description: None,
        agreement: Default::default(),
    };
    nodes[0].call(&room).unwrap();
    nodes[1..]
        .iter()
        .for_each(|node| node.join(&nodes[0], Role::Member));
    nodes
}

/// Asks until it holds. The limit is generous, since it is reached only when a test fails.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

impl Clock for TestClock {
    fn date(&self) -> Time {
        SystemClock.date().plus(*self.ahead.lock())
    }

    fn uptime(&self) -> Duration {
        SystemClock.uptime() + *self.ahead.lock()
    }

    fn boot(&self) -> u64 {
        SystemClock.boot()
    }
}

impl Connection for Patient {
    fn send(&self, _: Vec<u8>) -> io::Result<()> {
        Ok(())
    }

    fn is_closed(&self) -> bool {
        false
    }
}
