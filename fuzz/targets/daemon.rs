//! A real daemon within the fuzzer's process, so that its code guides the fuzzer and its panic is a finding.

use std::{panic, sync::mpsc, thread};

use parlor_api::{Caller, Client, Home, Unlock, rooms::Create};
use parlor_node::daemon;

pub const ROOM: &str = "work";

/// Its node has one room, in a new folder under `TMPDIR`.
pub fn start() -> Client {
    let listen = std::env::var("PARLOR_LISTEN");
    assert_eq!(
        listen.as_deref(),
        Ok("/ip4/127.0.0.1/tcp/0"),
        "run this through fuzz/run"
    );
    let dir = Home::at(&tempfile::tempdir().unwrap().keep())
        .unwrap()
        .node("fuzzed")
        .unwrap();
    dir.create(None).unwrap();
    let mut client = Client::new(dir.clone(), Caller::terminal());
    client.starts = false;
    // The daemon sets a hook that only logs a panic, in place of the fuzzer's, which aborts.
    let aborts = panic::take_hook();
    let (ready, listening) = mpsc::channel();
    thread::spawn(move || {
        daemon::run(dir, Unlock::Passphrase(None), false, || _ = ready.send(())).unwrap()
    });
    listening.recv().unwrap();
    panic::set_hook(aborts);
    let room = Create {
        title: ROOM.to_owned(),
        description: None,
        agreement: Default::default(),
    };
    client.call(&room).unwrap();
    client
}
