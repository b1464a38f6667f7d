//! The thread that drives the registers. Whatever arrives while it waits for the disk shares the
//! next sync.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    time::Duration,
};

use parking_lot::Mutex;
use parlor_api::events::Event;
use parlor_crypto::PublicKey;
use tokio::sync::OwnedSemaphorePermit;

use super::{
    links::{Frame, Link},
    registers::Registers,
};
use crate::{claims::ClaimsState, core::Node};

const INPUTS_PER_SYNC: usize = 256;

/// Something for the driver to act on.
pub enum Input {
    /// A register has been changed from another thread.
    Wake,
    Linked(PublicKey, Link),
    Unlinked(PublicKey),
    /// The peer speaks another protocol, as the clause says.
    Incompatible(PublicKey, String),
    /// The permit bounds what one peer can have waiting here.
    Frame(PublicKey, Frame, OwnedSemaphorePermit),
}

/// The driver's queue.
pub struct Inputs {
    sender: mpsc::Sender<Input>,
    /// Until the driver takes it.
    receiver: Mutex<Option<mpsc::Receiver<Input>>>,
}

impl Inputs {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            sender,
            receiver: Mutex::new(Some(receiver)),
        }
    }

    pub fn send(&self, input: Input) {
        // It fails only once the node is stopping.
        _ = self.sender.send(input);
    }
}

pub fn start(node: &Arc<Node>) {
    let Some(inputs) = ClaimsState::of(node).inputs.receiver.lock().take() else {
        return;
    };
    let driven = node.clone();
    let work = move || {
        if catch_unwind(AssertUnwindSafe(|| drive(&driven, &inputs))).is_err() {
            // The votes on disk are whole, so the node can start again from them.
            driven.report_fault();
        }
    };
    let woken = node.clone();
    let wake = move || ClaimsState::of(&woken).inputs.send(Input::Wake);
    node.background.spawn_thread(work, wake);
}

fn drive(node: &Node, inputs: &mpsc::Receiver<Input>) {
    let mut wait = Duration::ZERO;
    while !node.background.is_stopping() {
        let first = inputs.recv_timeout(wait).ok();
        let mut registers = ClaimsState::of(node).registers.lock();
        let waiting = first.into_iter().chain(inputs.try_iter());
        for input in waiting.take(INPUTS_PER_SYNC) {
            apply(&mut registers, input);
        }
        let changed_rooms = registers.flush();
        wait = registers.time_to_next_tick();
        drop(registers);
        for room in changed_rooms {
            node.events.emit(Event::Claims { room });
        }
    }
}

fn apply(registers: &mut Registers, input: Input) {
    match input {
        Input::Wake => {}
        Input::Linked(peer, link) => registers.set_link(peer, Some(link)),
        Input::Unlinked(peer) => registers.set_link(peer, None),
        Input::Incompatible(peer, clause) => registers.set_incompatible(peer, clause),
        Input::Frame(peer, frame, _permit) => registers.receive(peer, frame),
    }
}
