//! Claims: runs each room's [`Register`](parlor_sync::claims::Register), and answers for it.
//!
//! A [`call`] turns its words into hashes and sealed labels ([`names`]), submits an operation to the
//! register ([`agreement`]) and waits, with the state unlocked. The state's lock may be held while
//! taking the registers' lock, and never the other way round.
//!
//! [`tasks`] is the interface for tasks. A task is claimed under its id, naming the end of the chain
//! of finished tasks that the caller has read. Finishing frees it and extends the chain in one
//! decision.

mod agreement;
mod background;
mod board;
mod call;
mod claim;
mod grant;
mod guard;
mod handoff;
mod handoff_messages;
mod handoff_texts;
mod held;
mod idle;
mod names;
mod notices;
mod references;
mod refusals;
mod release;
mod request;
mod staged;
pub mod tasks;
#[cfg(test)]
mod tests;
mod timeline;
mod voters;

use std::{sync::Arc, time::Instant};

pub use notices::notices;
use parking_lot::Mutex;
use parlor_api::Result;
use parlor_sync::{RoomId, claims::Value};
pub use voters::after_departure;

use self::{
    agreement::{Inputs, Registers},
    names::identities::Identities,
};
use crate::core::{Node, Routes, State};

/// What claims keep in memory.
pub struct ClaimsState {
    registers: Mutex<Registers>,
    inputs: Inputs,
    timeline: timeline::Queue,
    repositories: Identities,
    started: Instant,
}

impl ClaimsState {
    pub fn open(state: &State) -> Result<Self> {
        Ok(Self {
            registers: Mutex::new(Registers::new(state.me, state.clock.clone())),
            inputs: Inputs::new(),
            timeline: timeline::Queue::default(),
            repositories: Identities::default(),
            started: Instant::now(),
        })
    }

    fn of(node: &Node) -> &Self {
        node.feature()
    }

    /// The last decision that this node has heard of in a room.
    fn decided(&self, room: RoomId) -> Result<Arc<Value>> {
        let registers = self.registers.lock();
        Ok(registers.room(room)?.register()?.decided().clone())
    }
}

/// Opens the room's register, or tells it the members as they are now. A failure is left for whoever
/// next needs the claims to report.
pub fn open_room(node: &Node, state: &mut State, room: RoomId) {
    if let Err(error) = ClaimsState::of(node).update_room(state, room) {
        tracing::warn!(%error, "cannot open a room's claims");
    }
}

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(claim::claim);
    routes.add(claim::renew);
    routes.add(release::release);
    routes.add(handoff::handoff);
    routes.add(handoff::decline);
    routes.add(board::board);
    routes.add(voters::show);
    routes.add(voters::set);
    routes.add(guard::check);
    background::start(node);
    agreement::start(node);
    timeline::start(node);
    voters::start_other_nodes(node);
}
