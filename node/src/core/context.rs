//! What a call is answered with, besides its arguments.

use std::{
    any::Any,
    cell::RefCell,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use parlor_api::{Call, Caller, Code, Explain, Result, fail, wire::Response};

use super::{Node, State};

/// The way back to a caller, whatever carries its calls.
pub trait Connection {
    /// Sends one [`Response`], as JSON.
    fn send(&self, response: Vec<u8>) -> io::Result<()>;

    /// Whether the caller has gone. When it goes, the node's waiters must be notified.
    fn is_closed(&self) -> bool;
}

/// It lasts as long as its connection.
pub struct Context {
    pub node: Arc<Node>,
    /// Who is calling. The daemon has checked it before any feature sees it.
    pub caller: Caller,
    /// The id of the process that connected, if it can be seen from here.
    pub peer: Option<u32>,
    /// Something that a call leaves for the next on this connection, or until the connection ends.
    pub held: RefCell<Option<Box<dyn Any>>>,
    connection: Box<dyn Connection>,
}

impl Context {
    pub fn new(node: Arc<Node>, peer: Option<u32>, connection: impl Connection + 'static) -> Self {
        Self {
            node,
            caller: Caller::terminal(),
            peer,
            held: RefCell::default(),
            connection: Box::new(connection),
        }
    }

    /// Reports progress on a call of type `C`. An error means that the caller has gone.
    pub fn progress<C: Call>(&self, progress: C::Progress) -> Result<()> {
        self.respond(&Response::<(), _>::Progress(progress))
            .explain(Code::Failed, "the caller has gone")
    }

    /// As [`Node::wait`], for at most `limit`. It is an error if the caller goes or the daemon ends.
    pub fn wait<T>(
        &self,
        limit: Duration,
        mut ready: impl FnMut(&State) -> Option<T>,
    ) -> Result<Option<T>> {
        let outcome = self.node.wait(Instant::now().checked_add(limit), |state| {
            match ready(state) {
                None if self.is_abandoned() => Some(None),
                answer => answer.map(Some),
            }
        });
        match outcome {
            Some(None) => {
                fail!(
                    Unreachable,
                    "the daemon stopped while the command was waiting. Run it again."
                )
            }
            answer => Ok(answer.flatten()),
        }
    }

    /// Whether the caller has gone or the daemon is ending.
    pub fn is_abandoned(&self) -> bool {
        self.node.is_ending() || self.connection.is_closed()
    }

    pub fn require_operator(&self) -> Result<()> {
        if self.caller.agent {
            Err(parlor_api::operator_only())
        } else {
            Ok(())
        }
    }

    pub fn respond(&self, response: &impl serde::Serialize) -> io::Result<()> {
        self.connection.send(serde_json::to_vec(response)?)
    }

    /// Sends a response that is JSON already.
    pub fn respond_with(&self, json: Vec<u8>) -> io::Result<()> {
        self.connection.send(json)
    }
}
