//! Claims: runs each room's [`Register`](parlor_sync::claims::Register), and answers for it.
//!
//! One thread, the [`driver`], feeds every register with what arrives over [`links`] and writes its
//! votes to a [`store`]. A call turns its words into hashes and sealed labels ([`names`], [`paths`],
//! [`aliases`]), submits an operation and waits ([`ask`]), with the state unlocked. The state's lock may be held
//! while taking the registers' lock, and never the other way round.
//!
//! [`tasks`] is the interface for tasks. A task is claimed under its id, naming the end of the chain
//! of finished tasks that the caller has read. Finishing frees it and extends the chain in one decision.

mod aliases;
mod ask;
mod board;
mod boot_clock;
mod calls;
mod driver;
mod guard;
mod handoff;
mod handoff_notes;
mod identities;
mod links;
mod matching;
mod names;
mod notices;
mod paths;
mod patterns;
mod references;
mod refusals;
mod registers;
mod spelling;
mod staged;
mod stakes;
mod store;
pub mod tasks;
mod tend;
mod timeline;
mod voters;

use std::sync::{Arc, mpsc};

pub use notices::notices;
use parking_lot::Mutex;
use parlor_api::Result;
use tokio::sync::Notify;
pub use voters::after_departure;

use crate::core::{Node, Routes, State};

pub struct ClaimsState {
    registers: Mutex<registers::Registers>,
    events: mpsc::Sender<driver::Event>,
    /// Until the driver takes it.
    inbox: Mutex<Option<mpsc::Receiver<driver::Event>>>,
    /// Fires when a decision has been learned or a peer has connected.
    news: Notify,
    timeline: timeline::Queue,
    repositories: identities::Identities,
    started: std::time::Instant,
}

impl ClaimsState {
    pub fn open(state: &State) -> Result<Self> {
        let (events, inbox) = mpsc::channel();
        Ok(Self {
            registers: Mutex::new(registers::Registers::new(state.me)),
            events,
            inbox: Mutex::new(Some(inbox)),
            news: Notify::new(),
            timeline: timeline::Queue::default(),
            repositories: identities::Identities::default(),
            started: std::time::Instant::now(),
        })
    }
}

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(calls::claim);
    routes.add(calls::renew);
    routes.add(calls::release);
    routes.add(handoff::handoff);
    routes.add(handoff::decline);
    routes.add(board::board);
    routes.add(voters::show);
    routes.add(voters::set);
    routes.add(guard::check);
    tend::start(node);
    driver::start(node);
    links::start(node);
    timeline::start(node);
}
